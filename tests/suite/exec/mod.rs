//! `exec`, with ekstoken itself as the client inside. `clients.rs` has the real ones.

#[cfg(unix)]
mod clients;
#[cfg(unix)]
mod process;

use serde_json::json;

use crate::rig::{Rig, Run, ekstoken};
use crate::simulator::role_arn;

/// Contexts that sign as the roles `reader` and `admin`, each through a profile.
fn laptop() -> Rig {
    let mut rig = Rig::new();
    let mut config = format!("[profile base]\n{}", rig.aws.user("dev").as_settings());
    let (mut contexts, mut users) = (Vec::new(), Vec::new());
    for name in ["reader", "admin"] {
        config += &format!(
            "[profile {name}]\nrole_arn = {}\nsource_profile = base\n",
            rig.aws.role(name)
        );
        let exec = json!({
            "apiVersion": "client.authentication.k8s.io/v1beta1", "command": "ekstoken",
            "args": ["token", "--cluster-name", "prod", "--region", "us-east-2"],
            "env": [{ "name": "AWS_PROFILE", "value": name }],
        });
        contexts.push(json!({ "name": name, "context": { "cluster": "c", "user": name } }));
        users.push(json!({ "name": name, "user": { "exec": exec } }));
    }
    rig.write(".aws/config", config);
    let file = json!({ "current-context": "reader", "contexts": contexts, "users": users });
    rig.write(".kube/config", file.to_string());
    use_own_temporary_folder(&mut rig);
    rig
}

fn use_own_temporary_folder(rig: &mut Rig) {
    let folder = rig.path("tmp");
    std::fs::create_dir(&folder).unwrap();
    rig.set("TMPDIR", &folder).set("TMP", &folder);
}

/// Runs ekstoken inside `exec`. In `inner`, `EKSTOKEN` stands for the program again.
fn inside<'a>(rig: &'a Rig, options: &str, inner: &str) -> Run<'a> {
    let mut command = rig.command(ekstoken(), &format!("exec {options} --"));
    command.arg(ekstoken());
    for word in inner.split(' ') {
        command.arg(if word == "EKSTOKEN" {
            ekstoken()
        } else {
            word.into()
        });
    }
    rig.start(&mut command).finish()
}

const TOKEN: &str = "token -i prod";

#[test]
fn the_identity_is_the_options_or_else_the_jobs_or_else_the_current_contexts() {
    let mut rig = laptop();
    assert_eq!(inside(&rig, "", TOKEN).principal(), "role/reader");
    assert_eq!(
        inside(&rig, "--context admin", TOKEN).principal(),
        "role/admin"
    );
    assert_eq!(
        inside(&rig, "--profile base", TOKEN).principal(),
        "user/dev"
    );
    let (plan, apply) = (rig.aws.role("plan"), rig.aws.role("apply"));
    rig.become_user("runner")
        .set("EKSTOKEN_PLAN_ROLE", plan)
        .set("EKSTOKEN_APPLY_ROLE", apply);
    assert_eq!(inside(&rig, "", TOKEN).principal(), "role/plan");
    assert_eq!(
        inside(rig.set("EKSTOKEN_PHASE", "apply"), "", TOKEN).principal(),
        "role/apply"
    );
    assert!(rig.files("tmp").is_empty());
}

#[test]
fn exported_keys_do_not_beat_a_contexts_profile_and_a_named_profile_stays_itself() {
    let mut rig = laptop();
    rig.become_user("exported");
    assert_eq!(
        inside(&rig, "--context admin", TOKEN).principal(),
        "role/admin"
    );
    for (profile, signer) in [("base", "user/dev"), ("reader", "role/reader")] {
        let run = inside(
            &rig,
            "--context admin",
            &format!("{TOKEN} --profile {profile}"),
        );
        assert_eq!(run.principal(), signer);
    }
    let report = inside(&rig, "--context admin", "whoami -i prod --output json").json();
    assert_eq!(report["region"]["name"], "us-east-2");
}

#[test]
fn a_nested_exec_starts_from_the_identity_around_it_unless_it_has_a_context() {
    let rig = laptop();
    let only_admin = crate::simulator::Role {
        trusts: Some(vec!["admin".into()]),
        ..Default::default()
    };
    let deep = rig.aws.role_with("deep", only_admin);
    for (options, signer) in [
        (format!("--role-arn {deep} "), "role/deep"),
        ("--context reader ".into(), "role/reader"),
        (String::new(), "role/admin"),
    ] {
        let run = inside(
            &rig,
            "--context admin",
            &format!("exec {options}-- EKSTOKEN {TOKEN}"),
        );
        assert_eq!(run.principal(), signer);
    }
}

#[test]
fn a_provider_for_another_account_still_starts_from_the_job() {
    let mut rig = laptop();
    let only = |name: &str| crate::simulator::Role {
        trusts: Some(vec![name.into()]),
        ..Default::default()
    };
    let other = "arn:aws:iam::222222222222:role/plan";
    rig.aws.role_with("plan", only("hub"));
    rig.aws.role_with(other, only("hub"));
    let hub = rig.aws.role_with("hub", only("runner"));
    rig.become_user("runner")
        .set("EKSTOKEN_VIA", hub)
        .set("EKSTOKEN_PLAN_ROLE", "arn:aws:iam::*:role/plan")
        .set("EKSTOKEN_APPLY_ROLE", "arn:aws:iam::*:role/apply");
    let run = inside(
        &rig,
        "--account 111122223333",
        &format!("{TOKEN} --account 222222222222"),
    );
    assert_eq!(crate::simulator::canonical(&run.signer()), other);
}

#[test]
fn a_command_does_not_start_without_an_identity_that_the_guard_allows() {
    let mut rig = laptop();
    inside(&rig, "--context absent", "version").fails(3, "no context absent");
    inside(&rig, "--context admin --expect-role reader", "version")
        .fails(10, "is not the expected role");
    rig.set("EKSTOKEN_PHASE", "apply")
        .set("EKSTOKEN_PLAN_ROLE", role_arn("reader"));
    inside(&rig, "--context reader", "version").fails(10, "is a plan role");
    Rig::new()
        .run("exec -- absent")
        .fails(3, "or name an identity with --profile");
    assert!(rig.files("tmp").is_empty());
}

#[test]
fn the_exit_code_is_the_commands_and_127_if_it_is_missing() {
    let rig = laptop();
    inside(&rig, "", "--no-such-flag").exits(2);
    rig.run("exec -- no-such-program -i ''")
        .exits(127)
        .stderr_has("cannot run no-such-program");
    assert!(rig.files("tmp").is_empty());
}

#[test]
fn ekstoken_writes_the_users_own_files_from_inside() {
    let rig = laptop();
    rig.aws.cluster("prod", "https://prod.invalid", "Y2E=");
    inside(
        &rig,
        "--context admin",
        "kubeconfig add --cluster-name prod --profile base --alias new",
    )
    .ok();
    assert_eq!(rig.yaml(".kube/config")["contexts"][2]["name"], "new");
    assert!(rig.files("tmp").is_empty());
}

#[test]
fn credentials_takes_a_context() {
    let rig = laptop();
    let printed = rig.run("credentials --context admin").ok().json();
    let arn = rig.aws.world().keys[printed["AccessKeyId"].as_str().unwrap()]
        .arn
        .clone();
    assert!(arn.contains("assumed-role/admin/"), "{arn}");
}
