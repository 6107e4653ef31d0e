//! `scan`.

use serde_json::json;

use super::check;
use crate::rig::Rig;

const CLEAN_STATE: &str = r#"{"version":4,"terraform_version":"1.15.5","resources":[]}"#;

fn with_files() -> Rig {
    let rig = Rig::signed_in();
    let values = json!({ "name": "prod", "token": rig.token("").token() });
    let state = json!({
        "version": 4, "terraform_version": "1.15.5",
        "resources": [{
            "mode": "data", "type": "aws_eks_cluster_auth", "name": "this",
            "instances": [{ "attributes": values }],
        }],
    });
    let plan = json!({
        "format_version": "1.2", "terraform_version": "1.15.5", "planned_values": {},
        "prior_state": { "values": { "root_module": { "resources": [{
            "address": "data.aws_eks_cluster_auth.this",
            "mode": "data", "type": "aws_eks_cluster_auth", "name": "this", "values": values,
        }] } } },
    });
    rig.write("infra/network/terraform.tfstate", CLEAN_STATE);
    rig.write("infra/apps/terraform.tfstate", state.to_string());
    rig.write("plan.json", plan.to_string());
    rig.write("cut.tfstate", &CLEAN_STATE[..CLEAN_STATE.len() - 2]);
    rig.write("notes.txt", "Not a plan.\n");
    rig
}

#[test]
fn findings() {
    check(
        "scan/findings",
        &with_files(),
        "plan.json and the state in infra/apps hold a token. The state in infra/network is clean.",
        &[
            "ekstoken scan infra/network",
            "ekstoken scan infra/network --output json",
            "ekstoken scan - < infra/apps/terraform.tfstate",
            "ekstoken scan infra plan.json",
            "ekstoken scan infra plan.json --output json",
        ],
    );
}

#[test]
fn providers() {
    const MAIN: &str = r#"variable "role" {
  default = "arn:aws:iam::111122223333:role/ci-plan"
}

provider "kubernetes" {
  exec {
    command = "aws"
    args    = ["eks", "get-token", "--cluster-name", "prod", "--role-arn", var.role]
  }
}
"#;
    let rig = Rig::new();
    rig.write_plan(CLEAN_STATE, &[("main.tf", MAIN)]);
    check(
        "scan/providers",
        &rig,
        "In tfplan, the kubernetes provider runs aws with a role from a variable.",
        &[
            "ekstoken scan tfplan",
            "ekstoken scan tfplan --plan-role ci-plan",
            "ekstoken scan tfplan --plan-role ci-plan --output json",
            "ekstoken scan tfplan --plan-role ci-plan --output github",
        ],
    );
}

#[test]
fn files_that_cannot_be_scanned() {
    check(
        "scan/errors",
        &with_files(),
        "cut.tfstate lacks its end, and notes.txt is neither plan nor state.",
        &[
            "ekstoken scan cut.tfstate",
            "ekstoken scan notes.txt",
            "ekstoken scan missing",
            "ekstoken scan cut.tfstate infra",
            "ekstoken scan cut.tfstate infra/network --output json",
        ],
    );
}
