//! `tests/fixtures/corpus`, through `terraform check`, `scan` and `terraform convert`.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use crate::rig::Rig;

const CORPUS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/corpus");

/// The name and the text of each file in a case.
fn files_of(rig: &Rig, case: &Path) -> Vec<(String, String)> {
    let read = |path: std::path::PathBuf| {
        let name = path
            .strip_prefix(case)
            .unwrap()
            .display()
            .to_string()
            .replace('\\', "/");
        (name, std::fs::read_to_string(&path).unwrap())
    };
    rig.files(case.to_str().unwrap())
        .into_iter()
        .map(read)
        .collect()
}

/// Each `FILE:LINE WORD` for the words that follow one of `markers` in a comment. The words before
/// any marker follow the empty one.
fn marked(files: &[(String, String)], markers: &[&str]) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for (name, text) in files {
        for (index, line) in text.lines().enumerate() {
            let mut marker = "";
            for word in line
                .split_once(" # ")
                .unwrap_or_default()
                .1
                .split_whitespace()
            {
                let word = word.trim_end_matches(['"', ',']);
                let is_expectation =
                    !marker.is_empty() || ["converted", "left", "not-eks"].contains(&word);
                if word.ends_with(':') {
                    marker = word;
                } else if is_expectation && markers.contains(&marker) {
                    found.insert(format!("{name}:{} {word}", index + 1));
                }
            }
        }
    }
    found
}

fn place(entry: &Value) -> String {
    format!(
        "{}:{}",
        entry["file"].as_str().unwrap().replace('\\', "/"),
        entry["line"]
    )
}

fn reported(report: &Value) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for entry in ["findings", "warnings"]
        .iter()
        .flat_map(|list| report[list].as_array().unwrap())
    {
        let others = entry["other_places"].as_array().into_iter().flatten();
        found.extend(
            others
                .chain([entry])
                .map(|at| format!("{} {}", place(at), entry["rule"].as_str().unwrap())),
        );
    }
    found
}

/// A state in which each `aws_eks_cluster_auth` has been read.
fn state(rig: &Rig, files: &[(String, String)]) -> String {
    let token = rig.token("").token();
    let mut resources = Vec::new();
    for (file, text) in files {
        let module = file
            .split_once('/')
            .map_or(String::new(), |(folder, _)| format!("module.{folder}"));
        for declaration in text.split("\"aws_eks_cluster_auth\"").skip(1) {
            resources.push(json!({
                "module": module, "mode": "data", "type": "aws_eks_cluster_auth",
                "name": declaration.split('"').nth(1),
                "instances": [{ "attributes": { "name": "prod", "token": token } }],
            }));
        }
    }
    json!({ "version": 4, "lineage": "l", "resources": resources }).to_string()
}

fn run_case(case: &Path, spelling: fn(&str) -> String) {
    let rig = Rig::signed_in();
    let files = files_of(&rig, case);
    let spelled: Vec<_> = files
        .iter()
        .map(|(name, text)| (name.as_str(), spelling(text)))
        .collect();
    for (name, text) in &spelled {
        rig.write(&format!("infra/{name}"), text);
    }
    let check = || {
        rig.run_in("infra", "terraform check --plan-role plan --output json")
            .json()
    };
    let checked = check();
    assert_eq!(checked["unread"], json!([]), "{case:?}");
    assert_eq!(
        reported(&checked),
        marked(&files, &["rule:", "check:"]),
        "check {case:?}"
    );

    if !files.iter().any(|(name, _)| name.ends_with(".hcl")) {
        let sources: Vec<_> = spelled
            .iter()
            .map(|(name, text)| (*name, text.as_str()))
            .collect();
        rig.write_plan(&state(&rig, &files), &sources);
        let scanned = &rig.run("scan tfplan --plan-role plan --output json").json()["files"][0];
        assert_eq!(
            reported(scanned),
            marked(&files, &["rule:", "scan:"]),
            "scan {case:?}"
        );
        assert_eq!(
            rig.run("scan tfplan --output json").json()["waived"],
            checked["waived"],
            "{case:?}"
        );
    }

    let converted = rig.run_in("infra", "terraform convert");
    let mut outcomes = BTreeSet::new();
    for line in converted
        .ok()
        .stdout
        .replace("left alone", "left")
        .replace('\\', "/")
        .lines()
    {
        if let [status @ ("converted" | "left"), place, ..] =
            line.split_whitespace().collect::<Vec<_>>()[..]
        {
            outcomes.insert(format!("{place} {status}"));
        }
    }
    let providers = checked["providers"].as_array().unwrap();
    outcomes.extend(
        providers
            .iter()
            .filter(|it| it["guard"] == "not_eks")
            .map(|it| place(it) + " not-eks"),
    );
    assert_eq!(
        outcomes,
        marked(&files, &[""]),
        "convert {case:?}: {converted}"
    );

    // What `convert` says it did is what `check` sees next.
    let after = check();
    assert_eq!(
        after["providers"].as_array().unwrap().len(),
        providers.len(),
        "{case:?}"
    );
    for (before, after) in providers.iter().zip(after["providers"].as_array().unwrap()) {
        let is_converted = outcomes.contains(&(place(before) + " converted"));
        let methods = if is_converted {
            &json!(["ekstoken"])
        } else {
            &before["methods"]
        };
        assert_eq!(after["methods"], *methods, "{case:?} {before}");
    }
    rig.run_in("infra", "terraform convert")
        .ok()
        .lacks(" converted");
}

#[test]
fn the_three_commands_agree() {
    let cases: Vec<_> = std::fs::read_dir(CORPUS)
        .unwrap()
        .map(|it| it.unwrap().path())
        .filter(|it| it.is_dir())
        .collect();
    assert!(cases.len() >= 10);
    for case in cases {
        run_case(&case, str::to_owned);
        run_case(&case, |text| {
            format!("\u{feff}{}", text.replace('\n', "\r\n"))
        });
    }
}

#[test]
fn a_data_source_that_is_in_use_outlives_its_providers_token() {
    for (case, file, name) in [
        ("tokens", "main.tf", "depended_on"),
        ("tokens", "main.tf", "in_directive"),
        ("terragrunt-file", "shared/providers.tf", "this"),
    ] {
        let rig = Rig::new();
        for (name, text) in files_of(&rig, &Path::new(CORPUS).join(case)) {
            rig.write(&format!("infra/{name}"), text);
        }
        rig.write("infra/.git/HEAD", "");
        rig.run(&format!("terraform convert infra/{file}"))
            .ok()
            .stdout_has(" converted");
        assert!(
            rig.read(&format!("infra/{file}"))
                .contains(&format!("auth\" \"{name}\""))
        );
    }
}
