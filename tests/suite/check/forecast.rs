//! `check` and `scan` against the real `token`, on generated arguments and variables.

use serde_json::{Value, json};

use crate::guard::under_module;
use crate::rig::{Rig, Run};
use crate::simulator::{ACCOUNT, role_arn};

const CASES: u64 = 150;
const ROLES: [&str; 3] = ["plan", "apply", "other"];
const STATE: &str = r#"{"version":4,"terraform_version":"1.15.5","resources":[]}"#;

type Settings = Vec<(&'static str, String)>;

/// A flag and its variable, with the chance in percent that each is given.
const SETTINGS: [(&str, &str, u8); 9] = [
    ("--plan-role", "EKSTOKEN_PLAN_ROLE", 35),
    ("--apply-role", "EKSTOKEN_APPLY_ROLE", 35),
    ("--expect-role", "EKSTOKEN_EXPECT_ROLE", 7),
    ("--role-arn", "DEFAULT_ROLE", 22),
    ("--phase", "EKSTOKEN_PHASE", 6),
    ("--via", "EKSTOKEN_VIA", 3),
    ("--account", "EKSTOKEN_GUARD", 6),
    ("--region", "TFC_AWS_PLAN_ROLE_ARN", 8),
    ("--session-name", "TFC_AWS_APPLY_ROLE_ARN", 8),
];

fn value_for(name: &str, random: &mut fastrand::Rng) -> String {
    let likely = match name.to_lowercase() {
        name if name.contains("plan") => "plan",
        name if name.contains("apply") => "apply",
        _ => ROLES[random.usize(..3)],
    };
    let role = if random.u8(..5) == 0 {
        ROLES[random.usize(..3)]
    } else {
        likely
    };
    match name {
        "--phase" | "EKSTOKEN_PHASE" => ROLES[random.usize(..2)].into(),
        "--account" => ACCOUNT.into(),
        "--region" => "eu-west-1".into(),
        "--session-name" => "session".into(),
        "EKSTOKEN_GUARD" => "warn".into(),
        "--via" | "EKSTOKEN_VIA" => role_arn("hub"),
        _ if !name.to_lowercase().ends_with("role") || name == "DEFAULT_ROLE" => role_arn(role),
        _ => match random.u8(..10) {
            0 | 1 => role.into(),
            2 => format!("arn:aws:iam::*:role/{role}"),
            3 if !name.starts_with('-') => String::new(),
            _ => role_arn(role),
        },
    }
}

/// The flags, the `exec`'s variables and the job's.
fn generate(random: &mut fastrand::Rng) -> [Settings; 3] {
    let mut lists: [Settings; 3] = Default::default();
    for (flag, variable, chance) in SETTINGS {
        for (list, name) in lists.iter_mut().zip([flag, variable, variable]) {
            if random.u8(..100) < chance {
                list.push((name, value_for(name, random)));
            }
        }
    }
    lists
}

/// A provider in which some values come from variables, which only `scan` knows.
fn source(flags: &Settings, env: &Settings, random: &mut fastrand::Rng) -> String {
    let mut variables = String::new();
    let mut expression = |value: &str| {
        if random.u8(..8) > 0 {
            return format!("{value:?}");
        }
        let name = format!("v{}", variables.len());
        variables += &format!("variable {name:?} {{ default = {value:?} }}\n");
        format!("var.{name}")
    };
    let args: String = flags
        .iter()
        .map(|(flag, it)| format!(", {flag:?}, {}", expression(it)))
        .collect();
    let env: String = env
        .iter()
        .map(|(name, it)| format!("{name} = {}\n", expression(it)))
        .collect();
    format!(
        "{variables}provider \"kubernetes\" {{\nexec {{\ncommand = \"ekstoken\"\n\
         args = [\"token\", \"-i\", \"prod\"{args}]\nenv = {{\n{env}}}\n}}\n}}\n"
    )
}

/// Whether a prediction said anything. It fails if `token` did something else.
#[track_caller]
fn holds(predicted: &Value, run: &Run, case: &str) -> bool {
    let signer = match predicted["signer"].as_str().unwrap() {
        "role" => predicted["role"]
            .as_str()
            .unwrap()
            .rsplit(':')
            .next()
            .unwrap(),
        "job" => "user/dev",
        _ => return false,
    };
    let is_refused = run.has("refused: ") && run.stdout.is_empty();
    match predicted["verdict"].as_str() {
        Some("refused") => assert!(is_refused, "{case}\n{run}"),
        Some(_) => assert!(!is_refused, "{case}\n{run}"),
        // The guard judges the job's identity, which no gate knows.
        None if run.stdout.is_empty() && !is_refused => return false,
        None => {}
    }
    if is_refused {
        assert!(run.has(signer), "{signer} {case}\n{run}");
    } else {
        assert_eq!(run.principal(), signer, "{case}");
    }
    true
}

#[test]
fn the_gates_predict_what_token_does_or_say_that_they_cannot() {
    let mut predictions = [0, 0];
    let mut refusals = 0;
    let mut rig = Rig::signed_in();
    rig.set("EKSTOKEN_CACHE", "none");
    for role in ["plan", "apply", "other", "hub"] {
        rig.aws.role(role);
    }
    for seed in 0..CASES {
        let mut random = fastrand::Rng::with_seed(seed);
        let [flags, env, mut job] = generate(&mut random);
        // Each job names its own stage.
        job.retain(|(name, _)| *name != "EKSTOKEN_PHASE");
        for (name, value) in &job {
            rig.set(name, value);
        }
        let source = source(&flags, &env, &mut random);
        rig.write("infra/main.tf", &source);
        rig.write_plan(STATE, &[("main.tf", &source)]);
        rig.set("EKSTOKEN_PHASE", "plan");
        let checked = rig.run("terraform check infra --output json").json();
        let scanned = rig.run("scan tfplan --output json").json()["files"][0].clone();

        let options: String = flags
            .iter()
            .map(|(flag, it)| format!("{flag} \"{it}\" "))
            .collect();
        let env: Vec<_> = env.iter().map(|(name, it)| (*name, it.as_str())).collect();
        let case = format!("seed {seed}, job {job:?}\n{source}");
        for stage in ["plan", "apply"] {
            rig.set("EKSTOKEN_PHASE", stage);
            let run = under_module(&rig, stage, &env, &options);
            for (report, count) in [&checked, &scanned].into_iter().zip(&mut predictions) {
                let predicted = &report["providers"][0][stage];
                *count += u64::from(holds(
                    predicted,
                    &run,
                    &format!("{stage}: {predicted}, {case}"),
                ));
                let lists = [&report["findings"], &report["warnings"]];
                if stage == "apply" && predicted["verdict"] == "refused" {
                    assert_ne!(lists, [&json!([]); 2], "{case}");
                    refusals += 1;
                } else if stage == "apply" {
                    assert!(!lists[0].to_string().contains("refused-signer"), "{case}");
                }
            }
        }
        for (name, _) in &job {
            rig.unset(name);
        }
    }
    // Saying "unknown" every time would pass too, so most runs must have been predicted.
    assert!(
        predictions[0] > CASES && predictions[1] > CASES * 3 / 2,
        "{predictions:?}"
    );
    assert!(refusals > 20, "{refusals}");
}

const BARE: &str = "provider \"kubernetes\" {\nexec {\ncommand = \"ekstoken\"\nargs = [\"token\", \"-i\", \"prod\"]\n}\n}\n";

#[test]
fn a_role_that_the_jobs_variables_refuse_is_a_finding_before_approval() {
    let mut rig = Rig::new();
    let source = BARE.replace(
        "\"prod\"",
        "\"prod\", \"-r\", \"arn:aws:iam::444455556666:role/apply\"",
    );
    rig.write("infra/main.tf", &source);
    rig.write_plan(STATE, &[("main.tf", &source)]);
    for gate in ["terraform check infra", "scan tfplan"] {
        rig.unset("EKSTOKEN_APPLY_ROLE").run(gate).ok();
        rig.set("EKSTOKEN_APPLY_ROLE", role_arn("apply"))
            .run(gate)
            .exits(11)
            .stdout_has("444455556666/apply (refused)")
            .stderr_has("is not the apply role");
    }
}

#[test]
fn a_job_that_guards_in_any_way_passes() {
    let (plan, apply) = (role_arn("plan"), role_arn("apply"));
    let pair = [
        ("EKSTOKEN_PLAN_ROLE", &plan),
        ("EKSTOKEN_APPLY_ROLE", &apply),
    ];
    let hcp = [
        ("TFC_AWS_PLAN_ROLE_ARN", &plan),
        ("TFC_AWS_APPLY_ROLE_ARN", &apply),
    ];
    for variables in [&pair[..], &pair[1..], &hcp] {
        let mut rig = Rig::new();
        rig.write("infra/main.tf", BARE);
        for (name, value) in variables {
            rig.set(name, value);
        }
        rig.run("terraform check infra --plan-role plan --fail-on warning")
            .ok();
        // The job that applies expects another role than the one that plans.
        rig.set("EKSTOKEN_EXPECT_ROLE", "plan")
            .run("terraform check infra")
            .ok();
    }
}

#[test]
fn a_variable_that_may_be_blank_declares_no_role() {
    let rig = Rig::new();
    let source = BARE.replace("exec {", "exec {\nenv = { EKSTOKEN_PLAN_ROLE = var.role }");
    for (default, in_plan) in [("", "job_variables"), ("plan", "guarded")] {
        let source = format!("{source}variable \"role\" {{ default = {default:?} }}\n");
        rig.write("infra/main.tf", &source);
        rig.write_plan(STATE, &[("main.tf", &source)]);
        let checked = rig.run("terraform check infra --output json").json();
        assert_eq!(checked["providers"][0]["guard"], "job_variables");
        let scanned = rig.run("scan tfplan --output json").json();
        assert_eq!(scanned["files"][0]["providers"][0]["guard"], in_plan);
    }
}
