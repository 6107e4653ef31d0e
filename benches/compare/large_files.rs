//! `scan`, `kubeconfig convert` and the `terraform` commands on generated files, each at two sizes.

use std::fs::File;
use std::io::{BufWriter, Write};

use serde_json::json;

use crate::measure::{Case, measure, print_table};
use crate::rig::{Rig, ekstoken};

pub fn run() {
    let rig = Rig::new();
    let attributes = json!({ "id": "default/map", "metadata": [{ "name": "map", "labels": { "app": "web" } }], "data": { "key": "v".repeat(200) } });
    let resource = json!({ "mode": "managed", "type": "kubernetes_config_map_v1", "name": "map", "instances": [{ "attributes": attributes }] });
    write_state(&rig, "small", 50, ("[{}", &format!(",{resource:#}"), "]"));
    write_state(&rig, "large", 500, ("[{}", &format!(",{resource:#}"), "]"));
    write_state(&rig, "string", 500, ("[\"", &"text ".repeat(200), "\"]"));
    rig.write("few", kubeconfig(2_000));
    rig.write("many", kubeconfig(20_000));
    write_repository(&rig, "500-files", 500);
    write_repository(&rig, "5000-files", 5_000);

    let case = |name, args: &str, prepare| Case {
        name,
        rig: &rig,
        command: format!("{} {args}", ekstoken().display()),
        runs: 1,
        prepare,
    };
    let convert = "kubeconfig convert --kubeconfig copy";
    print_table(&measure(
        3,
        &[
            case("`scan`, a 50 MB state", "scan small", None),
            case("`scan`, a 500 MB state", "scan large", None),
            case(
                "`scan`, a 500 MB state that is one string",
                "scan string",
                None,
            ),
            case(
                "`kubeconfig convert`, 2,000 contexts",
                convert,
                Some("cp few copy"),
            ),
            case(
                "`kubeconfig convert`, 20,000 contexts",
                convert,
                Some("cp many copy"),
            ),
            case(
                "`terraform check`, 500 files",
                "terraform check 500-files",
                None,
            ),
            case(
                "`terraform check`, 5,000 files",
                "terraform check 5000-files",
                None,
            ),
            case(
                "`terraform convert --dry-run`, 500 files",
                "terraform convert --dry-run 500-files",
                None,
            ),
            case(
                "`terraform convert --dry-run`, 5,000 files",
                "terraform convert --dry-run 5000-files",
                None,
            ),
        ],
    ));
}

fn write_state(
    rig: &Rig,
    name: &str,
    megabytes: usize,
    (start, repeated, end): (&str, &str, &str),
) {
    let mut file = BufWriter::new(File::create(rig.path(name)).unwrap());
    write!(
        file,
        r#"{{"version":4,"lineage":"made-up","resources":{start}"#
    )
    .unwrap();
    (0..megabytes * 1_000_000 / repeated.len())
        .for_each(|_| file.write_all(repeated.as_bytes()).unwrap());
    write!(file, "{end}}}").unwrap();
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

/// Root modules of five files: a provider that runs the AWS CLI, which is a warning and so exits 0,
/// and four files of ten resources.
fn write_repository(rig: &Rig, name: &str, files: usize) {
    for root in 0..files / 5 {
        rig.write(&format!("{name}/{root}/providers.tf"), PROVIDERS);
        for file in 0..4 {
            let resource = |index| RESOURCE.replace("NAME", &format!("map_{file}_{index}"));
            let resources: String = (0..10).map(resource).collect();
            rig.write(&format!("{name}/{root}/maps_{file}.tf"), resources);
        }
    }
}
