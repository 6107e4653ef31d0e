//! An entry that holds a cluster's address, and the JSON that is encrypted to store it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::key::Presented;
use super::sealable::Sealable;
use crate::aws::eks::ClusterAddress;

/// The part of DescribeCluster's reply that is cached. It decides where a token is sent, so it is
/// sealed like a secret.
pub struct ClusterEntry {
    pub address: ClusterAddress,
    pub expires: DateTime<Utc>,
}

#[derive(Serialize, Deserialize)]
struct ClusterBody {
    endpoint: String,
    ca_data: String,
    expires: DateTime<Utc>,
}

impl Sealable for ClusterEntry {
    fn expires(&self) -> DateTime<Utc> {
        self.expires
    }

    fn to_bytes(&self) -> serde_json::Result<Vec<u8>> {
        serde_json::to_vec(&ClusterBody {
            endpoint: self.address.endpoint.to_string(),
            ca_data: self.address.ca_data.clone(),
            expires: self.expires,
        })
    }

    fn from_bytes(bytes: &[u8], _: Presented) -> Option<Self> {
        let Ok(ClusterBody {
            endpoint,
            ca_data,
            expires,
        }) = serde_json::from_slice(bytes)
        else {
            return None;
        };
        let Ok(endpoint) = endpoint.parse() else {
            return None;
        };
        Some(Self {
            address: ClusterAddress { endpoint, ca_data },
            expires,
        })
    }
}
