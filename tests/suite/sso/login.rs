//! What `login` signs in to, and the section that it adds to the AWS config.

use serde_json::json;

use super::{REGISTER, ROLE, START_URL, rig};
use crate::rig::{Rig, ekstoken};

const ADD: &str = "login --sso-session work --sso-region eu-west-1 \
    --sso-start-url https://made-up.awsapps.com/start";
const SECTION: &str = "[sso-session work]\nsso_start_url = https://made-up.awsapps.com/start\n\
    sso_region = eu-west-1\nsso_registration_scopes = sso:account:access\n";
const AS_DEV: &str = "--sso-session work --account 111122223333 --sso-role Dev";

#[test]
fn from_an_empty_home_one_command_adds_the_session_and_signs_in() {
    let rig = Rig::new();
    rig.run("login").fails(4, "--sso-start-url URL");
    rig.run(ADD)
        .ok()
        .stdout_has("Added [sso-session work] to ")
        .stdout_has(&format!(
            "Signed in to the SSO session work, at {START_URL}."
        ))
        .leaks_nothing();
    assert_eq!(rig.read(".aws/config"), SECTION);
    #[cfg(unix)]
    assert_eq!(rig.mode(".aws/config"), 0o600);
    assert_eq!(rig.token(AS_DEV).principal(), ROLE);
    rig.run(&format!("login {AS_DEV}"))
        .ok()
        .stdout_has("Signed in as arn:aws:sts::111122223333:assumed-role/AWSReservedSSO_Dev");
}

#[test]
fn a_session_is_signed_in_to_again_only_when_it_must_be() {
    let rig = rig();
    let config = rig.read(".aws/config");
    for again in [ADD, &format!("{ADD}/#/"), "login --sso-session work"] {
        rig.run(again).ok().lacks("Added");
    }
    assert_eq!(rig.read(".aws/config"), config);
    assert_eq!(rig.aws.count(REGISTER), 1);

    rig.run("login --sso-session work --force").ok();
    rig.aws.world().sso.access_tokens.clear();
    rig.run("login --sso-session work").ok();
    rig.write(".aws/config", config.replace("made-up", "another"));
    rig.run("login --sso-session work").ok();
    assert_eq!(rig.aws.count(REGISTER), 4);
}

#[test]
fn a_sign_in_at_another_portal_is_not_used() {
    let rig = rig();
    rig.run("login").ok();
    let config = rig.read(".aws/config");
    rig.write(".aws/config", config.replace("made-up", "another"));
    for options in ["", AS_DEV] {
        rig.token(options).fails(5, "is for another portal");
    }
    rig.run("kubeconfig add --all --sso-session work --sso-role Dev")
        .fails(5, "is for another portal");
    rig.run(&format!("login {AS_DEV}")).ok();
    assert_eq!(rig.aws.count(REGISTER), 2);
}

#[test]
fn letter_case_makes_no_other_portal() {
    let rig = rig();
    rig.run("login").ok();
    let config = rig.read(".aws/config").replace("made-up", "Made-Up");
    rig.write(".aws/config", config.replace("eu-west", "EU-WEST"));
    rig.run(ADD).ok().lacks("Added");
    assert_eq!(rig.aws.count(REGISTER), 1);
}

#[test]
fn no_option_for_a_role_is_passed_over() {
    let rig = Rig::new();
    let keys = rig.aws.user("dev").as_settings();
    rig.write(".aws/config", format!("[default]\n{keys}{SECTION}"));
    rig.run("login --expect-role nope").fails(10, "nope");
    for option in ["--expect-role nope", "--account 111122223333"] {
        rig.run(&format!("login --sso-session work {option}"))
            .fails(2, "--sso-role NAME");
    }
    assert_eq!(rig.aws.count(REGISTER), 0);
}

#[test]
fn a_variable_that_names_no_profile_stops_no_sso_session() {
    for name in ["gone", ""] {
        let mut rig = rig();
        rig.set("AWS_PROFILE", name);
        rig.run("login --sso-session work").ok();
        assert_eq!(rig.token(AS_DEV).principal(), ROLE);
        rig.token("").fails(3, "AWS_PROFILE");
        rig.run("logout").ok().stdout_has(": ended at AWS");
    }
}

#[test]
#[cfg(unix)]
fn every_other_byte_of_the_config_stays() {
    let utf16 =
        |text: &str| -> Vec<u8> { text.encode_utf16().flat_map(u16::to_le_bytes).collect() };
    let lf = |gap: &str| format!("{gap}{SECTION}");
    let crlf = |gap: &str| lf(gap).replace('\n', "\r\n");
    let cases: [(&[u8], Vec<u8>); 4] = [
        (
            b"# it\x92s mine\n[default]\n  s3 =\n    a = b",
            lf("\n\n").into(),
        ),
        (b"\xef\xbb\xbf[default]\r\n", crlf("\n").into()),
        (b"[default]\n\n", lf("").into()),
        (&utf16("\u{feff}[default]\r\n"), utf16(&crlf("\n"))),
    ];
    for (old, added) in cases {
        let rig = Rig::new();
        let real = rig.write("dotfiles/aws", old);
        rig.set_mode(&real, 0o640);
        rig.shell("mkdir .aws && ln -s ../dotfiles/aws .aws/config")
            .ok();
        rig.run(ADD).ok();
        assert_eq!(std::fs::read(&real).unwrap(), [old, &added].concat());
        assert_eq!((rig.mode(&real), rig.files("dotfiles").len()), (0o640, 1));
        rig.shell("test -L .aws/config").ok();
    }
}

#[test]
fn parallel_runs_add_each_section_once() {
    let rig = Rig::new();
    let lines = ["a", "b", "a", "b", "c", "a"].map(|name| ADD.replace("work", name));
    for started in lines.map(|line| rig.start(&mut rig.command(ekstoken(), &line))) {
        started.finish().ok();
    }
    assert_eq!(rig.read(".aws/config").matches("[sso-session").count(), 3);
}

#[test]
fn a_section_that_cannot_be_added_changes_nothing() {
    let mut rig = rig();
    let config = rig.read(".aws/config");
    let new = ADD.replace("work", "new");
    for (line, code, words) in [
        (ADD.replace("made-up", "other"), 3, "another sso_start_url"),
        (
            ADD.replace("eu-west-1", "us-east-1"),
            3,
            "another sso_region",
        ),
        (ADD.replace("work", "'a]b'"), 2, "square bracket"),
        (ADD.replace("work", "'a\nb'"), 2, "control character"),
        (format!("{new}'\nrole_arn = x'"), 2, "a start URL is like"),
        (new.replace("https", "http"), 2, "a start URL is like"),
        (ADD.replace("--sso-session work", ""), 2, "--sso-session"),
        (new.replace("--sso-region eu-west-1", ""), 2, "--sso-region"),
        ("login --sso-session new".into(), 3, "--sso-start-url URL"),
    ] {
        rig.run(&line).fails(code, words);
    }
    rig.make_read_only(".aws/config");
    rig.run(&new).fails(3, "read-only");
    assert_eq!(rig.read(".aws/config"), config);
    for path in ["", ".aws"] {
        rig.set("AWS_CONFIG_FILE", path);
        rig.run(&new).fails(3, "not an ordinary file");
    }
    assert!(rig.aws.actions().is_empty());
}

/// Writes a kubeconfig whose current context, `c`, has a token for the profile `old`.
fn write_context(rig: &Rig) {
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": "aws",
        "args": ["eks", "get-token", "--cluster-name", "prod", "--role-arn", rig.aws.role("ops")],
        "env": [{ "name": "AWS_PROFILE", "value": "old" }],
    });
    let config = json!({
        "current-context": "c",
        "contexts": [{ "name": "c", "context": { "cluster": "c", "user": "u" } }],
        "users": [{ "name": "u", "user": { "exec": exec } }],
    });
    rig.write(".kube/config", config.to_string());
}

#[test]
fn a_context_gives_its_options_and_variables() {
    let rig = rig();
    write_context(&rig);
    rig.run("login --context c")
        .ok()
        .stdout_has("assumed-role/ops/")
        .stdout_has("The SSO sign-in ends in ");
    assert_eq!(rig.token("--profile old").principal(), ROLE);
    rig.token("").fails(5, "there is no sign-in");
    rig.run("login --context d").fails(3, "no context d");
}

#[test]
fn bare_login_tries_the_default_profile_the_context_and_then_the_only_session() {
    let mut rig = rig();
    write_context(&rig);
    rig.run("login").ok().stdout_has("AWSReservedSSO_Dev");

    let config = rig.read(".aws/config").replace("[default]", "[profile p]");
    rig.write(".aws/config", &config);
    rig.run("login")
        .ok()
        .stderr_has("the current context, c.")
        .stdout_has("assumed-role/ops/");

    let wrapped = r#""command":"env","args":["AWS_PROFILE=p","aws","#;
    let kubeconfig = rig
        .read(".kube/config")
        .replace(r#""command":"aws","args":["#, wrapped);
    rig.write(".kube/config", kubeconfig);
    rig.run("login")
        .ok()
        .stdout_has("assumed-role/ops/")
        .stdout_has("is refreshed");

    rig.write(".kube/config", "{ damaged");
    rig.run("login --force").ok().stdout_has("SSO session work");
    rig.become_user("exported");
    rig.run("login").ok().stdout_has("user/exported");

    rig.sign_out();
    let second = SECTION.replace("work", "home");
    rig.write(".aws/config", format!("{config}\n{second}"));
    rig.run("login").fails(4, "are home, work. Choose one");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_aws_cli_reads_a_section_with_an_awkward_name() {
    let rig = Rig::new();
    let name = r#"it's #1 "a\b" $é"#;
    let profile = "[default]\nsso_account_id = 111122223333\nsso_role_name = Dev";
    rig.write(".aws/config", format!("{profile}\nsso_session = {name}"));
    rig.run(&ADD.replace("work", &shlex::try_quote(name).unwrap()))
        .ok();
    rig.tool("aws", "sts get-caller-identity")
        .ok()
        .says("AWSReservedSSO_Dev");
}
