//! The exit code, and the forms of the report.

use super::{FROZEN, with_files};

const FORMATS: [&str; 4] = ["text", "json", "sarif", "github"];

#[test]
fn fail_on_sets_the_mildest_level_that_fails() {
    let options = [
        "--fail-on replayed",
        "",
        "--fail-on stored",
        "--fail-on warning",
    ];
    for (source, codes) in [
        (FROZEN, [11, 11, 11, 11]),
        (r#"data "aws_eks_cluster_auth" "a" {}"#, [0, 11, 11, 11]),
        (r#"provider "helm" {}"#, [0, 0, 0, 11]),
        (r#"provider "aws" {}"#, [0, 0, 0, 0]),
    ] {
        let rig = with_files(&[("main.tf", source)]);
        for (option, code) in options.iter().zip(codes) {
            for format in FORMATS {
                rig.run(&format!("terraform check infra {option} --output {format}"))
                    .exits(code);
            }
        }
    }
}

#[test]
fn no_value_from_the_source_is_printed() {
    let source = r#"provider "kubernetes" {
  token      = "s3cret"
  password   = var.passwords["s3cret"]
  client_key = "s3cret"
  exec {
    command = "s3cret"
    args    = ["s3cret"]
    env     = { AWS_SECRET_ACCESS_KEY = "s3cret" }
  }
}
resource "terraform_data" "a" {
  provisioner "local-exec" { command = "KEY=s3cret aws eks get-token" }
}
"#;
    let rig = with_files(&[("main.tf", source), ("broken.tf", "s3cret s3cret = 1")]);
    for format in FORMATS {
        let run = rig.run(&format!("terraform check infra --output {format}"));
        run.exits(11).stdout_has("frozen-keys").lacks("s3cret");
    }
}

/// The fields are those that sarif-schema-2.1.0.json requires of each object that is written.
#[test]
fn sarif_has_the_fields_that_its_schema_requires() {
    let rig = with_files(&[("a b#.tf", FROZEN), ("broken.tf", "{")]);
    let log = rig.run("terraform check infra --output sarif").json();
    assert_eq!(log["version"], "2.1.0");
    let run = &log["runs"][0];
    for pointer in [
        "/tool/driver/name",
        "/tool/driver/rules/0/id",
        "/tool/driver/rules/0/shortDescription/text",
        "/results/0/message/text",
    ] {
        assert!(run.pointer(pointer).unwrap().is_string(), "{pointer}");
    }
    assert_eq!(run["invocations"][0]["executionSuccessful"], true);
    assert_eq!(run["results"][1]["ruleId"], "unread-file");
    let result = &run["results"][0];
    assert_eq!(result["ruleId"], run["tool"]["driver"]["rules"][0]["id"]);
    assert_eq!(result["level"], "error");
    let location = &result["locations"][0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "infra/a%20b%23.tf");
    assert_eq!(location["region"]["startLine"], 2);
}

#[test]
#[cfg(unix)]
fn a_files_name_cannot_forge_an_annotation() {
    let rig = with_files(&[("a,b\n::error::.tf", FROZEN)]);
    let run = rig.run("terraform check infra --output github");
    run.stdout_has("::error file=infra/a%2Cb%0A%3A%3Aerror%3A%3A.tf,line=2,");
    assert_eq!(run.stdout.lines().count(), 1);

    rig.write("other/::error::##[x].tf", FROZEN);
    let text = rig.run_in("other", "terraform check");
    assert!(
        !text
            .lacks("##[")
            .stdout
            .lines()
            .any(|line| line.trim().starts_with("::")),
        "{text}"
    );
}

#[test]
fn annotations_name_files_from_the_workspace() {
    let mut rig = with_files(&[("prod/main.tf", FROZEN)]);
    rig.set("GITHUB_WORKSPACE", rig.path(""));
    rig.run_in("infra/prod", "terraform check --output github")
        .stdout_has("::error file=infra/prod/main.tf,");
}
