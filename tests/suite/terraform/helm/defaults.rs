//! The helm provider with nothing but the cluster's name, against a cluster that turns it down.

use std::net::TcpListener;

use crate::simulator::role_arn;
use crate::terraform::stack::{Stack, exec_attributes};
use crate::terraform::{REFUSAL, STOPPING, objects};

in_both!(a_denied_run_is_stopped_and_a_healthy_one_never);

const PLUGIN: &str = "ekstoken token --cluster-name prod";
const UNAUTHORIZED: &str = "401 Unauthorized";
const SEVERAL_VARIABLES: &str = r#"env = { A = "1", B = "2", C = "3", D = "4" }"#;
/// What AmazonEKSViewPolicy allows.
const VIEW: &str = "system:aggregate-to-view";

fn a_denied_run_is_stopped_and_a_healthy_one_never(program: &'static str) {
    let mut stack = Stack::installed(program);
    let Stack { rig, cluster, .. } = &stack;
    rig.aws.cluster("prod", &cluster.url, &cluster.ca_data());
    for role in ["plan", "apply", "viewer", "team", "viewing-team", "mapper"] {
        rig.aws.access_entry("prod", &role_arn(role), &[]);
    }
    for role in ["viewer", "viewing-team", "mapper"] {
        cluster.bind(rig, &role_arn(role), VIEW);
    }
    for role in ["team", "viewing-team"] {
        let user = role_arn(role);
        let bind = format!("create rolebinding {role} --clusterrole cluster-admin --user {user}");
        cluster.admin(rig, &bind).ok();
    }

    a_401_stops_it_with_or_without_the_lookup(&mut stack);
    the_view_policy_stops_it(&mut stack);
    it_is_found_behind_a_shim_and_hidden_variables(&mut stack);
    rights_in_one_namespace_are_enough(&mut stack);
    a_cluster_that_cannot_be_asked_gets_the_token(&mut stack);
    the_config_map_driver_needs_no_secrets(&mut stack);
}

#[track_caller]
fn assert_healthy(stack: &Stack) {
    stack
        .run("apply -auto-approve")
        .ok()
        .says("No changes")
        .lacks(STOPPING);
}

fn deny_the_lookup(stack: &Stack) {
    stack.rig.run("cache clear").ok();
    stack.rig.aws.world().eks.denied = vec!["DescribeCluster"];
}

fn a_401_stops_it_with_or_without_the_lookup(stack: &mut Stack) {
    stack.rig.become_role("stranger");
    stack.use_plugin(PLUGIN);
    let run = stack.run("destroy -auto-approve");
    stack.assert_stopped(&run, UNAUTHORIZED);
    run.says("role/stranger. It may be a passing fault")
        .says("ekstoken doctor");
    // After a wrapper that reorders the variables, it takes the cluster's own 401.
    stack.use_plugin(&format!("sh -c 'exec {PLUGIN}'"));
    stack.assert_stopped(&stack.run("destroy -auto-approve"), UNAUTHORIZED);

    deny_the_lookup(stack);
    for exec in [
        format!("{}\n{SEVERAL_VARIABLES}", exec_attributes(PLUGIN)),
        exec_attributes(&format!("sh -c '{PLUGIN}; exit $?'")),
    ] {
        stack.use_exec(&exec);
        stack.assert_stopped(&stack.run("destroy -auto-approve"), UNAUTHORIZED);
    }

    stack.use_plugin(&format!("{PLUGIN} --verify=false"));
    let calls = stack.rig.aws.actions().len();
    stack.assert_stopped(
        &stack.run("apply -refresh-only -auto-approve"),
        UNAUTHORIZED,
    );
    assert_eq!(stack.rig.aws.actions().len(), calls);
    stack.rig.aws.world().eks.denied.clear();
}

fn the_view_policy_stops_it(stack: &mut Stack) {
    stack.rig.become_role("viewer");
    stack.use_plugin(PLUGIN);
    let run = stack.run("destroy -auto-approve");
    stack.assert_stopped(&run, "role/viewer cannot list Secrets in any namespace");
    run.says("ekstoken doctor");

    // With the asking off, the provider takes the release for gone.
    stack.use_plugin(&format!("{PLUGIN} --verify=false"));
    stack.run("plan").ok().says("1 to add");

    // No module turns off what the job turned on.
    let exec = exec_attributes(&format!("{PLUGIN} --verify=false --server ''"));
    stack.use_exec(&format!("{exec}\nenv = {{ EKSTOKEN_VERIFY = \"false\" }}"));
    stack.rig.set("EKSTOKEN_VERIFY", "true");
    stack.assert_stopped(&stack.run("destroy -auto-approve"), "cannot list Secrets");
    stack.rig.unset("EKSTOKEN_VERIFY");
}

fn it_is_found_behind_a_shim_and_hidden_variables(stack: &mut Stack) {
    stack.rig.become_role("plan");
    stack
        .rig
        .shell("mkdir shims && cp /usr/bin/timeout shims/ekstoken")
        .ok();
    let shim = stack.rig.path("shims/ekstoken");
    // A process that starts with no variables shows none, as macOS's shells do.
    let hiding = stack.script(
        "hiding",
        "export -p >\"$HOME/variables\"\n\
         exec env -i /bin/sh -c '. \"$0\"; \"$@\"; exit $?' \"$HOME/variables\" \"$@\"",
    );
    // One that sets its own title overwrites them with NULs.
    let titled = stack.script(
        "titled",
        "exec perl -e 'my %kept = %ENV; open my $memory, \"+<\", \"/proc/self/mem\" or die; \
         open my $stat, \"<\", \"/proc/self/stat\"; my ($from, $to) = (split \" \", <$stat>)[49, 50]; \
         %ENV = %kept; sysseek $memory, $from, 0; syswrite $memory, \"\\0\" x ($to - $from) or die; \
         exit(system(@ARGV) >> 8)' \"$@\"",
    );
    for wrapper in [format!("{shim} 300"), hiding, titled] {
        stack.use_plugin(&format!("{wrapper} {PLUGIN} --plan-role plan"));
        stack.assert_stopped(&stack.run("destroy -auto-approve"), REFUSAL);
    }
}

fn rights_in_one_namespace_are_enough(stack: &mut Stack) {
    stack.use_plugin(PLUGIN);
    for role in ["team", "viewing-team"] {
        stack.rig.become_role(role);
        assert_healthy(stack);
    }
}

fn a_cluster_that_cannot_be_asked_gets_the_token(stack: &mut Stack) {
    stack.rig.become_role("apply");
    // The provider goes through a tunnel, and the address that EKS gives is silent.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let private = format!("https://{}", silent.local_addr().unwrap());
    stack.rig.aws.world().eks.clusters.get_mut("prod").unwrap()["endpoint"] = private.into();
    stack.rig.run("cache clear").ok();
    stack.use_plugin(&format!("{PLUGIN} --timeout 2"));
    let run = stack.run("destroy -auto-approve");
    stack.assert_stopped(&run, "timed out");
    run.says("Behind a tunnel, give --server and --ca-data");
    let (server, ca_data) = (&stack.cluster.url, stack.cluster.ca_data());
    stack.use_plugin(&format!("{PLUGIN} --server {server} --ca-data {ca_data}"));
    assert_healthy(stack);
    stack.rig.aws.world().eks.clusters.get_mut("prod").unwrap()["endpoint"] =
        stack.cluster.url.as_str().into();

    // Only the provider's calls can now tell of a 401, and none of these is one.
    deny_the_lookup(stack);
    for wrapped in [
        PLUGIN.to_owned(),
        format!("sh -c 'exec {PLUGIN}'"),
        format!("sh -c '{PLUGIN} >/dev/null; {PLUGIN}; exit $?'"),
        format!("bash -c '{PLUGIN} >/dev/null; {PLUGIN}'"),
    ] {
        stack.use_exec(&format!(
            "{}\n{SEVERAL_VARIABLES}",
            exec_attributes(&wrapped)
        ));
        assert_healthy(stack);
    }
    stack.use_plugin(&format!("sh -c '{PLUGIN} >/dev/null; exec {PLUGIN}'"));
    assert_healthy(stack);
    stack.rig.aws.world().eks.denied.clear();
}

fn the_config_map_driver_needs_no_secrets(stack: &mut Stack) {
    stack.use_plugin(PLUGIN);
    stack.run("destroy -auto-approve").ok().says("1 destroyed");
    let user = role_arn("mapper");
    for args in [
        "create clusterrole mapper --verb * --resource configmaps".to_owned(),
        format!("create rolebinding mapper --clusterrole mapper --user {user}"),
    ] {
        stack.cluster.admin(&stack.rig, &args).ok();
    }
    let use_config_maps = |stack: &Stack, plugin: &str| {
        let provider = stack.cluster.helm_provider(&exec_attributes(plugin));
        let provider = provider.replacen("{\n", "{\nhelm_driver = \"configmap\"\n", 1);
        stack.rig.write("module/providers.tf", provider);
    };

    stack.rig.become_role("mapper");
    use_config_maps(
        stack,
        &format!("env HELM_DRIVER=configmap {PLUGIN} --verify"),
    );
    stack.run("apply -auto-approve").ok().says("1 added");
    use_config_maps(stack, PLUGIN);
    assert_healthy(stack);
    assert_eq!(objects(&stack.rig, &stack.cluster), 1);

    stack.rig.become_role("team");
    use_config_maps(
        stack,
        &format!("env HELM_DRIVER=configmap {PLUGIN} --verify"),
    );
    let run = stack.run("destroy -auto-approve");
    stack.assert_stopped(&run, "cannot list ConfigMaps across all namespaces");
    run.says("name each with --namespace");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_variable_that_repeats_the_jobs_is_not_taken_for_a_401() {
    let stack = Stack::new("terraform");
    stack.script("get-token", &format!("exec {PLUGIN} --verify=false"));
    stack.use_exec("command = \"get-token\"\nenv = { AWS_REGION = \"eu-west-1\", OTHER = \"x\" }");
    let releases = "resource \"helm_release\" \"many\" {\n\
        count = 8\nname = \"r${count.index}\"\nchart = \"./chart\"\n}\n";
    stack.rig.write("module/main.tf", releases);
    stack.run("apply -auto-approve").ok().says("8 added");
}
