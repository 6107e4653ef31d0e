//! Values at the edge of what `token` takes.

use base64::Engine;

use crate::rig::Rig;
use crate::simulator::token_url;

#[test]
fn a_long_session_token_signs_with_a_warning_up_to_the_larger_limit() {
    let mut rig = Rig::signed_in();
    for length in [2_600, 4_096] {
        let session_token = "ab/+".repeat(length / 4);
        let run = rig.set("AWS_SESSION_TOKEN", &session_token).token("");
        run.stderr_has("a cluster may reject one over 4096");
        let url = token_url(&run.token()).unwrap();
        assert!(url.query_pairs().any(|(_, value)| value == session_token));
    }
    // A variable holds at most 32,767 characters on Windows.
    for length in [13_000, if cfg!(windows) { 32_000 } else { 70_000 }] {
        rig.set("AWS_SESSION_TOKEN", "a".repeat(length));
        rig.token("").fails(3, "16384");
    }
    assert_ne!(rig.run("whoami").code, Some(1));
}

#[test]
fn the_aws_clis_dialect_takes_an_empty_profile_or_region_as_unset() {
    let rig = Rig::signed_in();
    for options in [
        "--profile ''",
        "--region= --prof ''",
        "--profile absent --profile ''",
    ] {
        let run = rig.run(&format!("eks get-token --cluster-name prod {options}"));
        assert_eq!(run.principal(), "user/dev");
        assert_eq!(
            token_url(&run.token()).unwrap().host_str(),
            Some("sts.eu-west-1.amazonaws.com")
        );
    }
    for options in ["--profile ''", "--region ''", "--role-arn ''"] {
        rig.token(options).fails(2, "invalid value ''");
    }
    rig.run("eks get-token --cluster-name prod --role-arn ''")
        .fails(2, "invalid value ''");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_aws_cli_signs_alike_with_an_empty_profile() {
    let mut rig = Rig::signed_in();
    // The CLI would put the override in its token. Signing makes no call.
    rig.unset("AWS_ENDPOINT_URL");
    let args = "eks get-token --cluster-name prod --profile ''";
    assert_eq!(rig.tool("aws", args).signer(), rig.run(args).signer());
}

#[test]
fn a_flag_wins_over_a_mistyped_variable() {
    let mut rig = Rig::signed_in();
    for (variable, flag) in [
        ("EKSTOKEN_TIMEOUT", "--timeout 5"),
        ("EKSTOKEN_CACHE", "--cache-store none"),
        ("EKSTOKEN_VERIFY", "--verify=false"),
    ] {
        rig.set(variable, "x")
            .token("")
            .fails(2, &format!("invalid {variable}"));
        assert_eq!(rig.token(flag).principal(), "user/dev");
        rig.unset(variable);
    }
}

#[test]
fn an_option_that_may_surprise_is_remarked_on() {
    let rig = Rig::signed_in();
    let role = rig.aws.role("plan");
    let run = rig.token(&format!("-r {role} --duration 1h30"));
    run.fails(2, "may be written 15m or 1h30m");
    assert_eq!(
        rig.token(&format!("-r {role} --duration 1h30m"))
            .ok()
            .stderr,
        ""
    );
    for flag in ["--duration", "--external-id", "--session-name"] {
        let run = rig.token(&format!("{flag} 2h"));
        run.ok()
            .stderr_has(&format!("{flag} has no effect without --role-arn"));
    }
}

#[test]
fn inspect_reports_a_token_with_no_access_key() {
    let rig = Rig::signed_in();
    let url = token_url(&rig.token("").token()).unwrap();
    let keyless = url.as_str().replace(&rig.env["AWS_ACCESS_KEY_ID"], "");
    let encoded = base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(keyless);
    rig.run(&format!("inspect k8s-aws-v1.{encoded}"))
        .exits(11)
        .stdout_has("access key is empty");
}
