//! Terragrunt's layouts, run with the real Terragrunt before and after `convert`.

use super::repository::set_up;
use crate::rig::{Cluster, Rig, tool};
use crate::simulator::{canonical, role_arn, token_url, user_arn};
use crate::terraform::seen;

const INCLUDE: &str = "include \"root\" {\n  path = find_in_parent_folders(\"root.hcl\")\n}\n";
const SOURCE: &str = "terraform {\n  source = \"../modules//app\"\n}\n";

fn aws(role: Option<&str>) -> String {
    let role = role.map(|it| {
        format!(
            "  assume_role {{\n    role_arn = {:?}\n  }}\n",
            role_arn(it)
        )
    });
    let role = role.unwrap_or_default();
    format!(
        "provider \"aws\" {{\n  region = \"eu-west-1\"\n  skip_requesting_account_id = true\n{role}}}\n"
    )
}

fn generate(path: &str, contents: &str) -> String {
    format!(
        "generate {path:?} {{\n  path = {path:?}\n  if_exists = \"overwrite\"\n  contents = <<EOF\n{contents}EOF\n}}\n"
    )
}

fn kubernetes(cluster: &Cluster) -> String {
    format!(
        "data \"aws_eks_cluster_auth\" \"t\" {{\n  name = \"prod\"\n}}\n\
         provider \"kubernetes\" {{\n  host = {:?}\n  cluster_ca_certificate = base64decode({:?})\n  \
         token = data.aws_eks_cluster_auth.t.token\n}}\n",
        cluster.url,
        cluster.ca_data()
    )
}

const READ: &str =
    "data \"kubernetes_namespace_v1\" \"a\" {\n  metadata {\n    name = \"default\"\n  }\n}\n";

/// Who the API server takes a unit for. The AWS provider puts the simulator's address into its
/// token, which the server's webhook refuses, so such a token's signer is found from its key.
fn signer(rig: &Rig, unit: &str, has_token: bool) -> String {
    let run = |args: &str| rig.tool("terragrunt", &format!("--working-dir {unit} run -- {args}"));
    if !has_token {
        run("apply -auto-approve").ok();
        return seen(rig).concat();
    }
    run("apply -auto-approve -target data.aws_eks_cluster_auth.t").ok();
    let state = run("state pull").ok().stdout.clone();
    let token = state
        .split('"')
        .find(|text| text.starts_with("k8s-aws-v1."));
    let url = token_url(token.unwrap()).unwrap();
    let (_, credential) = url.as_str().split_once("X-Amz-Credential=").unwrap();
    canonical(&rig.aws.world().keys[credential.split('%').next().unwrap()].arn)
}

/// `files` gets the text of the kubernetes provider. Each unit comes with its role.
fn keeps_signers(
    files: fn(&str) -> Vec<(&'static str, String)>,
    outcome: &str,
    units: &[(&str, Option<&str>)],
) {
    let mut rig = Rig::signed_in();
    let cluster = Cluster::start(&rig);
    set_up(&mut rig, &cluster);
    rig.set("TG_TF_PATH", tool("terraform").display());
    for (name, text) in files(&kubernetes(&cluster)) {
        rig.write(&format!("live/{name}"), text);
    }
    let assert_signers = |has_token: bool| {
        for (unit, role) in units {
            let expected = role.map_or(user_arn("dev"), role_arn);
            assert_eq!(
                signer(&rig, &format!("live/{unit}"), has_token),
                expected,
                "{unit}"
            );
        }
    };
    assert_signers(true);
    rig.run("terraform convert live")
        .ok()
        .stdout_has(&format!("1 provider: 1 {outcome}."));
    assert_signers(outcome != "converted");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_module_gets_the_role_that_its_unit_generates() {
    let files = |kubernetes: &str| {
        vec![
            ("modules/app/main.tf", format!("{kubernetes}{READ}")),
            ("root.hcl", generate("aws.tf", &aws(Some("deployer")))),
            ("prod/terragrunt.hcl", format!("{INCLUDE}{SOURCE}")),
        ]
    };
    keeps_signers(files, "converted", &[("prod", Some("deployer"))]);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_module_whose_provider_a_unit_overrides_is_left_alone() {
    let files = |kubernetes: &str| {
        vec![
            (
                "modules/app/main.tf",
                format!("{}{kubernetes}{READ}", aws(None)),
            ),
            (
                "root.hcl",
                generate("aws_override.tf", &aws(Some("deployer"))),
            ),
            ("prod/terragrunt.hcl", format!("{INCLUDE}{SOURCE}")),
        ]
    };
    keeps_signers(files, "left alone", &[("prod", Some("deployer"))]);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_module_whose_units_sign_differently_is_left_alone() {
    let files = |kubernetes: &str| {
        vec![
            ("modules/app/main.tf", format!("{kubernetes}{READ}")),
            (
                "dev/terragrunt.hcl",
                generate("aws.tf", &aws(None)) + SOURCE,
            ),
            (
                "prod/terragrunt.hcl",
                generate("aws.tf", &aws(Some("deployer"))) + SOURCE,
            ),
        ]
    };
    keeps_signers(
        files,
        "left alone",
        &[("dev", None), ("prod", Some("deployer"))],
    );
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn providers_that_a_relative_include_generates_are_converted() {
    let files = |kubernetes: &str| {
        let include =
            "include \"k\" {\n  path = \"${path_relative_to_include()}/../_env/k.hcl\"\n}\n";
        vec![
            ("modules/app/main.tf", READ.to_owned()),
            (
                "_env/k.hcl",
                generate("k.tf", &(aws(Some("deployer")) + kubernetes)),
            ),
            ("prod/terragrunt.hcl", format!("{include}{SOURCE}")),
        ]
    };
    keeps_signers(files, "converted", &[("prod", Some("deployer"))]);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_module_with_no_aws_provider_signs_as_its_job() {
    let files = |kubernetes: &str| {
        vec![
            ("modules/app/main.tf", format!("{kubernetes}{READ}")),
            ("prod/terragrunt.hcl", SOURCE.to_owned()),
        ]
    };
    keeps_signers(files, "converted", &[("prod", None)]);
}
