//! What `scan` foretells from the plans of real Terraform and OpenTofu. The AWS provider is slow to
//! start, so one module has every way of freezing, and another every correction.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::rig::{Cluster, Module, Rig};
use crate::simulator::role_arn;

const FROZEN: &str = include_str!("modules/frozen.tf");

/// The file, line and rule of everything in a report's list.
fn listed(report: &Value, list: &str) -> BTreeSet<String> {
    let describe = |it: &Value| format!("{}:{} {}", it["file"], it["line"], it["rule"]);
    let items = report["files"][0][list].as_array().unwrap().iter();
    items.map(|it| describe(it).replace('"', "")).collect()
}

/// The same for the comments in frozen.tf.
fn marked() -> BTreeSet<String> {
    let mut marked = BTreeSet::new();
    for (index, line) in FROZEN.lines().enumerate() {
        let (_, rules) = line.split_once(" # ").unwrap_or_default();
        for rule in rules.split_whitespace() {
            marked.insert(format!("main.tf:{} {rule}", index + 1));
        }
    }
    marked
}

fn each_way_of_freezing_is_flagged_and_its_correction_is_clean(program: &'static str) {
    let mut rig = Rig::new();
    let cluster = Cluster::start(&rig);
    cluster.bind(&rig, &role_arn("blind"), "system:aggregate-to-view");
    let secret = rig.aws.world().secret();
    let (plan_role, apply_role) = (rig.aws.role("plan"), role_arn("apply"));
    rig.set("TF_VAR_host", &cluster.url)
        .set("TF_VAR_ca", cluster.ca_data())
        .set("TF_VAR_role", &plan_role)
        .set("TF_VAR_job_role", &plan_role)
        .set("TF_VAR_apply_role", &apply_role)
        .set("TF_VAR_secret", &secret)
        .set("TF_VAR_client", format!("{{ keys = [{secret:?}] }}"));
    rig.write("module/release.tf", include_str!("modules/release.tf"));
    rig.write("module/child/main.tf", include_str!("modules/child.tf"));
    let module = Module::init(&mut rig, program, FROZEN);
    rig.write("module/main.tf", "");
    module
        .run(rig.become_role("apply"), "apply -auto-approve")
        .ok();

    module
        .run(rig.become_role("blind"), "plan -destroy -out destroy")
        .ok();
    rig.run("scan module/destroy")
        .exits(11)
        .stderr_has("helm_release.app was deleted");
    rig.run("scan module/destroy --allow-deleted helm_release.other")
        .exits(11);
    rig.run("scan module/destroy --allow-deleted helm_release.app")
        .ok()
        .stdout_has("1 waived");
    module
        .run(rig.become_role("apply"), "plan -destroy -out destroy")
        .ok();
    rig.run("scan module/destroy").ok();
    rig.write("module/main.tf", FROZEN);
    module
        .run(rig.become_role("blind"), "plan -out frozen")
        .ok();
    rig.write("shown", &module.run(&rig, "show -json frozen").ok().stdout);
    rig.write("module/main.tf", include_str!("modules/corrected.tf"));
    module
        .run(rig.become_role("apply"), "plan -out corrected")
        .ok();

    rig.run("scan module/corrected --fail-on warning")
        .ok()
        .stdout_has("module/corrected  clean\n");
    check_the_saved_plan(&mut rig, &plan_role);
    check_the_plan_json(&rig, &plan_role);
}

fn check_the_saved_plan(rig: &mut Rig, plan_role: &str) {
    let run = rig.run("scan module/frozen --plan-role plan --output json");
    let report = run.exits(11).leaks_nothing().json();
    let mut expected = marked();
    expected.insert("child/main.tf:29 frozen-plan-role".into());
    expected.insert("child/main.tf:18 unguarded-provider".into());
    expected.insert("release.tf:18 deleted-release".into());
    let (findings, warnings) = (listed(&report, "findings"), listed(&report, "warnings"));
    assert_eq!(&findings | &warnings, expected);
    assert_eq!(warnings.len(), 5);
    let advice = report["files"][0]["findings"][0]["exec"].as_str().unwrap();
    assert!(advice.contains(&format!(r#""--plan-role", "{plan_role}""#)));

    // With no plan role declared, each frozen role is a warning, and the advice keeps it.
    let undeclared = rig.run("scan module/frozen --output json").json();
    let warnings = listed(&undeclared, "warnings");
    for finding in findings.iter().filter(|it| it.ends_with("plan-role")) {
        assert!(warnings.contains(&finding.replace("frozen-plan-role", "unchecked-signer")));
    }
    rig.run("scan module/frozen")
        .leaks_nothing()
        .stdout_has(&format!(
            r#""--role-arn", "{plan_role}", "--session-name", "ci"]"#
        ));

    rig.set("EKSTOKEN_PLAN_ROLE", "other,plan");
    let by_variable = rig.run("scan module/frozen --output json").json();
    for list in ["findings", "warnings"] {
        assert_eq!(by_variable["files"][0][list], report["files"][0][list]);
    }
    rig.run("scan module/frozen --output github")
        .exits(11)
        .leaks_nothing()
        .stdout_has("::error file=module/child/main.tf,line=29,");
    let sarif = rig
        .run("scan module/frozen --output sarif")
        .exits(11)
        .json();
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    assert_eq!(results.len(), expected.len());
}

/// Plan JSON has the tokens, the constants and the drift. It says that the rest was not followed.
fn check_the_plan_json(rig: &Rig, plan_role: &str) {
    let run = rig.run("scan shown --output json");
    let report = run.exits(11).leaks_nothing().json();
    let about = |list: &str, address: &str| -> Vec<Value> {
        let items = report["files"][0][list].as_array().unwrap().iter();
        let items = items.filter(|it| it["address"] == address);
        items.map(|it| it["rule"].clone()).collect()
    };
    let both = "provider.kubernetes.both";
    assert_eq!(about("findings", both), ["token-beside-exec"]);
    let unused = "data.aws_eks_cluster_auth.unused";
    assert_eq!(about("findings", unused), ["frozen-token"]);
    assert_eq!(about("findings", "helm_release.app"), ["deleted-release"]);
    assert_eq!(
        about("warnings", "module.child.provider.kubernetes"),
        ["unguarded-provider"]
    );
    for provider in [
        "provider.kubernetes.variable",
        "provider.helm.data",
        "provider.kubernetes.keys",
        "provider.kubernetes.client",
        "module.child.provider.kubernetes.exec",
    ] {
        let rules = about("warnings", provider);
        assert!(
            rules.contains(&"unfollowed-expression".into()),
            "{provider}"
        );
    }
    run.stdout_has("# PROFILE must sign as").lacks(plan_role);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn under_terraform() {
    each_way_of_freezing_is_flagged_and_its_correction_is_clean("terraform");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn under_opentofu() {
    each_way_of_freezing_is_flagged_and_its_correction_is_clean("tofu");
}
