//! One declaration of roles for many accounts.

use crate::guard::under;
use crate::rig::Rig;
use crate::simulator::{Role, canonical, role_arn, token_url};

pub const SPOKES: [&str; 2] = ["222222222222", "333333333333"];

pub fn spoke_role(account: &str, name: &str) -> String {
    format!("arn:aws:iam::{account}:role/{name}")
}

pub fn cluster_arn(account: &str) -> String {
    format!("arn:aws:eks:us-west-2:{account}:cluster/prod")
}

fn trusting(caller: &str) -> Role {
    Role {
        trusts: Some(vec![caller.to_owned()]),
        ..Role::default()
    }
}

/// A CI job whose OIDC token opens a hub. Only the hub may assume the roles of the spokes.
pub fn job_behind_a_hub() -> Rig {
    let mut rig = Rig::new();
    let hub = rig.aws.role("hub");
    for account in SPOKES {
        for name in ["ci-plan", "ci-apply"] {
            rig.aws
                .role_with(&spoke_role(account, name), trusting("hub"));
        }
    }
    let jwt = rig.aws.world().jwt();
    rig.set("JWT", jwt)
        .set("EKSTOKEN_OIDC", "env:JWT")
        .set("EKSTOKEN_VIA", hub)
        .set("EKSTOKEN_PLAN_ROLE", "arn:aws:iam::*:role/ci-plan")
        .set("EKSTOKEN_APPLY_ROLE", "arn:aws:iam::*:role/ci-apply");
    rig
}

#[test]
fn an_account_picks_its_pair_from_a_wildcard_or_a_list() {
    let mut rig = job_behind_a_hub();
    for is_listed in [false, true] {
        if is_listed {
            let list = |name| SPOKES.map(|account| spoke_role(account, name)).join(",");
            rig.set("EKSTOKEN_PLAN_ROLE", list("ci-plan"))
                .set("EKSTOKEN_APPLY_ROLE", list("ci-apply"));
        }
        for account in SPOKES {
            for (verb, role) in [("plan", "ci-plan"), ("destroy", "ci-apply")] {
                let run = under(&rig, verb, &format!("--account {account}"));
                assert_eq!(canonical(&run.signer()), spoke_role(account, role));
            }
        }
    }
}

#[test]
fn a_clusters_arn_gives_the_name_region_and_account() {
    let rig = job_behind_a_hub();
    let arn = cluster_arn(SPOKES[1]);
    let run = rig.run(&format!("token --cluster-name {arn}"));
    assert_eq!(canonical(&run.signer()), spoke_role(SPOKES[1], "ci-plan"));
    let url = token_url(&run.token()).unwrap();
    assert_eq!(url.host_str(), Some("sts.us-west-2.amazonaws.com"));

    let rig = Rig::signed_in();
    let guarded_only = rig.run(&format!("token --cluster-name {arn} --plan-role ci-plan"));
    assert_eq!(guarded_only.principal(), "user/dev");
    let verbatim = rig.run(&format!("token --cluster-id {arn}")).token();
    assert!(rig.aws.verify(&verbatim, &arn).is_ok());
    let short_account = cluster_arn("42");
    rig.run(&format!("token --cluster-name {short_account}"))
        .fails(2, "12 digits");
}

#[test]
fn no_match_or_two_is_an_error_that_names_them() {
    let mut rig = job_behind_a_hub();
    let [first, second] = SPOKES;
    let other = spoke_role(first, "other-plan");
    rig.token(&format!(
        "--account {first} --plan-role {other} --plan-role arn:aws:iam::*:role/b"
    ))
    .fails(
        2,
        &format!("account {first} has more than one plan role among {other}, arn:"),
    );

    let apply = spoke_role(first, "ci-apply");
    rig.set("EKSTOKEN_APPLY_ROLE", &apply);
    let no_apply_role = format!("account {second} has no apply role among {apply}");
    rig.token(&format!("--account {second}"))
        .fails(2, &no_apply_role);
    rig.run(&format!("token --cluster-name {}", cluster_arn(second)))
        .fails(2, &no_apply_role);

    rig.token("--account 42").fails(2, "12 digits");
    Rig::signed_in()
        .token(&format!("--account {first}"))
        .fails(2, "none is declared");
    assert!(rig.aws.actions().is_empty());
}

#[test]
fn each_hop_is_cached_named_and_shown() {
    let mut rig = job_behind_a_hub();
    rig.aws.role_with("hub", trusting("gate"));
    let via = format!("{},{}", rig.aws.role("gate"), role_arn("hub"));
    rig.set("EKSTOKEN_VIA", via)
        .set("EKSTOKEN_SESSION_NAME", "job-42");
    let options = format!("--account {} --phase apply", SPOKES[0]);

    let signer = format!("arn:aws:sts::{}:assumed-role/ci-apply/job-42", SPOKES[0]);
    assert_eq!(rig.token(&options).signer(), signer);
    let cold = ["AssumeRoleWithWebIdentity", "AssumeRole", "AssumeRole"];
    assert_eq!(rig.aws.actions(), cold);
    assert_eq!(rig.token(&options).signer(), signer);
    assert_eq!(rig.aws.actions(), cold, "a warm call makes no request");

    rig.run(&format!("whoami {options}"))
        .ok()
        .stdout_has("role/gate, from EKSTOKEN_OIDC (cache: hit)")
        .stdout_has("2. assumes arn:aws:iam::111122223333:role/hub, from EKSTOKEN_VIA (cache: hit)")
        .stdout_has("role/ci-apply, from the apply role (cache: hit)")
        .stdout_has("assumed-role/hub/job-42");
    assert!(
        rig.token(&format!("{options} -s flag"))
            .signer()
            .ends_with("/flag")
    );
}

#[test]
fn keys_go_through_the_hub_too_unless_they_are_there_already() {
    let mut rig = job_behind_a_hub();
    let role = spoke_role(SPOKES[0], "ci-plan");
    rig.unset("EKSTOKEN_OIDC").become_user("dev");
    for _ in 0..2 {
        assert_eq!(canonical(&rig.token(&format!("-r {role}")).signer()), role);
    }
    assert_eq!(
        rig.aws.actions(),
        ["GetCallerIdentity", "AssumeRole", "AssumeRole"]
    );

    let from_hub = rig
        .become_role("hub")
        .token(&format!("--account {}", SPOKES[0]));
    assert_eq!(canonical(&from_hub.signer()), role);
    assert_eq!(rig.aws.count("AssumeRole"), 3);
}

#[test]
fn a_chain_that_cannot_work_is_explained() {
    let mut rig = job_behind_a_hub();
    rig.token(&format!("--account {} --duration 2h", SPOKES[0]))
        .fails(2, "to one hour");
    rig.token("").fails(2, "an OIDC sign-in needs a role");
    rig.unset("EKSTOKEN_OIDC")
        .become_user("dev")
        .token("")
        .fails(2, "none to end at");
}

#[test]
fn the_session_name_also_names_a_profiles_role() {
    let mut rig = Rig::new();
    let (role, keys) = (rig.aws.role("plan"), rig.aws.user("dev").as_settings());
    rig.write(
        ".aws/config",
        format!("[default]\nrole_arn = {role}\nsource_profile = default\n{keys}"),
    );
    let run = rig.set("EKSTOKEN_SESSION_NAME", "job-42").token("");
    assert!(run.signer().ends_with("plan/job-42"), "{run}");
}

#[test]
fn the_commands_that_write_entries_carry_the_options() {
    let rig = job_behind_a_hub();
    rig.aws.cluster("prod", "https://127.0.0.1:1", "Q0Eh");
    let (account, hub) = (SPOKES[0], role_arn("hub"));
    let options = format!("--via {hub} --account {account}");
    let in_hcl = format!(r#""--via", "{hub}", "--account", "{account}""#);
    rig.run(&format!("snippet --cluster-name prod {options}"))
        .ok()
        .stdout_has(&in_hcl);

    rig.run(&format!("kubeconfig add --name prod {options}"))
        .ok();
    let entry = rig
        .run("whoami --kubeconfig .kube/config --output json")
        .ok()
        .json();
    assert_eq!(entry["role_arn"], spoke_role(account, "ci-plan"));

    let arn = cluster_arn(SPOKES[1]).replace("us-west-2", "eu-west-1");
    rig.run(&format!("kubeconfig add --name {arn} --kubeconfig by-arn"))
        .ok();
    let entry = rig
        .run("whoami --kubeconfig by-arn --output json")
        .ok()
        .json();
    assert_eq!(entry["role_arn"], spoke_role(SPOKES[1], "ci-plan"));

    let exec = "command = \"aws\"\nargs = [\"eks\", \"get-token\", \"--cluster-name\", \"prod\"]";
    rig.write(
        "module/main.tf",
        format!("provider \"kubernetes\" {{\nexec {{\n{exec}\n}}\n}}\n"),
    );
    rig.run(&format!("terraform convert module {options}")).ok();
    assert!(rig.read("module/main.tf").contains(&in_hcl));
}
