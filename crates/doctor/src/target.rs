//! The cluster that the user means, and the one that it turns out to be.

use ekstoken_base::iam::ClusterArn;
use ekstoken_base::names::{ClusterName, Region};
use ekstoken_base::partition::Partition;
use ekstoken_broker::{AccessConfig, Cluster};
use ekstoken_kubeconfig::Context;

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
            target.region = region_in_host(server.url.as_str());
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

/// The region in a host that ends in `REGION.eks.DOMAIN` or `REGION.DUAL_STACK_DOMAIN`.
fn region_in_host(url: &str) -> Option<Region> {
    let Ok(url) = url::Url::parse(url) else {
        return None;
    };
    let mut rest = url.host_str()?.trim_end_matches('.');
    while let Some((label, domain)) = rest.split_once('.') {
        if let Ok(region) = label.parse::<Region>() {
            let partition = Partition::of(&region);
            if domain == partition.dual_stack_domain
                || domain.strip_prefix("eks.") == Some(partition.domain)
            {
                return Some(region);
            }
        }
        rest = domain;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_endpoint_names_its_region() {
        for (url, region) in [
            (
                "https://0a1b.gr7.eu-west-1.eks.amazonaws.com",
                Some("eu-west-1"),
            ),
            (
                "https://0a1b.yl4.cn-north-1.eks.amazonaws.com.cn",
                Some("cn-north-1"),
            ),
            (
                "https://0a1b.eks-cluster.us-east-2.api.aws",
                Some("us-east-2"),
            ),
            (
                "https://0A1B.eks-cluster.cn-northwest-1.api.amazonwebservices.com.cn:443",
                Some("cn-northwest-1"),
            ),
            (
                "https://0a1b.eks-cluster.eusc-de-east-1.api.amazonwebservices.eu",
                Some("eusc-de-east-1"),
            ),
            (
                "https://0a1b.gr7.us-iso-east-1.eks.c2s.ic.gov",
                Some("us-iso-east-1"),
            ),
            ("https://k8s.team.api.aws.example.com", None),
            ("https://127.0.0.1:6443", None),
        ] {
            assert_eq!(
                region_in_host(url).as_ref().map(Region::as_str),
                region,
                "{url}"
            );
        }
    }
}
