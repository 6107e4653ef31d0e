//! `scan`, `kubeconfig convert` and the `terraform` commands on generated files.

mod state;

use std::collections::BTreeMap;
use std::process::Command;

use crate::measure::{Case, Samples, measure, print_table};
use crate::rig::{Rig, ekstoken};

const SCAN_SMALL: &str = "`scan`, a 50 MB state";
const SCAN_LARGE: &str = "`scan`, a 500 MB state";
const SCAN_STRING: &str = "`scan`, a 500 MB state that is one string";
/// jq holds a whole document in several times its size, so it gets only the smaller state.
const JQ_SMALL: &str = "`jq empty`, the 50 MB state";

const CHECK_MONOREPO: &str = "`terraform check`, 5,000 files, providers in 2% of the folders";
const GREP_MONOREPO: &str = "`grep -r`, the same";

pub fn run() {
    let rig = Rig::new();
    state::write_services(&rig.path("small"), 50);
    state::write_services(&rig.path("large"), 500);
    state::write_one_string(&rig.path("string"), 500);
    rig.write("few", kubeconfig(2_000));
    write_repository(&rig, "clusters", 1);
    write_repository(&rig, "monorepo", 50);

    let case = |name, args: &str, prepare| Case {
        name,
        rig: &rig,
        command: format!("{} {args}", ekstoken().display()),
        runs: 1,
        prepare,
    };
    let convert = "kubeconfig convert --kubeconfig copy";
    let jq = which::which("jq").expect("jq is not installed");
    let grep = which::which("grep").expect("grep is not installed");
    let samples = measure(
        3,
        &[
            Case {
                runs: 3,
                ..case(SCAN_SMALL, "scan small", None)
            },
            Case {
                command: format!("{} empty small", jq.display()),
                runs: 3,
                ..case(JQ_SMALL, "", None)
            },
            case(SCAN_LARGE, "scan large", None),
            case(SCAN_STRING, "scan string", None),
            case(
                "`kubeconfig convert`, 2,000 contexts",
                convert,
                Some("cp few copy"),
            ),
            Case {
                runs: 5,
                ..case(CHECK_MONOREPO, "terraform check monorepo", None)
            },
            Case {
                command: format!("{} -r provider monorepo", grep.display()),
                runs: 5,
                ..case(GREP_MONOREPO, "", None)
            },
            case(
                "`terraform check`, 5,000 files, providers in every folder",
                "terraform check clusters",
                None,
            ),
            case(
                "`terraform convert --dry-run`, the same",
                "terraform convert --dry-run clusters",
                None,
            ),
        ],
    );
    let medians = print_table(&samples);
    print_targets(&medians);
}

fn print_targets(medians: &BTreeMap<&str, f64>) {
    let version = Command::new("jq").arg("--version").output().unwrap().stdout;
    let version = String::from_utf8(version).unwrap();
    let ratio = medians[JQ_SMALL] / medians[SCAN_SMALL];
    println!("\n| Ratio | Measured | Target |\n|---|---|---|");
    println!(
        "| `jq empty` ({}) to `scan` | {ratio:.1} | at least 3 |",
        version.trim()
    );
    let ratio = medians[CHECK_MONOREPO] / medians[GREP_MONOREPO];
    println!("| `terraform check` to `grep -r` | {ratio:.1} | at most 5 |");
}

/// Each context has a cluster with 1,500 bytes of certificate, and a user that runs the AWS CLI.
fn kubeconfig(contexts: usize) -> String {
    let list = |item: &str| {
        (0..contexts)
            .map(|index| item.replace("NAME", &format!("cluster-{index}")))
            .collect::<String>()
    };
    let clusters = list(&format!(
        "- name: NAME\n  cluster:\n    server: https://localhost\n    certificate-authority-data: {}\n",
        "Q0Eh".repeat(375)
    ));
    let users = list(
        "- name: NAME\n  user:\n    exec:\n      apiVersion: client.authentication.k8s.io/v1beta1\n      command: aws\n      \
         args: [--region, eu-west-1, eks, get-token, --cluster-name, NAME, --output, json]\n",
    );
    format!(
        "clusters:\n{clusters}contexts:\n{}users:\n{users}",
        list("- name: NAME\n  context: {cluster: NAME, user: NAME}\n")
    )
}

const PROVIDERS: &str = r#"provider "kubernetes" {
  host = var.endpoint

  exec {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "aws"
    args        = ["eks", "get-token", "--cluster-name", var.cluster]
  }
}
"#;

const RESOURCE: &str = r#"resource "kubernetes_config_map_v1" "NAME" {
  metadata {
    name   = "${var.cluster}-NAME"
    labels = merge(var.labels, { app = "web" })
  }
  data = { for key, value in var.settings : key => value if value != null }
}

"#;

const AWS_PROVIDER: &str = "provider \"aws\" {\n  region = var.region\n}\n";

/// 1,000 root modules, each a provider and four files of ten resources. One in `every` is for a
/// cluster: its provider runs the AWS CLI, which is a warning and so exits 0.
fn write_repository(rig: &Rig, name: &str, every: usize) {
    for root in 0..1_000 {
        let (provider, resource) = match root % every {
            0 => (PROVIDERS, RESOURCE.to_owned()),
            _ => (AWS_PROVIDER, RESOURCE.replace("kubernetes", "aws")),
        };
        rig.write(&format!("{name}/{root}/providers.tf"), provider);
        for file in 0..4 {
            let resource = |index| resource.replace("NAME", &format!("map_{file}_{index}"));
            let resources: String = (0..10).map(resource).collect();
            rig.write(&format!("{name}/{root}/maps_{file}.tf"), resources);
        }
    }
}
