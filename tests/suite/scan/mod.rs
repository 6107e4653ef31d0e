//! `scan`: its report and its errors.

mod differential;
mod folders;
#[cfg(target_os = "linux")]
mod memory;
mod planned_signers;
mod providers;
mod terraform;

use serde_json::{Value, json};

use crate::rig::{Rig, Run, native};

const DATA_SOURCE: &str = "data \"aws_eks_cluster_auth\" \"this\" { name = \"prod\" }\n";
const DATA_ADDRESS: &str = "data.aws_eks_cluster_auth.this";
const CLEAN_STATE: &str = r#"{"version":4,"terraform_version":"1.15.5","resources":[]}"#;

fn state_with(token: &str, cluster: &str) -> String {
    let instances = json!([{ "attributes": { "name": cluster, "token": token } }]);
    let resource = json!({
        "mode": "data", "type": "aws_eks_cluster_auth", "name": "this", "instances": instances,
    });
    format!(
        "{:#}",
        json!({ "version": 4, "terraform_version": "1.15.5", "resources": [resource] })
    )
}

/// The effect and address of each finding in a JSON report's only file.
#[track_caller]
fn findings(run: &Run) -> Vec<String> {
    let findings = run.leaks_nothing().json()["files"][0]["findings"]
        .as_array()
        .unwrap()
        .clone();
    run.exits(if findings.is_empty() { 0 } else { 11 });
    let line = |finding: &Value| {
        ["effect", "address"]
            .map(|field| finding[field].as_str().unwrap())
            .join(" ")
    };
    findings.iter().map(line).collect()
}

impl Rig {
    #[track_caller]
    fn scan(&self, path: &str) -> Vec<String> {
        findings(&self.run(&format!("scan --output json {path}")))
    }
}

#[test]
fn a_finding_says_where_when_and_what_to_use_instead() {
    let rig = Rig::signed_in();
    let token = rig.token("").token();
    rig.write("state", state_with(&token, "prod"));

    let text = rig.run("scan state");
    text.exits(11)
        .leaks_nothing()
        .stdout_has(&format!("state  {DATA_ADDRESS}  only stored  in 1"));
    text.stdout_has(
        r#"args        = ["token", "--cluster-name", "prod", "--region", "eu-west-1"]"#,
    );
    assert!(
        text.stderr.starts_with(&format!(
            "ekstoken: state stores a token in {DATA_ADDRESS}. "
        )),
        "{text}"
    );

    let report = rig.run("scan state --output json").exits(11).json();
    let inspected = rig.run(&format!("inspect {token} --output json")).json();
    assert_eq!(
        [&report["verdict"], &report["files"][0]["format"]],
        ["found", "state"]
    );
    for field in ["expires", "access_key", "region"] {
        assert_eq!(
            report["files"][0]["findings"][0][field],
            inspected[field].as_str().unwrap()
        );
    }

    rig.write("state", state_with(&token, "${file(\"x\")}"));
    rig.run("scan state")
        .exits(11)
        .stdout_has(r#""--cluster-name", "CLUSTER_NAME""#);
    assert_eq!(rig.aws.actions(), [""; 0]);
}

#[test]
fn a_file_that_cannot_be_read_to_its_end_is_never_clean() {
    let rig = Rig::signed_in();
    let token = rig.token("").token();
    let state = state_with(&token, "prod");
    let deep = format!(
        r#"{{"version":4,"lineage":"l","a":{}{}}}"#,
        "[".repeat(512),
        "]".repeat(512)
    );
    for (contents, words) in [
        ("", "file is empty"),
        (
            &state[..state.len() - 1],
            "file is cut short or damaged at line",
        ),
        (
            &state[..state.find(&token).unwrap() + 99],
            "file is cut short or damaged",
        ),
        (&format!("{CLEAN_STATE}\n{state}"), "damaged at line 2"),
        (
            r#"{"version":"ENC[x]","lineage":"ENC[x]","sops":{}}"#,
            "is encrypted",
        ),
        (&deep, "the limit of 512 levels"),
        ("PK\x03\x04", "is not a Terraform or OpenTofu plan or state"),
        (
            "Plan: 1 to add, 0 to change, 0 to destroy.",
            "is not a Terraform",
        ),
        (
            r#"{"format_version":"1.0","valid":true}"#,
            "is not a Terraform",
        ),
        (
            "{\"@level\":\"info\"}\n{\"@level\":\"info\"}\n",
            "is not a Terraform",
        ),
        (&token, "is not a Terraform"),
    ] {
        rig.write("file", contents);
        rig.run("scan file").fails(3, words);
    }
    rig.run("scan missing").fails(3, "missing cannot be read");
    rig.run(&format!("scan {token}"))
        .fails(3, "[hidden] cannot be read");
    rig.run("scan -").fails(3, "stdin is empty");
    rig.run("scan").fails(2, "PATH");

    let latin1 = b"{\"version\":4,\"lineage\":\"caf\xe9\"}";
    for clean in [
        deep.replace("[]", "0").as_bytes(),
        br#"{"format_version":"1.0"}"#,
        latin1,
    ] {
        rig.write("file", clean);
        rig.run("scan file").ok().stdout_has("file  clean\n");
    }
}

#[test]
fn several_paths_and_folders_are_all_reported() {
    let rig = Rig::signed_in();
    let state = state_with(&rig.token("").token(), "prod");
    rig.write("infra/a/terraform.tfstate", CLEAN_STATE);
    for path in [
        "infra/b/any name",
        "infra/.terraform/modules/m/test.tfstate",
    ] {
        rig.write(path, &state);
    }
    for (path, contents) in [
        ("main.tf", DATA_SOURCE),
        ("package.json", "{\"version\":1}"),
        (".keep", ""),
    ] {
        rig.write(&format!("infra/other/{path}"), contents);
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink(rig.path("infra"), rig.path("infra/loop")).unwrap();
    let paths = |run: &Run| -> Vec<Value> {
        run.json()["files"]
            .as_array()
            .unwrap()
            .iter()
            .map(|file| file["path"].clone())
            .collect()
    };

    assert_eq!(
        paths(rig.run("scan infra --output json").exits(11)),
        ["infra/a/terraform.tfstate", "infra/b/any name"].map(native)
    );
    assert_eq!(
        rig.run("scan infra/a --output json").ok().json()["verdict"],
        "clean"
    );
    rig.run("scan infra/other")
        .fails(3, "infra/other holds no plan or state");

    rig.write("infra/c/cut", &state[..99]);
    rig.write("infra/c/prod.tfplan", "");
    let run = rig.run(&native(
        "scan 'infra/c' 'infra/b' 'infra/a/terraform.tfstate'",
    ));
    run.exits(11)
        .stdout_has(&native("infra/c/cut is cut short"))
        .stderr_has("2 files could not be read")
        .stdout_has("prod.tfplan is empty");
    run.stdout_has(&native("infra/b/any name           1 finding"))
        .stdout_has(&native("infra/a/terraform.tfstate  clean"));
    let report = rig
        .run("scan missing infra/b --output json")
        .exits(11)
        .json();
    assert_eq!(report["verdict"], "failed");
    assert!(
        report["files"][0]["error"].is_string() && report["files"][1]["error"].is_null(),
        "{report}"
    );
}
