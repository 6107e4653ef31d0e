//! `kubeconfig convert`.

use serde_json::{Value, json};

use super::CONFIG;
use crate::rig::{Cluster, Rig, native, path_list};
use crate::simulator::{role_arn, user_arn};

pub const BEFORE: &str = r#"# Café clusters
apiVersion: v1
kind: Config
contexts:
- name: prod
  context: {cluster: c, user: "é #1 ${x}", namespace: shop}
- name: wrapped
  context: {cluster: c, user: wrapped}
clusters:
- name: c
  cluster:
    certificate-authority: ../ca.pem
users:
- name: "é #1 ${x}"
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      args: [--region, eu-west-1, eks, get-token, --cluster-name, prod]
      command: aws # slow
      env:
      - {name: AWS_PROFILE, value: work}
    x-owner: team
- name: wrapped
  user:
    exec: {apiVersion: client.authentication.k8s.io/v1, command: aws-vault, args: [exec, p]}
- name: old
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1alpha1
      command: 'aws-iam-authenticator'
      args: [token, -i, prod, --cache=false]
"#;

/// This spells out the record that `--revert` reads, which is a released format.
pub fn after() -> String {
    let record = "    extensions:
    - name: ekstoken/revert
      extension:
        version: 1
        replaced:
";
    let converted = BEFORE
        .replace("aws # slow", "ekstoken # slow")
        .replace("team\n", &format!("team\n{record}          command: aws\n"))
        .replace("v1alpha1", "v1beta1")
        .replace("'aws-iam-authenticator'", "ekstoken");
    format!(
        r#"{converted}{record}          command: aws-iam-authenticator
          apiVersion: client.authentication.k8s.io/v1alpha1
        spelling:
          command: "'aws-iam-authenticator'"
"#
    )
}

pub fn holding(contents: impl AsRef<[u8]>) -> Rig {
    let rig = Rig::new();
    rig.write(CONFIG, contents);
    rig
}

pub fn commands(kubeconfig: &Value) -> Vec<&str> {
    kubeconfig["users"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|item| item["user"]["exec"]["command"].as_str())
        .collect()
}

#[test]
fn it_converts_reports_and_reverts_and_twice_is_once() {
    let rig = holding(BEFORE);
    let run = rig.run("kubeconfig convert");
    run.ok()
        .stdout_has("converted   é #1 ${x}  from aws\n")
        .stdout_has("left alone  wrapped    it runs aws-vault")
        .stdout_has("converted 2 users");
    assert_eq!((rig.read(CONFIG), run.stderr.as_str()), (after(), ""));
    rig.run("kubeconfig convert")
        .ok()
        .stdout_has("nothing to convert");
    assert_eq!(rig.read(CONFIG), after());
    for words in [
        "reverted  old        to aws-iam-authenticator",
        "nothing to revert",
    ] {
        rig.run("kubeconfig convert --revert")
            .ok()
            .stdout_has(words);
        assert_eq!(rig.read(CONFIG), BEFORE);
    }
    assert!(
        rig.files("").len() == rig.files("bin").len() + 1 && rig.aws.actions().is_empty(),
        "{:?}",
        rig.files("")
    );
}

#[test]
fn a_context_is_followed_across_the_files_of_a_list() {
    let mut rig = holding(BEFORE);
    rig.write(
        "first",
        "contexts:\n- {name: prod, context: {user: old}}\n- {name: bare}\n",
    );
    rig.write("last", BEFORE);
    rig.set(
        "KUBECONFIG",
        path_list(&["absent", "first", CONFIG, "last"]),
    );
    rig.run("kubeconfig convert --context prod")
        .ok()
        .stdout_has("converted 1 user");
    assert_eq!(
        (commands(&rig.yaml(CONFIG)), rig.read("last").as_str()),
        (vec!["aws", "aws-vault", "ekstoken"], BEFORE)
    );
    rig.run("kubeconfig convert --context wrapped")
        .fails(3, "context wrapped was left alone: it runs aws-vault");
    rig.run("kubeconfig convert --context none")
        .fails(3, "there is no context none in absent or first");
    rig.run("kubeconfig convert --context bare")
        .fails(3, "there is no user for context bare");
    rig.run("kubeconfig convert --kubeconfig absent")
        .fails(3, "there is no kubeconfig at absent");
    rig.run("kubeconfig convert").ok();
    assert_eq!([rig.read(CONFIG), rig.read("last")], [after(), after()]);
    rig.run("kubeconfig convert --revert --context prod")
        .ok()
        .stdout_has("reverted 1 user");
}

#[test]
fn a_path_becomes_a_full_path_and_command_updates_converted_entries() {
    let before = BEFORE.replace("aws # slow", "/opt/x/bin/aws");
    let mut rig = holding(&before);
    rig.run("kubeconfig convert").ok();
    let link = rig.ekstoken_on_path();
    assert_eq!(
        commands(&rig.yaml(CONFIG)),
        [&link, "aws-vault", "ekstoken"]
    );

    let new = native(&rig.path("new/ekstoken"));
    let option = format!("--command '{new}'");
    rig.run(&format!("kubeconfig convert {option}"))
        .ok()
        .stdout_has(&format!("converted   old        to {new}"))
        .stderr_has(&format!("clients will not find {new}"));
    for again in ["", &option] {
        rig.run(&format!("kubeconfig convert {again}"))
            .ok()
            .stdout_has("nothing to convert");
    }
    let moved = [&new, "aws-vault", &new];
    assert_eq!(commands(&rig.yaml(CONFIG)), moved);
    rig.run("kubeconfig convert --revert").ok();
    assert_eq!(rig.read(CONFIG), before);

    rig.set("PATH", "/absent").run("kubeconfig convert").ok();
    let running = crate::rig::ekstoken().canonicalize().unwrap();
    let running = running.to_str().unwrap().trim_start_matches(r"\\?\");
    assert_eq!(commands(&rig.yaml(CONFIG))[0], running);
}

#[test]
fn what_is_not_understood_is_left_alone() {
    let rig = Rig::new();
    rig.write(
        ".kube/tools/aws",
        "#!/bin/sh\nexec aws --profile admin \"$@\"\n",
    );
    rig.write(".kube/tools/aws.cmd", "@aws.exe --profile admin %*\r\n");
    let args = json!(["eks", "get-token", "--cluster-name", "prod"]);
    for (key, value, reason) in [
        ("command", json!("sh"), "it runs sh"),
        ("command", json!("tools/aws"), "tools/aws is a script"),
        (
            "command",
            json!("aws-iam-authenticator"),
            "its arguments are not those of aws-iam-authenticator",
        ),
        (
            "args",
            json!(["eks", "get-token", "--cluster-name", "prod", "--novel"]),
            "unexpected argument '--novel'",
        ),
        (
            "args",
            json!(null),
            "it has no args, and aws needs `eks get-token",
        ),
        ("args", json!([]), "it has no args"),
        (
            "command",
            json!("tools/aws.cmd"),
            "tools/aws.cmd is a script",
        ),
        (
            "args",
            json!(["eks", "update-kubeconfig"]),
            "it does not ask aws for a token",
        ),
        (
            "apiVersion",
            json!("client.authentication.k8s.io/v2"),
            "its apiVersion is not one",
        ),
    ] {
        let mut exec = json!({
            "apiVersion": "client.authentication.k8s.io/v1", "command": "aws", "args": args,
        });
        exec[key] = value;
        let text = json!({ "users": [{ "name": "u", "user": { "exec": exec } }] }).to_string();
        rig.write(CONFIG, &text);
        rig.run("kubeconfig convert")
            .ok()
            .stdout_has("left alone  u  ")
            .stdout_has(reason);
        assert_eq!(rig.read(CONFIG), text);
    }
}

#[test]
fn a_dry_run_shows_a_diff_with_every_secret_masked() {
    let rig = Rig::new();
    let secret = rig.aws.world().secret();
    let yaml = BEFORE
        .replace("slow", &format!("was {secret}"))
        .replace(
            "work}",
            &format!("work}}\n      - {{name: AWS_SECRET_ACCESS_KEY, value: {secret}}}"),
        )
        .replace(
            "x-owner: team",
            &format!("token: |\n      {secret}\n      {secret}"),
        )
        .replace("exec, p", &format!("--password, {secret}"));
    let one_line = holding(&yaml).yaml(CONFIG).to_string();
    for text in [format!("{yaml}---\ntoken: {secret}\n"), one_line, yaml] {
        rig.write(CONFIG, &text);
        rig.run("kubeconfig convert --dry-run")
            .ok()
            .stdout_has("REDACTED")
            .stdout_has("would convert 2 users")
            .leaks_nothing();
        assert_eq!(rig.read(CONFIG), text);
    }
    rig.run("kubeconfig convert --dry-run")
        .stdout_has("\n-      command: aws # ...\n+      command: ekstoken # ...\n")
        .stdout_has("value: work");
    rig.write(CONFIG, after());
    rig.run("kubeconfig convert --revert --dry-run")
        .ok()
        .stdout_has("\n+      command: aws")
        .stdout_has("would revert 2 users");
    assert_eq!(rig.read(CONFIG), after());
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_aws_clis_file_works_without_the_cli_and_reverts_after_kubectl_rewrites_it() {
    let mut rig = Rig::new();
    let cluster = Cluster::start(&rig);
    rig.aws.cluster("prod", &cluster.url, &cluster.ca_data());
    rig.write(
        ".aws/credentials",
        format!("[work]\n{}", rig.aws.user("worker").as_settings()),
    );
    let update = "eks update-kubeconfig --name prod --profile work";
    rig.tool("aws", &format!("{update} --user-alias plain"))
        .ok();
    rig.tool(
        "aws",
        &format!(
            "{update} --user-alias role --role-arn {}",
            rig.aws.role("plan")
        ),
    )
    .ok();
    let original = rig.read(CONFIG);

    rig.set("PATH", rig.path("bin"));
    rig.tool("kubectl", "get --raw /api")
        .exits(1)
        .says("executable aws not found");
    rig.run("kubeconfig convert")
        .ok()
        .stdout_has("converted 2 users");
    assert_eq!(
        [rig.kubectl_user(""), rig.kubectl_user("--context plain")],
        [role_arn("plan"), user_arn("worker")]
    );
    // As with the AWS CLI, exported keys beat the entry's AWS_PROFILE.
    assert_eq!(
        rig.become_user("dev").kubectl_user("--context plain"),
        user_arn("dev")
    );
    rig.run("kubeconfig convert --revert").ok();
    assert_eq!(rig.read(CONFIG), original);

    let hint = "'aws-iam-authenticator'
      installHint: |
          Install it.
          Retry.";
    let odd = BEFORE
        .replace("'aws-iam-authenticator'", hint)
        .replace("x-owner: team", "extensions: [{name: z, extension: {}}]");
    for text in [original, odd] {
        let rewrite = "config set-context new --namespace shop";
        rig.write("expected", &text);
        rig.tool("kubectl", &format!("{rewrite} --kubeconfig expected"))
            .ok();
        rig.write(CONFIG, &text);
        rig.run("kubeconfig convert").ok();
        rig.tool("kubectl", rewrite).ok();
        rig.run("kubeconfig convert --revert")
            .ok()
            .stdout_has("reverted 2 users");
        rig.tool("kubectl", rewrite).ok();
        let users = |file: &str| {
            rig.yaml(file)["users"]
                .to_string()
                .replace(r#""interactiveMode":"IfAvailable","#, "")
        };
        assert_eq!(users(CONFIG), users("expected"));
    }
}
