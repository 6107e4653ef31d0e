//! IAM Identity Center's two APIs: the OIDC service, which signs a person in, and the access
//! portal, which exchanges that sign-in for a role's credentials.
//!
//! The types that hold secrets have no `Debug`.

use std::fmt;

use chrono::DateTime;
use ekstoken_base::error::Result;
use ekstoken_base::http;
use ekstoken_base::iam::AccountId;
use ekstoken_base::names::{Endpoint, Region};
use percent_encoding::utf8_percent_encode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::call::Call;
use super::client::AwsClient;
use super::credentials::{Credentials, IssuedCredentials};
use super::endpoints::Service;
use super::pages::{self, Page};
use super::sigv4::RESERVED;
use crate::PortalHost;

const BEARER_HEADER: &str = "x-amz-sso_bearer_token";

const LIST_REMEDY: &str = "Check sso_region, and that the sign-in has the scope sso:account:access";

/// A role that the portal offers in one account.
pub struct AccountRole {
    pub account_id: String,
    pub role_name: String,
}

/// This text is part of a cache key, so changing it loses the entries that are stored.
impl fmt::Display for AccountRole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in account {}", self.role_name, self.account_id)
    }
}

/// The reply to RegisterClient.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Registration {
    pub client_id: String,
    pub client_secret: String,
    /// In seconds since 1970.
    pub client_secret_expires_at: i64,
}

/// A registered OIDC client. A stored sign-in may lack either part, and AWS then rejects the call.
#[derive(Clone, Copy)]
pub struct OidcClient<'a> {
    pub id: Option<&'a str>,
    pub secret: Option<&'a str>,
}

/// What a client of the authorization code grant registers with.
#[derive(Clone, Copy)]
pub struct CodeClient<'a> {
    /// The portal's start URL.
    pub issuer_url: &'a str,
    pub redirect_uri: &'a str,
}

/// What the browser asks AWS for, on behalf of a client.
pub struct AuthorizationRequest<'a> {
    pub client_id: &'a str,
    pub redirect_uri: &'a str,
    pub state: &'a str,
    pub scopes: &'a [String],
    /// The SHA-256 digest of the code verifier, in base64url.
    pub code_challenge: &'a str,
}

/// The reply to StartDeviceAuthorization.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DeviceAuthorization {
    pub device_code: String,
    pub user_code: String,
    pub verification_uri: Option<String>,
    pub verification_uri_complete: Option<String>,
    /// The seconds that the person has to approve.
    pub expires_in: Option<u16>,
    /// The seconds to wait between polls.
    pub interval: Option<u16>,
}

/// What CreateToken is given in exchange for tokens.
#[derive(Clone, Copy)]
pub enum OAuthGrant<'a> {
    AuthorizationCode {
        code: &'a str,
        verifier: &'a str,
        redirect_uri: &'a str,
    },
    DeviceCode(&'a str),
    RefreshToken(&'a str),
}

/// The reply to CreateToken.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tokens {
    pub access_token: String,
    /// The seconds for which the access token is valid.
    pub expires_in: i32,
    pub refresh_token: Option<String>,
}

/// A client for IAM Identity Center in one region.
pub struct Sso<'a> {
    aws: AwsClient<'a>,
}

impl<'a> Sso<'a> {
    pub fn new(aws: &AwsClient<'a>, start_url: &str, region: &Region) -> Self {
        let mut aws = aws.for_region(region);
        if PortalHost::of(start_url).is_some_and(|host| host.is_dual_stack) {
            aws.endpoints.dual_stack = true;
        }
        Self { aws }
    }

    pub fn portal_endpoint(&self) -> Result<Endpoint> {
        self.aws.endpoint(Service::Sso)
    }

    pub fn role_credentials(
        &self,
        role: &AccountRole,
        access_token: &str,
    ) -> Result<IssuedCredentials> {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("account_id", &role.account_id)
            .append_pair("role_name", &role.role_name)
            .finish();
        let url = format!("{}/federation/credentials?{query}", self.portal_endpoint()?);
        let request = http::request(&url, &[(BEARER_HEADER, access_token)], None)?;
        let call = Call {
            action: &format!("SSO GetRoleCredentials for {role}"),
            secrets: &[access_token],
            if_denied: "Check the account and the role's name, and that you are assigned that role",
        };
        let reply: Value = call.send_for_json(self.aws.http(), &request)?;
        read_role_credentials(&reply["roleCredentials"]).ok_or_else(|| call.unreadable())
    }

    /// Fails unless the portal accepts the token. It asks for the least that there is: one account.
    pub fn check_token(&self, access_token: &str) -> Result<()> {
        let path = "assignment/accounts?max_result=1";
        self.call_portal("ListAccounts", path, access_token, None)
    }

    /// Ends the sign-in that the token belongs to. Role credentials that it gave stay valid.
    pub fn logout(&self, access_token: &str) -> Result<()> {
        self.call_portal("Logout", "logout", access_token, Some(String::new()))
    }

    fn call_portal(
        &self,
        operation: &str,
        path: &str,
        access_token: &str,
        body: Option<String>,
    ) -> Result<()> {
        let url = format!("{}/{path}", self.portal_endpoint()?);
        let request = http::request(&url, &[(BEARER_HEADER, access_token)], body)?;
        let call = Call {
            action: &format!("SSO {operation}"),
            secrets: &[access_token],
            if_denied: "Check sso_region, and any proxy and endpoint override",
        };
        call.send(self.aws.http(), &request).map(drop)
    }

    /// Registers ekstoken as a client, for the device code unless `code_client` is given. Only a
    /// client with a scope is given refresh tokens.
    pub fn register_client(
        &self,
        scopes: &[String],
        code_client: Option<CodeClient>,
    ) -> Result<Registration> {
        let mut input = json!({ "clientName": "ekstoken", "clientType": "public" });
        if !scopes.is_empty() {
            input["scopes"] = json!(scopes);
        }
        if let Some(client) = code_client {
            input["grantTypes"] = json!(["authorization_code", "refresh_token"]);
            input["redirectUris"] = json!([client.redirect_uri]);
            input["issuerUrl"] = json!(client.issuer_url);
        }
        self.call_oidc("RegisterClient", "client/register", &input)
    }

    /// The page at which a person approves the request. AWS spells OAuth's `scope` as `scopes`.
    pub fn authorization_url(&self, request: &AuthorizationRequest) -> Result<String> {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("response_type", "code")
            .append_pair("client_id", request.client_id)
            .append_pair("redirect_uri", request.redirect_uri)
            .append_pair("state", request.state)
            .append_pair("code_challenge_method", "S256")
            .append_pair("scopes", &request.scopes.join(" "))
            .append_pair("code_challenge", request.code_challenge)
            .finish();
        // The AWS CLI writes a space this way.
        let query = query.replace('+', "%20");
        let endpoint = self.aws.endpoint(Service::SsoOidc)?;
        Ok(format!("{endpoint}/authorize?{query}"))
    }

    pub fn start_device_authorization(
        &self,
        client: OidcClient,
        start_url: &str,
    ) -> Result<DeviceAuthorization> {
        let input = json!({
            "startUrl": start_url,
            "clientId": client.id,
            "clientSecret": client.secret,
        });
        self.call_oidc("StartDeviceAuthorization", "device_authorization", &input)
    }

    pub fn create_token(&self, client: OidcClient, grant: OAuthGrant) -> Result<Tokens> {
        let mut input = match grant {
            OAuthGrant::AuthorizationCode {
                code,
                verifier,
                redirect_uri,
            } => json!({
                "grantType": "authorization_code",
                "code": code,
                "codeVerifier": verifier,
                "redirectUri": redirect_uri,
            }),
            OAuthGrant::DeviceCode(code) => json!({
                "grantType": "urn:ietf:params:oauth:grant-type:device_code",
                "deviceCode": code,
            }),
            OAuthGrant::RefreshToken(token) => json!({
                "grantType": "refresh_token",
                "refreshToken": token,
            }),
        };
        input["clientId"] = client.id.into();
        input["clientSecret"] = client.secret.into();
        self.call_oidc("CreateToken", "token", &input)
    }

    fn call_oidc<T: DeserializeOwned>(
        &self,
        operation: &str,
        path: &str,
        input: &Value,
    ) -> Result<T> {
        let url = format!("{}/{path}", self.aws.endpoint(Service::SsoOidc)?);
        let headers = [("content-type", "application/json")];
        let request = http::request(&url, &headers, Some(input.to_string()))?;
        let secrets = [
            "clientSecret",
            "refreshToken",
            "deviceCode",
            "code",
            "codeVerifier",
        ]
        .map(|key| input[key].as_str().unwrap_or_default());
        let call = Call {
            action: &format!("SSO {operation}"),
            secrets: &secrets,
            if_denied: "Check sso_start_url and sso_region",
        };
        call.send_for_json(self.aws.http(), &request)
    }
}

fn read_role_credentials(json: &Value) -> Option<IssuedCredentials> {
    let milliseconds = json["expiration"].as_i64()?;
    let expires = DateTime::from_timestamp(milliseconds / 1000, 0)?;
    let credentials = Credentials::new(
        json["accessKeyId"].as_str()?,
        json["secretAccessKey"].as_str()?,
        json["sessionToken"].as_str(),
        Some(expires),
    );
    Some(IssuedCredentials {
        resolved: credentials.into(),
        expires,
    })
}

#[derive(Clone)]
pub struct Account {
    pub id: AccountId,
    /// Any text that its owner chose. It is the ID if the portal gives no name.
    pub name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AccountInfo {
    account_id: String,
    account_name: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RoleInfo {
    role_name: String,
}

impl Sso<'_> {
    /// The permission sets that the person has in an account.
    pub fn roles(&self, account_id: &str, access_token: &str) -> Result<Vec<String>> {
        let account_id = utf8_percent_encode(account_id, RESERVED);
        let path = format!("roles?max_result=100&account_id={account_id}");
        let call = Call {
            action: "SSO ListAccountRoles",
            secrets: &[access_token],
            if_denied: LIST_REMEDY,
        };
        let listed: Vec<RoleInfo> = self.list(&call, &path, "roleList", access_token)?;
        Ok(listed.into_iter().map(|role| role.role_name).collect())
    }

    fn list<T: DeserializeOwned>(
        &self,
        call: &Call,
        path: &str,
        field: &str,
        access_token: &str,
    ) -> Result<Vec<T>> {
        let endpoint = self.portal_endpoint()?;
        pages::read_all(call.action, |token| {
            let mut url = format!("{endpoint}/assignment/{path}");
            if let Some(token) = token {
                url += &format!("&next_token={}", utf8_percent_encode(token, RESERVED));
            }
            let request = http::request(&url, &[(BEARER_HEADER, access_token)], None)?;
            Page::read(&call.send(self.aws.http(), &request)?, field, call)
        })
    }

    /// Every account in which the person has some role, in the order of their IDs.
    pub fn accounts(&self, access_token: &str) -> Result<Vec<Account>> {
        let call = Call {
            action: "SSO ListAccounts",
            secrets: &[access_token],
            if_denied: LIST_REMEDY,
        };
        let listed: Vec<AccountInfo> = self.list(
            &call,
            "accounts?max_result=100",
            "accountList",
            access_token,
        )?;
        let mut accounts = Vec::new();
        for info in listed {
            let id = info.account_id.parse().map_err(|_| call.unreadable())?;
            let name = match info.account_name {
                Some(name) if !name.is_empty() => name,
                _ => info.account_id,
            };
            accounts.push(Account { id, name });
        }
        accounts.sort_by(|a, b| a.id.as_str().cmp(b.id.as_str()));
        accounts.dedup_by(|a, b| a.id == b.id);
        Ok(accounts)
    }
}
