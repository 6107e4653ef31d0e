//! `add` beside contexts that it was not asked about, and what it says of the one that it was.

use super::CONFIG;
use crate::rig::{Cluster, Rig, path_list};
use crate::simulator::user_arn;

const ARN: &str = "arn:aws:eks:eu-west-1:111122223333:cluster/prod";
const ADD: &str = "kubeconfig add --name prod";

/// The profiles `ro` and `admin` hold the keys of users with those names.
fn with_profiles(rig: Rig) -> Rig {
    let profiles =
        ["ro", "admin"].map(|name| format!("[{name}]\n{}", rig.aws.user(name).as_settings()));
    rig.write(".aws/credentials", profiles.concat());
    rig
}

#[track_caller]
fn assert_signs_as(rig: &Rig, context: &str, user: &str) {
    rig.run(&format!("whoami --context {context}"))
        .ok()
        .stdout_has(&user_arn(user));
}

#[test]
fn a_second_context_gets_a_user_of_its_own_and_keeps_it() {
    let rig = with_profiles(Rig::with_clusters(&["prod"]));
    rig.run(&format!("{ADD} --profile ro --alias ro")).ok();
    let alike = rig.run(&format!("{ADD} --profile ro --alias alike"));
    assert_eq!(alike.ok().stderr, "");
    for _ in 0..2 {
        rig.run(&format!("{ADD} --profile admin --alias admin"))
            .ok()
            .stderr_has(&format!("context admin has its own user, admin@{ARN}."));
    }
    assert_eq!(rig.names(CONFIG, "users"), [ARN, &format!("admin@{ARN}")]);
    rig.run("kubeconfig add --all").ok();
    rig.run(&format!("{ADD} --alias alike --user-alias {ARN} --force"))
        .ok()
        .stderr_has("context alike changes from signing with --profile ro to");
    for (context, user) in [
        ("ro", "ro"),
        ("admin", "admin"),
        (ARN, "dev"),
        ("alike", "dev"),
    ] {
        assert_signs_as(&rig, context, user);
    }
}

#[test]
fn a_context_in_another_file_keeps_its_signer_and_hears_of_a_new_proxy() {
    let mut rig = with_profiles(Rig::with_clusters(&["prod"]));
    rig.run(&format!(
        "{ADD} --profile ro --alias first --kubeconfig one"
    ))
    .ok();
    let context = format!("contexts: [{{name: ro, context: {{user: '{ARN}', cluster: '{ARN}'}}}}]");
    rig.write("two", context);
    rig.set("KUBECONFIG", path_list(&["one", "two"]));
    let options = "--profile admin --alias first --proxy-url http://localhost:1";
    rig.run(&format!("{ADD} {options} --kubeconfig one"))
        .ok()
        .stderr_has("context ro depends on user")
        .stderr_has("the server or proxy changes for every context");
    assert_signs_as(&rig, "ro", "ro");
    assert_signs_as(&rig, "first", "admin");
}

#[test]
fn a_dropped_guard_is_said_aloud() {
    let rig = Rig::with_clusters(&["prod"]);
    let guarded = format!("{ADD} --expect-role e --plan-role p --verify");
    rig.run(&guarded).ok();
    rig.run(&format!("{guarded} --phase plan"))
        .ok()
        .lacks("loses");
    let original = rig.read(CONFIG);
    for command in [
        "kubeconfig add --all",
        "kubeconfig add --all --dry-run",
        &format!("{ADD} --alias {ARN} --user-alias other"),
    ] {
        rig.write(CONFIG, &original);
        rig.run(command).ok().lacks("loses");
        assert!(rig.read(CONFIG).contains("--expect-role"));
        rig.run(&format!("{command} --force"))
            .ok()
            .stderr_has("loses --expect-role e --phase plan --plan-role p --verify true.");
    }
}

#[test]
fn all_says_that_it_covers_one_region() {
    let rig = Rig::with_clusters(&["prod"]);
    for command in [
        "kubeconfig add --all --region us-east-2 --region eu-west-1",
        "--region=us-east-2 eks update-kubeconfig --all --reg eu-west-1",
    ] {
        rig.run(command)
            .ok()
            .stderr_has("only the last, eu-west-1, counts");
    }
    rig.run("kubeconfig add --all --region eu-west-1 --region eu-west-1")
        .ok()
        .lacks("only the last");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn kubectl_keeps_each_contexts_signer() {
    let rig = with_profiles(Rig::signed_in());
    let cluster = Cluster::start(&rig);
    rig.aws.cluster("prod", &cluster.url, &cluster.ca_data());
    let contexts = format!(
        "x: &x {{args: [token, -i, prod, --profile, ro]}}
clusters: []
contexts:
- {{name: merged, context: {{cluster: '{ARN}', user: merged}}}}
users:
- name: merged
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: ekstoken
      args: [token, -i, prod, --profile, admin]
      <<: *x
"
    );
    rig.write(CONFIG, contexts);
    for name in ["ro", "admin"] {
        rig.run(&format!("{ADD} --profile {name} --alias {name}"))
            .ok();
    }
    rig.run("kubeconfig add --all").ok();
    let assert_all_agree = |context: &str, user: &str| {
        assert_eq!(
            rig.kubectl_user(&format!("--context {context}")),
            user_arn(user)
        );
        assert_signs_as(&rig, context, user);
    };
    for (context, user) in [
        ("ro", "ro"),
        ("admin", "admin"),
        (ARN, "dev"),
        ("merged", "ro"),
    ] {
        assert_all_agree(context, user);
    }
    rig.run(&format!("{ADD} --profile admin --user-alias merged"))
        .ok();
    assert_all_agree("merged", "admin");
}
