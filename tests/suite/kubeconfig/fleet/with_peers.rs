//! A search's contexts, in the hands of the real kubectl.

use super::{REGIONS, SEARCH, START_URL, arn, dev_role, with_fleet};
use crate::kubeconfig::CONFIG;
use crate::rig::{Cluster, Rig};

#[test]
#[ignore = "needs real programs: run tests/run"]
fn one_login_and_one_search_give_two_roles_for_25_clusters_and_sync_follows() {
    let mut rig = Rig::new();
    let cluster = Cluster::start(rig.unset("AWS_REGION"));
    rig.aws.fleet(&REGIONS, &cluster.url, &cluster.ca_data());

    let portal = format!("--sso-start-url {START_URL} --sso-region eu-west-1");
    rig.run(&format!("login --sso-session work {portal}")).ok();
    rig.run("kubeconfig add --all --sso-role Dev --sso-role Admin --regions all --alias {account_name}/{name}/{role}")
    .ok();

    let contexts = rig.names(CONFIG, "contexts");
    assert_eq!(contexts.len(), 50);
    assert_eq!(
        rig.kubectl_user("--context team-03/app-03/Admin"),
        dev_role(3).replace("Dev", "Admin")
    );
    for (number, context) in contexts[..25].iter().enumerate() {
        assert_eq!(*context, format!("team-{number:02}/app-{number:02}/Dev"));
        let run = rig.tool(
            "kubectl",
            &format!("auth whoami -o json --context {context}"),
        );
        let user = &run.ok().json()["status"]["userInfo"];
        assert_eq!(user["username"], dev_role(number));
        assert_eq!(user["extra"]["cluster"][0], format!("app-{number:02}"));
    }
    assert_eq!(rig.aws.count("GET /federation/credentials"), 80);

    rig.aws
        .world()
        .eks
        .clusters
        .remove(&arn(0, REGIONS[0], "app-00"));
    rig.aws.cluster_at(
        &arn(30, "us-west-2", "new"),
        &cluster.url,
        &cluster.ca_data(),
    );
    rig.run("kubeconfig sync")
        .ok()
        .stdout_has("Removed context team-00/app-00/Admin");
    assert_eq!(rig.names(CONFIG, "contexts").len(), 50);
    assert_eq!(rig.kubectl_user("--context team-30/new/Dev"), dev_role(30));
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_record_survives_a_rewrite_by_kubectl() {
    let rig = with_fleet(&[(0, "eu-west-1", "a"), (0, "eu-west-1", "b")]);
    let search = format!("{SEARCH} --regions eu-west-1 --alias {{name}} --namespace shop");
    rig.run(&search).ok();
    rig.tool("kubectl", "config rename-context a old").ok();
    rig.tool("kubectl", "config use-context b").ok();

    let gone = arn(0, "eu-west-1", "a");
    rig.aws.world().eks.clusters.remove(&gone);
    rig.run(&format!("{search} --prune"))
        .ok()
        .stdout_has("Removed context old");
    let view = rig.tool("kubectl", "config view -o json").ok().json();
    assert_eq!(view["contexts"][0]["context"]["namespace"], "shop");
    for list in ["clusters", "contexts", "users"] {
        assert_eq!(view[list].as_array().unwrap().len(), 1);
    }
}
