//! `terraform convert`.

mod edits;
mod files;
mod left_alone;
#[cfg(unix)]
mod repository;
#[cfg(unix)]
mod terragrunt;

use std::path::{Path, PathBuf};

const AWS: &str = "provider \"aws\" {\n  region = \"eu-west-1\"\n}\n\n";
const DATA: &str = "data \"aws_eks_cluster_auth\" \"this\" {\n  name = \"prod\"\n}\n\n";
const TOKEN: &str =
    "provider \"kubernetes\" {\n  token = data.aws_eks_cluster_auth.this.token\n}\n";
const EXEC: &str = r#"provider "kubernetes" {
  exec {
    command = "aws"
    args    = ["eks", "get-token", "--cluster-name", "prod"]
  }
}
"#;

fn fixture(name: &str) -> PathBuf {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    fixtures.join(name)
}

/// The names in a folder of the fixtures, in order.
fn names_in(folder: &str) -> Vec<String> {
    let entries = std::fs::read_dir(fixture(folder)).unwrap();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}
