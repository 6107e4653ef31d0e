//! Asking EKS about the clusters to add.

use crate::aws::Origin;
use crate::aws::credentials::ResolvedCredentials;
use crate::aws::eks::{Cluster, Eks};
use crate::aws::sts::AssumeRoleRequest;
use crate::base::error::{Error, Kind, Result};
use crate::base::names::ClusterName;
use crate::broker::{OnDenied, Resolver};
use crate::cli::args::Add;
use crate::cli::failure::warn;
use crate::session::Session;

/// The AWS CLI's name for this session. Trust policies and audit rules may depend on it.
const SESSION_NAME: &str = "EKSDescribeClusterSession";

/// The cluster that is named, or with `--all` those of the region that can be used. Never empty.
pub fn clusters(add: &Add, session: &Session) -> Result<Vec<Cluster>> {
    let name = if add.all {
        None
    } else {
        Some(session.request.required_cluster()?)
    };
    let signer = signer(add, session)?;
    let eks = Eks::new(
        session.broker.aws(),
        signer.credentials(),
        add.options.network.endpoint_url.as_ref(),
    )?;
    if let Some(name) = name {
        return Ok(vec![usable(&eks, name)?]);
    }
    let (mut clusters, mut skipped) = (Vec::new(), Vec::new());
    for name in eks.list::<String>("ListClusters", &["clusters"], "clusters")? {
        match usable(&eks, &parse_name(&name)?) {
            Ok(cluster) => clusters.push(cluster),
            Err(error) if error.kind == Kind::Rejected => skipped.push((name, error)),
            Err(error) => return Err(error),
        }
    }
    if clusters.is_empty() {
        let cause = format!(
            "there is no cluster in {} in this account",
            session.broker.aws().signing_region()
        );
        let none = Kind::Rejected.error(
            cause,
            "Check --region, and the account with `ekstoken whoami`",
        );
        return Err(skipped.pop().map_or(none, |(_, error)| error));
    }
    skipped
        .iter()
        .for_each(|(name, error)| warn(&format!("skipped {name}: {error}")));
    Ok(clusters)
}

pub fn parse_name(name: &str) -> Result<ClusterName> {
    name.parse().map_err(|problem| {
        Kind::Rejected.error(
            format!("EKS gave an invalid name: {problem}"),
            "Check any endpoint override",
        )
    })
}

/// The caller, and not the entry's role, which may have no rights outside the cluster. A CI token has only its role.
fn signer(add: &Add, session: &Session) -> Result<ResolvedCredentials> {
    let mut resolver = Resolver::new(&session.broker);
    let caller = match session.request.oidc {
        Some(_) => {
            session
                .resolve(&mut resolver, &session.relevant_evidence())?
                .signer
        }
        None => resolver.caller()?,
    };
    let Some(role) = add.assume_role_arn.clone() else {
        return Ok(caller);
    };
    let session_name = SESSION_NAME.parse().map_err(Error::internal)?;
    let request = AssumeRoleRequest::new(role, Some(session_name));
    let origin = Origin::Flag("--assume-role-arn");
    resolver.assume(&caller, &request, origin, OnDenied::KeepCaller)
}

fn usable(eks: &Eks, name: &ClusterName) -> Result<Cluster> {
    let cluster = eks.describe_cluster(name)?;
    match (cluster.is_ready(), &cluster.endpoint) {
        (true, Some(_)) => Ok(cluster),
        (true, None) => Err(Kind::Rejected.error(
            format!("cluster {name} has no endpoint in EKS"),
            "For a cluster that is only registered with EKS, use its own kubeconfig",
        )),
        (false, _) => Err(Kind::Rejected.error(
            format!("cluster {name} is {}", cluster.status),
            "Try again when it is ACTIVE or UPDATING",
        )),
    }
}
