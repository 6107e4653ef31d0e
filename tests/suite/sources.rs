//! Helper programs, CI tokens and instance metadata, beyond choosing between them.

use serde_json::json;

use crate::rig::Rig;
use crate::simulator::{Fault, Role};

const CONTAINER_URI: &str = "AWS_CONTAINER_CREDENTIALS_FULL_URI";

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
#[cfg(unix)]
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
#[cfg(unix)]
fn a_helpers_failure_is_named_without_its_secrets() {
    for (script, code, words) in [
        (
            "cat keys; echo \"vault is locked: $1\" >&2; exit 9",
            4,
            "vault is locked: [hidden]",
        ),
        (
            "echo \"open https://sso.test/device?code=$1\" >&2; echo then retry >&2; exit 1",
            4,
            "open https://sso.test/device ... then retry",
        ),
        ("sed 's/ASIA[0-9A-F]*/ /' keys", 3, "no AccessKeyId"),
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

#[test]
#[cfg(unix)]
fn a_helper_written_for_a_shell_is_told_that_there_is_none() {
    let rig = with_process("cat keys");
    let configure = |line| {
        rig.write(
            ".aws/config",
            format!("[default]\ncredential_process={line}"),
        )
    };
    for (line, words) in [
        (
            "TOKEN=hush sh helper",
            "no shell to set TOKEN, so write `env TOKEN=VALUE",
        ),
        ("TOKEN='a hush' sh helper", "no shell to set TOKEN"),
        ("export TOKEN=hush; sh helper", "There is no shell"),
        (
            "'sh helper hush'",
            "credential_process sh... could not be started",
        ),
    ] {
        configure(line);
        rig.token("").fails(4, words).lacks("hush");
    }
    configure("env TOKEN=hush sh helper");
    assert_eq!(rig.token("").principal(), "role/helper");
}

#[test]
fn a_blank_key_is_an_error_from_any_source() {
    Rig::signed_in()
        .set("AWS_SECRET_ACCESS_KEY", "\t")
        .token("")
        .fails(3, "AWS_SECRET_ACCESS_KEY is blank");
    for (variable, value) in [
        ("AWS_CREDENTIAL_FILE", "ec2"),
        ("AWS_EC2_METADATA_DISABLED", "false"),
        (CONTAINER_URI, "AWS/container"),
    ] {
        let mut rig = Rig::new();
        rig.write("ec2", "AWSAccessKeyId=AKIA\nAWSSecretKey= \n");
        rig.aws.world().platform.replaced_fields = vec![("AccessKeyId", " ".into())];
        let value = value.replace("AWS", &rig.aws.url);
        rig.set(variable, value)
            .token("")
            .fails(3, "have a blank key");
    }
}

#[test]
fn a_containers_token_file_and_reply_are_checked() {
    let mut rig = Rig::new();
    let token = rig.aws.world().secret();
    rig.set(CONTAINER_URI, format!("{}/container", rig.aws.url))
        .set("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "pod-token")
        .token("")
        .fails(3, "TOKEN_FILE names pod-token, which does not exist");
    rig.write("pod-token", format!("\u{feff}{token}\r\n"));
    rig.token("")
        .fails(6, "credentials failed (AccessDeniedException");
    rig.aws.world().platform.authorization = Some(token);
    assert_eq!(rig.token("").principal(), "role/task");

    for (field, value, code, words) in [
        ("Expiration", "soon", 6, "not a time"),
        ("Expiration", "2020-01-02T03:04-08:00", 5, "expired"),
        ("Code", "AssumeRoleUnauthorizedAccess", 6, "(AssumeRoleUn"),
    ] {
        rig.aws.world().platform.replaced_fields = vec![(field, value.into())];
        rig.token("").fails(code, words);
    }
}

#[test]
fn with_no_metadata_token_imds_v1_gives_the_region_and_the_role() {
    let no_answer = Fault::Delay(std::time::Duration::from_secs(30));
    let refusals = [403, 404, 405].map(|status| Fault::Error(status, "Staged"));
    for fault in refusals.into_iter().chain([no_answer]) {
        let mut rig = Rig::new();
        rig.set("AWS_EC2_METADATA_DISABLED", "false")
            .set("AWS_METADATA_SERVICE_TIMEOUT", "3")
            .unset("AWS_REGION");
        rig.aws.fail_next(1, fault.clone());
        rig.token("")
            .fails(4, "the instance refuses IMDSv1")
            .stderr_has("hop limit");

        rig.aws.world().platform.allows_imds_v1 = true;
        rig.aws.fail_next(1, fault);
        assert_eq!(rig.token("").principal(), "role/node");
        assert_eq!(rig.aws.count("PUT /latest/api/token"), 2);
        let zone = rig
            .aws
            .last("GET /latest/meta-data/placement/availability-zone/");
        assert_eq!(zone.header("x-aws-ec2-metadata-token"), None);
    }
}

#[test]
fn login_replaces_a_session_that_sts_no_longer_accepts() {
    let rig = Rig::signed_in();
    let (first, second) = (rig.aws.role("first"), rig.aws.role("second"));
    rig.write(
        ".aws/config",
        format!("[profile p]\nrole_arn = {first}\ncredential_source = Environment"),
    );
    // In the second round, the rejected session is the one that assumes the role.
    for (options, signer) in [
        ("--profile p".to_owned(), "role/first"),
        (format!("--profile p --role-arn {second}"), "role/second"),
    ] {
        rig.token("--profile p").ok();
        rig.aws.world().keys.retain(|_, keys| keys.token.is_none());
        rig.run(&format!("login {options}")).ok();
        assert_eq!(rig.token(&options).principal(), signer);
    }

    rig.run("login").ok();
    rig.aws.world().keys.clear();
    rig.run("login").fails(6, "InvalidClientTokenId");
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
    assert_eq!(
        rig.aws.actions(),
        [
            "PUT /latest/api/token",
            "GET /latest/meta-data/placement/availability-zone/"
        ]
    );
}

#[test]
fn expired_instance_credentials_are_not_extended() {
    let mut rig = Rig::new();
    rig.aws.world().platform.instance_lifetime = Some(-30);
    rig.set("AWS_EC2_METADATA_DISABLED", "false")
        .token("")
        .fails(5, "the instance's role) expired");
}
