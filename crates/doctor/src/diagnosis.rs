//! Running every check in order, and gathering the results into a report.

use ekstoken_broker::Session;

use crate::access::{self, AccessChecks};
use crate::check::Status;
use crate::credentials::{self, AdmittedIdentity};
use crate::lookup::EksLookup;
use crate::report::{DoctorReport, IdentityReport};
use crate::scope::RightsScope;
use crate::target::TargetCluster;
use crate::{cluster, endpoint};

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

    let http = session.broker().aws().http();
    let endpoint = endpoint::check(cluster.as_ref(), target.context, http);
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
        if let Some(signer) = &role.signer {
            let (user, entry) = (access.user, access.entry);
            identities.push(IdentityReport::new(
                role.stage,
                &signer.identity,
                user,
                entry,
            ));
        }
        checks.extend(access.records);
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
