//! The accounts that IAM Identity Center's access portal lists for a person.

use ekstoken_base::error::Result;
use ekstoken_base::http;
use ekstoken_base::iam::AccountId;
use percent_encoding::utf8_percent_encode;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::call::Call;
use super::client::AwsClient;
use super::pages::{self, Page};
use super::sigv4::RESERVED;
use super::sso::Sso;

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

/// Every account in which the person has some role, in the order of their IDs.
pub fn list(aws: &AwsClient, sso: &Sso, access_token: &SecretString) -> Result<Vec<Account>> {
    let access_token = access_token.expose_secret();
    let call = Call {
        action: "SSO ListAccounts",
        secrets: &[access_token],
        if_denied: "Check sso_region, and that the sign-in has the scope sso:account:access",
    };
    let endpoint = sso.portal_endpoint()?;
    let listed: Vec<AccountInfo> = pages::read_all(call.action, |token| {
        let mut url = format!("{endpoint}/assignment/accounts?max_result=100");
        if let Some(token) = token {
            url += &format!("&next_token={}", utf8_percent_encode(token, RESERVED));
        }
        let request = http::request(&url, &[("x-amz-sso_bearer_token", access_token)], None)?;
        Page::read(&call.send(aws.http(), &request)?, "accountList", &call)
    })?;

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
