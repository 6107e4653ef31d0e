//! `--prune`, and the record that it goes by.

use super::{SEARCH, account, add_cluster, arn, dev_role, with_fleet};
use crate::kubeconfig::CONFIG;
use crate::rig::{Rig, path_list};
use crate::simulator::Fault;

/// Releases wrote these. Never change them.
const STORED: &str = include_str!("../../../stored/kubeconfig-search-v2.yaml");
const STORED_V1: &str = include_str!("../../../stored/kubeconfig-search-v1.yaml");
const REGION: &str = "eu-west-1";

fn search(options: &str) -> String {
    format!("{SEARCH} --regions {REGION} --alias {{name}} {options}")
}

fn delete(rig: &Rig, number: usize, name: &str) {
    let arn = arn(number, REGION, name);
    rig.aws.world().eks.clusters.remove(&arn).unwrap();
}

/// The contexts `a` and `b`, whose clusters are in two accounts. The cluster `a` has been deleted.
fn with_stale_context() -> Rig {
    let rig = with_fleet(&[(0, REGION, "a"), (1, REGION, "b")]);
    rig.write(CONFIG, STORED);
    delete(&rig, 0, "a");
    rig
}

#[test]
fn a_search_still_writes_version_2() {
    let rig = with_fleet(&[(0, REGION, "a"), (1, REGION, "b")]);
    rig.run(&search("")).ok();
    assert_eq!(rig.read(CONFIG), STORED);
}

#[test]
fn a_record_of_version_1_lets_a_deleted_clusters_entries_go() {
    let rig = with_stale_context();
    rig.write(CONFIG, STORED_V1);
    rig.run(&search("--prune --dry-run"))
        .ok()
        .stdout_has("\n-    server: https://a.eu-west-1.0.example\n")
        .stderr_has("context a would be removed")
        .lacks("REDACTED");
    assert_eq!(rig.read(CONFIG), STORED_V1);

    rig.run(&search("--prune"))
        .ok()
        .stdout_has("Removed context a from")
        .stderr_has("the cluster of the current context, a, is gone");
    assert_eq!(rig.names(CONFIG, "contexts"), ["b"]);
    for list in ["clusters", "users"] {
        assert_eq!(rig.names(CONFIG, list), [arn(1, REGION, "b")]);
    }

    delete(&rig, 1, "b");
    rig.run(&search("--prune")).ok();
    for list in ["clusters", "contexts", "users"] {
        assert!(rig.names(CONFIG, list).is_empty());
    }
}

#[test]
fn nothing_goes_unless_aws_confirms_it() {
    fn fail_describe(rig: &Rig, fault: Fault) {
        rig.aws.fail_action("GET /clusters/a", 5, fault);
    }
    type Change = fn(&Rig);
    let doubts: [(Change, i32); 7] = [
        (|rig| rig.aws.world().eks.outsiders.push(dev_role(0)), 0),
        (|rig| rig.aws.world().eks.denied.push("DescribeCluster"), 6),
        (
            |rig| fail_describe(rig, Fault::Error(500, "ServerException")),
            7,
        ),
        (
            |rig| fail_describe(rig, Fault::Reply(404, "Not Found".into())),
            6,
        ),
        (|rig| rig.aws.world().portal.unassigned.push(account(0)), 0),
        (
            |rig| drop(rig.aws.world().portal.accounts.remove(&account(0))),
            0,
        ),
        (
            |rig| {
                add_cluster(rig, 0, REGION, "a");
                let empty = Fault::Reply(200, r#"{"clusters":[]}"#.into());
                rig.aws.fail_action("GET /clusters", 2, empty);
            },
            0,
        ),
    ];
    for (stage, code) in doubts {
        let rig = with_stale_context();
        stage(&rig);
        rig.run(&search("--prune")).exits(code);
        assert_eq!(rig.read(CONFIG), STORED);
    }
}

#[test]
fn only_what_this_search_wrote_and_covers_goes() {
    let rig = with_stale_context();
    let user = format!("\n    user: {}", arn(0, REGION, "a"));
    let prune = search("--prune");
    for (file, command) in [
        (STORED.to_owned(), prune.replace("Dev", "Admin")),
        (STORED.to_owned(), prune.replace("{name}", "x-{name}")),
        (STORED.to_owned(), prune.replace(REGION, "us-east-1")),
        (
            STORED.to_owned(),
            format!("{prune} --endpoint-url {}", rig.aws.url),
        ),
        (STORED.replace("version: 2", "version: 3"), prune.clone()),
        (STORED.replace("version: 2", "version: []"), prune.clone()),
        (STORED.replace(&user, "\n    user: mine"), prune.clone()),
    ] {
        rig.write(CONFIG, &file);
        rig.run(&command).ok().lacks("Removed");
        assert_eq!(rig.names(CONFIG, "contexts")[0], "a");
    }
}

#[test]
fn plain_all_can_be_pruned_but_not_from_another_account_or_after_a_single_add() {
    let mut rig = with_fleet(&[(0, REGION, "a"), (0, REGION, "b")]);
    let [own, other] = [0, 1].map(|number| {
        let user = format!("arn:aws:iam::{}:user/dev", account(number));
        rig.aws.world().issue(user, None)
    });
    rig.set("AWS_REGION", REGION).export(&own);
    rig.run("kubeconfig add --all").ok();
    rig.run("kubeconfig add --name b").ok();
    delete(&rig, 0, "a");
    delete(&rig, 0, "b");
    let prune = "kubeconfig add --all --prune";
    rig.export(&other).run(prune).ok().lacks("Removed");
    rig.export(&own).run(prune).ok();
    assert_eq!(rig.names(CONFIG, "contexts"), [arn(0, REGION, "b")]);
}

#[test]
fn a_cluster_or_user_that_another_context_uses_stays() {
    let gone = arn(0, REGION, "a");
    for (key, kept, removed) in [
        ("cluster", "clusters", "users"),
        ("user", "users", "clusters"),
    ] {
        for option in ["", "--kubeconfig .kube/config"] {
            let mut rig = with_stale_context();
            let context = format!("contexts: [{{name: a, context: {{{key}: '{gone}'}}}}]\n");
            rig.write("other", &context);
            rig.set("KUBECONFIG", path_list(&[CONFIG, "other"]));
            rig.run(&search(&format!("--prune {option}"))).ok();
            assert_eq!(rig.names(CONFIG, "contexts"), ["b"]);
            assert!(rig.names(CONFIG, kept).contains(&gone));
            assert!(!rig.names(CONFIG, removed).contains(&gone));
            assert_eq!(rig.read("other"), context);
        }
    }
}

#[test]
fn a_user_that_was_given_other_credentials_stays() {
    for (old, new) in [
        ("    exec:", "    token: mine\n    exec:"),
        ("- token\n", "- other\n"),
    ] {
        let rig = with_stale_context();
        rig.write(CONFIG, STORED.replacen(old, new, 1));
        rig.run(&search("--prune")).ok();
        assert_eq!(rig.names(CONFIG, "contexts"), ["b"]);
        assert!(rig.names(CONFIG, "users").contains(&arn(0, REGION, "a")));
    }
}

#[test]
fn a_name_passes_to_a_new_cluster_only_once_the_old_one_is_gone() {
    let rig = with_stale_context();
    add_cluster(&rig, 1, REGION, "a");
    rig.run(&search("")).fails(3, "the context of cluster");
    rig.run(&search("--prune")).ok().lacks("Removed");
    let live = ["b", "a"].map(|name| arn(1, REGION, name));
    assert_eq!(
        rig.yaml(CONFIG)["contexts"][0]["context"]["cluster"],
        live[1]
    );
    for list in ["clusters", "users"] {
        assert_eq!(rig.names(CONFIG, list), live);
    }
}

#[test]
fn the_entries_that_stay_keep_their_text_in_any_ordinary_file() {
    let comment = |text: &str| text.replace("- name: b\n", "- name: b # mine\n");
    let forms: [fn(String) -> String; 3] = [
        |text| text,
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
    ];
    let expected = with_fleet(&[(1, REGION, "b"), (1, REGION, "c")]);
    expected.run(&search("")).ok();
    let expected = comment(&expected.read(CONFIG)).replace("context: b", "context: a");
    for form in forms {
        let rig = with_stale_context();
        add_cluster(&rig, 1, REGION, "c");
        rig.write(CONFIG, form(comment(STORED)));
        rig.run(&search("--prune")).ok();
        assert_eq!(rig.read(CONFIG), form(expected.clone()));
    }
}
