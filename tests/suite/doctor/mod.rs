//! `doctor`, with each cause staged on the simulator or on a real API server.

mod access;
mod everyday;
mod healthy;
mod namespaces;
mod rights;
mod route;
mod sign_in;
mod symptoms;

use serde_json::{Value, json};

use crate::rig::{CLUSTER, Rig, Run};

const MANUAL: &str = include_str!("../../../docs/troubleshooting.md");
/// Nothing listens there.
const CLOSED: &str = "https://127.0.0.1:1";

struct Diagnosis<'a> {
    run: Run<'a>,
    report: Value,
}

impl Rig {
    /// Every run is held to the contract: no secret, a remedy for each failure, and exit 11 just
    /// when one failed.
    #[track_caller]
    fn doctor(&self, options: &str) -> Diagnosis<'_> {
        let run = self.run(&format!("doctor --output json {options}"));
        let diagnosis = Diagnosis {
            report: run.leaks_nothing().json(),
            run,
        };
        let has_failed = diagnosis.checks().any(|check| check["status"] == "failed");
        assert_eq!(
            diagnosis.run.exits(if has_failed { 11 } else { 0 }).json()["ok"],
            !has_failed
        );
        for check in diagnosis
            .checks()
            .filter(|check| check["status"] == "failed")
        {
            assert!(check["remedy"].is_string(), "{check}");
        }
        diagnosis
    }

    /// Changes one value of DescribeCluster's reply.
    fn describe(&self, path: &[&str], value: Value) {
        let mut world = self.aws.world();
        *path
            .iter()
            .fold(world.eks.clusters.get_mut(CLUSTER).unwrap(), |at, key| {
                &mut at[key]
            }) = value;
    }

    /// Writes `~/.kube/config` with one context, `test`, whose user runs `aws eks get-token ARGS`.
    fn write_context(&self, entry: &str, cluster: Value, args: &str) {
        let exec = json!({
            "apiVersion": "client.authentication.k8s.io/v1beta1",
            "command": "aws",
            "args": shlex::split(&format!("eks get-token {args}")),
        });
        let config = json!({
            "current-context": "test",
            "contexts": [{ "name": "test", "context": { "cluster": entry, "user": "me" } }],
            "clusters": [{ "name": entry, "cluster": cluster }],
            "users": [{ "name": "me", "user": { "exec": exec } }],
        });
        self.write(".kube/config", config.to_string());
    }
}

impl Diagnosis<'_> {
    fn checks(&self) -> impl Iterator<Item = &Value> {
        self.report["checks"].as_array().unwrap().iter()
    }

    /// Every check that is neither ok nor blocked by another, each as `CHECK[/ROLE] STATUS CAUSE`.
    #[track_caller]
    fn finds(&self, expected: &[&str]) -> &Run<'_> {
        let notable = self
            .checks()
            .filter(|check| check["status"] != "ok" && check["cause"] != "blocked");
        let found: Vec<String> = notable
            .map(|check| {
                let role = check["role"]
                    .as_str()
                    .map(|role| format!("/{role}"))
                    .unwrap_or_default();
                format!(
                    "{}{role} {} {}",
                    check["check"], check["status"], check["cause"]
                )
                .replace('"', "")
            })
            .collect();
        assert_eq!(found, expected, "{}", self.run);
        &self.run
    }

    /// Of the first check by that name.
    fn status(&self, name: &str) -> &str {
        self.checks().find(|check| check["check"] == name).unwrap()["status"]
            .as_str()
            .unwrap()
    }
}

#[test]
fn with_no_report_the_error_still_names_what_failed() {
    let rig = Rig::signed_in();
    rig.doctor("-i prod")
        .finds(&["cluster failed cluster_not_found"])
        .stdout_has("the account has no cluster in that region");
    rig.run("doctor --cluster-name prod --output off")
        .fails(11, "these checks failed");
}

#[test]
fn a_mistake_in_the_command_is_an_error_and_not_a_finding() {
    let rig = Rig::signed_in();
    rig.run("doctor")
        .fails(2, "no cluster is named, and there is no current context");
    rig.run("doctor --context absent")
        .fails(3, "there is no context absent");
    rig.write(".kube/config", "current-context: a\nclusters: [\n");
    rig.run("doctor").fails(3, "is not valid YAML");
}

#[test]
fn the_manual_lists_every_field_of_both_reports() {
    let reference = include_str!("../../../docs/commands.md");
    let rig = Rig::signed_in();
    let (doctor, whoami) = (
        rig.doctor("-i prod").report,
        rig.run("whoami --output json").json(),
    );
    for object in [
        &doctor,
        &doctor["identities"][0],
        &doctor["checks"][0],
        &whoami,
    ] {
        for field in object.as_object().unwrap().keys() {
            assert!(reference.contains(&format!("`{field}`")), "{field}");
        }
    }
}
