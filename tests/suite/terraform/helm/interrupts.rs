//! Ctrl-C, which reaches Terraform, the provider, ekstoken and its helper all at once.

use std::os::unix::process::CommandExt;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use crate::rig::wait_until;
use crate::simulator::Fault;
use crate::terraform::stack::Stack;

in_both!(ctrl_c_during_a_wait_drops_no_release);

fn ctrl_c_during_a_wait_drops_no_release(program: &'static str) {
    let mut stack = Stack::installed(program);

    stack.run("plan -destroy -out saved").ok();
    // STS has to be asked whose these new keys are.
    stack.rig.become_role("apply");
    let aws = stack.rig.aws.clone();
    let calls_before = aws.actions().len();
    aws.fail_next(100, Fault::Delay(Duration::from_secs(300)));
    interrupt_the_apply(&stack, || aws.actions().len() > calls_before);
    aws.world().faults.clear();

    stack.run("plan -destroy -out saved").ok();
    stack.use_helper(
        "touch \"$HOME/asked\"; sleep 300",
        &aws.session("apply"),
        3600,
    );
    interrupt_the_apply(&stack, || stack.has_file("asked"));
}

/// Signals the whole process group, as a terminal does.
#[track_caller]
fn interrupt_the_apply(stack: &Stack, is_waiting: impl Fn() -> bool) {
    let mut command = stack.module.command(&stack.rig, "apply saved");
    let apply = stack.rig.start(command.process_group(0));
    wait_until("ekstoken is waiting", is_waiting);
    kill_process_group(Pid::from_child(&apply.child), Signal::INT).unwrap();
    stack.assert_stopped(&apply.finish(), "interrupted by");
}
