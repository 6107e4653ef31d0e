//! A fleet from day to day: removing contexts, tunnels, and accounts that deny or leave.

use super::{SEARCH, account, add_cluster, arn, dev_role, with_fleet};
use crate::rig::Rig;

const CONFIG: &str = ".kube/config";
const REGION: &str = "eu-west-1";

fn searched() -> Rig {
    let rig = with_fleet(&[(1, REGION, "shop"), (2, REGION, "lab"), (3, REGION, "lab2")]);
    search(&rig);
    rig
}

fn search(rig: &Rig) {
    rig.run(&format!("{SEARCH} --regions {REGION} --alias {{name}}"))
        .ok();
}

#[test]
fn what_is_removed_stays_away_until_it_is_added() {
    let rig = searched();
    // The record does not depend on the name.
    rig.write(
        CONFIG,
        rig.read(CONFIG).replace("name: lab2", "name: lab-renamed"),
    );
    let before = rig.read(CONFIG);
    rig.run("kubeconfig remove lab* --dry-run")
        .ok()
        .stdout_has("Would remove 2 contexts.");
    rig.run("kubeconfig remove lab* typo")
        .fails(3, "matches typo");
    assert_eq!(rig.read(CONFIG), before);

    rig.run("kubeconfig remove lab*")
        .ok()
        .stdout_has("Removed context lab from");
    assert_eq!(rig.names(CONFIG, "contexts"), ["shop"]);
    for list in ["users", "clusters"] {
        assert_eq!(rig.names(CONFIG, list), [arn(1, REGION, "shop")]);
    }
    add_cluster(&rig, 4, REGION, "new");
    rig.run("kubeconfig sync")
        .ok()
        .stdout_has("1 context added, 0 updated, 0 removed, 1 unchanged.");
    assert_eq!(rig.names(CONFIG, "contexts"), ["shop", "new"]);

    search(&rig);
    assert_eq!(rig.names(CONFIG, "contexts").len(), 4);
    assert!(!rig.read(CONFIG).contains("ekstoken/removed"));
}

#[test]
fn a_record_of_version_1_opens() {
    let rig = with_fleet(&[(1, REGION, "shop"), (2, REGION, "lab")]);
    rig.write(
        CONFIG,
        include_str!("../../../stored/kubeconfig-removed-v1.yaml"),
    );
    rig.run("kubeconfig sync")
        .ok()
        .stdout_has("0 contexts added");
    assert_eq!(rig.names(CONFIG, "contexts"), ["shop"]);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn kubectl_keeps_the_record_and_what_others_use_stays() {
    let rig = searched();
    let shared = arn(2, REGION, "lab");
    rig.tool(
        "kubectl",
        &format!("config set-context mine --cluster {shared} --user {shared}"),
    )
    .ok();
    rig.run("kubeconfig remove lab").ok();
    rig.tool("kubectl", "config use-context mine").ok();
    rig.run("kubeconfig sync")
        .ok()
        .stdout_has("0 contexts added");
    assert!(
        rig.names(CONFIG, "users").contains(&shared)
            && rig.names(CONFIG, "clusters").contains(&shared)
    );
}

#[test]
fn only_an_address_that_eks_gave_is_brought_up_to_date() {
    let rig = with_fleet(&[(1, REGION, "shop")]);
    let [old, new] = ["0a", "1b"].map(|id| format!("{id}.gr7.{REGION}.eks.amazonaws.com"));
    let create = |host: &str, ca| {
        rig.aws
            .cluster_at(&arn(1, REGION, "shop"), &format!("https://{host}"), ca)
    };
    let cluster = || rig.yaml(CONFIG)["clusters"][0]["cluster"].take();
    let add = format!(
        "kubeconfig add --name shop --region {REGION} --sso-role Dev --account {} --alias shop",
        account(1)
    );
    create(&new, "Q0Ex");
    search(&rig);
    create(&old, "Q0Ey");
    rig.run("kubeconfig sync")
        .ok()
        .stdout_has("Updated context shop");
    assert_eq!(cluster()["server"], format!("https://{old}"));

    let tunnel = "https://127.0.0.1:8443";
    rig.run(&format!("{add} --server {tunnel}")).ok();
    assert_eq!(cluster()["tls-server-name"], old);
    assert!(!rig.read(CONFIG).contains("--server"));
    create(&new, "Q0Ez");
    search(&rig);
    let expected = serde_json::json!({
        "server": tunnel, "tls-server-name": new, "certificate-authority-data": "Q0Ez",
    });
    assert_eq!(cluster(), expected);
    rig.run(&add).ok();
    assert_eq!(cluster(), expected);

    rig.run(&format!("{add} --force")).ok();
    assert_eq!(cluster()["server"], format!("https://{new}"));
    assert!(cluster()["tls-server-name"].is_null());
}

#[test]
fn accounts_that_deny_or_leave_are_named_and_fail_nothing() {
    let rig = searched();
    let before = rig.read(CONFIG);
    rig.aws.world().eks.outsiders.push(dev_role(2));
    rig.aws.world().portal.accounts.remove(&account(3));
    rig.run("kubeconfig sync")
        .ok()
        .stderr_has("in team-2 (100000000002): that identity may not list clusters there")
        .stderr_has("skipped context lab2: the portal no longer lists account");
    assert_eq!(rig.read(CONFIG), before);
}

#[test]
fn an_ended_sign_in_takes_one_line() {
    let rig = searched();
    rig.run(&format!("{SEARCH}2 --regions {REGION} --alias {{name}}-2"))
        .ok();
    rig.shell("rm -r .aws/sso").ok();
    rig.run("kubeconfig sync").fails(
        5,
        "there is no sign-in. Run `ekstoken login --sso-session work`",
    );
}
