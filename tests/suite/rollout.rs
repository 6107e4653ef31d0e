//! Watching the guard before it enforces: `EKSTOKEN_GUARD=warn` and the audit log.

use serde_json::{Value, json};

use crate::guard::{under, under_module};
use crate::rig::Rig;
use crate::simulator::{Role, role_arn};

const ALLOWED_ONLY: &str = "allowed only because EKSTOKEN_GUARD=warn; otherwise refused:";

fn watched() -> Rig {
    let mut rig = Rig::new();
    let log = rig.path("audit.log");
    rig.become_role("plan").set("EKSTOKEN_AUDIT_LOG", log);
    rig
}

fn log(rig: &Rig) -> Vec<Value> {
    let text = rig.read("audit.log");
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

#[test]
fn warn_issues_what_would_be_refused_and_says_so() {
    let mut rig = watched();
    rig.set("EKSTOKEN_GUARD", "Warn");
    let run = under(&rig, "apply", "--plan-role plan");
    assert_eq!(run.stderr_has(ALLOWED_ONLY).principal(), "role/plan");
    assert_eq!(under(&rig, "plan", "--plan-role plan").ok().stderr, "");

    let closed = rig.aws.role_with(
        "apply",
        Role {
            trusts: Some(vec![]),
            ..Role::default()
        },
    );
    let pair = format!("--plan-role {} --apply-role {closed}", role_arn("plan"));
    assert_eq!(
        under(&rig, "apply", &pair)
            .stderr_has(ALLOWED_ONLY)
            .principal(),
        "role/plan"
    );

    let options = "--plan-role plan --phase apply";
    let report = rig
        .run(&format!("whoami {options} --output json"))
        .ok()
        .json();
    assert_eq!(
        (&report["verdict"], &report["guard_enforcing"]),
        (&json!("would_refuse"), &json!(false))
    );
    for command in ["whoami", "doctor -i prod"] {
        rig.run(&format!("{command} {options}"))
            .stdout_has("the guard is not enforcing");
    }
    rig.set("EKSTOKEN_GUARD", "wran")
        .token("")
        .fails(2, "invalid EKSTOKEN_GUARD");
}

#[test]
fn a_module_cannot_relax_the_guard() {
    let rig = watched();
    let relaxed = [("EKSTOKEN_GUARD", "warn")];
    under_module(&rig, "apply", &relaxed, "--plan-role plan").fails(10, "is a plan role");
}

#[test]
fn each_decision_is_one_line_like_the_stored_sample() {
    let mut rig = watched();
    rig.token("--plan-role plan --phase plan").ok();
    rig.token("--plan-role plan --phase apply").exits(10);
    rig.set("EKSTOKEN_GUARD", "warn")
        .run("credentials --plan-role plan --phase apply")
        .ok();
    rig.token("--profile absent").exits(3);

    let text = rig.read("audit.log");
    assert!(
        rig.aws
            .world()
            .secrets
            .iter()
            .all(|secret| !text.contains(&secret[..16]))
    );
    #[cfg(unix)]
    assert_eq!(rig.mode("audit.log"), 0o600);
    let sample = include_str!("../stored/audit-log-v1.jsonl");
    assert_eq!(log(&rig).len(), sample.lines().count());
    for (mut line, stored) in log(&rig).into_iter().zip(sample.lines()) {
        let stored: Value = serde_json::from_str(stored).unwrap();
        line["time"]
            .as_str()
            .unwrap()
            .parse::<chrono::DateTime<chrono::Utc>>()
            .unwrap();
        assert_eq!(line["folder"], rig.env["HOME"]);
        assert_eq!(line["reason"].is_string(), stored["reason"].is_string());
        for varying in ["time", "folder", "reason"] {
            line[varying] = stored[varying].clone();
        }
        assert_eq!(line, stored);
    }
}

#[test]
fn a_hundred_parallel_callers_leave_a_hundred_whole_lines() {
    let rig = watched();
    let callers: Vec<_> = (0..100)
        .map(|_| rig.start_token("--plan-role plan"))
        .collect();
    for caller in callers {
        caller.finish().ok();
    }
    let lines = log(&rig);
    assert_eq!(lines.len(), 100);
    assert!(lines.iter().all(|line| line["signer"] == role_arn("plan")));
}

#[test]
fn a_log_that_cannot_be_written_costs_a_warning() {
    let mut rig = watched();
    #[cfg(unix)]
    rig.shell("mkfifo unread").ok();
    #[cfg(windows)]
    rig.write("unread/is-a-folder", "");
    for path in ["absent/audit.log", "unread"] {
        let run = rig.set("EKSTOKEN_AUDIT_LOG", path).token("");
        assert_eq!(
            run.stderr_has("cannot write the audit log").principal(),
            "role/plan"
        );
    }
}

#[test]
fn the_reply_and_later_lines_stay_whole() {
    let mut rig = watched();
    rig.write("audit.log", "{\"version\":1,\"ti");
    rig.token("").ok();
    let text = rig.read("audit.log");
    let line: Value = serde_json::from_str(text.lines().nth(1).unwrap()).unwrap();
    assert_eq!(
        (&line["verdict"], text.lines().count()),
        (&json!("allowed"), 2)
    );

    if cfg!(target_os = "linux") {
        let run = rig.set("EKSTOKEN_AUDIT_LOG", "/dev/stdout").token("");
        assert_eq!(
            run.stderr_has("\"verdict\":\"allowed\"").principal(),
            "role/plan"
        );
    }
}

#[test]
fn a_module_adds_a_log_and_removes_none() {
    let rig = watched();
    under_module(&rig, "apply", &[("EKSTOKEN_AUDIT_LOG", "own.log")], "").ok();
    assert_eq!(log(&rig).len(), 1);
    assert_eq!(rig.read("own.log").lines().count(), 1);
}

#[test]
fn a_mistyped_plan_role_is_noticed_in_a_plan() {
    let rig = watched();
    for (role, is_noticed) in [("paln", true), ("plan", false)] {
        let options = format!("--plan-role {role} --phase plan");
        for command in ["whoami", "doctor -i prod"] {
            let run = rig.run(&format!("{command} {options}"));
            assert_eq!(
                run.stdout.contains("matches no declared role"),
                is_noticed,
                "{run}"
            );
        }
        rig.token(&options).ok();
        assert_eq!(log(&rig).last().unwrap()["undeclared_signer"], is_noticed);
    }
}
