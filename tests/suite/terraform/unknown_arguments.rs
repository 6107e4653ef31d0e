//! Arguments that Terraform does not know until it applies.

use super::stack::Stack;
use super::{MANIFEST, STOPPING, TYPED, objects};
use crate::rig::{Cluster, Module, Rig};

in_both!(an_empty_cluster_name_stops_the_helm_provider);

/// Its output is unknown at plan time whenever the generation changes.
fn write_cluster(stack: &Stack, generation: u8) {
    let hcl = format!(
        r#"resource "terraform_data" "cluster" {{
          input            = {{ name = "prod", server = {:?} }}
          triggers_replace = {generation}
        }}"#,
        stack.cluster.url
    );
    stack.rig.write("module/cluster.tf", hcl);
}

fn name_the_cluster(stack: &Stack) {
    stack.use_exec(
        r#"command = "ekstoken"
           args = ["token", "--cluster-name", terraform_data.cluster.output.name]"#,
    );
}

fn an_empty_cluster_name_stops_the_helm_provider(program: &'static str) {
    const REASON: &str = "the cluster name is empty";
    let stack = Stack::new(program);
    write_cluster(&stack, 1);
    name_the_cluster(&stack);
    stack.run("apply -auto-approve").ok();

    write_cluster(&stack, 2);
    for args in ["destroy -auto-approve", "plan", "apply -auto-approve"] {
        stack.assert_stopped(&stack.run(args), REASON);
    }
    stack.use_exec("command = \"ekstoken\"\nargs = [\"token\", \"--cluster-name\", null]");
    stack.assert_stopped(&stack.run("apply -auto-approve"), REASON);

    // A cluster that is replaced has an unknown host too, so the provider does not call us.
    name_the_cluster(&stack);
    let known_host = format!("{:?}", stack.cluster.url);
    let provider = stack.rig.read("module/providers.tf");
    let provider = provider.replace(&known_host, "terraform_data.cluster.output.server");
    stack.rig.write("module/providers.tf", provider);
    stack
        .rig
        .tool("helm", "uninstall release --kubeconfig cluster/admin")
        .ok();
    let run = stack.run("apply -auto-approve");
    assert!(!run.ok().has(STOPPING), "{run}");
    assert_eq!(objects(&stack.rig, &stack.cluster), 1);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn an_argument_unknown_at_plan_time_is_explained() {
    let mut rig = Rig::new();
    let cluster = Cluster::start(&rig);
    let providers =
        cluster.providers(r#"["token", "--cluster-name", terraform_data.cluster.output]"#);
    let module = Module::init(
        &mut rig,
        "terraform",
        &format!(
            "{providers}{MANIFEST}resource \"terraform_data\" \"cluster\" {{ input = \"prod\" }}"
        ),
    );
    module
        .run(rig.become_role("plan"), "plan")
        .exits(1)
        .says("kubernetes_manifest.manifest")
        .says("unknown at plan time");

    rig.write(
        "module/main.tf",
        rig.read("module/main.tf")
            .replace(MANIFEST, &TYPED.replace("resource", "data")),
    );
    module
        .run(&rig, "plan")
        .exits(1)
        .says("unknown at plan time");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_host_from_a_data_source_that_waits_is_localhost_and_check_warns_of_it() {
    let mut rig = Rig::new();
    let cluster = Cluster::start(&rig);
    let outputs = serde_json::json!({
        "host": { "value": cluster.url, "type": "string" },
        "ca": { "value": cluster.ca_data(), "type": "string" },
    });
    let state =
        serde_json::json!({ "version": 4, "terraform_version": "1.5.0", "outputs": outputs });
    rig.write("module/cluster.json", state.to_string());
    let provider =
        cluster.kubernetes_provider("command = \"ekstoken\"\nargs = [\"token\", \"-i\", \"prod\"]");
    let rest = format!(
        "variable \"v\" {{}}\nresource \"terraform_data\" \"cluster\" {{\ninput = var.v\n}}\n\
         data \"terraform_remote_state\" \"c\" {{\nbackend = \"local\"\nconfig = {{ path = \"cluster.json\" }}\n\
         depends_on = [terraform_data.cluster]\n}}\n{}",
        super::TYPED
    );
    let output = |name| format!("data.terraform_remote_state.c.outputs.{name}");
    let waiting = provider
        .replace(&format!("{:?}", cluster.url), &output("host"))
        .replace(&format!("{:?}", cluster.ca_data()), &output("ca"));
    let module = Module::init(&mut rig, "terraform", &(waiting + &rest));
    module
        .run(rig.become_role("apply"), "apply -auto-approve -var v=1")
        .ok();
    module
        .run(&rig, "plan -var v=2")
        .exits(1)
        .says("http://localhost");
    rig.run("terraform check module")
        .ok()
        .says("http://localhost");

    rig.write("module/main.tf", provider + &rest);
    module.run(&rig, "plan -var v=2").ok();
    rig.run("terraform check module --fail-on warning").ok();
}
