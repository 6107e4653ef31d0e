//! The README's examples, taken from the file and run as they stand.

use crate::rig::{Cluster, Module, Rig};

fn example(language: &str) -> &'static str {
    let start = include_str!("../../README.md")
        .split_once(&format!("```{language}\n"))
        .unwrap()
        .1;
    start.split_once("```").unwrap().0
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_provider_and_kubeconfig_examples_work() {
    let mut rig = Rig::new();
    let cluster = Cluster::start(&rig);
    rig.aws.cluster("prod", &cluster.url, &cluster.ca_data());
    cluster.bind(&rig, &crate::simulator::role_arn("ci-plan"), "reader");

    let resource =
        "resource \"kubernetes_config_map_v1\" \"map\" {\n metadata {\n name = \"map\"\n }\n}\n";
    let module = Module::init(
        &mut rig,
        "terraform",
        &format!("{}{resource}", example("hcl")),
    );
    module
        .run(rig.become_role("ci-plan"), "plan -out saved")
        .ok();
    module
        .run(&rig, "apply saved")
        .exits(1)
        .says("role/ci-plan is a plan role");
    module.run(&rig, "plan -out saved").ok();
    module
        .run(rig.become_role("apply"), "apply saved")
        .ok()
        .says("1 added");

    let rest = format!(
        "clusters: [{{ name: prod, cluster: {{ server: '{}', certificate-authority: \
         ../cluster/ca.pem }} }}]",
        cluster.url
    );
    rig.write(".kube/config", format!("{}{rest}\n", example("yaml")));
    rig.tool("kubectl", "--cluster prod --user prod get configmap map")
        .ok();
}
