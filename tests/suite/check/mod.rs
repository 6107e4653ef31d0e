//! `terraform check`, which reads modules and runs no Terraform.

mod files;
mod forecast;
mod healthy;
mod hook;
mod outputs;
mod providers;
mod terragrunt;

use serde_json::Value;

use crate::rig::{Rig, native};

/// A provider whose token, on line 2, a saved plan would freeze.
const FROZEN: &str =
    "provider \"kubernetes\" {\n  token = data.aws_eks_cluster_auth.this.token\n}\n";

/// The JSON report on the folder `infra`, with one line for each thing in it.
fn lines(rig: &Rig) -> Vec<String> {
    lines_of(&rig.run("terraform check infra --output json").json())
}

fn lines_of(report: &Value) -> Vec<String> {
    let infra = native("infra/").escape_default().to_string();
    let mut lines = Vec::new();
    for list in ["providers", "findings", "warnings", "unread"] {
        for entry in report[list].as_array().unwrap() {
            let what = match list {
                "providers" => format!("{} {} {}", entry["kind"], entry["methods"], entry["guard"]),
                "unread" => "unread".to_owned(),
                _ => entry["rule"].to_string(),
            };
            let line = format!("{}:{} {what}", entry["file"], entry["line"]);
            lines.push(line.replace('"', "").replace(&infra, ""));
        }
    }
    lines
}

fn with_files(files: &[(&str, &str)]) -> Rig {
    let rig = Rig::new();
    for (name, text) in files {
        rig.write(&format!("infra/{name}"), text);
    }
    rig
}
