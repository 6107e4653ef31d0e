//! Terraform and the helm provider under qemu-user, where the executable of both is the emulator.

use std::path::Path;

use super::stack::{GUARDED_PLUGIN, Stack};
use super::{REFUSAL, seen};
use crate::rig::{Run, tool};
use crate::simulator::role_arn;

in_both!(the_guard_and_the_state_hold_under_qemu);

/// Notes the executables of the provider and of Terraform, then gives way to its arguments.
const WITNESS: &str = r#"terraform=$(sed -n 's/^PPid:\s*//p' /proc/$PPID/status)
readlink /proc/$PPID/exe /proc/$terraform/exe >"$HOME/executables"
exec "$@""#;

fn the_guard_and_the_state_hold_under_qemu(program: &'static str) {
    let mut stack = Stack::installed(program);
    stack.script("witness", WITNESS);
    stack.use_plugin(&format!("witness {GUARDED_PLUGIN}"));
    stack.rig.become_role("plan");
    seen(&stack.rig);

    // An override lets the provider differ from the lock file's checksum.
    let copy = format!(
        "mkdir emulated && cp {:?} module/.terraform/providers/*/*/helm/*/*/* emulated",
        tool(program)
    );
    stack.rig.shell(&copy).ok();
    let folder = stack.rig.path("emulated");
    stack.rig.write(
        ".terraformrc",
        format!(
            "provider_installation {{\ndev_overrides {{\n\"hashicorp/helm\" = {folder:?}\n}}\n}}\n"
        ),
    );

    mark_for_emulation(&stack, program);
    run_emulated(&stack, "plan -destroy -out saved")
        .ok()
        .says("1 to destroy");
    assert_eq!(were_emulated(&stack), [false, true]);
    assert_eq!(seen(&stack.rig), [role_arn("plan")]);

    mark_for_emulation(&stack, "terraform-provider-helm*");
    let run = run_emulated(&stack, "apply saved");
    assert_eq!(were_emulated(&stack), [true, true]);
    assert_eq!(seen(&stack.rig), [""; 0], "{run}");
    stack.assert_stopped(&run, REFUSAL);
    run.says(&format!("`{program} apply`"));
}

/// `tests/emulated` explains the mark.
fn mark_for_emulation(stack: &Stack, pattern: &str) {
    let mark = format!("printf EMU | dd of=\"$(ls emulated/{pattern})\" bs=1 seek=9 conv=notrunc");
    stack.rig.shell(&mark).ok();
}

fn run_emulated<'a>(stack: &'a Stack, args: &str) -> Run<'a> {
    let launcher = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/emulated");
    let native = stack.module.command(&stack.rig, args);
    let mut command = stack
        .rig
        .command(launcher, &format!("emulated/{}", stack.module.program));
    stack.rig.start(command.args(native.get_args())).finish()
}

/// Whether the provider, then Terraform, ran under qemu when the plugin was last called.
fn were_emulated(stack: &Stack) -> Vec<bool> {
    let executables = stack.rig.read("executables");
    executables
        .lines()
        .map(|path| path.contains("/qemu-"))
        .collect()
}
