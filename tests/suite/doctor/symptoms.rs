//! The troubleshooting page's error texts, drawn from the real programs, beside what doctor makes
//! of each.

use super::{CLOSED, MANUAL};
use crate::rig::{CLUSTER, Cluster, Module, Rig, Run};
use crate::simulator::role_arn;

const RESOURCES: &str = r#"
resource "helm_release" "app" {
  name  = "app"
  chart = "./chart"
}
resource "kubernetes_config_map_v1" "typed" {
  metadata {
    name = "typed"
  }
}
resource "kubernetes_manifest" "untyped" {
  manifest = {
    apiVersion = "v1"
    kind       = "ConfigMap"
    metadata   = { name = "untyped", namespace = "default" }
  }
}
"#;

#[track_caller]
fn shows(run: Run, texts: &[&str]) {
    for text in texts {
        run.says(text);
        assert!(MANUAL.contains(text), "the manual lacks {text:?}");
    }
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_manual_quotes_what_the_real_programs_print() {
    let mut rig = Rig::new();
    let cluster = Cluster::start(&rig);
    rig.aws.cluster(CLUSTER, &cluster.url, &cluster.ca_data());
    ["apply", "viewer"]
        .iter()
        .for_each(|role| rig.aws.access_entry(CLUSTER, &role_arn(role), &[]));
    cluster.bind(&rig, &role_arn("viewer"), "system:aggregate-to-view");
    cluster.use_exec(&rig, "v1", "token -i prod");
    let module = Module::init(
        &mut rig,
        "terraform",
        &(cluster.providers(r#"["token", "-i", "prod", "--verify=false"]"#) + RESOURCES),
    );
    module
        .run(rig.become_role("apply"), "apply -auto-approve")
        .ok();

    rig.become_role("viewer");
    shows(
        rig.tool("kubectl", "get secrets"),
        &["Error from server (Forbidden)"],
    );
    shows(
        rig.tool("helm", "list"),
        &["list: failed to list: secrets is forbidden"],
    );
    shows(
        module.run(&rig, "plan"),
        &[
            "will be created",
            "customresourcedefinitions.apiextensions.k8s.io is forbidden",
        ],
    );
    rig.doctor("--phase plan").finds(&[
        "read_secrets/plan failed forbidden",
        "list_crds/plan warning forbidden",
    ]);

    rig.become_role("stranger");
    let no_credentials = "the server has asked for the client to provide credentials";
    shows(
        rig.tool("kubectl", "get secrets"),
        &["You must be logged in to the server (Unauthorized)"],
    );
    shows(
        rig.tool("helm", "list"),
        &["kubernetes cluster unreachable", no_credentials],
    );
    shows(
        module.run(&rig, "plan"),
        &[
            "Error: Unauthorized",
            "Failed to determine GroupVersionResource",
            no_credentials,
        ],
    );
    rig.doctor("").finds(&[
        "authentication failed unauthorized",
        "mapping failed no_access_entry",
    ]);

    rig.sign_out();
    let failed = "getting credentials: exec: executable ekstoken failed with exit code";
    shows(
        rig.tool("kubectl", "get secrets"),
        &[failed, "no AWS credentials: tried"],
    );
    shows(rig.tool("helm", "list"), &[failed]);
    let stopped = module.run(&rig, "plan");
    // Which of the two Terraform says depends on when it notices the provider's death.
    let death = if stopped.has("Request cancelled") {
        "Request cancelled"
    } else {
        "Plugin did not respond"
    };
    shows(stopped, &[death, "decoding stdout: no kind \"ekstoken:"]);
    rig.run("whoami")
        .exits(4)
        .stdout_has("Last failure")
        .stdout_has("/module");

    rig.become_role("apply");
    let working = rig.read(".kube/config");
    let kubectl_with = |old: &str, new: &str| {
        rig.write(".kube/config", working.replace(old, new));
        rig.tool("kubectl", "get --raw /api")
    };
    shows(
        kubectl_with("certificate-authority-data", "unused"),
        &["x509: certificate signed by unknown authority"],
    );
    rig.doctor("")
        .finds(&["kubeconfig failed wrong_certificate"]);
    shows(
        kubectl_with(&cluster.url, CLOSED),
        &["was refused - did you specify the right host or port?"],
    );
    rig.doctor("")
        .finds(&["kubeconfig failed endpoint_mismatch"]);
    shows(
        kubectl_with("io/v1", "io/v1alpha1"),
        &["exec plugin: invalid apiVersion"],
    );
    let refused = ["kubeconfig failed invalid_configuration"];
    rig.doctor("").finds(&refused).stdout_has("v1alpha1");
    kubectl_with("interactiveMode", "unused").says("interactiveMode must be specified");
    rig.doctor("").finds(&refused);
    std::fs::remove_file(rig.path("bin/ekstoken")).unwrap();
    shows(
        kubectl_with("", ""),
        &["exec: executable ekstoken not found"],
    );
}
