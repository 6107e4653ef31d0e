//! `kubeconfig add` and `eks update-kubeconfig`.

use serde_json::{Value, json};

use super::CONFIG;
use crate::rig::{Rig, native, path_list};
use crate::simulator::{role_arn, session_arn, user_arn};

impl Rig {
    pub(super) fn with_clusters(names: &[&str]) -> Self {
        let rig = Self::signed_in();
        names.iter().for_each(|name| {
            drop(
                rig.aws
                    .cluster(name, &format!("https://{name}.example"), "Q0E="),
            )
        });
        rig
    }

    pub(super) fn names(&self, relative: &str, list: &str) -> Vec<String> {
        let items = self.yaml(relative)[list]
            .as_array()
            .cloned()
            .unwrap_or_default();
        items
            .iter()
            .map(|item| item["name"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The arguments of the entry that these options give, in a new file.
    fn added_args(&self, options: &str) -> String {
        self.write("new", "");
        self.run(&format!("kubeconfig add --kubeconfig new {options}"))
            .ok();
        let args = self.yaml("new")["users"][0]["user"]["exec"]["args"].take();
        serde_json::from_value::<Vec<String>>(args)
            .unwrap()
            .join(" ")
    }
}

fn arn(name: &str) -> String {
    format!("arn:aws:eks:eu-west-1:111122223333:cluster/{name}")
}

#[test]
fn a_new_file_is_private_and_adding_again_changes_nothing() {
    let (rig, arn) = (Rig::with_clusters(&["prod"]), arn("prod"));
    let run = rig.run("kubeconfig add --cluster-name prod");
    assert_eq!(
        run.ok().stdout,
        format!("Added new context {arn} to {}\n", native(&rig.path(CONFIG)))
            + "1 context added, 0 updated, 0 removed, 0 unchanged.\n"
    );
    run.stderr_has("names no identity");
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1beta1", "command": "ekstoken",
        "args": ["token", "--cluster-name", "prod", "--region", "eu-west-1"],
        "installHint": "Install ekstoken and put it on PATH. It signs in to this EKS cluster.",
    });
    let expected = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": arn,
        "clusters": [{
            "name": arn,
            "cluster": { "server": "https://prod.example", "certificate-authority-data": "Q0E=" },
        }],
        "contexts": [{ "name": arn, "context": { "cluster": arn, "user": arn } }],
        "users": [{ "name": arn, "user": { "exec": exec } }],
    });
    assert_eq!(rig.yaml(CONFIG), expected);
    assert_eq!(rig.files(".kube").len(), 1);
    #[cfg(unix)]
    assert_eq!((rig.mode(CONFIG), rig.mode(".kube")), (0o600, 0o700));

    let first = rig.read(CONFIG);
    rig.run("--region eu-west-1 eks update-kubeconfig --name prod --output json")
        .ok()
        .stdout_has("Updated context");
    assert_eq!(rig.read(CONFIG), first);
}

#[test]
fn the_entrys_role_and_the_lookups_role_are_kept_apart() {
    let mut rig = Rig::with_clusters(&["prod"]);
    let start = "token --cluster-name prod --region eu-west-1";
    let options = format!(
        "--role-arn {} --external-id xy --plan-role plan --expect-role e*",
        role_arn("absent")
    );
    assert_eq!(
        rig.added_args(&format!("--name prod {options}")),
        format!("{start} {options}")
    );
    assert_eq!(rig.aws.actions(), ["GET /clusters/prod"]);

    assert_eq!(
        rig.added_args(&format!(
            "--name prod --assume-role-arn {}",
            rig.aws.role("look")
        )),
        start
    );
    let key = rig
        .aws
        .last("GET /clusters/prod")
        .header("authorization")
        .unwrap()
        .split(['=', '/'])
        .nth(1)
        .unwrap()
        .to_owned();
    assert_eq!(
        rig.aws.world().keys[&key].arn,
        session_arn("look", "EKSDescribeClusterSession")
    );

    let role = rig.aws.role("ci");
    let jwt = rig.aws.world().jwt();
    let file = native(&rig.write("jwt", jwt));
    let args = rig
        .sign_out()
        .added_args(&format!("--name prod -r {role} --oidc file:jwt"));
    assert_eq!(
        args,
        format!("{start} --role-arn {role} --oidc file:{file}")
    );

    let url = rig.aws.url.clone();
    rig.become_user("dev")
        .set("AWS_ENDPOINT_URL", "http://127.0.0.1:1");
    assert_eq!(
        rig.added_args(&format!("--name prod --endpoint-url {url}")),
        start
    );
}

#[test]
fn a_profile_is_pinned_if_it_can_sign() {
    let mut rig = Rig::with_clusters(&["prod"]);
    rig.write(
        ".aws/credentials",
        format!("[work]\n{}", rig.aws.user("worker").as_settings()),
    );
    let pinned = rig.added_args("--name prod --profile work");
    assert_eq!(rig.run(&pinned).signer(), user_arn("worker"));

    rig.set("AWS_PROFILE", "work");
    assert_eq!(rig.added_args("--name prod"), pinned);
    rig.write(".aws/config", "[profile bare]\nregion = eu-west-1\n");
    assert!(
        !rig.set("AWS_PROFILE", "bare")
            .added_args("--name prod")
            .contains("bare")
    );
    rig.set("AWS_PROFILE", "work");
    assert_eq!(rig.sign_out().added_args("--name prod"), pinned);
}

#[test]
fn an_outposts_cluster_goes_by_its_id() {
    let rig = Rig::with_clusters(&["prod"]);
    let local = [
        ("id".to_owned(), json!("1234-abcd")),
        ("outpostConfig".to_owned(), json!({})),
    ];
    rig.aws
        .world()
        .eks
        .clusters
        .get_mut("prod")
        .unwrap()
        .as_object_mut()
        .unwrap()
        .extend(local);
    assert_eq!(
        rig.added_args("--name prod"),
        "token --cluster-id 1234-abcd --region eu-west-1"
    );
}

#[test]
fn all_follows_pages_and_skips_what_is_not_ready() {
    let rig = Rig::with_clusters(&["a", "b", "c", "d", "e"]);
    rig.aws.world().eks.clusters.get_mut("c").unwrap()["status"] = json!("CREATING");
    rig.write(CONFIG, "current-context: mine\n");
    rig.run("kubeconfig add --all")
        .ok()
        .stderr_has("skipped c in eu-west-1 in this account: the cluster is CREATING");
    rig.run("kubeconfig add --all --region us-east-2")
        .ok()
        .stderr_has("found no cluster as");
    assert_eq!(rig.names(CONFIG, "contexts"), ["a", "b", "d", "e"].map(arn));
    assert_eq!(
        (
            rig.aws.count("GET /clusters"),
            &rig.yaml(CONFIG)["current-context"]
        ),
        (4, &json!("mine"))
    );
}

#[test]
fn adding_again_keeps_what_the_user_wrote() {
    let (rig, arn) = (Rig::with_clusters(&["prod"]), arn("prod"));
    let before = format!(
        "# Mine
kind: Config
apiVersion: v1
current-context: prod
users:
  - name: prod
    user:
      as: me
      exec:
        apiVersion: client.authentication.k8s.io/v1beta1
        command: aws # the tool
        args: [eks, get-token]
        env:
          - {{name: AWS_PROFILE, value: old}}
          - {{name: A, value: b}}
contexts:
  - name: prod
    context: {{cluster: '{arn}', user: prod, namespace: shop}}
clusters:
  - name: local
    cluster:
      certificate-authority: ../ca.pem
  - name: {arn}
    cluster:
      server: https://old.example
      insecure-skip-tls-verify: true
      x-owner: team # unknown
"
    );
    rig.write(CONFIG, &before);
    rig.run("kubeconfig add --name prod --user-alias prod --force")
        .ok()
        .stdout_has("Updated context prod");
    let after = before
        .replace("command: aws", "command: ekstoken")
        .replace(
            "eks, get-token",
            r#""token", "--cluster-name", "prod", "--region", "eu-west-1""#,
        )
        .replace("          - {name: AWS_PROFILE, value: old}\n", "")
        .replace(
            "b}\n",
            "b}\n        installHint: \"Install ekstoken and put it on PATH. \
             It signs in to this EKS cluster.\"\n",
        )
        .replace(
            "old.example\n      insecure-skip-tls-verify: true",
            "prod.example",
        );
    assert_eq!(
        rig.read(CONFIG),
        after + "      certificate-authority-data: Q0E=\n"
    );
}

#[test]
fn a_file_with_no_entries_in_any_form_takes_one() {
    let rig = Rig::with_clusters(&["prod"]);
    rig.run("kubeconfig add --name prod").ok();
    let expected = rig.yaml(CONFIG);
    for text in [
        "",
        "# Later",
        "---\n",
        "null\n",
        "{}",
        "\u{feff}clusters: null\r\ncontexts: []\r\ncurrent-context: \"\"\r\nusers:",
        "{\n    \"clusters\": null,\n    \"users\": []\n}\n",
    ] {
        rig.write(CONFIG, text);
        rig.run("kubeconfig add --name prod").ok();
        let written = rig.read(CONFIG);
        assert_eq!(rig.yaml(CONFIG), expected, "{written}");
        assert_eq!(
            serde_json::from_str::<Value>(&written).is_ok(),
            text.starts_with('{'),
            "{written}"
        );
        assert_eq!(
            written.replace("\r\n", "").contains('\n'),
            !text.contains('\r') && text != "{}",
            "{written}"
        );
    }
}

#[test]
fn each_item_goes_where_kubectl_will_find_it() {
    let mut rig = Rig::with_clusters(&["prod", "test"]);
    rig.write(
        "first",
        "current-context: x\ncontexts:\n- name: p\n  context: {namespace: shop}\n",
    );
    rig.write("second", format!("clusters:\n- name: {}\n", arn("prod")));
    rig.set(
        "KUBECONFIG",
        path_list(&["first", "", "absent/config", "second", "./first"]),
    );
    rig.run("kubeconfig add --name prod --alias p")
        .ok()
        .stdout_has("Updated context p in first");
    assert_eq!(
        (rig.names("first", "users"), rig.names("second", "users")),
        (vec![], vec![arn("prod")])
    );
    assert_eq!(rig.yaml("first")["current-context"], "p");
    rig.run("kubeconfig add --name test")
        .ok()
        .stdout_has("to first");
    assert!(!std::fs::exists(rig.path("absent")).unwrap());
    rig.run("kubeconfig add --name test --kubeconfig=~/third")
        .ok()
        .stdout_has(&native(&rig.path("third")));
}

#[test]
fn a_dry_run_writes_nothing_and_shows_no_secret() {
    let rig = Rig::with_clusters(&["prod"]);
    let run = rig.run("eks update-kubeconfig --name prod --dry-run");
    assert!(
        !run.ok().has("masked") && !std::fs::exists(rig.path(".kube")).unwrap(),
        "{run}"
    );
    rig.run("eks update-kubeconfig --name prod").ok();
    assert_eq!(rig.read(CONFIG), run.stdout);

    let secret = rig.aws.world().secret();
    let before = format!("users:\n- name: other\n  user:\n    token: {secret}\n");
    rig.write(CONFIG, &before);
    let options = format!(
        "--name prod --proxy-url http://me:{}@proxy.example",
        &secret[..16]
    );
    rig.run(&format!("eks update-kubeconfig {options} --dry-run"))
        .ok()
        .stderr_has("do not save this")
        .leaks_nothing();
    rig.run(&format!("kubeconfig add {options} --dry-run"))
        .ok()
        .stdout_has("\n+      command: ekstoken\n")
        .leaks_nothing();
    assert_eq!(rig.read(CONFIG), before);
    rig.run(&format!("kubeconfig add {options} --verbose"))
        .ok()
        .stdout_has("\n+    proxy-url: \"REDACTED\"")
        .leaks_nothing();
}

#[test]
fn a_failure_leaves_the_file_as_it_was() {
    let rig = Rig::with_clusters(&["prod", "new"]);
    rig.aws.world().eks.clusters.get_mut("new").unwrap()["status"] = json!("CREATING");
    let before = "users:\n- name: admin\n  user: {client-key-data: a2V5}\n";
    rig.write(CONFIG, before);
    for (options, code, words) in [
        ("", 2, "no cluster is named"),
        ("--all --name prod", 2, "cannot be used with"),
        ("--name prod --token-only", 2, "do not apply"),
        ("--name prod --proxy-url proxy:80", 2, "socks5://"),
        ("--name prod --command aws", 2, "a file called ekstoken"),
        ("--name absent", 6, "finds no cluster absent in eu-west-1"),
        ("--name new", 6, "cluster new is CREATING"),
        (
            "--name prod --user-alias admin",
            3,
            "already signs in with its client-key-data",
        ),
        ("--name prod --kubeconfig .kube", 3, "cannot read .kube"),
    ] {
        rig.run(&format!("kubeconfig add {options}"))
            .fails(code, words);
    }
    rig.aws.world().eks.denied.push("DescribeCluster");
    rig.run("kubeconfig add --all")
        .exits(6)
        .stderr_has("eks:DescribeCluster");
    assert_eq!(
        (rig.read(CONFIG).as_str(), rig.files(".kube").len()),
        (before, 1)
    );
}

#[test]
fn the_first_namespace_becomes_the_contexts() {
    let rig = Rig::with_clusters(&["prod"]);
    let args = rig.added_args("--name prod -n shop --namespace bank");
    assert!(
        args.ends_with("--namespace shop --namespace bank"),
        "{args}"
    );
    assert_eq!(
        rig.yaml("new")["contexts"][0]["context"]["namespace"],
        "shop"
    );
}

#[test]
fn a_denial_of_a_cached_session_says_how_to_drop_it() {
    let rig = Rig::with_clusters(&["prod"]);
    let add = format!("kubeconfig add --assume-role-arn {}", rig.aws.role("look"));
    rig.aws.world().eks.denied.push("DescribeCluster");
    rig.run(&format!("{add} --name prod"))
        .fails(6, "eks:DescribeCluster")
        .lacks("cache clear");
    for options in ["--name prod", "--all", "--all --regions eu-west-1"] {
        rig.run(&format!("{add} {options}"))
            .exits(6)
            .stderr_has("run `ekstoken cache clear`");
    }
    rig.aws.world().eks.denied.clear();
    rig.run(&format!("{add} --name absent"))
        .fails(6, "finds no cluster")
        .lacks("cache clear");
}
