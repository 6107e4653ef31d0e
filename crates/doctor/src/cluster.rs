//! Whether the cluster exists in this region and account, and is ready.

use ekstoken_base::names::{ClusterName, Region};
use ekstoken_base::text::shell_word;
use ekstoken_broker::Cluster;

use crate::check::{Cause, Check, CheckRecord, CheckResult, Status};
use crate::lookup::{EksLookup, LookupError};
use crate::target::{ResolvedCluster, TargetCluster};

const MAX_OTHER_CLUSTERS_SHOWN: usize = 10;

/// Returns the cluster, unless the later checks have nothing to go on.
pub fn check(
    target: &TargetCluster,
    lookup: &EksLookup,
) -> (Option<ResolvedCluster>, Vec<CheckRecord>) {
    let (description, result) = match describe(target, lookup) {
        Ok(cluster) if cluster.is_ready() => {
            let result = CheckResult::ok(format!("{} is {}", cluster.arn, cluster.status));
            (Some(cluster), result)
        }
        Ok(cluster) => (None, not_ready(&cluster)),
        Err(result) => (None, result),
    };
    let context_may_work = target.context.is_some() && result.status != Status::Failed;
    let mut records = vec![Check::Cluster.record(result)];
    if description.is_none() && !context_may_work {
        return (None, records);
    }

    let (flag, token_name) = match outposts_id(target, description.as_ref()) {
        Some(id) => ("--cluster-id", id),
        None => ("--cluster-name", target.name.clone()),
    };
    if token_name != target.signed_name {
        records.push(Check::Cluster.record(wrong_name(target, flag, &token_name)));
    }
    let cluster = ResolvedCluster {
        name: target.name.clone(),
        token_name,
        description,
    };
    (Some(cluster), records)
}

/// The ID that tokens must carry, if this is an Outposts cluster that goes by its ID.
fn outposts_id(target: &TargetCluster, description: Option<&Cluster>) -> Option<ClusterName> {
    match description {
        Some(cluster) => cluster.token_id()?.parse().ok(),
        None if is_uuid(&target.signed_name) => Some(target.signed_name.clone()),
        None => None,
    }
}

fn is_uuid(name: &ClusterName) -> bool {
    name.as_str().split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

fn wrong_name(target: &TargetCluster, flag: &str, token_name: &ClusterName) -> CheckResult {
    let signed = &target.signed_name;
    let detail = format!(
        "these options sign a token for {signed}, and this cluster takes tokens for {token_name}"
    );
    let remedy = format!("Give `token` {flag} {}", shell_word(token_name.as_str()));
    match target.context {
        Some(_) => Cause::WrongClusterName.fails(detail, remedy),
        // Without a context, doctor can be given a cluster only by its name.
        None => Cause::WrongClusterName.warns(detail, remedy),
    }
}

fn describe(target: &TargetCluster, lookup: &EksLookup) -> Result<Cluster, CheckResult> {
    // A context's server may work even if EKS cannot describe it.
    let status = match target.context {
        Some(_) => Status::NotRun,
        None => Status::Failed,
    };
    let Some(region) = lookup.region() else {
        let result = Cause::NoRegion.fails(
            "no region is set, and clusters are looked up by region",
            "Add --region",
        );
        return Err(result.with_status(status));
    };
    match lookup.ask(|eks| eks.describe_cluster(&target.name)) {
        Ok(cluster) => Ok(cluster),
        Err(LookupError::NotAsked(result)) => Err(result),
        Err(LookupError::Failed(error)) if error.is_not_found() => {
            Err(not_found(target, lookup, region, error.remedy))
        }
        Err(LookupError::Failed(error)) => Err(CheckResult::from(error).with_status(status)),
    }
}

fn not_found(
    target: &TargetCluster,
    lookup: &EksLookup,
    region: &Region,
    remedy: String,
) -> CheckResult {
    let name = &target.name;
    let account = lookup.account().unwrap_or_default();
    let detail = format!("there is no cluster {name} in {region} in account {account}");
    // A context that names no account may lead to a cluster in another one.
    let result = if target.context.is_some() && target.account.is_none() {
        Cause::ClusterNotFound.warns(detail, remedy)
    } else {
        Cause::ClusterNotFound.fails(detail, remedy)
    };
    let result = result.with_notes(
        lookup
            .first_signer()
            .map(|who| format!("{who} looked; --profile or --role-arn changes who does")),
    );
    match lookup.ask(|eks| eks.list("ListClusters", &["clusters"], "clusters")) {
        Ok(names) => result.with_note(other_clusters(&names)),
        Err(_) => result,
    }
}

fn other_clusters(names: &[String]) -> String {
    if names.is_empty() {
        return "the account has no cluster in that region".to_owned();
    }
    let (shown, rest) = names.split_at(names.len().min(MAX_OTHER_CLUSTERS_SHOWN));
    let mut note = format!("the clusters there are {}", shown.join(", "));
    if !rest.is_empty() {
        note += &format!(" and {} more", rest.len());
    }
    note
}

fn not_ready(cluster: &Cluster) -> CheckResult {
    let remedy = match cluster.status.as_str() {
        "CREATING" | "PENDING" => "Wait until it is ACTIVE",
        _ => "It will not become ready: use another cluster, or create this one again",
    };
    Cause::ClusterNotReady.fails(format!("{} is {}", cluster.arn, cluster.status), remedy)
}
