//! `doctor`, as text and as JSON.

use super::Transcript;
use crate::rig::{CLUSTER, Cluster, Rig};
use crate::simulator::{Authority, role_arn};

#[track_caller]
fn check(name: &str, rig: &Rig, note: &str, script: &str) {
    let json = format!("{script} --output json");
    super::check(&format!("doctor/{name}"), rig, note, &[script, &json]);
}

#[test]
fn no_credentials() {
    let note = "Nobody is signed in.";
    check(
        "no-credentials",
        &Rig::new(),
        note,
        "ekstoken doctor -i prod",
    );
}

#[test]
fn no_such_cluster() {
    let rig = Rig::signed_in();
    rig.aws.cluster("staging", "https://127.0.0.1:1", "Q0E=");
    let note = "Signed in as the user dev. The only cluster is staging.";
    check("no-such-cluster", &rig, note, "ekstoken doctor -i prod");
}

#[test]
fn a_wrong_certificate() {
    use base64::Engine;

    let rig = Rig::signed_in();
    let server = rig.aws.listen(Some(&Authority::generate()));
    let other = base64::engine::general_purpose::STANDARD.encode(Authority::generate().ca);
    rig.aws.cluster(CLUSTER, &server.url, &other);
    let note = "Signed in as the user dev. Another authority signed the server's certificate.";
    check("wrong-certificate", &rig, note, "ekstoken doctor -i prod");
}

#[test]
fn a_refusal() {
    let mut rig = Rig::new();
    rig.become_role("ci-plan");
    let script = "ekstoken doctor -i prod --plan-role ci-plan --phase apply";
    check("refusal", &rig, "Signed in as the role ci-plan.", script);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn on_a_real_api_server() {
    let mut rig = Rig::new();
    let cluster = Cluster::start(&rig);
    rig.aws.cluster(CLUSTER, &cluster.url, &cluster.ca_data());
    for role in ["plan", "apply", "viewer"] {
        rig.aws.access_entry(CLUSTER, &rig.aws.role(role), &[]);
    }
    cluster.bind(&rig, &role_arn("viewer"), "system:aggregate-to-view");
    cluster.use_exec(&rig, "v1", "token -i prod");

    let note = "Signed in as the role apply, which may do anything. The context is test.";
    check("healthy", rig.become_role("apply"), note, "ekstoken doctor");

    let note = "Signed in as the role stranger, which has no access entry.";
    let script = "ekstoken doctor -i prod";
    check("no-access-entry", rig.become_role("stranger"), note, script);

    let note = "Signed in as the role viewer, which may not read secrets.";
    let script = "ekstoken doctor -i prod --phase plan";
    check("forbidden", rig.become_role("viewer"), note, script);

    rig.become_role("runner");
    let pair = |plan, apply| {
        let (plan, apply) = (role_arn(plan), role_arn(apply));
        format!("ekstoken doctor -i prod --plan-role {plan} --apply-role {apply}")
    };
    Transcript::default()
        .note("Signed in as the role runner. plan may read everything, and apply do anything.")
        .run(&rig, &pair("plan", "apply"))
        .run(&rig, &(pair("plan", "apply") + " --output json"))
        .note("The two roles the wrong way round.")
        .run(&rig, &pair("apply", "plan"))
        .check("doctor/pair");
}
