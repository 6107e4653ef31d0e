//! Healthy roots after `convert`, and the everyday ways in which one could lose a release.

use crate::simulator::{PortForward, Proxy, role_arn};
use crate::terraform::stack::{Stack, exec_attributes};
use crate::terraform::{STOPPING, objects};

const AWS_CLI: &str = "aws eks get-token --cluster-name prod";

/// Converts a provider that has the settings of `route` in place of its host.
fn convert(stack: &Stack, route: &str) {
    let provider = stack.cluster.helm_provider(&exec_attributes(AWS_CLI));
    let host = format!("host = {:?}", stack.cluster.url);
    stack
        .rig
        .write("module/providers.tf", provider.replace(&host, route));
    stack
        .rig
        .run("terraform convert module")
        .ok()
        .stdout_has("Run `terraform init`");
}

fn converted(program: &'static str) -> Stack {
    let stack = Stack::installed(program);
    convert(&stack, &format!("host = {:?}", stack.cluster.url));
    stack.run("init").ok();
    stack.rig.drop_provider_hashes("module");
    stack
}

#[track_caller]
fn assert_healthy(stack: &Stack) {
    stack.run("plan").ok().says("No changes").lacks(STOPPING);
}

in_both!(a_missing_plugin_fails_the_plan_and_one_namespace_is_enough);

fn a_missing_plugin_fails_the_plan_and_one_namespace_is_enough(program: &'static str) {
    let mut stack = converted(program);
    let team = role_arn("team");
    let bind = format!("create rolebinding team --clusterrole cluster-admin --user {team}");
    stack.cluster.admin(&stack.rig, &bind).ok();
    stack.rig.become_role("team");
    assert_healthy(&stack);

    // With the namespace named, a 403 is seen although the role may not list namespaces.
    stack.rig.become_role("other-team");
    let run = stack.run("destroy -auto-approve");
    stack.assert_stopped(&run, "cannot list Secrets in namespace default");

    stack.rig.become_role("team").shell("rm bin/ekstoken").ok();
    for args in ["destroy -auto-approve", "apply -refresh-only -auto-approve"] {
        stack.run(args).exits(1).says("data.external.ekstoken");
        assert!(
            stack
                .module
                .resources(&stack.rig)
                .contains(&"helm_release.release".to_owned())
        );
    }
    assert_eq!(objects(&stack.rig, &stack.cluster), 1);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_check_takes_each_tunnel_that_the_provider_takes() {
    let mut stack = converted("terraform");
    let forward = PortForward::start("127.0.0.2", &stack.cluster.url);
    let (http, socks) = (Proxy::start(), Proxy::socks());
    let private = stack.cluster.url.replace("127.0.0.1", Proxy::PRIVATE_HOST);
    let name = "tls_server_name = \"localhost\"";
    stack.rig.write(
        "module/variables.tf",
        "variable \"proxy\" { default = null }",
    );
    stack.rig.set("EKSTOKEN_TIMEOUT", "8");

    for route in [
        format!("host = {private:?}\n{name}\nproxy_url = {:?}", http.url),
        format!("host = {private:?}\n{name}\nproxy_url = {:?}", socks.url),
        // No proxy is used for loopback, and a null one is none.
        format!("host = {:?}\n{name}\nproxy_url = var.proxy", forward.url),
    ] {
        convert(&stack, &route);
        assert_healthy(&stack);
    }
    stack.rig.set("HTTPS_PROXY", "http://127.0.0.1:1");
    assert_healthy(&stack);

    // The check has gone through the tunnel, if it finds the 403 there.
    convert(
        &stack,
        &format!("host = {private:?}\n{name}\nproxy_url = var.proxy"),
    );
    stack
        .rig
        .set("TF_VAR_proxy", &socks.url)
        .become_role("stranger");
    stack.assert_stopped(&stack.run("destroy -auto-approve"), "cannot list Secrets");

    stack.rig.become_role("apply").unset("TF_VAR_proxy");
    convert(&stack, &format!("host = {:?}\n{name}", forward.url));
    forward.cut();
    let run = stack.run("destroy -auto-approve");
    stack.assert_stopped(&run, "cannot reach 127.0.0.2");
    run.says("--tls-server-name or --proxy-url");
}
