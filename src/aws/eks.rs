//! The EKS API.

use percent_encoding::utf8_percent_encode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::call::Call;
use super::client::AwsClient;
use super::credentials::Credentials;
use super::endpoints::Service;
use super::sigv4::{self, RESERVED};
use crate::base::error::{Error, Kind, Result};
use crate::base::names::{ClusterName, Endpoint};
use crate::os::files::MIB;

/// The most pages, of 100 items each, that are read from a server that always offers another.
const MAX_PAGES: usize = 1000;
/// The most that the pages of one list may hold together.
const MAX_LIST_SIZE: u64 = 4 * MIB;

/// A client for EKS in one region, as one identity.
pub struct Eks<'a> {
    aws: &'a AwsClient<'a>,
    credentials: &'a Credentials,
    endpoint: Endpoint,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cluster {
    pub name: String,
    pub arn: String,
    pub status: String,
    pub endpoint: Option<String>,
    pub certificate_authority: Option<CertificateAuthority>,
    /// Only a local cluster on Outposts has one.
    pub id: Option<String>,
    pub outpost_config: Option<OutpostConfig>,
    pub access_config: Option<AccessConfig>,
    pub resources_vpc_config: Option<VpcConfig>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct CertificateAuthority {
    /// PEM, in base64.
    pub data: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OutpostConfig {
    pub etcd_instance_type: Option<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AccessConfig {
    pub authentication_mode: Option<String>,
    pub bootstrap_cluster_creator_admin_permissions: Option<bool>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VpcConfig {
    pub endpoint_public_access: Option<bool>,
    pub public_access_cidrs: Option<Vec<String>>,
}

/// Where a cluster's API server is, and which authority signs its certificate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterAddress {
    pub endpoint: Endpoint,
    /// PEM, in base64.
    pub ca_data: String,
}

impl Cluster {
    pub fn address(&self) -> Result<ClusterAddress> {
        let Some(Ok(endpoint)) = self.endpoint.as_deref().map(str::parse) else {
            return Err(self.lacks("endpoint"));
        };
        let authority = self.certificate_authority.as_ref();
        let Some(ca_data) = authority.and_then(|authority| authority.data.clone()) else {
            return Err(self.lacks("certificate authority"));
        };
        Ok(ClusterAddress { endpoint, ca_data })
    }

    fn lacks(&self, what: &str) -> Error {
        Kind::Rejected.error(
            format!("EKS gives no {what} for {}", self.arn),
            "Try again shortly",
        )
    }

    /// Whether the endpoint can be reached only from inside the VPC.
    pub fn is_private(&self) -> bool {
        let network = self.resources_vpc_config.as_ref();
        network.is_some_and(|network| network.endpoint_public_access == Some(false))
    }

    /// The address ranges that the public endpoint admits, unless it admits every address.
    pub fn restricted_to(&self) -> Option<&[String]> {
        let network = self.resources_vpc_config.as_ref()?;
        let ranges = network.public_access_cidrs.as_deref()?;
        if ranges.is_empty() || ranges.iter().any(|range| range == "0.0.0.0/0") {
            return None;
        }
        Some(ranges)
    }

    pub fn is_ready(&self) -> bool {
        matches!(self.status.as_str(), "ACTIVE" | "UPDATING")
    }

    /// The ID that tokens must carry in place of the name, for Outposts clusters that go by ID.
    pub fn token_id(&self) -> Option<&str> {
        let outpost = self.outpost_config.as_ref()?;
        if outpost.etcd_instance_type.is_some() {
            return None;
        }
        self.id.as_deref()
    }
}

impl<'a> Eks<'a> {
    /// `endpoint_url` is the flag of that name, which takes precedence over any other override.
    pub fn new(
        aws: &'a AwsClient<'a>,
        credentials: &'a Credentials,
        endpoint_url: Option<&Endpoint>,
    ) -> Result<Self> {
        if aws.region().is_none() {
            return Err(Kind::Usage.error(
                "no region is set, and clusters are looked up by region",
                "Add --region",
            ));
        }
        let configured = aws.endpoint(Service::Eks)?;
        Ok(Self {
            aws,
            credentials,
            endpoint: endpoint_url.cloned().unwrap_or(configured),
        })
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub fn credentials(&self) -> &'a Credentials {
        self.credentials
    }

    pub fn describe_cluster(&self, name: &ClusterName) -> Result<Cluster> {
        let region = self.aws.signing_region();
        match self.get("DescribeCluster", &["clusters", name.as_str()], "cluster") {
            Err(error) if error.is_not_found() => Err(Error {
                cause: format!("there is no cluster {name} in {region} in this account"),
                remedy: "Check the name and --region, and the account with `ekstoken whoami`"
                    .to_owned(),
                ..error
            }),
            result => result,
        }
    }

    /// Calls an operation, and returns one field of its reply.
    pub fn get<T: DeserializeOwned>(
        &self,
        operation: &str,
        path: &[&str],
        field: &str,
    ) -> Result<T> {
        let page = self.get_page(operation, &self.url(path), field)?;
        Ok(page.content)
    }

    /// Calls a paginated operation, and returns the items of `field` from every page.
    pub fn list<T: DeserializeOwned>(
        &self,
        operation: &str,
        path: &[&str],
        field: &str,
    ) -> Result<Vec<T>> {
        let first_url = format!("{}?maxResults=100", self.url(path));
        let mut url = first_url.clone();
        let mut items = Vec::new();
        let mut size = 0;
        for _ in 0..MAX_PAGES {
            let page: Page<Vec<T>> = self.get_page(operation, &url, field)?;
            size += page.size;
            if size > MAX_LIST_SIZE {
                let limit = format!("{} MiB", MAX_LIST_SIZE / MIB);
                return Err(list_too_long(operation, &limit));
            }
            items.extend(page.content);
            if page.next_token.is_empty() {
                return Ok(items);
            }
            let token = utf8_percent_encode(&page.next_token, RESERVED);
            url = format!("{first_url}&nextToken={token}");
        }
        Err(list_too_long(operation, &format!("{MAX_PAGES} pages")))
    }

    /// The URL of a resource. Each part of `path` is escaped as one segment.
    fn url(&self, path: &[&str]) -> String {
        let mut url = self.endpoint.to_string();
        for segment in path {
            url.push('/');
            url.extend(utf8_percent_encode(segment, RESERVED));
        }
        url
    }

    fn get_page<T: DeserializeOwned>(
        &self,
        operation: &str,
        url: &str,
        field: &str,
    ) -> Result<Page<T>> {
        let signing = self.aws.signing("eks", self.credentials);
        let request = sigv4::signed_request(&signing, url, &[], None)?;
        let call = Call {
            action: &format!("EKS {operation}"),
            secrets: &self.credentials.secrets_to_hide(),
            if_denied: &format!("Check that this identity may call eks:{operation}"),
        };
        let body = call.send(self.aws.http(), &request)?;
        let reply: Value = serde_json::from_str(&body).map_err(|_| call.unreadable())?;
        Ok(Page {
            size: body.len() as u64,
            content: T::deserialize(&reply[field]).map_err(|_| call.unreadable())?,
            next_token: reply["nextToken"].as_str().unwrap_or_default().to_owned(),
        })
    }
}

fn list_too_long(operation: &str, limit: &str) -> Error {
    Kind::Rejected.error(
        format!("EKS {operation} went past the limit of {limit}"),
        "Check any endpoint override",
    )
}

/// The wanted field of one reply.
struct Page<T> {
    content: T,
    /// The bytes in the whole reply.
    size: u64,
    /// Empty on the last page.
    next_token: String,
}
