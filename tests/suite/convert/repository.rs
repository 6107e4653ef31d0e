//! The roots of `tests/fixtures/repository`, converted and run with real Terraform.

use serde_json::json;

use super::{fixture, names_in};
use crate::rig::{Cluster, Rig, tool, tools};
use crate::simulator::{ACCOUNT, Role, canonical, role_arn, token_url, user_arn};
use crate::terraform::seen;

/// The roots in which the AWS CLI chooses between a profile and exported keys.
const PROFILE_ROOTS: [&str; 2] = ["exec-env", "exec-profile"];

pub fn set_up(rig: &mut Rig, cluster: &Cluster) {
    let source = fixture("repository");
    rig.shell(&format!("cp -R {source:?} repository")).ok();
    rig.write(
        "repository/modules/eks/cluster.json",
        json!({ "endpoint": cluster.url, "ca_data": cluster.ca_data() }).to_string(),
    );
    let mirror = |prefix: &str| {
        let path = tools().join(prefix).join("plugins");
        format!("filesystem_mirror {{\npath = {path:?}\n}}\n")
    };
    let mirrors = mirror("kube") + &mirror("older-providers");
    // Terraform takes no checksum of an overridden provider, and this one is over a gigabyte.
    let versions = tools().join("kube/plugins/registry.terraform.io/hashicorp/aws");
    let only_entry = |folder| std::fs::read_dir(folder).unwrap().next().unwrap().unwrap();
    let aws = only_entry(only_entry(versions).path()).path();
    let overrides = format!("dev_overrides {{\n\"hashicorp/aws\" = {aws:?}\n}}\n");
    let config = rig.write(
        ".terraformrc",
        format!("provider_installation {{\n{overrides}{mirrors}}}\n"),
    );
    rig.set("TF_CLI_CONFIG_FILE", config)
        .set("CHECKPOINT_DISABLE", "1")
        .set("TF_INPUT", "0");

    let worker = rig.aws.user("worker").as_settings();
    rig.write(".aws/credentials", format!("[work]\n{worker}"));
    let partner = Role {
        trusts: Some(vec!["dev".into()]),
        external_id: Some("agreed".into()),
        ..Role::default()
    };
    for arn in [
        user_arn("dev"),
        user_arn("worker"),
        rig.aws.role("deployer"),
        rig.aws.role_with("partner", partner),
    ] {
        cluster.bind(rig, &arn, "cluster-admin");
    }
}

fn terraform(rig: &Rig, root: &str, args: &str) {
    rig.tool(
        "terraform",
        &format!("-chdir=repository/roots/{root} {args}"),
    )
    .ok();
}

#[track_caller]
fn assert_signers(rig: &Rig, root: &str, step: &str) {
    let signers = rig.read(&format!("repository/roots/{root}/signers"));
    let expected: Vec<_> = signers
        .lines()
        .map(|name| format!("arn:aws:iam::{ACCOUNT}:{name}"))
        .collect();
    assert_eq!(seen(rig), expected, "{root}, {step}");
}

/// Checks the signers that are not plain from the source against the unconverted roots.
fn check_unconverted(rig: &mut Rig, roots: &[String]) {
    // The AWS provider puts the simulator's address into its token, which a cluster rejects. So its
    // signer is found from the token's key.
    for root in roots.iter().filter(|root| root.starts_with("token-")) {
        let only_token = "-target data.aws_eks_cluster_auth.this -state before.json";
        terraform(rig, root, &format!("apply -auto-approve {only_token}"));
        let state = rig.read(&format!("repository/roots/{root}/before.json"));
        let token = state
            .split('"')
            .find(|text| text.starts_with("k8s-aws-v1."));
        let url = token_url(token.unwrap()).unwrap();
        let (_, credential) = url.as_str().split_once("X-Amz-Credential=").unwrap();
        let key = credential.split('%').next().unwrap();
        let signer = canonical(&rig.aws.world().keys[key].arn);
        rig.aws.world().authenticated.push(signer);
        assert_signers(rig, root, "before");
    }

    // The AWS CLI would do the same. Here it assumes no role, so it makes no call.
    rig.unset("AWS_ENDPOINT_URL");
    std::os::unix::fs::symlink(tool("aws"), rig.path("bin/aws")).unwrap();
    for root in PROFILE_ROOTS {
        terraform(rig, root, "plan");
        assert_signers(rig, root, "before");
    }
    std::fs::remove_file(rig.path("bin/aws")).unwrap();
    let simulator = rig.aws.url.clone();
    rig.set("AWS_ENDPOINT_URL", simulator);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn every_converted_root_applies_as_the_identity_that_it_had() {
    let mut rig = Rig::signed_in();
    let cluster = Cluster::start(&rig);
    set_up(&mut rig, &cluster);
    let roots = names_in("repository/roots");
    assert!(roots.len() >= 15);
    for root in &roots {
        terraform(&rig, root, "init");
        rig.drop_provider_hashes(&format!("repository/roots/{root}"));
    }

    check_unconverted(&mut rig, &roots);
    rig.shell("! command -v aws").ok();

    rig.run("terraform convert repository --plan-role plan")
        .ok()
        .stdout_has("19 providers: 19 converted.");
    rig.run("terraform convert repository --plan-role plan")
        .ok()
        .stdout_has("19 providers: 19 already on ekstoken.");
    rig.run("terraform check repository --fail-on warning").ok();
    rig.tool("terraform", "fmt -check -diff -recursive repository")
        .ok();

    terraform(&rig, "helm-3", "init");

    for root in &roots {
        terraform(&rig, root, "plan -out saved");
        let planners = seen(&rig);
        terraform(&rig, root, "apply saved");
        rig.aws.world().authenticated.extend(planners);
        assert_signers(&rig, root, "after");
        cluster.admin(&rig, &format!("get configmap {root}")).ok();
    }
    let assumed = rig.aws.last("AssumeRole");
    assert_eq!(assumed.param("RoleSessionName").unwrap(), "pipeline");
}

/// The unit replaces the included AWS provider, and so decides who signs.
#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_terragrunt_unit_applies_as_the_identity_that_it_had() {
    let mut rig = Rig::signed_in();
    let cluster = Cluster::start(&rig);
    set_up(&mut rig, &cluster);
    let source = fixture("corpus/terragrunt-include");
    rig.shell(&format!("cp -R {source:?} live")).ok();
    let address = format!(
        "host = {:?}\n  cluster_ca_certificate = base64decode({:?})\n  token",
        cluster.url,
        cluster.ca_data()
    );
    let root = rig
        .read("live/root.hcl")
        .replacen("token =", &format!("{address} ="), 1);
    let overwritten =
        |text: String| text.replace("  contents", "  if_exists = \"overwrite\"\n  contents");
    rig.write("live/root.hcl", overwritten(root));
    let unit = rig
        .read("live/prod/terragrunt.hcl")
        .replace("region", "skip_requesting_account_id = true\n  region");
    rig.write("live/prod/terragrunt.hcl", overwritten(unit));
    rig.write(
        "live/prod/main.tf",
        "resource \"kubernetes_config_map_v1\" \"a\" {\nmetadata {\nname = \"unit\"\n}\n}\n",
    );

    rig.run("terraform convert live/root.hcl")
        .ok()
        .stdout_has("1 left alone");
    std::fs::remove_dir_all(rig.path("live/dev")).unwrap();
    rig.run("terraform convert live")
        .ok()
        .stdout_has("1 converted");

    rig.aws.role("apply");
    rig.set("TG_TF_PATH", tool("terraform").display());
    rig.tool(
        "terragrunt",
        "--working-dir live/prod run -- apply -auto-approve",
    )
    .ok();
    assert_eq!(seen(&rig), [role_arn("apply")]);
    cluster.admin(&rig, "get configmap unit").ok();
}
