//! Whether the cluster exists in this region and account, and is ready.

use super::lookup::{Lookup, LookupError};
use super::outcome::{Cause, Check, Outcome, Status};
use super::report::Report;
use crate::aws::eks::Cluster;
use crate::base::names::{ClusterName, Region};
use crate::base::text::shell_word;
use crate::cli::args::Options;
use crate::kube::config::Context;

const MAX_NEIGHBOURS_SHOWN: usize = 10;

/// The cluster that the user means. A context often says more of it than the token's options do.
pub struct TargetCluster {
    name: ClusterName,
    /// The name that `token` would sign.
    signed_name: ClusterName,
    pub region: Option<Region>,
    pub account: Option<String>,
    has_context: bool,
}

/// The cluster that the later checks are about.
pub struct Found {
    pub name: ClusterName,
    /// What its tokens must name.
    pub token_name: ClusterName,
    /// `None` where only a context says where it is.
    pub described: Option<Cluster>,
}

impl TargetCluster {
    pub fn new(signed_name: &ClusterName, context: Option<&Context>, options: &Options) -> Self {
        let arn = context.and_then(|context| split_arn(&context.cluster_entry));
        let in_host = || region_in_host(context?.server().ok()?.url.as_str());
        Self {
            name: arn
                .as_ref()
                .map_or(signed_name, |(_, _, name)| name)
                .clone(),
            signed_name: signed_name.clone(),
            region: options
                .identity
                .region
                .clone()
                .or(arn.as_ref().map(|(region, ..)| region.clone()))
                .or_else(in_host),
            account: arn.map(|(_, account, _)| account.to_owned()),
            has_context: context.is_some(),
        }
    }

    /// What a failed look-up counts as. A context's server may work all the same.
    fn without_description(&self) -> Status {
        if self.has_context {
            Status::NotRun
        } else {
            Status::Failed
        }
    }
}

fn split_arn(arn: &str) -> Option<(Region, &str, ClusterName)> {
    let ["arn", _, "eks", region, account, resource] = arn.split(':').collect::<Vec<&str>>()[..]
    else {
        return None;
    };
    Some((
        region.parse().ok()?,
        account,
        resource.strip_prefix("cluster/")?.parse().ok()?,
    ))
}

fn region_in_host(url: &str) -> Option<Region> {
    let (start, _) = url
        .split_once(".eks.amazonaws.")
        .or_else(|| url.split_once(".api.aws"))?;
    start.rsplit('.').next()?.parse().ok()
}

/// `None` where there is nothing to go on with.
pub fn check(sought: &TargetCluster, lookup: &Lookup, report: &mut Report) -> Option<Found> {
    report.cluster = Some(sought.name.clone());
    report.region = lookup.region().cloned();
    let (described, outcome) = match describe(sought, lookup) {
        Ok(cluster) if cluster.is_ready() => {
            let outcome = Outcome::ok(format!("{} is {}", cluster.arn, cluster.status));
            (Some(cluster), outcome)
        }
        Ok(cluster) => (None, not_ready(&cluster)),
        Err(outcome) => (None, outcome),
    };
    let goes_on = described.is_some() || (sought.has_context && outcome.status != Status::Failed);
    report.add(Check::Cluster, outcome);
    if !goes_on {
        return None;
    }

    report.authentication_mode = described
        .as_ref()
        .and_then(|cluster| cluster.access_config.as_ref()?.authentication_mode.clone());
    let id: Option<ClusterName> = match &described {
        Some(cluster) => cluster.token_id().and_then(|id| id.parse().ok()),
        None => Some(sought.signed_name.clone()).filter(is_outposts_id),
    };
    let flag = if id.is_some() {
        "--cluster-id"
    } else {
        "--cluster-name"
    };
    let token_name = id.unwrap_or_else(|| sought.name.clone());
    if token_name != sought.signed_name {
        let outcome = Cause::WrongClusterName.fails(
            format!(
                "these options sign a token for {}, and this cluster takes tokens for {token_name}",
                sought.signed_name
            ),
            format!("Give `token` {flag} {}", shell_word(token_name.as_str())),
        );
        // By name is the only way to give doctor a cluster that goes by ID, short of a context.
        report.add(
            Check::Cluster,
            if sought.has_context {
                outcome
            } else {
                outcome.counted_as(Status::Warning)
            },
        );
    }
    Some(Found {
        name: sought.name.clone(),
        token_name,
        described,
    })
}

fn is_outposts_id(name: &ClusterName) -> bool {
    name.as_str().split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

fn describe(sought: &TargetCluster, lookup: &Lookup) -> Result<Cluster, Outcome> {
    let region = lookup.region().ok_or_else(|| {
        let outcome = Cause::NoRegion.fails(
            "no region is set, and clusters are looked up by region",
            "Add --region",
        );
        outcome.counted_as(sought.without_description())
    })?;
    lookup
        .ask(|eks| eks.describe_cluster(&sought.name))
        .map_err(|unanswered| match unanswered {
            LookupError::NotAsked(outcome) => outcome,
            LookupError::Failed(error) if error.is_not_found() => {
                let account = lookup.account.unwrap_or_default();
                let detail = format!(
                    "there is no cluster {} in {region} in account {account}",
                    sought.name
                );
                // A context that does not say whose its cluster is may lead to another account's.
                let is_certain = !sought.has_context || sought.account.is_some();
                let status = if is_certain {
                    Status::Failed
                } else {
                    Status::Warning
                };
                Cause::ClusterNotFound
                    .fails(detail, error.remedy)
                    .noting(neighbours(lookup))
                    .counted_as(status)
            }
            LookupError::Failed(error) => {
                Outcome::from(error).counted_as(sought.without_description())
            }
        })
}

fn neighbours(lookup: &Lookup) -> Option<String> {
    let names: Vec<String> = lookup
        .ask(|eks| eks.list("ListClusters", &["clusters"], "clusters"))
        .ok()?;
    let (shown, rest) = names.split_at(names.len().min(MAX_NEIGHBOURS_SHOWN));
    Some(match (shown, rest.len()) {
        ([], _) => "the account has no cluster in that region".to_owned(),
        (_, 0) => format!("the clusters there are {}", shown.join(", ")),
        (_, more) => format!(
            "the clusters there are {} and {more} more",
            shown.join(", ")
        ),
    })
}

fn not_ready(cluster: &Cluster) -> Outcome {
    let remedy = match cluster.status.as_str() {
        "CREATING" | "PENDING" => "Wait until it is ACTIVE",
        _ => "It will not become ready: use another cluster, or create this one again",
    };
    Cause::ClusterNotReady.fails(format!("{} is {}", cluster.arn, cluster.status), remedy)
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
