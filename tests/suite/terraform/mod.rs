//! Real Terraform, OpenTofu and Terragrunt, with the real providers, against a real API server.

use crate::rig::{Cluster, Rig};

const TYPED: &str =
    "resource \"kubernetes_config_map_v1\" \"typed\" {\n metadata {\n name = \"typed\"\n }\n}\n";
const MANIFEST: &str = r#"resource "kubernetes_manifest" "manifest" {
  manifest = {
    apiVersion = "v1", kind = "ConfigMap", metadata = { name = "manifest", namespace = "default" }
  }
}
"#;
const RELEASE: &str =
    "resource \"helm_release\" \"release\" {\n name = \"release\"\n chart = \"./chart\"\n}\n";
const GUARDED: &str = r#"["token", "--cluster-name", "prod", "--plan-role", "plan"]"#;
const REFUSAL: &str =
    "ekstoken: refused: arn:aws:iam::111122223333:role/plan is a plan role and this is an apply";
const STOPPING: &str = "Stopping the helm provider";

/// Runs each scenario under both programs.
macro_rules! in_both {
    ($($scenario:ident),*) => {$(
        mod $scenario {
            #[test]
            #[ignore = "needs real programs: run tests/run"]
            fn terraform() {
                super::$scenario("terraform");
            }

            #[test]
            #[ignore = "needs real programs: run tests/run"]
            fn tofu() {
                super::$scenario("tofu");
            }
        }
    )*};
}

mod accounts;
#[cfg(unix)]
mod emulators;
#[cfg(unix)]
mod helm;
#[cfg(unix)]
mod job;
mod older_providers;
#[cfg(unix)]
mod phases;
mod roles;
#[cfg(unix)]
mod stack;
#[cfg(unix)]
mod unknown_arguments;

/// The identities that the cluster has seen since this was last asked.
pub fn seen(rig: &Rig) -> Vec<String> {
    let mut arns = std::mem::take(&mut rig.aws.world().authenticated);
    arns.sort();
    arns.dedup();
    // The API server remembers tokens, and one signer's tokens are alike within a second.
    if !arns.is_empty() {
        crate::rig::wait_for_next_second();
    }
    arns
}

fn objects(rig: &Rig, cluster: &Cluster) -> usize {
    cluster
        .admin(
            rig,
            "get configmap typed manifest release --ignore-not-found -o name",
        )
        .ok()
        .stdout
        .lines()
        .count()
}
