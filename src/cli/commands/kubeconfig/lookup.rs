//! Asking EKS about the clusters to add.

use crate::aws::Origin;
use crate::aws::credentials::ResolvedCredentials;
use crate::aws::eks::{Cluster, Eks};
use crate::aws::sts::AssumeRoleRequest;
use crate::base::error::{Error, Kind, Result};
use crate::base::names::{ClusterName, Region};
use crate::broker::{OnDenied, Resolver};
use crate::cli::args::Add;
use crate::os::terminal::warn;
use crate::session::Session;

/// The AWS CLI's name for this session. Trust policies and audit rules may depend on it.
const SESSION_NAME: &str = "EKSDescribeClusterSession";

/// The named cluster, or with `--all` every usable one in the region. The list is never empty.
pub fn clusters(add: &Add, session: &Session) -> Result<Vec<Cluster>> {
    let name = if add.all {
        None
    } else {
        Some(session.request().required_cluster()?)
    };
    let signer = signer(add, session)?;
    let eks = Eks::new(
        session.broker().aws(),
        signer.credentials(),
        add.options.network.endpoint_url.as_ref(),
    )?;
    match name {
        Some(name) => Ok(vec![describe_usable(&eks, name)?]),
        None => all_usable(&eks, session.broker().aws().signing_region()),
    }
}

/// Warns of each cluster that it skips. If it skips them all, the last reason is the error.
fn all_usable(eks: &Eks, region: &Region) -> Result<Vec<Cluster>> {
    let mut clusters = Vec::new();
    let mut skipped = Vec::new();
    for name in eks.list::<String>("ListClusters", &["clusters"], "clusters")? {
        match describe_usable(eks, &parse_name(&name)?) {
            Ok(cluster) => clusters.push(cluster),
            Err(error) if error.kind == Kind::Rejected => skipped.push((name, error)),
            Err(error) => return Err(error),
        }
    }
    if clusters.is_empty() {
        return Err(match skipped.pop() {
            Some((_, error)) => error,
            None => Kind::Rejected.error(
                format!("there is no cluster in {region} in this account"),
                "Check --region, and the account with `ekstoken whoami`",
            ),
        });
    }
    for (name, error) in skipped {
        warn(&format!("skipped {name}: {error}"));
    }
    Ok(clusters)
}

/// Checks a name that came from EKS.
pub fn parse_name(name: &str) -> Result<ClusterName> {
    name.parse().map_err(|problem| {
        Kind::Rejected.error(
            format!("EKS gave an invalid name: {problem}"),
            "Check any endpoint override",
        )
    })
}

/// The credentials that call EKS. They are the caller's, because the entry's role may have no
/// rights outside the cluster. An OIDC sign-in has no caller, so it uses its role.
fn signer(add: &Add, session: &Session) -> Result<ResolvedCredentials> {
    let mut resolver = Resolver::new(session.broker());
    let caller = session.caller(&mut resolver)?;
    let Some(role) = add.assume_role_arn.clone() else {
        return Ok(caller);
    };
    let session_name = SESSION_NAME.parse().map_err(Error::internal)?;
    let request = AssumeRoleRequest::new(role, Some(session_name));
    let origin = Origin::Flag("--assume-role-arn");
    resolver.assume(&caller, &request, origin, OnDenied::KeepCaller)
}

fn describe_usable(eks: &Eks, name: &ClusterName) -> Result<Cluster> {
    let cluster = eks.describe_cluster(name)?;
    if !cluster.is_ready() {
        return Err(Kind::Rejected.error(
            format!("cluster {name} is {}", cluster.status),
            "Try again when it is ACTIVE or UPDATING",
        ));
    }
    if cluster.endpoint.is_none() {
        return Err(Kind::Rejected.error(
            format!("cluster {name} has no endpoint in EKS"),
            "For a cluster that is only registered with EKS, use its own kubeconfig",
        ));
    }
    Ok(cluster)
}
