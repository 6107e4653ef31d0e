//! `snippet`, whose output real Terraform must take as it is.

use crate::rig::{Cluster, Module, Rig};
use crate::simulator::role_arn;
use crate::terraform::seen;

const RESOURCES: &str = r#"
resource "kubernetes_config_map_v1" "typed" {
  metadata {
    name = "typed"
  }
}

resource "helm_release" "chart" {
  name  = "released"
  chart = "./chart"
}
"#;

#[test]
fn the_blocks_hold_the_options_and_nothing_from_the_environment() {
    let mut rig = Rig::new();
    rig.set("AWS_PROFILE", "absent")
        .set("EKSTOKEN_PLAN_ROLE", "other");
    let run =
        rig.run("snippet --cluster-name prod --plan-role ci-plan --provider kubectl,helm2 --command bin/ekstoken");
    let expected = r#"data "aws_eks_cluster" "ekstoken" {
  name = "prod"
}

provider "helm" {
  kubernetes {
    host                   = data.aws_eks_cluster.ekstoken.endpoint
    cluster_ca_certificate = base64decode(data.aws_eks_cluster.ekstoken.certificate_authority[0].data)

    exec {
      api_version = "client.authentication.k8s.io/v1beta1"
      command     = "bin/ekstoken"
      args        = ["token", "--cluster-name", "prod", "--plan-role", "ci-plan"]
    }
  }
}

# Name its source in required_providers: alekc/kubectl or gavinbunney/kubectl.
provider "kubectl" {
"#;
    assert!(run.ok().stdout.starts_with(expected), "{run}");
    run.says("load_config_file = false exec {");
    assert!(rig.aws.actions().is_empty());
}

#[test]
fn blocks_that_could_not_work_are_not_printed() {
    for (options, words) in [
        ("", "no cluster is named"),
        (
            "-i prod --provider helm --provider helm2",
            "one version of the helm provider",
        ),
        ("-i prod --provider flux", "invalid value 'flux'"),
        ("-i prod --alias 'a\"b'", "an alias starts with a letter"),
        ("-i prod --alias ''", "an alias starts with a letter"),
        ("-i prod --query status.token", "do not apply"),
        (
            "-i prod -s me --forward-session-name",
            "both name the session",
        ),
    ] {
        Rig::new()
            .run(&format!("snippet {options}"))
            .fails(2, words);
    }
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn every_form_is_formatted_and_any_text_stays_text() {
    let mut rig = Rig::new();
    rig.set("CHECKPOINT_DISABLE", "1");
    let odd = "a\"b\\ #c ${var.x} $${y} $$${z} %{ if } %%{ é 東京 \t\n$";
    for (index, options) in [
        "",
        "--provider helm2,kubectl --host-from variables",
        "--alias east",
        "--alias us-east --provider helm2,kubectl --host-from variables",
    ]
    .iter()
    .enumerate()
    {
        let run = rig.run(&format!("snippet -i '${{é}}' --profile '{odd}' {options}"));
        rig.write(&format!("forms/{index}.tf"), &run.ok().stdout);
    }
    rig.tool("terraform", "fmt -check -diff forms").ok();

    let printed = rig.read("forms/0.tf");
    let args = printed
        .lines()
        .find_map(|line| line.trim().strip_prefix("args"))
        .unwrap();
    rig.write(
        "echo/main.tf",
        format!("output \"args\" {{\n  value {args}\n}}\n"),
    );
    rig.tool("terraform", "-chdir=echo apply -auto-approve")
        .ok();
    let read = rig
        .tool("terraform", "-chdir=echo output -json args")
        .ok()
        .json();
    assert_eq!(
        read,
        serde_json::json!(["token", "--cluster-id", "${é}", "--profile", odd])
    );
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_printed_blocks_apply_to_a_real_api_server() {
    let mut rig = Rig::signed_in();
    let cluster = Cluster::start(&rig);
    rig.aws.cluster("prod", &cluster.url, &cluster.ca_data());
    let roles = format!(
        "--plan-role {} --apply-role {}",
        rig.aws.role("plan"),
        rig.aws.role("apply")
    );
    let snippet = |rig: &Rig, options: &str| {
        rig.run(&format!("snippet --cluster-name prod {roles} {options}"))
            .ok()
            .stdout
            .clone()
    };

    rig.write("module/providers.tf", snippet(&rig, ""));
    let module = Module::init(&mut rig, "terraform", RESOURCES.trim_start());
    module.run(&rig, "fmt -check").ok();
    module.run(&rig, "apply -auto-approve").ok();
    cluster.admin(&rig, "get configmap typed released").ok();
    assert_eq!(seen(&rig), [role_arn("apply")]);

    // The blocks with an alias sit beside the others, and none of their names collide.
    rig.write(
        "module/providers.tf",
        snippet(&rig, "--host-from variables") + &snippet(&rig, "--host-from variables --alias b"),
    );
    rig.set("TF_VAR_cluster_endpoint_b", &cluster.url)
        .set("TF_VAR_cluster_ca_data_b", cluster.ca_data());
    rig.set("TF_VAR_cluster_endpoint", &cluster.url)
        .set("TF_VAR_cluster_ca_data", cluster.ca_data());
    module.run(&rig, "destroy -auto-approve").ok();
    cluster
        .admin(&rig, "get configmap typed released")
        .exits(1)
        .says("\"typed\" not found")
        .says("\"released\" not found");
}
