//! Running every check in order, and the report of them for programs and for people.

use ekstoken_base::error::{Kind, Result};
use ekstoken_base::iam::{Identity, RoleArn};
use ekstoken_base::names::{ClusterName, Endpoint, Region};
use ekstoken_broker::Session;
use ekstoken_guard::{Phase, Stage};
use serde::Serialize;

use crate::access::{self, AccessChecks, CheckedAccess};
use crate::access_entry::AccessPolicy;
use crate::check::{Check, CheckRecord, Status};
use crate::credentials::{self, AdmittedIdentity};
use crate::lookup::EksLookup;
use crate::rights::RightsScope;
use crate::target::TargetCluster;
use crate::{cluster, endpoint};
use ekstoken_helm::api::Dialer;

/// The JSON report. Its fields are a public contract.
#[derive(Serialize)]
pub struct DoctorReport {
    /// Whether no check failed.
    pub ok: bool,
    pub context: Option<String>,
    pub cluster: ClusterName,
    pub region: Option<Region>,
    pub endpoint: Option<Endpoint>,
    pub authentication_mode: Option<String>,
    pub phase: Phase,
    pub identities: Vec<IdentityReport>,
    pub checks: Vec<CheckRecord>,
}

/// What was learned about one identity.
#[derive(Serialize)]
pub struct IdentityReport {
    pub role: Option<Stage>,
    pub arn: Identity,
    role_arn: Option<String>,
    username: Option<String>,
    groups: Option<Vec<String>>,
    access_entry: Option<Identity>,
    access_policies: Option<Vec<AccessPolicy>>,
    /// `None` if the cluster did not say.
    pub read_only: Option<bool>,
}

impl IdentityReport {
    fn new(role: Option<Stage>, identity: &Identity, access: &CheckedAccess) -> Self {
        let user = access.user.as_ref();
        let entry = access.entry.as_ref();
        Self {
            role,
            arn: identity.clone(),
            role_arn: identity.role_arn(),
            username: user.map(|user| user.username.clone()),
            groups: user.map(|user| user.groups.clone()),
            access_entry: entry.map(|entry| entry.principal.clone()),
            access_policies: entry.and_then(|entry| entry.policies.clone()),
            read_only: access.is_read_only,
        }
    }
}

impl DoctorReport {
    /// Fails if any check failed. Warnings, and checks that were not run, do not count.
    pub fn verdict(&self) -> Result<()> {
        if self.ok {
            return Ok(());
        }
        let failed: Vec<String> = self
            .checks_with(Status::Failed)
            .map(CheckRecord::label)
            .collect();
        Err(Kind::Finding.error(
            format!("these checks failed: {}", failed.join(", ")),
            "The report has a fix for each",
        ))
    }

    /// Whether the cluster accepted a token.
    pub fn is_accepted(&self) -> bool {
        is_accepted(&self.checks)
    }

    pub fn checks_with(&self, status: Status) -> impl Iterator<Item = &CheckRecord> {
        let checks = self.checks.iter();
        checks.filter(move |record| record.result.status == status)
    }
}

/// `namespaces` are those that the user named. `context_name` is that of the context that gave the
/// options.
pub fn diagnose(
    session: &Session,
    target: &TargetCluster,
    namespaces: Vec<String>,
    context_name: Option<String>,
) -> DoctorReport {
    let (roles, mut checks) = credentials::check(session);
    let signers = roles.iter().filter_map(|role| role.signer.as_ref());
    let lookup = EksLookup::new(
        session,
        target,
        signers.map(AdmittedIdentity::as_eks_caller).collect(),
    );

    let (cluster, records) = cluster::check(target, &lookup);
    checks.extend(records);

    let dialer = Dialer::new(session.broker().aws().http(), &session.broker().host().env);
    let endpoint = endpoint::check(cluster.as_ref(), target.context, dialer);
    checks.extend(endpoint.records);

    let scope = RightsScope::new(namespaces, session.guard());
    let accesses = match (&cluster, &endpoint.client) {
        (Some(cluster), Some(client)) => {
            let access = AccessChecks {
                session,
                lookup: &lookup,
                cluster,
                client,
            };
            access.run(&roles, &scope)
        }
        _ => roles
            .iter()
            .map(|role| access::skip(role, &scope))
            .collect(),
    };
    let mut identities = Vec::new();
    for (role, access) in roles.iter().zip(accesses) {
        let signer = role.signer.as_ref().map(|signer| &signer.identity);
        let unassumed = role.unassumed.as_ref().map(RoleArn::identity);
        if let Some(identity) = signer.or(unassumed) {
            identities.push(IdentityReport::new(role.stage, identity, &access));
        }
        checks.extend(access.records);
    }
    if is_accepted(&checks) {
        drop_remedies_of_checks_not_run(&mut checks);
    }

    let authentication_mode = cluster
        .as_ref()
        .and_then(|cluster| cluster.authentication_mode());
    DoctorReport {
        ok: checks
            .iter()
            .all(|record| record.result.status != Status::Failed),
        context: context_name,
        cluster: target.name.clone(),
        region: lookup.region().cloned(),
        endpoint: endpoint.url,
        authentication_mode: authentication_mode.map(str::to_owned),
        phase: session.guard().phase(),
        identities,
        checks,
    }
}

fn is_accepted(checks: &[CheckRecord]) -> bool {
    let mut checks = checks.iter();
    checks.any(|it| it.check == Check::Authentication && it.result.status == Status::Ok)
}

/// An identity that works needs no more permissions just so that doctor can see more.
fn drop_remedies_of_checks_not_run(checks: &mut [CheckRecord]) {
    for record in checks {
        if record.result.status == Status::NotRun {
            record.result.remedy = None;
        }
    }
}
