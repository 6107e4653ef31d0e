//! `--cache-process`, with the real kernel keyring in a session of the test's own.
#![cfg(target_os = "linux")]

use serde_json::json;

use crate::rig::{Rig, Run};
use crate::simulator::{Role, rfc3339, session_arn};

/// The default profile's helper prints other credentials on each run, and logs its runs.
fn rig(lifetime: Option<i64>) -> Rig {
    let mut rig = Rig::new();
    rig.set("EKSTOKEN_CACHE", "auto")
        .set("EKSTOKEN_KEYRING", "kernel")
        .set("EKSTOKEN_CACHE_PROCESS", "1");
    for run in 1..=12 {
        let keys = rig
            .aws
            .world()
            .issue(session_arn("helper", &format!("run{run}")), lifetime);
        let output = json!({
            "Version": 1, "AccessKeyId": keys.id, "SecretAccessKey": keys.secret,
            "SessionToken": keys.token, "Expiration": keys.expires.map(rfc3339),
        });
        rig.write(&format!("outputs/{run}"), output.to_string());
    }
    rig.write("runs", "");
    rig.write(
        "bin/helper",
        "#!/bin/sh\necho >>~/runs\nexec cat ~/outputs/$(wc -l <~/runs)\n",
    );
    rig.set_mode("bin/helper", 0o755);
    rig.write(".aws/config", "[default]\ncredential_process = helper\n");
    rig
}

/// In the script, `token` signs, and `runs` prints how often the helper has run.
fn in_keyring_session<'a>(rig: &'a Rig, script: &str) -> Run<'a> {
    let script = format!(
        r#"set -e
        trap 'ekstoken cache clear >/dev/null 2>&1' EXIT
        token() {{ ekstoken token -i prod "$@" >/dev/null; }}
        runs() {{ printf '%s ' "$(wc -l <~/runs)"; }}
        {script}"#
    );
    let mut command = rig.command("keyctl", "session - sh -c");
    rig.start(command.arg(script)).finish()
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn five_calls_run_a_helper_once_under_the_kernel_keyring() {
    let rig = rig(Some(3600));
    let run = in_keyring_session(
        &rig,
        "for _ in 1 2 3 4 5; do token & done; wait; runs
        for _ in 1 2 3 4 5; do token; done; runs
        (cd outputs; TERM=other token); runs
        token --cache-process=false; runs
        cp -r .cache/ekstoken/v1 kept; ekstoken cache list; ekstoken whoami
        ekstoken cache clear >/dev/null; cp kept/* .cache/ekstoken/v1; token; runs
        cp -r .cache/ekstoken/v1 .cache/ekstoken/kept",
    );
    run.ok()
        .stdout_has("1 1 1 2 ")
        .stdout_has("credential_process helper  kernel keyring")
        .stdout_has("Session  run1")
        .stdout_has("(cache: hit)")
        .leaks_nothing();
    assert!(run.stdout.ends_with("\n3 "), "{run}");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn whatever_could_steer_a_helper_is_a_miss_under_the_kernel_keyring() {
    let rig = rig(Some(3600));
    let run = in_keyring_session(
        &rig,
        r#"token; runs
        echo 'team_role = ops' >>.aws/config; token; runs
        printf '[profile other]\ncredential_process = helper\n' >>.aws/config; token; runs
        token --profile other; runs
        printf '[base]\nnote = read by the helper\n' >.aws/credentials; token; runs
        PLUGIN_TEAM=blue token; runs
        cp /bin/sh bin/terraform; echo 'ekstoken token -i prod >/dev/null; true' | tee plan >apply
        terraform plan; runs
        terraform apply; runs
        token; runs
        printf '[default]\ncredential_process = bin/helper\n' >.aws/config; token; runs
        mkdir project; cp -r bin project; (cd project; token); runs"#,
    );
    assert_eq!(run.ok().stdout, "1 2 3 4 5 6 7 8 8 9 10 ");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_relative_path_anywhere_makes_each_folder_a_miss_under_the_kernel_keyring() {
    for command in ["helper .", "helper --config=team", "sh -c 'helper <team'"] {
        let rig = rig(Some(3600));
        let config = format!("[default]\ncredential_process = {command}\n");
        rig.write(".aws/config", config);
        rig.write("prod/team", "");
        rig.write("dev/team", "");
        let script = "for folder in prod dev prod; do (cd $folder; token); runs; done";
        let run = in_keyring_session(&rig, script);
        assert_eq!(run.ok().stdout, "1 2 2 ", "{command}");
    }
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_role_with_mfa_behind_a_rotating_helper_hits_the_cache_under_the_kernel_keyring() {
    let rig = rig(Some(3600));
    let role = Role {
        mfa_code: Some("123456".into()),
        ..Role::default()
    };
    let role = rig.aws.role_with("admin", role);
    rig.write(
        ".aws/config",
        format!(
            "[profile base]\ncredential_process = helper\n[default]\nsource_profile = base\n\
             role_arn = {role}\nmfa_serial = device\nmfa_process = echo 123456\n"
        ),
    );
    let run = in_keyring_session(&rig, "token; token; token; runs");
    assert_eq!(run.ok().stdout, "1 ");
    assert_eq!(rig.aws.count("AssumeRole"), 1);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn keys_that_never_expire_or_soon_do_are_not_reused_under_the_kernel_keyring() {
    let lasting = rig(None);
    in_keyring_session(&lasting, "token; token --debug; runs; ekstoken cache list")
        .ok()
        .stdout_has("2 ")
        .stderr_has("(not cached: it gives no Expiration)")
        .lacks("credential-process");

    let brief = rig(Some(240));
    assert_eq!(
        in_keyring_session(&brief, "token; token; runs").ok().stdout,
        "2 "
    );
}

#[test]
fn nothing_is_stored_without_a_keyring() {
    let rig = rig(Some(3600));
    for run in ["run1", "run2"] {
        let signed = rig.token("--cache-store file --debug");
        assert_eq!(signed.signer(), session_arn("helper", run));
        signed.stderr_has("(not cached: that needs a keyring)");
    }
    assert_eq!(rig.files(".cache/ekstoken").len(), 0);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn under_the_kernel_keyring_a_shells_own_variables_cost_no_run() {
    let rig = rig(Some(3600));
    let script = "for n in 1 2; do
            ATUIN_HISTORY_ID=$n STARSHIP_SESSION_KEY=$n DIRENV_WATCHES=$n VSCODE_IPC_HOOK_CLI=$n token; runs
        done
        ekstoken exec --region eu-west-1 -- true; runs
        VAULT_ROLE=other token; runs";
    assert_eq!(in_keyring_session(&rig, script).ok().stdout, "1 1 1 2 ");
}
