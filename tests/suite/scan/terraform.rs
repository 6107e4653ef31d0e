//! `scan` on what real Terraform and OpenTofu save, with the real AWS provider.

use super::{DATA_ADDRESS, DATA_SOURCE, findings};
use crate::rig::{Cluster, Module, Rig};
use crate::simulator::role_arn;

const AWS_PROVIDER: &str = r#"
provider "aws" {
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  skip_metadata_api_check     = true
}
"#;

/// Plans as the plan role and applies as the apply role, with each way of giving the provider a
/// token.
fn a_frozen_token_fails_the_apply_and_the_scan(program: &'static str) {
    let mut rig = Rig::new();
    let cluster = Cluster::start(&rig);
    // The AWS provider would put an override in its token. It signs offline, and a stray call would
    // meet this proxy.
    let simulator = rig.aws.url.clone();
    rig.unset("AWS_ENDPOINT_URL").set("HTTPS_PROXY", simulator);
    let main = |source: &str, login: &str, map: &str| {
        let place = format!(
            "host = {:?}\ncluster_ca_certificate = base64decode({:?})",
            cluster.url,
            cluster.ca_data()
        );
        format!(
            "{AWS_PROVIDER}{source}provider \"kubernetes\" {{\n{place}\n{login}\n}}\n\
             resource \"kubernetes_config_map_v1\" \"{map}\" {{\n\
             metadata {{ name = \"{map}\" }}\n}}\n"
        )
    };
    let module = Module::init(
        &mut rig,
        program,
        &main(DATA_SOURCE, &format!("token = {DATA_ADDRESS}.token"), "a"),
    );
    let (replayed, stored) = (
        [format!("replayed {DATA_ADDRESS}")],
        [format!("stored {DATA_ADDRESS}")],
    );

    module.run(rig.become_role("plan"), "plan -out saved").ok();
    let shown = module.run(&rig, "show -json saved").ok().stdout.clone();
    rig.write("shown", &shown);
    rig.write(
        "utf16",
        format!("\u{feff}{shown}")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<u8>>(),
    );
    for path in ["module/saved", "shown", "utf16"] {
        assert_eq!(rig.scan(path), replayed, "{path}");
        assert_eq!(
            findings(&rig.shell(&format!("cat {path} | ekstoken scan --output json -"))),
            replayed,
            "{path}"
        );
    }
    assert_eq!(rig.scan("module"), replayed);
    rig.run("scan module/saved")
        .stdout_has("replayed at apply  in 1")
        .stderr_has("would replay the token")
        .leaks_nothing();
    rig.shell("head -c -40 module/saved | ekstoken scan -")
        .fails(3, "stdin is cut short");
    let advice =
        rig.run("scan module/saved --output json").json()["files"][0]["findings"][0]["exec"]
            .clone();

    let forbidden = format!(
        "User \"{}\" cannot create resource \"configmaps\"",
        role_arn("plan")
    );
    module
        .run(rig.become_role("apply"), "apply saved")
        .exits(1)
        .says(&forbidden);
    assert_eq!(rig.scan("module/terraform.tfstate"), stored);
    assert_eq!(
        findings(&rig.shell(&format!(
            "{program} -chdir=module show -json | ekstoken scan --output json -"
        ))),
        stored
    );

    // With the block that `scan` printed, all that is left is the old token in the state.
    rig.write("module/main.tf", main("", advice.as_str().unwrap(), "a"));
    module.run(rig.become_role("plan"), "plan -out saved").ok();
    rig.run("scan module/saved")
        .ok()
        .stdout_has("leftover-token (warning)");
    module.run(&rig, &format!("state rm {DATA_ADDRESS}")).ok();

    let ephemeral = DATA_SOURCE.replace("data", "ephemeral");
    let by_ephemeral =
        "# ekstoken:ignore unguarded-provider\ntoken = ephemeral.aws_eks_cluster_auth.this.token";
    for (source, login, map) in [
        ("", advice.as_str().unwrap(), "a"),
        (&ephemeral, by_ephemeral, "b"),
    ] {
        rig.write("module/main.tf", main(source, login, map));
        module.run(rig.become_role("plan"), "plan -out saved").ok();
        rig.write("shown", &module.run(&rig, "show -json saved").ok().stdout);
        module.run(rig.become_role("apply"), "apply saved").ok();
        rig.run("scan module/saved module/terraform.tfstate --fail-on warning")
            .ok();
        assert_eq!(rig.scan("shown"), [""; 0]);
        cluster.admin(&rig, &format!("get configmap {map}")).ok();
    }
    assert_eq!(rig.aws.actions(), [""; 0]);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_frozen_token_under_terraform() {
    a_frozen_token_fails_the_apply_and_the_scan("terraform");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_frozen_token_under_opentofu() {
    a_frozen_token_fails_the_apply_and_the_scan("tofu");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn real_plans_give_every_address_alike_in_both_forms() {
    const ROOT: &str = r#"
        variable "token" { sensitive = true }
        module "child" {
          source   = "./child"
          for_each = toset(["é"])
        }
        resource "terraform_data" "kubeconfig" {
          count = 1
          input = base64encode(yamlencode({ users = [{ user = { token = var.token } }] }))
        }
        output "credential" {
          value     = jsonencode({ token = module.child["é"].token })
          sensitive = true
        }
    "#;
    const CHILD: &str = r#"
        data "aws_eks_cluster_auth" "each" {
          for_each = toset(["prod"])
          name     = each.key
        }
        output "token" { value = data.aws_eks_cluster_auth.each["prod"].token }
    "#;
    let held = [
        r#"module.child["é"].data.aws_eks_cluster_auth.each["prod"]"#,
        "output.credential",
        "terraform_data.kubeconfig[0]",
    ];
    for program in ["terraform", "tofu"] {
        let mut rig = Rig::signed_in();
        let token = rig.token("").token();
        rig.set("TF_VAR_token", &token)
            .write("module/child/main.tf", CHILD);
        let module = Module::init(&mut rig, program, &format!("{AWS_PROVIDER}{ROOT}"));
        module.run(&rig, "plan -out saved").ok();
        rig.write("shown", &module.run(&rig, "show -json saved").ok().stdout);
        let replayed: Vec<_> = held
            .iter()
            .chain(&["var.token"])
            .map(|address| format!("replayed {address}"))
            .collect();
        assert_eq!(
            [&rig.scan("module/saved"), &rig.scan("shown")],
            [&replayed; 2],
            "{program}"
        );
        let output = &rig.run("scan module/saved --output json").json()["files"][0]["findings"][1];
        assert_eq!(
            output["cluster"], "prod",
            "the output holds the data source's token"
        );

        module.run(&rig, "apply saved").ok();
        assert_eq!(
            rig.scan("module/terraform.tfstate"),
            held.map(|address| format!("stored {address}")),
            "{program}"
        );

        // A removal replays nothing of the resource, and a token written into the source is
        // replayed.
        rig.write(
            "module/main.tf",
            format!("{AWS_PROVIDER}locals {{ token = {token:?} }}"),
        );
        module
            .run(rig.unset("TF_VAR_token"), "plan -out saved")
            .ok();
        let expected = ["replayed tfconfig/m-/main.tf".to_owned()]
            .into_iter()
            .chain(held[1..].iter().map(|address| format!("stored {address}")));
        rig.run("scan module/saved")
            .stdout_has(&format!("previous state's token in {}", held[0]));
        assert_eq!(
            rig.scan("module/saved"),
            expected.collect::<Vec<_>>(),
            "{program}"
        );
    }
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn what_opentofu_encrypts_is_an_error_and_the_remedy_works() {
    const ENCRYPTION: &str = r#"
        terraform {
          encryption {
            key_provider "pbkdf2" "key" { passphrase = "a made-up passphrase" }
            method "aes_gcm" "method" { keys = key_provider.pbkdf2.key }
            plan { method = method.aes_gcm.method }
            state { method = method.aes_gcm.method }
          }
        }
    "#;
    let mut rig = Rig::signed_in();
    let module = Module::init(
        &mut rig,
        "tofu",
        &format!("{ENCRYPTION}{AWS_PROVIDER}{DATA_SOURCE}"),
    );
    module.run(&rig, "plan -out saved").ok();
    for path in ["module/saved", "module"] {
        rig.run(&format!("scan {path}"))
            .fails(3, "module/saved is encrypted")
            .stderr_has("tofu show -json FILE | ekstoken scan -");
    }
    let shown = rig.shell("tofu -chdir=module show -json saved | ekstoken scan - --output json");
    assert_eq!(findings(&shown), [format!("replayed {DATA_ADDRESS}")]);
    module.run(&rig, "apply saved").ok();
    rig.run("scan module/terraform.tfstate")
        .fails(3, "is encrypted");
}

fn a_plan_that_failed_is_an_error(program: &'static str) {
    let mut rig = Rig::new();
    let source = "resource \"terraform_data\" \"a\" {\nlifecycle {\nprecondition {\n\
        condition = path.module == \"\"\nerror_message = \"No.\"\n}\n}\n}\n";
    let module = Module::init(&mut rig, program, source);
    module.run(&rig, "plan -out failed").exits(1);
    rig.write("shown", &module.run(&rig, "show -json failed").ok().stdout);
    for file in ["module/failed", "shown"] {
        rig.run(&format!("scan {file}"))
            .exits(3)
            .stderr_has("a plan that failed");
    }
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn failed_plans() {
    a_plan_that_failed_is_an_error("terraform");
    a_plan_that_failed_is_an_error("tofu");
}

/// `check` fails a helm provider for such a data source, so the rule must be Terraform's own.
#[test]
#[ignore = "needs real programs: run tests/run"]
fn only_a_direct_dependency_keeps_a_plan_from_reading_a_data_source() {
    let mut rig = Rig::new();
    let lookup = |name: &str, path: &str, rest: &str| {
        format!(
            "data \"terraform_remote_state\" {name:?} {{\nbackend = \"local\"\nconfig = {{ path = {path} }}\n{rest}\n}}\n"
        )
    };
    let cluster = "variable \"v\" {}\nresource \"terraform_data\" \"cluster\" {\ninput = var.v\n}\n\
        output \"id\" {\nvalue = terraform_data.cluster.id\n}\n";
    let path_with = |id: &str| format!("\"other.json${{substr({id}, 0, 0)}}\"");
    let source = [
        format!("{cluster}module \"eks\" {{\nsource = \"./eks\"\nv = var.v\n}}\n"),
        lookup("direct", &path_with("terraform_data.cluster.id"), ""),
        lookup("awaiting", "\"other.json\"", "depends_on = [module.eks]"),
        lookup("indirect", &path_with("module.eks.id"), ""),
    ];
    rig.write("module/eks/main.tf", cluster);
    rig.write(
        "module/other.json",
        r#"{"version":4,"terraform_version":"1.5.0","outputs":{}}"#,
    );
    let module = Module::init(&mut rig, "terraform", &source.concat());
    module.run(&rig, "apply -auto-approve -var v=1").ok();
    module
        .run(&rig, "plan -no-color -var v=2")
        .ok()
        .stdout_has(".direct will be read during apply")
        .stdout_has(".awaiting will be read during apply")
        .lacks(".indirect will be read");
}
