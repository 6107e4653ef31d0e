//! Credentials, the clock, the two roles, and looking the cluster up.

use chrono::TimeDelta;
use serde_json::json;

use super::CLOSED;
use crate::rig::Rig;
use crate::simulator::{Fault, Role, role_arn, session_arn, user_arn};

/// For tests that end at the look-up.
const ABSENT: &str = "cluster failed cluster_not_found";

#[test]
fn each_failure_to_sign_in_is_named() {
    let mut rig = Rig::new();
    let diagnosis = rig.doctor("-i prod");
    diagnosis
        .finds(&["credentials failed no_credentials"])
        .stdout_has("no AWS credentials");
    let later: Vec<_> = diagnosis
        .checks()
        .skip(1)
        .map(|check| &check["status"])
        .collect();
    assert_eq!(later, ["not_run"; 9]);

    rig.become_user("dev");
    let closed = rig.aws.role_with(
        "closed",
        Role {
            trusts: Some(vec![]),
            ..Role::default()
        },
    );
    rig.doctor(&format!("-i prod -r {closed}"))
        .finds(&["credentials failed no_permission"])
        .stdout_has("trust policy");
    rig.doctor("-i prod --expect-role other")
        .finds(&["credentials failed refused"]);
    rig.set("AWS_SECRET_ACCESS_KEY", "wrong")
        .doctor("-i prod")
        .finds(&["credentials failed rejected"]);

    let expired = rig.aws.world().issue(session_arn("job", "old"), Some(-60));
    rig.export(&expired)
        .doctor("-i prod")
        .finds(&["credentials failed sign_in_needed"]);
}

#[test]
fn a_revoked_session_is_replaced() {
    let rig = Rig::signed_in();
    let options = format!("-i prod -r {}", rig.aws.role("job"));
    rig.doctor(&options).finds(&[ABSENT]);
    rig.aws.world().keys.retain(|_, keys| keys.token.is_none());
    rig.doctor(&options)
        .finds(&[ABSENT])
        .stdout_has("STS rejected a cached session, so it was removed");
    assert_eq!(
        rig.token(&format!("-r {}", role_arn("job"))).principal(),
        "role/job"
    );
    assert_eq!(rig.aws.count("AssumeRole"), 2);
}

#[test]
fn a_shadowed_profile_is_a_warning() {
    let mut rig = Rig::signed_in();
    rig.write(
        ".aws/credentials",
        format!("[admin]\n{}", rig.aws.user("admin").as_settings()),
    );
    rig.set("AWS_PROFILE", "admin")
        .doctor("-i prod")
        .finds(&["credentials warning profile_shadowed", ABSENT]);
}

#[test]
fn clock_skew_is_named_whether_or_not_sts_still_accepts_it() {
    let rig = Rig::signed_in();
    rig.aws.world().clock_ahead = TimeDelta::minutes(7);
    rig.doctor("-i prod")
        .finds(&["clock failed clock_skew", ABSENT])
        .stdout_has("behind the server");
    rig.aws.world().clock_ahead = TimeDelta::hours(-2);
    rig.doctor("-i prod")
        .finds(&["credentials failed rejected", "clock failed clock_skew"])
        .stdout_has("ahead of the server");
}

#[test]
fn a_role_that_cannot_be_had_here_is_not_run() {
    let mut rig = Rig::signed_in();
    let apply = rig.aws.role_with(
        "apply",
        Role {
            trusts: Some(vec!["dev".into()]),
            ..Role::default()
        },
    );
    let pair = format!(
        "-i prod --plan-role {} --apply-role {apply}",
        rig.aws.role("plan")
    );
    let no_plan = ["credentials/plan not_run role_unavailable", ABSENT];

    rig.doctor(&format!("{pair} --phase apply"))
        .finds(&no_plan)
        .stdout_has("this is an apply, going by --phase apply");
    assert_eq!(
        (
            rig.aws.count("AssumeRole"),
            rig.aws.last("AssumeRole").param("RoleArn")
        ),
        (1, Some(apply))
    );

    rig.become_role("apply")
        .doctor(&pair)
        .finds(&no_plan)
        .stdout_has("the caller is the apply role");
    rig.become_role("plan")
        .doctor(&pair)
        .finds(&["credentials/apply not_run role_unavailable", ABSENT]);
    rig.doctor(&format!("{pair} --phase apply"))
        .finds(&["credentials/apply failed refused", no_plan[0]]);
    let by_name = "-i prod --plan-role plan --apply-role apply";
    rig.doctor(by_name)
        .finds(&["credentials/apply not_run role_unavailable", ABSENT]);

    // Terraform is running, and what it is doing cannot be told.
    rig.set("TF_PLUGIN_MAGIC_COOKIE", "1");
    rig.doctor(&pair).finds(&[
        "credentials/plan failed refused",
        "credentials/apply not_run role_unavailable",
    ]);
}

#[test]
fn a_missing_or_unready_cluster_is_named() {
    let mut rig = Rig::signed_in();
    for name in ["a", "b", "c", "d", "prod"] {
        rig.aws.cluster(name, CLOSED, "");
    }
    rig.doctor("-i Prod")
        .finds(&[ABSENT])
        .stdout_has("the clusters there are a, b, c, d, prod");
    rig.doctor("-i prod --region us-east-2")
        .finds(&[ABSENT])
        .stdout_has("prod in us-east-2 in account 111122223333");
    for (status, remedy) in [
        ("CREATING", "Wait until"),
        ("DELETING", "will not become ready"),
    ] {
        rig.describe(&["status"], json!(status));
        rig.doctor("-i prod")
            .finds(&["cluster failed cluster_not_ready"])
            .stdout_has(status)
            .stdout_has(remedy);
    }
    rig.unset("AWS_REGION")
        .doctor("-i prod")
        .finds(&["cluster failed no_region"]);
}

#[test]
fn the_cluster_is_looked_up_by_whoever_may() {
    let rig = Rig::signed_in();
    rig.aws.cluster("prod", CLOSED, "");
    rig.describe(&["status"], json!("CREATING"));
    let options = format!("-i prod -r {}", rig.aws.role("job"));

    rig.aws.world().eks.outsiders.push(role_arn("job"));
    rig.doctor(&options)
        .finds(&["cluster failed cluster_not_ready"]);
    rig.aws.world().eks.outsiders.push(user_arn("dev"));
    rig.doctor(&options)
        .finds(&["cluster not_run no_permission"])
        .ok()
        .stdout_has("eks:DescribeCluster");
}

#[test]
fn a_reply_that_is_not_aws_is_not_repeated() {
    let rig = Rig::signed_in();
    rig.aws
        .fail_next(1, Fault::Delay(std::time::Duration::ZERO));
    rig.aws.fail_next(1, Fault::Garbage);
    assert_eq!(rig.doctor("-i prod").status("cluster"), "failed");
}
