//! What a plan can learn of the apply role without assuming it: what EKS has on record.

use ekstoken_guard::Stage;

use crate::access_entry::{AccessEntry, AccessPolicy};
use crate::aws_auth::AwsAuth;
use crate::check::{Cause, Check, CheckRecord, CheckResult};
use crate::mapping::Mapping;
use crate::remedies::{EksPolicy, PolicyGrant, Reach};
use crate::rights::RightsScope;

const NOT_ASSUMED: &str = "needs the role's own token, which only an apply gets";

pub fn check<'a>(
    mapping: &Mapping,
    scope: &RightsScope,
    aws_auth: impl FnOnce() -> Option<&'a AwsAuth>,
) -> Vec<CheckRecord> {
    let record = |check: Check, result| check.record_for(Some(Stage::Apply), result);
    let mut records = vec![
        record(Check::Authentication, CheckResult::blocked(NOT_ASSUMED)),
        record(Check::Mapping, mapping.predict(aws_auth)),
    ];
    for &check in scope.checks() {
        let result = match mapping.entry() {
            Some(entry) if check == Check::Write => predict_write(entry, mapping, scope),
            _ => CheckResult::blocked(NOT_ASSUMED),
        };
        records.push(record(check, result));
    }
    records
}

/// RBAC may give rights that EKS knows nothing of, so a missing policy is no more than a warning.
fn predict_write(entry: &AccessEntry, mapping: &Mapping, scope: &RightsScope) -> CheckResult {
    let Some(policies) = &entry.policies else {
        return Cause::NoPermission.excludes(
            "its access policies could not be read, which takes eks:ListAssociatedAccessPolicies",
        );
    };
    let writing: Vec<&AccessPolicy> = policies.iter().filter(|it| it.allows_writing()).collect();
    let mut lacking = scope.namespaces.clone();
    lacking.retain(|name| !writing.iter().any(|policy| policy.covers(name)));
    if let Some(policy) = writing.first()
        && lacking.is_empty()
    {
        return CheckResult::ok(format!("may write, going by {}", policy.describe()));
    }
    let has_groups = entry
        .details
        .as_ref()
        .map(|it| !it.kubernetes_groups.is_empty());
    if has_groups == Some(true) {
        return Cause::RoleUnavailable
            .excludes("its rights come from RBAC, which only an apply can check");
    }
    let (place, reach) = if lacking.is_empty() {
        (String::new(), Reach::Cluster)
    } else {
        let place = format!(" in namespace {}", lacking.join(" or "));
        (place, Reach::Namespaces(lacking))
    };
    let grant = mapping.how_to_grant(&PolicyGrant {
        policy: EksPolicy::Edit,
        reach,
    });
    Cause::Forbidden.warns(
        format!("no access policy lets the apply role write{place}"),
        format!("If RBAC does, nothing is needed. If not: {grant}"),
    )
}
