//! What `exec` does as the command's parent.

use std::os::unix::process::CommandExt;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::laptop;
use crate::rig::{Rig, ekstoken, wait_until};

fn has_file(rig: &Rig, name: &str) -> bool {
    std::fs::exists(rig.path(name)).unwrap()
}

/// Terraform stops at once, without saving its state, if it is interrupted twice.
#[test]
fn a_signal_reaches_the_command_once_whether_it_is_sent_to_ekstoken_or_to_the_group() {
    for to_group in [false, true] {
        for signal in [Signal::INT, Signal::TERM] {
            let rig = laptop();
            let script = "trap 'echo >>got' INT TERM; sleep 1; echo $PPID >pid.new; mv pid.new pid
                while [ ! -e got ]; do sleep 0.05; done; sleep 1; wc -l <got; exit 7";
            let mut command = rig.command(ekstoken(), "exec -- sh -c");
            let started = rig.start(command.arg(script).process_group(0));
            wait_until("the command runs", || has_file(&rig, "pid"));
            let pid = Pid::from_raw(rig.read("pid").trim().parse().unwrap()).unwrap();
            let send = if to_group {
                kill_process_group
            } else {
                kill_process
            };
            send(pid, signal).unwrap();
            assert_eq!(started.finish().exits(7).stdout.trim(), "1");
            assert!(rig.files("tmp").is_empty());
        }
    }
}

#[test]
fn a_command_that_dies_of_a_signal_takes_exec_with_it() {
    let rig = laptop();
    let run = rig.shell("ekstoken exec -- sh -c 'kill -TERM $$'; echo $?");
    assert_eq!(run.stdout, "143\n");
    assert!(rig.files("tmp").is_empty());
}

#[test]
fn with_no_command_it_runs_the_users_shell() {
    let mut rig = laptop();
    let run = rig
        .set("SHELL", "/bin/sh")
        .shell("echo 'echo $EKSTOKEN_CONTEXT' | ekstoken exec --context admin");
    assert_eq!(run.ok().stdout, "admin\n");
}

#[test]
fn relative_paths_keep_their_meaning_when_the_command_changes_folder() {
    let mut rig = laptop();
    let jwt = rig.aws.world().jwt();
    rig.write("jwt", jwt);
    let role = rig.set("EKSTOKEN_CACHE", "none").aws.role("ci");
    let run = rig.shell(&format!(
        "ekstoken exec --oidc file:jwt -r {role} -- sh -c 'cd / && ekstoken token -i prod'"
    ));
    assert_eq!(run.principal(), "role/ci");
}

#[test]
fn what_a_tool_saves_in_the_temporary_files_is_not_lost() {
    let rig = laptop();
    rig.shell("ekstoken exec -- sh -c 'echo output = text >>$AWS_CONFIG_FILE'")
        .ok()
        .stderr_has("which are kept in");
    assert_eq!(rig.files("tmp").len(), 2);
}

#[test]
fn the_profile_gives_nothing_to_a_program_that_dropped_the_variables() {
    let rig = laptop();
    rig.shell("ekstoken exec -- env -u EKSTOKEN_EXEC ekstoken token -i prod")
        .fails(3, "variables are not set here");
}

#[test]
fn the_copy_of_the_config_file_has_no_key_however_its_lines_are_laid_out() {
    let rig = laptop();
    let plain = rig.read(".aws/config");
    for config in [
        plain.replace('\n', "\r"),
        plain.replace("aws_secret_access_key", "  aws_secret_access_key"),
    ] {
        rig.write(".aws/config", config);
        rig.shell("ekstoken exec -- sh -c 'cat $AWS_CONFIG_FILE'")
            .ok()
            .leaks_nothing();
        let run = rig.shell("ekstoken exec -- ekstoken token -i prod --profile base");
        assert_eq!(run.principal(), "user/dev");
    }
}

/// aws-azure-login keeps a password there.
#[test]
fn the_copy_of_the_config_file_has_no_other_tools_password() {
    let rig = laptop();
    let setting = "azure_default_password = hush-hush\noutput = text\n\
        [services local]\nsecrets_manager =\n  endpoint_url = http://127.0.0.1:1\n";
    rig.write(".aws/config", rig.read(".aws/config") + setting);
    rig.shell("ekstoken exec --context admin -- sh -c 'cat $AWS_CONFIG_FILE'")
        .ok()
        .stdout_has("output = text")
        .stdout_has("secrets_manager =\n  endpoint_url")
        .lacks("hush-hush");
    let run = rig.shell("ekstoken exec -- ekstoken token -i prod --profile admin");
    assert_eq!(run.principal(), "role/admin");
}
