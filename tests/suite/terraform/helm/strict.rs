//! `--verify`, for a cluster that turns down a good token. The helm provider takes that too for a
//! release that is gone.

use crate::simulator::role_arn;
use crate::terraform::stack::Stack;

in_both!(a_cluster_that_denies_access_drops_no_release);

const UNAUTHORIZED: &str = "401 Unauthorized";
const FORBIDDEN: &str = "cannot list Secrets";

fn a_cluster_that_denies_access_drops_no_release(program: &'static str) {
    let mut stack = Stack::installed(program);
    let Stack { rig, cluster, .. } = &stack;
    rig.aws.cluster("prod", &cluster.url, &cluster.ca_data());
    for role in ["apply", "team"] {
        rig.aws.access_entry("prod", &role_arn(role), &[]);
    }
    let team = role_arn("team");
    let bind =
        format!("create rolebinding team -n default --clusterrole cluster-admin --user {team}");
    cluster.admin(rig, &bind).ok();

    secrets_are_listed_everywhere_or_in_each_namespace(&mut stack);
    the_variable_verifies_against_the_cluster_that_eks_describes(&mut stack);
    the_snippet_verifies_and_waits_for_a_new_access_entry(&mut stack);
}

fn secrets_are_listed_everywhere_or_in_each_namespace(stack: &mut Stack) {
    stack.rig.become_role("team");
    let verifying = format!(
        "ekstoken token -i prod --verify --server {} --ca-data {}",
        stack.cluster.url,
        stack.cluster.ca_data()
    );
    stack.use_plugin(&verifying);
    stack.assert_stopped(&stack.run("destroy -auto-approve"), FORBIDDEN);

    stack.use_plugin(&format!("{verifying} -n default --namespace kube-system"));
    let run = stack.run("destroy -auto-approve");
    stack.assert_stopped(&run, FORBIDDEN);
    run.says("kube-system");

    stack.use_plugin(&format!("{verifying} --namespace default"));
    let lookups = stack.rig.aws.count("GET /clusters/prod");
    stack.run("plan").ok().says("No changes");
    assert_eq!(stack.rig.aws.count("GET /clusters/prod"), lookups);
}

fn the_variable_verifies_against_the_cluster_that_eks_describes(stack: &mut Stack) {
    stack.use_plugin("ekstoken token -i prod");
    stack
        .rig
        .become_role("stranger")
        .set("EKSTOKEN_VERIFY", "true");
    stack.assert_stopped(&stack.run("destroy -auto-approve"), UNAUTHORIZED);
    stack.rig.unset("EKSTOKEN_VERIFY");
}

fn the_snippet_verifies_and_waits_for_a_new_access_entry(stack: &mut Stack) {
    let snippet = stack
        .rig
        .run("snippet -i prod --provider helm3 --host-from variables");
    stack.rig.write("module/providers.tf", &snippet.ok().stdout);
    stack.module.init_again(&stack.rig);
    stack
        .rig
        .become_role("stranger")
        .set("TF_VAR_cluster_endpoint", &stack.cluster.url)
        .set("TF_VAR_cluster_ca_data", stack.cluster.ca_data());
    stack.assert_stopped(&stack.run("destroy -auto-approve"), UNAUTHORIZED);

    stack.rig.become_role("apply");
    stack.rig.aws.world().staged_rejections = 1;
    stack.run("destroy -auto-approve").ok().says("1 destroyed");
    assert_eq!(stack.rig.aws.world().staged_rejections, 0);
    stack
        .cluster
        .admin(&stack.rig, "get configmap release")
        .exits(1)
        .says("not found");
}
