//! The EKS API.

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::http;
use ekstoken_base::names::{ClusterName, Endpoint, Region};
use ekstoken_base::time::Clock;
use percent_encoding::utf8_percent_encode;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::call::Call;
use super::client::AwsClient;
use super::credentials::Credentials;
use super::endpoints::Service;
use super::pages::{self, Page};
use super::sigv4::{self, RESERVED, Signing};

/// A client for EKS in one region, as one identity. Threads can share it.
pub struct Eks<'a> {
    http: http::Client,
    clock: Clock,
    region: Region,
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
        aws: &AwsClient,
        credentials: &'a Credentials,
        endpoint_url: Option<&Endpoint>,
    ) -> Result<Self> {
        let Some(region) = aws.region() else {
            return Err(Kind::Usage.error(
                "no region is set, and clusters are looked up by region",
                "Add --region",
            ));
        };
        let configured = aws.endpoint(Service::Eks)?;
        Ok(Self {
            http: aws.http().clone(),
            clock: aws.clock(),
            region: region.clone(),
            credentials,
            endpoint: endpoint_url.cloned().unwrap_or(configured),
        })
    }

    pub fn region(&self) -> &Region {
        &self.region
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub fn credentials(&self) -> &'a Credentials {
        self.credentials
    }

    pub fn describe_cluster(&self, name: &ClusterName) -> Result<Cluster> {
        let region = &self.region;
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
        pages::read_all(&format!("EKS {operation}"), |token| {
            let mut url = format!("{}?maxResults=100", self.url(path));
            if let Some(token) = token {
                url += &format!("&nextToken={}", utf8_percent_encode(token, RESERVED));
            }
            self.get_page(operation, &url, field)
        })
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
        let signing = Signing {
            credentials: self.credentials,
            service: "eks",
            region: &self.region,
            now: self.clock.now(),
        };
        let request = sigv4::signed_request(&signing, url, &[], None)?;
        let call = Call {
            action: &format!("EKS {operation}"),
            secrets: &self.credentials.secrets_to_hide(),
            if_denied: &format!("Check that this identity may call eks:{operation}"),
        };
        Page::read(&call.send(&self.http, &request)?, field, &call)
    }
}
