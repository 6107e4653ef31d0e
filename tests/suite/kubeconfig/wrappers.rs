//! Entries inside `env`, `aws-vault exec` and the like: converting them, and asking who signs.

use serde_json::{Value, json};

use super::CONFIG;
use crate::rig::{Cluster, HOME, Rig, Run, native};
use crate::simulator::user_arn;

const AWS: &str = "aws eks get-token --cluster-name prod";
const AUTHENTICATOR: &str = "aws-iam-authenticator token -i prod";
const IN_VAULT: &str = "aws-vault exec \"it's mine\" --";
const AS_WORKER: &str = "env -u AWS_ACCESS_KEY_ID -u AWS_SECRET_ACCESS_KEY AWS_PROFILE=work";

/// Stands in for `aws-vault exec [-t CODE] PROFILE -- COMMAND`, and sets what that sets.
const AWS_VAULT: &str = r#"#!/bin/sh
set -e
[ "$1" = exec ]
shift
if [ "$1" = -t ]; then [ "$2" = 654321 ]; shift 2; fi
unset AWS_PROFILE AWS_DEFAULT_PROFILE AWS_SESSION_TOKEN AWS_SECURITY_TOKEN
. "$HOME/${AWS_VAULT_BACKEND:-vault}/$1"
export AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_VAULT="$1"
[ "$2" = -- ]
shift 2
exec "$@"
"#;

/// The shell has the keys of `dev`, the profile `work` those of `worker`, and aws-vault's
/// profile `it's mine` those of `vaulted`.
fn with_identities() -> Rig {
    let rig = Rig::signed_in();
    let profile = format!("[work]\n{}", rig.aws.user("worker").as_settings());
    rig.write(".aws/credentials", profile);
    store_in_vault(&rig, "vault/it's mine", "vaulted");
    rig.write("bin/aws-vault", AWS_VAULT);
    #[cfg(unix)]
    rig.set_mode("bin/aws-vault", 0o755);
    rig
}

fn store_in_vault(rig: &Rig, file: &str, user: &str) {
    let keys = rig.aws.user(user);
    let (id, secret) = (&keys.id, &keys.secret);
    let script = format!("AWS_ACCESS_KEY_ID={id}\nAWS_SECRET_ACCESS_KEY='{secret}'\n");
    rig.write(file, script);
}

fn user(line: &str) -> Value {
    let words = shlex::split(line).unwrap();
    json!({ "exec": {
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": words[0], "args": words[1..],
    } })
}

/// Writes a kubeconfig whose current context, `c`, has this user.
fn write_user(rig: &Rig, user: Value) -> String {
    let kubeconfig = json!({
        "current-context": "c",
        "contexts": [{ "name": "c", "context": { "user": "u" } }],
        "users": [{ "name": "u", "user": user }],
    });
    let text = format!("{kubeconfig:#}\n");
    rig.write(CONFIG, &text);
    text
}

fn exec(rig: &Rig) -> Value {
    rig.yaml(CONFIG)["users"][0]["user"]["exec"].clone()
}

fn printed_command(run: &Run) -> String {
    run.fails(3, "signs inside aws-vault");
    run.stderr.split('`').nth(1).unwrap().to_owned()
}

#[test]
fn only_the_command_inside_changes_and_it_comes_back() {
    let rig = with_identities();
    let full_path = rig.ekstoken_on_path();
    let home = format!("env -i {HOME}={}", rig.path(""));
    for (wrapper, inner, command) in [
        (IN_VAULT, AWS, "ekstoken"),
        (IN_VAULT, AUTHENTICATOR, "ekstoken"),
        (AS_WORKER, AUTHENTICATOR, "ekstoken"),
        ("saml2aws exec --", AUTHENTICATOR, "ekstoken"),
        ("aws2-wrap --profile p", AWS, "ekstoken"),
        ("/usr/bin/env A=b aws-okta exec p -- env", AWS, "ekstoken"),
        ("aws-sso exec --", &format!("/opt/bin/{AWS}"), &full_path),
        ("env PATH=/opt/bin", AWS, &full_path),
        (&home, AWS, &full_path),
    ] {
        let before = write_user(&rig, user(&format!("{wrapper} {inner}")));
        let run = rig.run("kubeconfig convert");
        run.ok().stdout_has(", inside ");
        assert_eq!(run.stderr, "");
        let (_, arguments) = inner.split_once(' ').unwrap();
        let expected = user(&format!("{wrapper} '{command}' {arguments}"));
        assert_eq!(exec(&rig), expected["exec"]);

        rig.run("kubeconfig convert")
            .ok()
            .stdout_has("nothing to convert")
            .lacks("left alone");
        let new = native(&rig.path("new/ekstoken"));
        rig.run(&format!("kubeconfig convert --command '{new}'"))
            .ok()
            .stdout_has(&format!("to {new}"));
        rig.run("kubeconfig convert --revert").ok();
        assert_eq!(rig.read(CONFIG), before);
    }
    assert!(rig.aws.actions().is_empty());
}

#[test]
fn unseen_variables_are_named_for_the_aws_cli_and_stop_the_authenticator() {
    let rig = Rig::new();
    for wrapper in [
        "op run --",
        "direnv exec /work",
        "mise exec --",
        "aws-vault exec --ecs-server p --",
    ] {
        let (program, _) = wrapper.split_once(' ').unwrap();
        write_user(&rig, user(&format!("{wrapper} {AWS}")));
        rig.run("kubeconfig convert")
            .ok()
            .stdout_has(&format!("from aws, inside {program}"))
            .stderr_has(&format!("that {program} sets were not checked"));
        write_user(&rig, user(&format!("{wrapper} {AUTHENTICATOR}")));
        rig.run("kubeconfig convert --context c")
            .fails(3, &format!("that {program} sets differently"));
    }
}

#[test]
fn an_entry_whose_signer_could_change_is_left_alone() {
    let mut rig = with_identities();
    let script = rig.write("tools/aws", "#!/bin/sh\n");
    let request = "eks get-token --cluster-name prod";
    rig.set("AWS_SECURITY_TOKEN", "stale");
    for (line, reason) in [
        (format!("sh -c '{AWS}'"), "does not read a shell's"),
        (format!("{IN_VAULT} bash -c '{AWS}'"), "it runs bash"),
        (format!("docker run image {AWS}"), "other files and"),
        (format!("env A=b ssh host {AWS}"), "it runs ssh"),
        (format!("aws-vault exec p ssh host -- {AWS}"), "but not as"),
        (format!("env -S '{AWS}'"), "as one string"),
        (format!("env {script} {request}"), "is a script"),
        (format!("env tools/aws {request}"), "the client's folder"),
        (format!("env EKSTOKEN_OIDC=github {AWS}"), "EKSTOKEN_OIDC"),
        (
            format!("env EKSTOKEN_SESSION_NAME=me {IN_VAULT} {AWS}"),
            "EKSTOKEN_SESSION_NAME is set",
        ),
        (
            format!("{IN_VAULT} env -u AWS_ACCESS_KEY_ID {AWS}"),
            "ekstoken would not sign",
        ),
        // This wrapper lets the shell's token through, and only the Go SDK ignores that.
        (
            format!("aws2-wrap {AUTHENTICATOR}"),
            "AWS_SECURITY_TOKEN is set",
        ),
    ] {
        let before = write_user(&rig, user(&line));
        rig.run("kubeconfig convert --context c").fails(3, reason);
        assert_eq!(rig.read(CONFIG), before);
    }

    write_user(&rig, user(&format!("env {AWS}")));
    let odd = native(&rig.path("a=b/ekstoken"));
    rig.run(&format!("kubeconfig convert --context c --command '{odd}'"))
        .fails(3, &format!("env cannot run {odd}"));
    rig.set("EKSTOKEN_OIDC", "github");
    let line = format!("env -u EKSTOKEN_OIDC {IN_VAULT} {AUTHENTICATOR}");
    write_user(&rig, user(&line));
    rig.run("kubeconfig convert --context c").ok();
}

#[test]
fn a_preview_masks_the_secrets_among_a_wrappers_arguments() {
    let rig = Rig::new();
    let line = format!("env A=hush saml2aws exec --password=hush --mfa-token hush -- {AWS}");
    let kubeconfig = json!({ "users": [
        { "name": "u", "user": user(&line) },
        { "name": "v", "user": user("env A=hush aws-vault exec hush -- other hush") },
    ] });
    rig.write(CONFIG, kubeconfig.to_string());
    let shown = r#""saml2aws","exec","REDACTED","--mfa-token","REDACTED","--","ekstoken","eks""#;
    rig.run("kubeconfig convert --dry-run")
        .ok()
        .stdout_has(shown)
        .lacks("hush");
}

#[test]
fn whoami_applies_what_env_does() {
    let rig = with_identities();
    let cleared = format!(
        "env -i {HOME}={} AWS_ENDPOINT_URL={} AWS_EC2_METADATA_DISABLED=true \
         AWS_REGION=eu-west-1 AWS_PROFILE=work",
        rig.path(""),
        rig.aws.url
    );
    for (wrapper, name) in [
        ("env AWS_PROFILE=work", "dev"),
        (AS_WORKER, "worker"),
        (&cleared, "worker"),
    ] {
        let mut user = user(&format!("{wrapper} {AWS}"));
        user["exec"]["env"] = json!([{ "name": "AWS_PROFILE", "value": "overridden" }]);
        write_user(&rig, user);
        rig.run("whoami --context c")
            .ok()
            .stdout_has(&user_arn(name));
    }
}

#[test]
#[cfg(unix)]
fn whoami_prints_the_command_that_runs_it_inside_the_wrapper() {
    let mut rig = with_identities();
    store_in_vault(&rig, "other/it's mine", "other");
    rig.write(".kube/tools/aws-vault", AWS_VAULT);
    rig.set_mode(".kube/tools/aws-vault", 0o755);
    rig.set("EKSTOKEN_INSIDE", "another context");
    let backend = json!([{ "name": "AWS_VAULT_BACKEND", "value": "other" }]);
    let unset_by_vault = json!([{ "name": "AWS_PROFILE", "value": "absent" }]);
    for (line, env, name) in [
        (format!("{IN_VAULT} {AWS}"), unset_by_vault, "vaulted"),
        (format!("{IN_VAULT} {AUTHENTICATOR}"), backend, "other"),
        (format!("tools/{IN_VAULT} {AWS}"), json!([]), "vaulted"),
        (
            format!("{AS_WORKER} {IN_VAULT} {AWS}"),
            json!([]),
            "vaulted",
        ),
        (format!("{IN_VAULT} {AS_WORKER} {AWS}"), json!([]), "worker"),
    ] {
        let mut user = user(&line);
        user["exec"]["env"] = env;
        write_user(&rig, user);
        let calls = rig.aws.actions().len();
        let command = printed_command(&rig.run("whoami --context c"));
        assert_eq!(rig.aws.actions().len(), calls);
        let inside = rig.shell(&command);
        inside.ok().stdout_has(&user_arn(name));
        assert_eq!(inside.stderr, "");
    }
}

#[test]
#[cfg(unix)]
fn the_printed_command_hides_secrets_and_works_once_they_are_put_back() {
    let rig = with_identities();
    let mut user = user(&format!("aws-vault exec -t 654321 \"it's mine\" -- {AWS}"));
    user["exec"]["env"] = json!([{ "name": "AWS_VAULT_FILE_PASSPHRASE", "value": "654321" }]);
    write_user(&rig, user);
    let run = rig.run("whoami --context c");
    run.stderr_has("in place of each [hidden]").lacks("654321");
    let command = printed_command(&run);
    assert_eq!(command.matches("[hidden]").count(), 2);
    rig.shell(&command.replace("[hidden]", "654321"))
        .ok()
        .stdout_has(&user_arn("vaulted"));
}

#[test]
#[cfg(unix)]
#[ignore = "needs real programs: run tests/run"]
fn kubectl_and_doctor_act_as_one_user_before_after_and_reverted() {
    let mut rig = with_identities();
    let cluster = Cluster::start(&rig);
    rig.aws.cluster("prod", &cluster.url, &cluster.ca_data());
    let url = rig.aws.url.clone();
    let aws = rig.path("bin/aws");
    for (wrapper, name) in [(IN_VAULT, "vaulted"), (AS_WORKER, "worker")] {
        cluster.bind(&rig, &user_arn(name), "cluster-admin");
        let before = cluster.kubeconfig(user(&format!("{wrapper} {AWS}")));
        rig.write(CONFIG, &before);
        // The AWS CLI would put an endpoint override into its token.
        rig.unset("AWS_ENDPOINT_URL").set("HTTPS_PROXY", &url);
        rig.set("NO_PROXY", "127.0.0.1,localhost");

        rig.run("kubeconfig convert").ok();
        assert_eq!(rig.kubectl_user(""), user_arn(name));
        rig.run("kubeconfig convert --revert").ok();
        assert_eq!(rig.read(CONFIG), before);
        std::os::unix::fs::symlink(crate::rig::tool("aws"), &aws).unwrap();
        assert_eq!(rig.kubectl_user(""), user_arn(name));

        // kubectl rewrites the file, and keeps the record.
        rig.run("kubeconfig convert").ok();
        rig.tool("kubectl", "config set-context new").ok();
        rig.run("kubeconfig convert --revert")
            .ok()
            .stdout_has("reverted 1 user");
        assert_eq!(rig.kubectl_user(""), user_arn(name));
        std::fs::remove_file(&aws).unwrap();

        rig.set("AWS_ENDPOINT_URL", &url).unset("HTTPS_PROXY");
        let mut run = rig.run("doctor");
        if wrapper == IN_VAULT {
            run = rig.shell(&printed_command(&run));
        }
        run.ok().stdout_has(&user_arn(name)).lacks(&user_arn("dev"));
    }
}
