//! `whoami`, as text and as JSON.

use super::Transcript;
use crate::rig::Rig;

#[track_caller]
fn check(name: &str, rig: &Rig, note: &str, script: &str) {
    let json = format!("{script} --output json");
    super::check(&format!("whoami/{name}"), rig, note, &[script, &json]);
}

#[test]
fn keys() {
    let note = "The keys of the user dev are exported.";
    check("keys", &Rig::signed_in(), note, "ekstoken whoami");
}

#[test]
fn no_credentials() {
    let note = "Nobody is signed in.";
    check("no-credentials", &Rig::new(), note, "ekstoken whoami");
}

#[test]
fn a_shadowed_profile() {
    let rig = Rig::signed_in();
    let keys = rig.aws.user("work").as_settings();
    rig.write(".aws/credentials", format!("[work]\n{keys}"));
    let note = "The keys of the user dev are exported, and the profile work has others.";
    check("shadowed", &rig, note, "AWS_PROFILE=work ekstoken whoami");
}

#[test]
fn a_chain_of_roles() {
    let rig = Rig::new();
    let first = rig.aws.role("first");
    let profile = format!("[profile p]\nrole_arn = {first}\nsource_profile = base\n");
    rig.write(".aws/config", profile + "role_session_name = me\n");
    let keys = rig.aws.user("dev").as_settings();
    rig.write(".aws/credentials", format!("[base]\n{keys}"));
    let last = rig.aws.role("last");
    check(
        "role",
        &rig,
        "The profile p assumes the role first with the keys of the profile base.",
        &format!("ekstoken whoami -i prod --profile p --role-arn {last}"),
    );
}

#[test]
fn a_pair_of_roles() {
    let mut rig = Rig::new();
    rig.become_role("runner");
    let (plan, apply) = (rig.aws.role("ci-plan"), rig.aws.role("ci-apply"));
    let whoami = format!("ekstoken whoami --plan-role {plan} --apply-role {apply}");
    super::check(
        "whoami/pair",
        &rig,
        "Signed in as the role runner.",
        &[
            &whoami,
            &format!("{whoami} --phase apply"),
            &format!("{whoami} --phase apply --output json"),
        ],
    );
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_context() {
    let rig = Rig::new();
    let cluster = crate::rig::Cluster::start(&rig);
    let keys = rig.aws.user("work").as_settings();
    rig.write(".aws/credentials", format!("[work]\n{keys}"));
    rig.write(
        ".kube/config",
        super::kubeconfig::KUBECONFIG.replace(
            "https://prod.example",
            &format!(
                "{}\n    certificate-authority: ../cluster/ca.pem",
                cluster.url
            ),
        ),
    );
    let note = "The context prod runs `aws eks get-token` with the profile work.";
    check("context", &rig, note, "ekstoken whoami --context prod");
}

#[test]
fn a_refusal() {
    let mut rig = Rig::new();
    rig.become_role("ci-plan");
    rig.write("terraform", "shift; ekstoken whoami \"$@\"; exit $?");
    super::check(
        "whoami/refusal",
        &rig,
        "Signed in as the role ci-plan. ./terraform runs whoami with what follows its verb.",
        &[
            "sh ./terraform apply --plan-role ci-plan --phase plan",
            "sh ./terraform apply --plan-role ci-plan --phase plan --output json",
            "TF_PLUGIN_MAGIC_COOKIE=x ekstoken whoami --plan-role ci-plan",
        ],
    );
}

#[test]
fn the_last_failure() {
    let mut rig = Rig::new();
    rig.become_role("ci-plan");
    Transcript::default()
        .note("Signed in as the role ci-plan.")
        .run(
            &rig,
            "mkdir stack; cd stack; ekstoken token -i prod --expect-role admin",
        )
        .run(&rig, "ekstoken whoami")
        .run(&rig, "ekstoken whoami --output json")
        .check("whoami/last-failure");
}
