//! Programs that stand between a provider and ekstoken.

use crate::rig::tool;
use crate::terraform::stack::{GUARDED_PLUGIN, Stack, exec_attributes};
use crate::terraform::{REFUSAL, STOPPING, TYPED};

in_both!(only_the_helm_providers_own_plugin_stops_it);

fn only_the_helm_providers_own_plugin_stops_it(program: &'static str) {
    let mut stack = Stack::installed(program);
    a_wrapped_plugin_stops_the_helm_provider(&mut stack);
    a_post_renderers_kubectl_stops_nothing(&mut stack);
    other_providers_get_the_exit_code_through_a_wrapper(&mut stack);
}

fn a_wrapped_plugin_stops_the_helm_provider(stack: &mut Stack) {
    stack.rig.become_role("plan");
    // The `exit` keeps a shell from replacing itself with its last command.
    stack.script("get-token", &format!("{GUARDED_PLUGIN}\nexit $?"));
    for wrapped in [
        &format!("sh -c '{GUARDED_PLUGIN}; exit $?'"),
        &format!("timeout 300 {GUARDED_PLUGIN}"),
        "get-token",
        "timeout 300 sh -c 'get-token | cat'",
    ] {
        stack.use_plugin(wrapped);
        stack.assert_stopped(&stack.run("destroy -auto-approve"), REFUSAL);
    }
}

fn a_post_renderers_kubectl_stops_nothing(stack: &mut Stack) {
    const KUBECTLS_FAILURE: &str = "ekstoken: refused";
    stack.use_plugin(GUARDED_PLUGIN);
    stack.rig.become_role("apply");
    stack
        .cluster
        .use_exec(&stack.rig, "v1", "token -i prod --expect-role other");
    let kubectl = format!("{:?} get --raw /version", tool("kubectl"));
    let renderer = stack.rig.path("bin/render");
    stack.rig.write(
        "module/rendered.tf",
        format!(
            r#"resource "helm_release" "rendered" {{
              name       = "rendered"
              chart      = "./chart"
              postrender = {{ binary_path = {renderer:?} }}
            }}"#
        ),
    );

    // Here kubectl is the provider's child, just where a wrapper would be.
    stack.script("render", &format!("exec {kubectl}"));
    let run = stack.run("apply -auto-approve");
    run.exits(1).says("post render").says(KUBECTLS_FAILURE);
    assert!(!run.has(STOPPING), "{run}");

    stack.script(
        "render",
        &format!("{kubectl} >\"$HOME/kubectl.log\" 2>&1\ncat"),
    );
    stack.run("apply -auto-approve").ok().says("1 added");
    let log = stack.rig.read("kubectl.log");
    assert!(log.contains(KUBECTLS_FAILURE), "{log}");
    assert_eq!(
        stack.module.resources(&stack.rig),
        ["helm_release.release", "helm_release.rendered"]
    );
}

fn other_providers_get_the_exit_code_through_a_wrapper(stack: &mut Stack) {
    stack.rig.become_role("plan");
    let provider = stack
        .cluster
        .kubernetes_provider(&exec_attributes("get-token"));
    stack.rig.write("module/typed.tf", provider + TYPED);
    stack.run("init").ok();
    stack
        .run("apply -auto-approve -target kubernetes_config_map_v1.typed")
        .exits(1)
        .says("executable get-token failed with exit code 10");
}
