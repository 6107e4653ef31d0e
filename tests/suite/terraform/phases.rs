//! What counts as an apply, and who signs in one.

use serde_json::json;

use super::stack::{GUARDED_PLUGIN, Stack, exec_attributes};
use super::{REFUSAL, seen};
use crate::rig::tool;
use crate::simulator::role_arn;

in_both!(the_plan_role_signs_only_in_what_is_known_to_be_a_plan);

/// The cases share a cluster, and each leaves the release installed.
fn the_plan_role_signs_only_in_what_is_known_to_be_a_plan(program: &'static str) {
    let mut stack = Stack::installed(program);
    refresh_is_an_apply_and_import_is_a_plan(&mut stack);
    a_refusal_names_the_source_of_frozen_credentials(&mut stack);
    the_pair_in_the_flags_beats_the_pair_in_the_variables(&mut stack);
    the_binary_outranks_a_script_of_its_name(&mut stack);
    only_the_job_clears_an_unknown_phase(&mut stack);
}

fn the_binary_outranks_a_script_of_its_name(stack: &mut Stack) {
    let program = tool(stack.module.program);
    stack.rig.write(
        "scripts/terraform",
        format!("shift; {program:?} -chdir=module \"$@\"; exit $?"),
    );
    stack.use_plugin(GUARDED_PLUGIN);
    stack.rig.become_role("plan");
    stack.rig.shell("sh scripts/terraform prod plan").ok();
    assert_eq!(seen(&stack.rig), [role_arn("plan")]);
}

fn refresh_is_an_apply_and_import_is_a_plan(stack: &mut Stack) {
    stack.rig.become_role("plan");
    seen(&stack.rig);
    stack.assert_stopped(&stack.run("refresh"), REFUSAL);
    assert_eq!(seen(&stack.rig), [""; 0]);

    stack.run("state rm helm_release.release").ok();
    stack
        .run("import helm_release.release default/release")
        .ok();
    assert_eq!(seen(&stack.rig), [role_arn("plan")]);
    assert_eq!(stack.module.resources(&stack.rig), ["helm_release.release"]);
}

fn a_refusal_names_the_source_of_frozen_credentials(stack: &mut Stack) {
    let planner = stack.rig.aws.session("plan");
    let env = json!({
        "AWS_ACCESS_KEY_ID": planner.id,
        "AWS_SECRET_ACCESS_KEY": planner.secret,
        "AWS_SESSION_TOKEN": planner.token,
    });
    stack.use_exec(&format!("{}\nenv = {env}", exec_attributes(GUARDED_PLUGIN)));
    stack.run("plan -destroy -out saved").ok();
    assert_eq!(seen(&stack.rig), [role_arn("plan")]);

    // The job and the module are both right. Only the saved plan is not.
    stack.use_plugin(GUARDED_PLUGIN);
    stack.rig.become_role("apply");
    let run = stack.run("apply saved");
    stack.assert_stopped(&run, REFUSAL);
    run.says("its credentials come from AWS_ACCESS_KEY_ID");
    assert_eq!(seen(&stack.rig), [""; 0]);
}

fn the_pair_in_the_flags_beats_the_pair_in_the_variables(stack: &mut Stack) {
    let [plan, apply, other_plan, other_apply] =
        ["plan", "apply", "other-plan", "other-apply"].map(|name| stack.rig.aws.role(name));
    stack.use_plugin(&format!(
        "ekstoken token -i prod --plan-role {plan} --apply-role {apply}"
    ));
    stack
        .rig
        .become_role("runner")
        .set("DEFAULT_ROLE", &other_apply)
        .set("EKSTOKEN_PLAN_ROLE", other_plan)
        .set("EKSTOKEN_APPLY_ROLE", other_apply);
    for (args, role) in [("plan", &plan), ("refresh", &apply)] {
        stack.run(args).ok();
        assert_eq!(seen(&stack.rig), [role.as_str()], "{args}");
    }

    stack.rig.unset("DEFAULT_ROLE");

    // The runner's plan role is still refused, though the flags choose it for applies.
    stack.rig.set("EKSTOKEN_PLAN_ROLE", &apply);
    stack.assert_stopped(
        &stack.run("destroy -auto-approve"),
        "role/apply is a plan role and this is an apply",
    );
    assert_eq!(seen(&stack.rig), [""; 0]);
    stack
        .rig
        .unset("EKSTOKEN_PLAN_ROLE")
        .unset("EKSTOKEN_APPLY_ROLE");
}

fn only_the_job_clears_an_unknown_phase(stack: &mut Stack) {
    let program = tool(stack.module.program);
    stack
        .rig
        .shell(&format!("cp {program:?} bin/deployer"))
        .ok();
    stack.use_plugin(&format!("{GUARDED_PLUGIN} --phase plan"));
    stack.rig.become_role("plan");

    stack
        .rig
        .shell("EKSTOKEN_PHASE=plan deployer -chdir=module plan -no-color -destroy -out saved")
        .ok()
        .says("1 to destroy");
    assert_eq!(seen(&stack.rig), [role_arn("plan")]);

    let replayed = stack
        .rig
        .shell("deployer -chdir=module apply -no-color saved");
    stack.assert_stopped(
        &replayed,
        "role/plan is a plan role and this may be an apply",
    );
    replayed.says("EKSTOKEN_PHASE");
    assert_eq!(seen(&stack.rig), [""; 0]);
}
