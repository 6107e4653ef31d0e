//! `terraform check`, in each of its forms.

use super::check;
use crate::rig::Rig;

const PROD: &str = r#"data "aws_eks_cluster_auth" "prod" {
  name = "prod"
}

provider "kubernetes" {
  token = data.aws_eks_cluster_auth.prod.token
}

provider "helm" {
  alias      = "east"
  kubernetes = { exec = { command = "aws", args = ["eks", "get-token"] } }
}
"#;

const STAGING: &str = r#"provider "kubernetes" {
  exec {
    command = "ekstoken"
    args    = ["token", "--cluster-name", "staging", "--plan-role", "ci-plan"]
  }
}

provider "kubectl" {
  exec {
    command = "ekstoken"
    args    = ["token", "--cluster-name", "staging"]
  }
}
"#;

fn repository() -> Rig {
    let rig = Rig::new();
    rig.write("infra/prod/main.tf", PROD);
    rig.write("infra/staging/main.tf", STAGING);
    rig.write("other/broken.tf", "provider \"helm\" {\n  alias = \n}\n");
    rig.write("other/main.tf.json", "{");
    rig
}

#[test]
fn text() {
    check(
        "check/text",
        &repository(),
        "prod freezes a token, staging runs ekstoken, and the other files cannot be read.",
        &[
            "ekstoken terraform check infra",
            "cd infra/staging && ekstoken terraform check --fail-on warning",
            "ekstoken terraform check infra/staging other",
            "ekstoken terraform check other/broken.tf",
        ],
    );
}

#[test]
fn for_programs() {
    for format in ["json", "sarif", "github"] {
        check(
            &format!("check/{format}"),
            &repository(),
            "A finding, a warning, and a file that cannot be read.",
            &[&format!(
                "ekstoken terraform check infra/prod other/broken.tf --output {format}"
            )],
        );
    }
}
