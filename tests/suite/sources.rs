//! Helper programs, CI tokens and instance metadata, beyond choosing between them.

use serde_json::json;

use crate::rig::Rig;
use crate::simulator::{Fault, Role};

fn with_process(script: &str) -> Rig {
    let rig = Rig::new();
    let keys = rig.aws.session("helper");
    rig.write(
        "keys",
        json!({
            "Version": 1, "AccessKeyId": keys.id,
            "SecretAccessKey": keys.secret, "SessionToken": keys.token,
        })
        .to_string(),
    );
    rig.write("helper", script);
    rig.write(
        ".aws/config",
        format!("[default]\ncredential_process = sh helper {}", keys.secret),
    );
    rig
}

#[test]
fn a_helpers_output_is_never_stored_and_it_gets_no_piped_stdin() {
    let rig = with_process("cat >>taken; echo ran >>runs; cat keys");
    for _ in 0..2 {
        rig.shell("echo data | (ekstoken token -i prod --expect-role helper >/dev/null && cat)")
            .ok()
            .stdout_has("data")
            .leaks_nothing();
    }
    assert_eq!(
        (rig.read("runs").lines().count(), rig.read("taken")),
        (2, String::new())
    );
    assert_eq!(rig.aws.actions(), ["GetCallerIdentity"]);
}

#[test]
fn a_helpers_failure_is_named_without_its_secrets() {
    for (script, code, words) in [
        (
            "cat keys; echo \"vault is locked: $1\" >&2; exit 9",
            4,
            "vault is locked: [hidden]",
        ),
        ("head -c 90 keys", 3, "did not print JSON"),
        ("sed 's/\"Version\":1/\"Version\":2/' keys", 3, "Version"),
        (
            "sed 's/SecretAccessKey/Other/' keys",
            3,
            "no SecretAccessKey",
        ),
        (
            "sed 's/{/{\"Expiration\":\"2020-01-01 00:00:00\",/' keys",
            5,
            "expired",
        ),
        ("exec yes", 4, "limit of 1 MiB"),
    ] {
        with_process(script).token("").fails(code, words);
    }
    with_process("exec sleep 60")
        .token("--timeout 1")
        .fails(7, "timed out after 1 s");
}

fn in_ci() -> (Rig, String) {
    let rig = Rig::signed_in();
    let [plan, apply] = ["plan", "apply"].map(|name| {
        rig.aws.role_with(
            name,
            Role {
                trusts: Some(vec!["oidc".into()]),
                ..Role::default()
            },
        )
    });
    (rig, format!("--plan-role {plan} --apply-role {apply}"))
}

#[test]
fn githubs_token_is_fetched_and_exchanged_for_the_role_of_the_phase() {
    let (mut rig, roles) = in_ci();
    rig.set("EKSTOKEN_OIDC", "github")
        .token(&roles)
        .fails(4, "id-token: write");

    let bearer = rig.aws.world().secret();
    rig.set(
        "ACTIONS_ID_TOKEN_REQUEST_URL",
        format!("{}/github?api-version=2.0", rig.aws.url),
    )
    .set("ACTIONS_ID_TOKEN_REQUEST_TOKEN", &bearer);
    rig.token(&roles).fails(6, "GitHub's OIDC token");
    rig.token("").fails(2, "needs a role");

    rig.aws.world().platform.authorization = Some(format!("Bearer {bearer}"));
    for phase in ["plan", "apply", "plan"] {
        assert_eq!(
            rig.token(&format!("{roles} --phase {phase}")).principal(),
            format!("role/{phase}")
        );
    }
    assert_eq!(rig.aws.count("AssumeRoleWithWebIdentity"), 2);
    assert_eq!(
        rig.aws.last("GET /github").query,
        "api-version=2.0&audience=sts.amazonaws.com"
    );
    rig.token(&format!("{roles} --oidc-audience 'a&b'")).ok();
    assert_eq!(
        rig.aws.last("GET /github").param("audience").unwrap(),
        "a&b"
    );

    // Another job on the same runner has another bearer token.
    rig.set("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "another-job")
        .token(&roles)
        .fails(6, "GitHub's OIDC token");
}

#[test]
fn a_token_may_come_from_a_variable_or_a_file_and_a_new_one_is_a_miss() {
    let (mut rig, roles) = in_ci();
    rig.token(&format!("{roles} --oidc env:ID_TOKEN"))
        .fails(4, "no OIDC token in env:ID_TOKEN");
    for exchanges in [1, 2] {
        let jwt = rig.aws.world().jwt();
        rig.set("ID_TOKEN", &jwt)
            .write("jwt", format!("\u{feff}{jwt}\r\n"));
        for source in ["env:ID_TOKEN", "file:jwt"] {
            assert_eq!(
                rig.token(&format!("{roles} --oidc {source} --phase apply"))
                    .principal(),
                "role/apply"
            );
        }
        assert_eq!(rig.aws.count("AssumeRoleWithWebIdentity"), exchanges);
    }
    let forged = rig.aws.world().secret();
    rig.set("ID_TOKEN", forged)
        .token(&format!("{roles} --oidc env:ID_TOKEN"))
        .fails(6, "InvalidIdentityToken");
}

#[test]
fn with_no_credentials_each_place_is_listed_and_silent_metadata_is_waited_for_once() {
    let mut rig = Rig::new();
    rig.set("AWS_EC2_METADATA_DISABLED", "false")
        .unset("AWS_REGION");
    rig.aws
        .fail_next(9, Fault::Delay(std::time::Duration::from_secs(30)));
    let run = rig.token("");
    run.fails(
        4,
        "tried AWS_ACCESS_KEY_ID, AWS_WEB_IDENTITY_TOKEN_FILE, the profile default in",
    )
    .stderr_has("container variables and instance metadata")
    .stderr_has("timed out");
    run.lacks("provider block");
    assert_eq!(rig.aws.actions(), ["PUT /latest/api/token"]);
}

#[test]
fn expired_instance_credentials_are_not_extended() {
    let mut rig = Rig::new();
    rig.aws.world().platform.instance_lifetime = Some(-30);
    rig.set("AWS_EC2_METADATA_DISABLED", "false")
        .token("")
        .fails(5, "the instance's role) expired");
}
