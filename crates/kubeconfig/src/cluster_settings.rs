//! Bringing a cluster's entry up to date, without undoing the user's own way of reaching it.

use ekstoken_base::http::ProxyUrl;
use serde_json::{Value, json};

use crate::addition::remove_key;
use crate::eks_address::{host_of, region_of_endpoint, region_of_host};
use crate::store::decode_data;

const AUTHORITY: &str = "certificate-authority-data";
const SERVER_NAME: &str = "tls-server-name";
const INSECURE: &str = "insecure-skip-tls-verify";

/// What EKS and the command line say of a cluster. It has no `Debug`: the proxy may have a password.
#[derive(Clone, Default)]
pub struct ClusterUpdate {
    pub endpoint: String,
    pub authority_data: Option<String>,
    /// The address of a tunnel to the endpoint.
    pub tunnel: Option<String>,
    pub tls_server_name: Option<String>,
    pub proxy_url: Option<ProxyUrl>,
    pub replaces: Replaces,
}

/// How much of an entry gives way to what EKS says.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Replaces {
    /// Only what came from EKS, as in a search, which goes over every context each day.
    #[default]
    WhatEksGave,
    /// Also the user's choice of whom to trust at EKS's address.
    Trust,
    /// Also the user's address.
    Everything,
}

impl ClusterUpdate {
    pub(crate) fn fill(&self, cluster: &mut Value) {
        let text = |key: &str| cluster[key].as_str().unwrap_or_default().to_owned();
        let (old_address, old_name) = (text("server"), text(SERVER_NAME));
        let has_own_address = !old_address.is_empty()
            && !old_address.eq_ignore_ascii_case(&self.endpoint)
            && region_of_endpoint(&old_address).is_none();
        let names_eks = region_of_host(&old_name).is_some();

        if let Some(tunnel) = &self.tunnel {
            self.fill_authority(cluster);
            cluster["server"] = json!(tunnel);
            cluster[SERVER_NAME] = json!(host_of(&self.endpoint));
        } else if !has_own_address || self.replaces == Replaces::Everything {
            self.fill_authority(cluster);
            cluster["server"] = json!(self.endpoint);
            if has_own_address || (names_eks && old_address != self.endpoint) {
                remove_key(cluster, SERVER_NAME);
            }
        } else if names_eks {
            // The tunnel ends at the cluster itself, and not at a proxy with its own certificate.
            self.fill_authority(cluster);
            if let Some(host) = host_of(&self.endpoint)
                && !host.eq_ignore_ascii_case(&old_name)
                && region_of_host(&host).is_some()
            {
                cluster[SERVER_NAME] = json!(host);
            }
        }
        if let Some(name) = &self.tls_server_name {
            cluster[SERVER_NAME] = json!(name);
        }
        if let Some(url) = &self.proxy_url {
            cluster["proxy-url"] = json!(url.expose());
        }
    }

    fn fill_authority(&self, cluster: &mut Value) {
        let Some(data) = &self.authority_data else {
            return;
        };
        let has_own_trust =
            cluster["certificate-authority"].is_string() || cluster[INSECURE] == true;
        let has_bundle = cluster[AUTHORITY]
            .as_str()
            .is_some_and(|old| includes(old, data));
        if self.replaces == Replaces::WhatEksGave && (has_own_trust || has_bundle) {
            return;
        }
        cluster[AUTHORITY] = json!(data);
        // kubectl refuses either of these beside `certificate-authority-data`.
        remove_key(cluster, "certificate-authority");
        remove_key(cluster, INSECURE);
    }
}

/// Whether a bundle holds these certificates, perhaps beside a proxy's. Both are PEM in base64.
fn includes(bundle: &str, certificates: &str) -> bool {
    let [bundle, certificates] = [bundle, certificates].map(decode_data);
    let (Some(bundle), Some(certificates)) = (bundle, certificates) else {
        return false;
    };
    String::from_utf8_lossy(&bundle).contains(String::from_utf8_lossy(&certificates).trim())
}
