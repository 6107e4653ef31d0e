//! Asking EKS about the clusters to add.

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::iam::Identity;
use ekstoken_base::names::ClusterName;
use ekstoken_broker::{
    AssumeRoleRequest, Cluster, Credentials, Eks, OnDenied, Origin, ResolvedCredentials, Resolver,
    Session, Steps, Traced,
};

use crate::options::Add;

/// The AWS CLI's name for this session. Trust policies and audit rules may depend on it.
const SESSION_NAME: &str = "EKSDescribeClusterSession";

/// The credentials that call EKS, and how they were got.
#[derive(Clone)]
pub struct LookupCaller {
    resolved: ResolvedCredentials,
    steps: Steps,
}

impl LookupCaller {
    pub fn obtain(add: &Add, session: &Session) -> Result<Self> {
        let Traced { result, steps } = session.with_auto_login(|| {
            Resolver::trace(session.broker(), |resolver| sign_in(add, session, resolver))
        });
        match result {
            Ok(resolved) => Ok(Self { resolved, steps }),
            Err(error) => Err(steps.with_source(error)),
        }
    }

    pub fn credentials(&self) -> &Credentials {
        self.resolved.credentials()
    }

    /// Who signs, if STS has said so already.
    pub fn identity(&self) -> Option<&Identity> {
        self.resolved.identity()
    }

    /// Adds the way out to a denial that may be due to a cached session.
    pub fn with_source(&self, error: Error) -> Error {
        if error.is_not_found() {
            return error;
        }
        self.steps.with_source(error)
    }
}

pub fn named_cluster(add: &Add, session: &Session) -> Result<Cluster> {
    let request = session.request();
    let name = request.required_cluster()?;
    let caller = LookupCaller::obtain(add, session)?;
    let eks = Eks::new(
        session.broker().aws(),
        caller.credentials(),
        request.endpoint_url(),
    )?;
    describe_usable(&eks, name).map_err(|mut error| {
        if error.is_not_found()
            && let Ok(identity) = session.broker().ask_identity(caller.credentials())
        {
            error.cause = format!("{identity} finds no cluster {name} in {}", eks.region());
            "Check the name and --region. To look as another identity, give --profile, or \
             --assume-role-arn for a role: --role-arn only goes into the entry"
                .clone_into(&mut error.remedy);
        }
        caller.with_source(error)
    })
}

/// The names of the clusters in a client's region.
pub fn cluster_names(eks: &Eks) -> Result<Vec<ClusterName>> {
    let names: Vec<String> = eks.list("ListClusters", &["clusters"], "clusters")?;
    names.iter().map(|name| parse_name(name)).collect()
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

/// Gets the caller's credentials, because the entry's role may have no rights outside the cluster.
/// An OIDC sign-in has no caller, so it uses its role.
fn sign_in(add: &Add, session: &Session, resolver: &mut Resolver) -> Result<ResolvedCredentials> {
    let caller = session.caller(resolver)?;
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
