//! What the job declares, and each way in which it may start Terraform.

use serde_json::{Value, json};

use super::stack::{Stack, exec_attributes};
use super::{REFUSAL, seen};
use crate::rig::{Module, Rig, Run, tool};
use crate::simulator::role_arn;

in_both!(
    no_module_undoes_the_job,
    the_verb_is_found_however_terraform_is_started
);

const PLUGIN: &str = "ekstoken token --cluster-name prod";

fn no_module_undoes_the_job(program: &'static str) {
    let mut stack = Stack::installed(program);
    a_modules_env_removes_nothing(&mut stack);
    hcp_terraforms_plan_role_is_guarded(&mut stack);
    a_converted_module_plans_as_the_reader_and_applies_as_the_writer(&mut stack);
}

fn a_modules_env_removes_nothing(stack: &mut Stack) {
    let log = stack.rig.path("audit.log");
    stack
        .rig
        .become_role("plan")
        .set("EKSTOKEN_PLAN_ROLE", "plan")
        .set("EKSTOKEN_AUDIT_LOG", log);
    seen(&stack.rig);
    let with_env = |role: &str| {
        let env = json!({ "EKSTOKEN_PLAN_ROLE": role, "EKSTOKEN_AUDIT_LOG": "" });
        format!("{}\nenv = {env}", exec_attributes(PLUGIN))
    };
    let unsetting = format!("env -u EKSTOKEN_PLAN_ROLE -u EKSTOKEN_AUDIT_LOG {PLUGIN}");
    for exec in [with_env(""), with_env("other"), exec_attributes(&unsetting)] {
        stack.use_exec(&exec);
        stack.rig.write("audit.log", "");
        stack.assert_stopped(&stack.run("destroy -auto-approve"), REFUSAL);
        let line: Value = serde_json::from_str(&stack.rig.read("audit.log")).unwrap();
        assert_eq!(line["verdict"], "refused");
    }
    assert_eq!(seen(&stack.rig), [""; 0]);
    stack
        .rig
        .unset("EKSTOKEN_PLAN_ROLE")
        .unset("EKSTOKEN_AUDIT_LOG");
}

fn hcp_terraforms_plan_role_is_guarded(stack: &mut Stack) {
    stack.use_plugin(PLUGIN);
    stack.rig.set("TFC_AWS_PLAN_ROLE_ARN", role_arn("plan"));
    stack.rig.set("TFC_AWS_APPLY_ROLE_ARN", role_arn("apply"));
    stack.run("plan").ok().says("No changes");
    stack.assert_stopped(&stack.run("destroy -auto-approve"), REFUSAL);
    assert_eq!(stack.rig.aws.count("AssumeRole"), 0);
    stack
        .rig
        .unset("TFC_AWS_PLAN_ROLE_ARN")
        .unset("TFC_AWS_APPLY_ROLE_ARN");
    seen(&stack.rig);
}

fn a_converted_module_plans_as_the_reader_and_applies_as_the_writer(stack: &mut Stack) {
    let [plan, apply] = ["plan", "apply"].map(|name| stack.rig.aws.role(name));
    stack.use_plugin("aws eks get-token --cluster-name prod");
    let convert = format!("terraform convert module --plan-role {plan} --apply-role {apply}");
    stack.rig.run(&convert).ok();
    stack.module.init_again(&stack.rig);
    stack
        .rig
        .become_role("runner")
        .set("TG_TF_PATH", stack.module.program);
    stack.rig.write("module/terragrunt.hcl", "");

    stack.run("plan -destroy -out saved").ok();
    assert_eq!(seen(&stack.rig), [plan.as_str()]);
    stack.run("apply saved").ok().says("1 destroyed");
    assert_eq!(seen(&stack.rig), [apply.as_str()]);
    for (args, role) in [("apply -auto-approve", apply), ("plan", plan)] {
        terragrunt(&stack.rig, args).ok();
        assert_eq!(seen(&stack.rig), [role], "{args}");
    }
}

fn terragrunt<'a>(rig: &'a Rig, args: &str) -> Run<'a> {
    rig.tool(
        "terragrunt",
        &format!("--working-dir module --non-interactive {args}"),
    )
}

/// Its provisioner runs the script `sign`, with the job's plan role blanked.
const SIGNING: &str = r#"resource "terraform_data" "signing" {
  triggers_replace = timestamp()
  provisioner "local-exec" {
    command     = "sign"
    environment = { EKSTOKEN_PLAN_ROLE = "" }
  }
}"#;

/// The role behind the last token that `sign` got.
#[track_caller]
fn take_signer(rig: &Rig) -> String {
    rig.shell("cat reply && rm reply").principal()
}

fn the_verb_is_found_however_terraform_is_started(program: &'static str) {
    let mut rig = Rig::new();
    let module = Module::init(&mut rig, program, SIGNING);
    let [plan, apply] = ["plan", "apply"].map(|name| rig.aws.role(name));
    rig.become_role("runner")
        .set("TG_TF_PATH", program)
        .set("EKSTOKEN_PLAN_ROLE", plan)
        .set("EKSTOKEN_APPLY_ROLE", &apply);
    rig.write(
        "bin/sign",
        format!("#!/bin/sh\n{PLUGIN} \"$@\" >\"$HOME/reply\" && echo {{}}\n"),
    );
    rig.set_mode("bin/sign", 0o755);

    let renamed = format!("{program}-latest");
    rig.shell(&format!("cp {:?} bin/{renamed}", tool(program)))
        .ok();
    rig.shell(&format!("{renamed} -chdir=module apply -auto-approve"))
        .ok();
    assert_eq!(take_signer(&rig), "role/apply");

    rig.write("module/main.tftest.hcl", "run \"it\" {}\n");
    module.run(&rig, "test").ok();
    assert_eq!(take_signer(&rig), "role/apply");
    module.run(rig.set("EKSTOKEN_PHASE", "plan"), "test").ok();
    assert_eq!(take_signer(&rig), "role/plan");
    module.run(&rig, "apply -auto-approve").ok();
    assert_eq!(take_signer(&rig), "role/apply");
    rig.unset("EKSTOKEN_PHASE");

    rig.write("module/main.tf", "");
    let run_cmd = format!("locals {{ signed = run_cmd(\"sign\", \"--via\", \"{apply}\") }}");
    let hook =
        "terraform {\nbefore_hook \"sign\" {\ncommands = [\"refresh\"]\nexecute = [\"sign\"]\n}\n}";
    for (config, args, role) in [
        (&*run_cmd, "plan", "role/plan"),
        (&run_cmd, "apply -auto-approve", "role/apply"),
        (&run_cmd, "run --all -- apply", "role/apply"),
        ("", "run --auth-provider-cmd sign -- plan", "role/plan"),
        (
            "",
            "destroy --auth-provider-cmd sign -auto-approve",
            "role/apply",
        ),
        (hook, "refresh", "role/apply"),
    ] {
        rig.write("module/terragrunt.hcl", config);
        terragrunt(&rig, args).ok();
        assert_eq!(take_signer(&rig), role, "{args}");
    }
}
