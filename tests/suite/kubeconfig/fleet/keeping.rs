//! No command changes who signs unasked.

use serde_json::{Value, json};

use super::{SEARCH, account, add_cluster, arn, with_fleet};
use crate::kubeconfig::CONFIG;
use crate::rig::Rig;
use crate::simulator::canonical;

const REGION: &str = "eu-west-1";

fn search(role: &str, options: &str) -> String {
    format!("kubeconfig add --all --sso-role {role} --regions {REGION} --alias {{name}} {options}")
}

fn entry(rig: &Rig, context: &str) -> Value {
    let config = rig.yaml(CONFIG);
    let find = |list: &str, name: &Value| {
        config[list]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["name"] == *name)
            .unwrap()
    };
    find(
        "users",
        &find("contexts", &json!(context))["context"]["user"],
    )["user"]["exec"]
        .clone()
}

fn arguments(rig: &Rig, context: &str) -> String {
    let args: Vec<String> = serde_json::from_value(entry(rig, context)["args"].take()).unwrap();
    args.join(" ")
}

#[test]
fn a_second_role_gets_only_the_contexts_that_are_new() {
    let rig = with_fleet(&[(0, REGION, "prod"), (1, REGION, "lab")]);
    rig.aws.world().portal.unassigned = vec![account(1)];
    rig.run(&search("ReadOnly", ""))
        .ok()
        .stderr_has("kubectl now uses prod");
    rig.aws.world().portal.unassigned.clear();
    rig.run(&search("Admin", ""))
        .ok()
        .stdout_has("1 context added, 0 updated, 0 removed, 1 unchanged")
        .stderr_has("kept the signer of 1 context. To replace it, add --force");
    assert!(arguments(&rig, "prod").contains("--sso-session work --sso-role ReadOnly"));
    assert!(arguments(&rig, "lab").contains("Admin"));

    // Both searches now find a new cluster, and neither may take its name.
    add_cluster(&rig, 0, REGION, "new");
    rig.run("kubeconfig sync")
        .exits(2)
        .stderr_has("Put {role} in --alias");
    assert_eq!(rig.names(CONFIG, "contexts"), ["prod", "lab"]);

    rig.run(&search("Admin", "--force"))
        .ok()
        .stderr_has("context prod changes from");
    assert!(arguments(&rig, "prod").contains("Admin"));
}

#[test]
fn flags_and_names_stay() {
    let rig = with_fleet(&[(0, REGION, "a")]);
    rig.run(&search("Dev", "--auto-login=false")).ok();
    rig.write(
        CONFIG,
        rig.read(CONFIG).replace("- name: a\n", "- name: mine\n"),
    );
    rig.run(&search("Dev", "--timeout 9")).ok();
    rig.run("kubeconfig sync").ok();
    assert_eq!(rig.names(CONFIG, "contexts"), ["mine"]);
    let arguments = arguments(&rig, "mine");
    assert!(
        arguments.contains("--auto-login=false") && arguments.contains("--timeout 9"),
        "{arguments}"
    );
}

#[test]
fn roles_and_accounts_go_by_their_names() {
    let rig = with_fleet(&[(0, REGION, "a"), (1, REGION, "b")]);
    rig.aws.world().portal.roles = vec!["ReadOnly", "Admin"];
    for command in [
        "--all",
        "--all --sso-session work",
        "--name a --account team-0",
    ] {
        rig.run(&format!("kubeconfig add {command}"))
            .fails(2, "you have Admin, ReadOnly");
    }
    rig.run(&search("Amdin", ""))
        .fails(6, "you have Admin, ReadOnly");
    rig.token(&format!("--sso-role Amdin --account {}", account(0)))
        .fails(6, "you have Admin, ReadOnly");
    rig.run(&search("Admin", "--account team-9"))
        .fails(6, "Give one of team-0, team-1");
    rig.run(&search("Admin", "--sso-role ReadOnly"))
        .fails(2, "Put {role} in --alias");

    let both = format!("--sso-role Admin --sso-role ReadOnly --account Team-1 --region {REGION}");
    rig.run(&format!("kubeconfig add --all {both}")).ok();
    let names = ["Admin", "ReadOnly"].map(|role| format!("{role}@{}/{REGION}/b", account(1)));
    assert_eq!(rig.names(CONFIG, "contexts"), names);
    let before = rig.read(CONFIG);
    rig.run("kubeconfig sync").ok();
    assert_eq!(rig.read(CONFIG), before);
}

#[test]
fn sync_follows_the_records_of_each_version() {
    for stored in [
        include_str!("../../../stored/kubeconfig-search-v1.yaml"),
        include_str!("../../../stored/kubeconfig-search-v2.yaml"),
    ] {
        let rig = with_fleet(&[(0, REGION, "c"), (1, REGION, "b")]);
        rig.run("kubeconfig sync")
            .fails(3, "no context records a search");
        rig.write(CONFIG, stored);
        rig.run("kubeconfig sync --dry-run")
            .ok()
            .stderr_has("context a would be removed");
        assert_eq!(rig.read(CONFIG), stored);
        rig.run("kubeconfig sync")
            .ok()
            .stdout_has("Removed context a")
            .stdout_has("Added new context c");
        assert_eq!(rig.names(CONFIG, "contexts"), ["b", "c"]);
    }
}

/// The profiles `prod-admin`, `prod-ro` and `default`, each a user of that name, and the cluster `prod`.
fn with_profiles() -> Rig {
    let mut rig = Rig::with_clusters(&["prod"]);
    let profiles = ["prod-admin", "prod-ro", "default"]
        .map(|name| format!("[{name}]\n{}", rig.aws.user(name).as_settings()));
    rig.sign_out().write(".aws/credentials", profiles.concat());
    rig
}

#[test]
fn one_cluster_changes_its_identity_only_for_one_that_is_given() {
    let mut rig = with_profiles();
    rig.run("kubeconfig add --all --profiles prod-*")
        .fails(2, "Put {profile} in --alias");
    let add = "eks update-kubeconfig --name prod --alias prod";
    rig.become_user("granted")
        .run(add)
        .ok()
        .stderr_has("names no identity");
    rig.set("AWS_PROFILE", "prod-ro")
        .run(add)
        .ok()
        .lacks("names no identity");
    assert!(arguments(&rig, "prod").ends_with("--profile prod-ro"));
    rig.unset("AWS_PROFILE")
        .run(&format!("{add} --timeout 9"))
        .ok();
    assert!(arguments(&rig, "prod").ends_with("--profile prod-ro --timeout 9"));
    rig.run(&format!("{add} --profile prod-admin")).ok();
    assert!(arguments(&rig, "prod").ends_with("--profile prod-admin"));
}

/// Who each context signs as, in a shell with nothing exported and in one with a profile.
fn signers(rig: &Rig) -> Vec<(String, String)> {
    let mut signers = Vec::new();
    for context in rig.names(CONFIG, "contexts") {
        for profile in [None, Some(("AWS_PROFILE", "prod-admin"))] {
            let entry = entry(rig, &context);
            let mut command = rig.command(crate::rig::ekstoken(), "");
            command
                .args(serde_json::from_value::<Vec<String>>(entry["args"].clone()).unwrap())
                .envs(profile);
            for variable in entry["env"].as_array().into_iter().flatten() {
                command.env(
                    variable["name"].as_str().unwrap(),
                    variable["value"].as_str().unwrap(),
                );
            }
            signers.push((
                context.clone(),
                canonical(&rig.start(&mut command).finish().signer()),
            ));
        }
    }
    signers
}

#[test]
fn no_sequence_of_searches_sync_and_convert_changes_a_signer() {
    let mut random = fastrand::Rng::with_seed(22);
    let mut successes = 0;
    for _ in 0..4 {
        let mut rig = with_profiles();
        let role = rig.aws.role("admin");
        rig.write(
            ".aws/config",
            format!(
                "[sso-session work]\nsso_start_url = {}\nsso_region = {REGION}\n",
                super::START_URL
            ),
        );
        rig.sso_sign_in("work", 3600);
        rig.aws
            .world()
            .portal
            .accounts
            .insert(crate::simulator::ACCOUNT.into(), "main".into());
        let cluster = rig.aws.world().eks.clusters["prod"]["arn"].clone();
        let exec = json!({
            "apiVersion": "client.authentication.k8s.io/v1beta1", "command": "aws",
            "args": ["eks", "get-token", "--cluster-name", "prod"],
            "env": [{ "name": "AWS_PROFILE", "value": "prod-ro" }],
        });
        let config = json!({
            "contexts": [{ "name": "prod", "context": { "cluster": cluster, "user": cluster } }],
            "users": [{ "name": cluster, "user": { "exec": exec } }],
        });
        rig.write(CONFIG, config.to_string());
        let mut known = signers(&rig);
        for _ in 0..8 {
            match random.u8(..4) {
                0 => _ = rig.become_user("exported"),
                1 => {
                    _ = rig.set(
                        "AWS_PROFILE",
                        random.choice(["prod-ro", "prod-admin"]).unwrap(),
                    )
                }
                _ => {}
            }
            let with_role = format!("--role-arn {role}");
            let identities = [
                "",
                "--profile prod-admin",
                "--profiles prod-r*",
                "--sso-role Admin",
                "--sso-role Dev",
                &with_role,
            ];
            let alias = random
                .choice([
                    "",
                    "--alias {name}",
                    "--alias x-{name}",
                    "--alias y --user-alias me",
                ])
                .unwrap();
            let command = match random.u8(..6) {
                0 => "kubeconfig sync".to_owned(),
                1 => "kubeconfig convert".to_owned(),
                _ => format!(
                    "kubeconfig add --all {} {alias} --prune",
                    random.choice(identities).unwrap()
                ),
            };
            successes += usize::from(rig.run(&command).code == Some(0));
            let now = signers(rig.sign_out().unset("AWS_PROFILE"));
            assert_eq!(now[..known.len()], known, "{command}\n{}", rig.read(CONFIG));
            known = now;
        }
    }
    assert!(successes > 24, "{successes}");
}

#[test]
fn barred_regions_are_named_and_a_rejected_session_is_a_failure() {
    let rig = with_fleet(&[(0, REGION, "a")]);
    rig.aws.world().eks.barred_regions = vec!["us-west-2"];
    let everywhere = format!("{SEARCH} --regions all");
    rig.run(&everywhere)
        .ok()
        .stderr_has("skipped us-west-2 in team-0");
    assert_eq!(rig.names(CONFIG, "contexts"), [arn(0, REGION, "a")]);
    rig.run(&format!("{SEARCH} --regions us-west-2")).exits(6);
    rig.aws.world().eks.regions_rejecting = vec!["af-south-1"];
    rig.run(&everywhere)
        .exits(6)
        .stderr_has("a session from STS's global endpoint");
}

#[test]
fn a_region_that_does_not_answer_is_waited_for_once() {
    let rig = super::signed_in_to_sso();
    rig.aws.fleet(&[REGION], "https://cluster.example", "Q0E=");
    let silence = crate::simulator::Fault::Delay(std::time::Duration::from_secs(3));
    rig.aws.fail_action("GET /clusters", 100, silence);
    rig.run(&format!("{SEARCH} --regions {REGION} --timeout 1"))
        .exits(7);
    assert!(
        rig.aws.count("GET /clusters") < 40,
        "each of the 40 accounts waited"
    );
}

#[test]
fn convert_writes_a_full_path_and_cache_process_and_takes_both_back() {
    let mut rig = Rig::new();
    let before = "users:\n- name: u\n  user:\n    exec:\n      apiVersion: client.authentication.k8s.io/v1beta1\n      \
        command: aws\n      args:\n      - eks\n      - get-token\n      - --cluster-name\n      - prod\n";
    rig.write(CONFIG, before);
    rig.set("PATH", "/usr/bin:/bin");
    for _ in 0..2 {
        assert_eq!(
            rig.run("kubeconfig convert --cache-process").ok().stderr,
            ""
        );
        let exec = &rig.yaml(CONFIG)["users"][0]["user"]["exec"];
        assert!(std::path::Path::new(exec["command"].as_str().unwrap()).is_absolute());
        assert_eq!(
            exec["args"],
            json!([
                "eks",
                "get-token",
                "--cluster-name",
                "prod",
                "--cache-process"
            ])
        );
    }
    rig.run("kubeconfig convert --revert").ok();
    assert_eq!(rig.read(CONFIG), before);
}
