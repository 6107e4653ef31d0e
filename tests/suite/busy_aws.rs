//! An AWS that is busy, silent, or not AWS at all, none of which says anything of the user's set-up.

use crate::rig::Rig;
use crate::simulator::Fault;

#[test]
fn throttling_is_retried_for_as_long_as_the_timeout_allows() {
    let rig = Rig::signed_in();
    let role = format!("-r {}", rig.aws.role("job"));
    rig.aws.fail_next(6, Fault::Error(400, "Throttling"));
    assert_eq!(rig.token(&role).principal(), "role/job");
    rig.aws.fail_next(100, Fault::Error(400, "Throttling"));
    rig.token(&format!("{role} --cache-store none --timeout 1"))
        .fails(7, "Throttling");
}

#[test]
fn busy_instance_metadata_is_retried_and_is_not_a_lack_of_credentials() {
    let mut rig = Rig::new();
    rig.unset("AWS_EC2_METADATA_DISABLED");
    rig.aws.fail_next(1, Fault::Reply(429, String::new()));
    rig.token("").signer();
    rig.aws.fail_next(100, Fault::Reply(429, String::new()));
    rig.token("--timeout 1")
        .fails(7, "HTTP 429")
        .lacks("no AWS credentials");
}

#[test]
fn a_session_that_does_not_exist_does_not_leave_the_instance_to_sign() {
    let mut rig = Rig::new();
    rig.unset("AWS_EC2_METADATA_DISABLED");
    rig.write(".aws/config", "[default]\nsso_session = oops\n");
    rig.token("").fails(3, "there is no [sso-session oops]");
}

#[test]
fn a_page_in_place_of_a_refreshed_sign_in_is_a_network_fault() {
    for body in ["<html>", r#"{"accessToken": "cut"#] {
        let rig = crate::sso::rig();
        rig.sso_sign_in("work", -60);
        rig.aws.fail_next(1, Fault::Reply(200, body.into()));
        rig.token("").fails(7, "Check the network").lacks("expired");
    }
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn kubectl_waits_once_for_a_silent_aws() {
    let mut rig = Rig::signed_in();
    let cluster = crate::rig::Cluster::start(&rig);
    cluster.use_exec(
        &rig,
        "v1",
        &format!("token -i prod -r {}", rig.aws.role("apply")),
    );
    rig.set("EKSTOKEN_TIMEOUT", 4);
    let silence = rig.aws.hold_replies();
    rig.tool("kubectl", "get pods")
        .exits(1)
        .says("a moment ago");
    assert_eq!(rig.aws.count("AssumeRole"), 1);
    drop(silence);
    // The next command is another process, and asks again.
    rig.tool("kubectl", "get pods").ok();
}

/// `aws eks update-kubeconfig` writes contexts that differ only in `AWS_PROFILE`. The AWS CLI signs
/// with a profile's own keys whether or not AWS answers.
#[test]
#[cfg(target_os = "linux")]
fn one_contexts_outage_does_not_fail_another_of_the_same_client() {
    let mut rig = Rig::new();
    let (keys, role) = (rig.aws.user("dev").as_settings(), rig.aws.role("job"));
    rig.write(
        ".aws/config",
        format!("[profile keys]\n{keys}[profile job]\nrole_arn = {role}\nsource_profile = keys\n"),
    );
    rig.set("EKSTOKEN_TIMEOUT", 4);
    let _silence = rig.aws.hold_replies();
    rig.shell(
        "for profile in job keys job; do
           KUBERNETES_EXEC_INFO={} AWS_PROFILE=$profile ekstoken token -i prod >/dev/null; echo $?
         done",
    )
    .stdout_has("7\n0\n7\n")
    .stderr_has("a moment ago");
}
