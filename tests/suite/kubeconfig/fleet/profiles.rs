//! `--profiles`.

use std::io::Write;

use super::{SEARCH, account, arn, with_fleet};
use crate::kubeconfig::CONFIG;
#[cfg(unix)]
use crate::mfa::Terminal;
use crate::rig::{Rig, ekstoken};
use crate::simulator::{Role, user_arn};

fn sso_profile(rig: &Rig, name: &str, number: usize, region: &str) {
    let profile = format!(
        "[profile {name}]\nsso_session = work\nsso_role_name = Dev\nsso_account_id = {}\n\
         region = {region}\n",
        account(number)
    );
    rig.write(".aws/config", rig.read(".aws/config") + &profile);
}

#[test]
fn each_matching_profile_is_searched_in_its_own_region_and_pinned() {
    let regions = ["eu-west-1", "us-east-1", "us-west-2"];
    let mut rig = with_fleet(&[0, 1, 2].map(|number| (number, regions[number], "a")));
    for (number, name) in ["dev-b", "dev-a", "live"].into_iter().enumerate() {
        sso_profile(&rig, name, number, regions[number]);
    }
    rig.become_user("exported").set("EKSTOKEN_OIDC", "github");
    rig.run("kubeconfig add --all --profiles 'dev-*' --profiles dev-a --alias {profile}")
        .ok();
    assert_eq!(rig.names(CONFIG, "contexts"), ["dev-a", "dev-b"]);
    assert_eq!(rig.names(CONFIG, "clusters")[0], arn(1, "us-east-1", "a"));
    rig.run("whoami --context dev-a")
        .ok()
        .stdout_has(&format!("{}:role/", account(1)));
    rig.run("kubeconfig add --all --profiles 'test-?'")
        .fails(3, "matches test-?");

    rig.aws.world().sso.access_tokens.clear();
    rig.run("kubeconfig add --all --profiles * --cache-store none")
        .fails(5, "ekstoken: SSO at");
}

#[test]
fn two_profiles_that_reach_one_cluster_give_one_context_or_one_each() {
    let rig = Rig::with_clusters(&["prod"]);
    let profiles = ["b", "a"].map(|name| format!("[{name}]\n{}", rig.aws.user(name).as_settings()));
    rig.write(".aws/credentials", profiles.concat());
    let search = "kubeconfig add --all --profiles *";
    rig.run(&format!("{search} --alias {{name}}"))
        .fails(2, "Put {profile} in --alias");
    rig.run("kubeconfig add --all --profile a --alias {name}")
        .ok();
    rig.run(&format!("{search} --alias {{name}}")).ok();
    rig.run(&format!(
        "{search} --alias {{profile}} --user-alias {{name}}"
    ))
    .fails(2, "the users of contexts a and b would both be called prod");
    for _ in 0..2 {
        let run = rig.run(&format!("{search} --alias {{profile}}"));
        assert_eq!(run.ok().stderr, "");
    }
    assert_eq!(rig.names(CONFIG, "clusters").len(), 1);
    for (context, user) in [("prod", "a"), ("a", "a"), ("b", "b")] {
        rig.run(&format!("whoami --context {context}"))
            .ok()
            .stdout_has(&user_arn(user));
    }
}

#[test]
#[cfg(unix)]
fn helpers_run_once_each_and_never_together() {
    let rig = Rig::with_clusters(&["prod"]);
    let keys = rig.aws.user("helped");
    let reply = serde_json::json!({
        "Version": 1, "AccessKeyId": keys.id, "SecretAccessKey": keys.secret,
    });
    rig.write("reply", reply.to_string());
    rig.write(
        "helper",
        "echo $1 >>log; sleep 0.2; echo $1 >>log; cat reply",
    );
    let profiles = ["a", "b", "c"]
        .map(|name| format!("[profile {name}]\ncredential_process = sh helper {name}\n"));
    rig.write(".aws/config", profiles.concat());
    rig.run("kubeconfig add --all --profiles * --regions all --alias {profile}")
        .ok();
    assert_eq!(rig.read("log"), "a\na\nb\nb\nc\nc\n");
}

#[test]
#[cfg(unix)]
fn mfa_codes_are_asked_for_in_turn_before_the_progress_bar() {
    let mut rig = Rig::with_clusters(&["prod"]);
    let devices = [("a", "111111"), ("b", "222222"), ("c", "333333")];
    let mut config = format!("[profile keys]\n{}", rig.aws.user("dev").as_settings());
    for (name, code) in devices {
        let role = Role {
            mfa_code: Some(code.into()),
            ..Role::default()
        };
        config += &format!(
            "[profile {name}]\nsource_profile = keys\nrole_arn = {}\nmfa_serial = device-{name}\n",
            rig.aws.role_with(name, role)
        );
    }
    rig.set("TERM", "xterm").write(".aws/config", config);

    let mut terminal = Terminal::open();
    let search = "kubeconfig add --all --profiles ? --alias {profile} --cache-store none";
    let started = terminal.attach(&rig, rig.command(ekstoken(), search));
    for (name, code) in devices {
        let shown = terminal.read_until(&format!(
            "MFA code for device-{name}, to assume {name} in account 111122223333: "
        ));
        assert_eq!(shown.matches("MFA").count(), 1, "{shown}");
        assert!(!shown.contains("Searching"), "{shown}");
        writeln!(terminal.keyboard, "{code}").unwrap();
    }
    started.finish().ok();
    assert!(terminal.rest().contains("Searching ["));
    assert_eq!(rig.names(CONFIG, "contexts"), ["a", "b", "c"]);
}

#[test]
fn a_change_of_sso_role_is_said_aloud() {
    let rig = with_fleet(&[(0, "eu-west-1", "a")]);
    rig.run(&format!("{SEARCH} --regions eu-west-1")).ok();
    rig.run(&format!(
        "{} --regions eu-west-1 --force",
        SEARCH.replace("Dev", "Admin")
    ))
    .ok()
    .stderr_has("to signing with --account 100000000000 --sso-role Admin --sso-session work");
}
