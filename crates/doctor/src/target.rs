//! The cluster that the user means, and the one that it turns out to be.

use ekstoken_base::iam::ClusterArn;
use ekstoken_base::names::{ClusterName, Region};
use ekstoken_broker::{AccessConfig, Cluster};
use ekstoken_kubeconfig::{Context, region_of_endpoint};

/// The cluster that the user means. A context often says more about it than the options do.
pub struct TargetCluster<'a> {
    pub name: ClusterName,
    /// The name that `token` would sign.
    pub signed_name: ClusterName,
    pub region: Option<Region>,
    pub account: Option<String>,
    pub context: Option<&'a Context>,
}

/// The cluster that the later checks are about.
pub struct ResolvedCluster {
    pub name: ClusterName,
    /// The name or ID that its tokens must carry.
    pub token_name: ClusterName,
    /// `None` when EKS has not described it.
    pub description: Option<Cluster>,
}

impl<'a> TargetCluster<'a> {
    /// `region` is the one on the command line, which beats what the context says.
    pub fn new(
        signed_name: &ClusterName,
        context: Option<&'a Context>,
        region: Option<&Region>,
    ) -> Self {
        let mut target = Self {
            name: signed_name.clone(),
            signed_name: signed_name.clone(),
            region: region.cloned(),
            account: None,
            context,
        };
        let Some(context) = context else {
            return target;
        };
        if let Ok(arn) = context.cluster_entry.parse::<ClusterArn>() {
            target.name = arn.name;
            target.account = Some(arn.account);
            target.region.get_or_insert(arn.region);
        }
        if target.region.is_none()
            && let Ok(server) = context.server()
        {
            target.region = region_of_endpoint(server.url.as_str());
        }
        target
    }
}

impl ResolvedCluster {
    pub fn access_config(&self) -> Option<&AccessConfig> {
        self.description.as_ref()?.access_config.as_ref()
    }

    /// The authentication mode, as EKS writes it.
    pub fn authentication_mode(&self) -> Option<&str> {
        self.access_config()?.authentication_mode.as_deref()
    }

    pub fn arn(&self) -> Option<ClusterArn> {
        self.description.as_ref()?.arn.parse().ok()
    }
}
