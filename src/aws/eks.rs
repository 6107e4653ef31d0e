//! The EKS API.

use percent_encoding::utf8_percent_encode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::aws::Service;
use crate::aws::call::Call;
use crate::aws::credentials::Credentials;
use crate::aws::sigv4::{RESERVED, Signing};
use crate::base::error::{Error, Kind, Result};
use crate::base::names::{ClusterName, Endpoint};
use crate::broker::Broker;

/// At 100 items a page. It ends a server that hands out tokens for ever.
const MAX_PAGES: usize = 1000;

pub struct Eks<'a> {
    broker: &'a Broker<'a>,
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

impl Cluster {
    pub fn is_ready(&self) -> bool {
        matches!(self.status.as_str(), "ACTIVE" | "UPDATING")
    }

    /// What tokens must name in place of the cluster's name, for the Outposts clusters that go by ID.
    pub fn token_id(&self) -> Option<&str> {
        self.outpost_config
            .as_ref()
            .filter(|outpost| outpost.etcd_instance_type.is_none())
            .and(self.id.as_deref())
    }
}

impl<'a> Eks<'a> {
    /// `flag` is `--endpoint-url`.
    pub fn new(
        broker: &'a Broker<'a>,
        credentials: &'a Credentials,
        flag: Option<&Endpoint>,
    ) -> Result<Self> {
        if broker.endpoints.is_global {
            return Err(Kind::Usage.error(
                "no region is set, and clusters are looked up by region",
                "Add --region",
            ));
        }
        let endpoint = flag
            .cloned()
            .unwrap_or(broker.endpoints.for_calls(Service::Eks, &broker.settings)?);
        Ok(Self {
            broker,
            credentials,
            endpoint,
        })
    }

    pub fn describe_cluster(&self, name: &ClusterName) -> Result<Cluster> {
        self.get("DescribeCluster", &["clusters", name.as_str()], "cluster")
            .map_err(|error| match error.aws_code.as_deref() {
                Some("ResourceNotFoundException") => Error {
                    cause: format!(
                        "there is no cluster {name} in {} in this account",
                        self.broker.endpoints.region
                    ),
                    remedy: "Check the name and --region, and the account with `ekstoken whoami`"
                        .to_owned(),
                    ..error
                },
                _ => error,
            })
    }

    /// One field of an operation's reply. Each part of `path` is escaped as one segment.
    pub fn get<T: DeserializeOwned>(
        &self,
        operation: &str,
        path: &[&str],
        field: &str,
    ) -> Result<T> {
        self.call(operation, path, "", |reply| {
            T::deserialize(&reply[field]).ok()
        })
    }

    /// The items of `field` over every page.
    pub fn list<T: DeserializeOwned>(
        &self,
        operation: &str,
        path: &[&str],
        field: &str,
    ) -> Result<Vec<T>> {
        let (mut items, mut query) = (Vec::new(), "?maxResults=100".to_owned());
        for _ in 0..MAX_PAGES {
            let read = |page: Value| Some((Vec::<T>::deserialize(&page[field]).ok()?, page));
            let (more, page) = self.call(operation, path, &query, read)?;
            items.extend(more);
            match page["nextToken"].as_str().filter(|token| !token.is_empty()) {
                Some(token) => {
                    query = format!(
                        "?maxResults=100&nextToken={}",
                        utf8_percent_encode(token, RESERVED)
                    )
                }
                None => return Ok(items),
            }
        }
        Err(Kind::Rejected.error(
            format!("EKS {operation} went past the limit of {MAX_PAGES} pages"),
            "Check any endpoint override",
        ))
    }

    fn call<T>(
        &self,
        operation: &str,
        path: &[&str],
        query: &str,
        read: impl FnOnce(Value) -> Option<T>,
    ) -> Result<T> {
        let path: String = path
            .iter()
            .map(|part| format!("/{}", utf8_percent_encode(part, RESERVED)))
            .collect();
        let Broker {
            endpoints,
            host,
            client,
            ..
        } = self.broker;
        let signing = Signing {
            credentials: self.credentials,
            service: "eks",
            region: &endpoints.region,
            now: host.clock.now(),
        };
        let request = signing.request(&format!("{}{path}{query}", self.endpoint), &[], None)?;
        let (action, if_denied) = (
            format!("EKS {operation}"),
            format!("Check that this identity may call eks:{operation}"),
        );
        Call {
            action: &action,
            secrets: &self.credentials.expose(),
            if_denied: &if_denied,
        }
        .json(client, &request, read)
    }
}
