//! `credentials`, by itself and as a profile's `credential_process`.

use crate::accounts::{SPOKES, job_behind_a_hub, spoke_role};
use crate::guard::under;
use crate::rig::Rig;
use crate::simulator::canonical;

/// The job of `job_behind_a_hub`, with a profile that is the only user of its OIDC token.
pub fn job_with_a_guarded_profile() -> Rig {
    let mut rig = job_behind_a_hub();
    let command = format!(
        "ekstoken credentials --oidc env:JWT --account {}",
        SPOKES[0]
    );
    rig.write(
        ".aws/config",
        format!("[profile guarded]\ncredential_process = {command}\n"),
    );
    rig.unset("EKSTOKEN_OIDC").set("AWS_PROFILE", "guarded");
    rig
}

#[test]
fn it_prints_the_session_that_token_signs_with() {
    let rig = job_behind_a_hub();
    let options = format!("--account {} --phase apply", SPOKES[0]);
    let signer = rig.token(&options).signer();
    let calls = rig.aws.actions();

    let output = rig.run(&format!("credentials {options}")).ok().json();
    let keys = rig.aws.world().keys[output["AccessKeyId"].as_str().unwrap()].clone();
    assert_eq!((keys.arn, rig.aws.actions()), (signer, calls));
    assert_eq!(output["Version"], 1);
    assert_eq!(output["SecretAccessKey"], keys.secret);
    assert_eq!(output["SessionToken"], keys.token.unwrap());
    assert_eq!(
        output["Expiration"],
        crate::simulator::rfc3339(keys.expires.unwrap())
    );
}

#[test]
fn it_refuses_what_token_refuses() {
    let mut rig = Rig::new();
    rig.become_role("plan");
    rig.run("credentials --plan-role plan --phase apply")
        .fails(10, "is a plan role");
    rig.run("whoami").ok().stdout_has("exit 10: refused");
}

#[test]
fn token_works_through_the_profile() {
    let rig = job_with_a_guarded_profile();
    let options = format!("--account {}", SPOKES[0]);
    for (verb, role) in [("plan", "ci-plan"), ("apply", "ci-apply")] {
        let run = under(&rig, verb, &options);
        assert_eq!(canonical(&run.signer()), spoke_role(SPOKES[0], role));
    }
    assert_eq!(rig.aws.count("AssumeRole"), 2);
}

#[test]
fn a_refusal_through_the_profile_stays_a_refusal() {
    let mut rig = Rig::new();
    let planner = rig.aws.session("plan").as_settings();
    let guarded = "credential_process = ekstoken credentials --profile planner --plan-role plan";
    rig.write(
        ".aws/config",
        format!("[default]\n{guarded}\n[profile planner]\n{planner}"),
    );
    under(&rig, "apply", "").fails(10, "111122223333:role/plan is a plan role");
    assert_eq!(
        under(rig.set("EKSTOKEN_PHASE", "plan"), "plan", "").principal(),
        "role/plan"
    );
}

#[test]
fn a_profile_that_calls_itself_is_told_so() {
    let rig = Rig::new();
    rig.write(
        ".aws/config",
        "[default]\ncredential_process = ekstoken credentials\n\
         [profile a]\ncredential_process = ekstoken credentials --profile b\n\
         [profile b]\ncredential_process = ekstoken credentials --profile a\n",
    );
    for command in ["token -i prod", "credentials", "token -i prod --profile a"] {
        rig.run(command).fails(3, "a profile calls itself");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_terminal_sees_no_secret_unless_it_asks() {
    let mut rig = Rig::new();
    rig.become_role("plan");
    let on_terminal = |options| {
        rig.shell(&format!(
            "script -qec 'ekstoken credentials {options}' /dev/null"
        ))
    };
    on_terminal("")
        .ok()
        .stdout_has("--show-secrets")
        .leaks_nothing();
    on_terminal("--show-secrets")
        .ok()
        .stdout_has(&rig.env["AWS_SECRET_ACCESS_KEY"]);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_aws_cli_takes_the_output() {
    let mut rig = job_with_a_guarded_profile();
    for (phase, role) in [("plan", "ci-plan"), ("apply", "ci-apply")] {
        let run = rig
            .set("EKSTOKEN_PHASE", phase)
            .tool("aws", "sts get-caller-identity");
        let arn = canonical(run.ok().json()["Arn"].as_str().unwrap());
        assert_eq!(arn, spoke_role(SPOKES[0], role));
    }
}
