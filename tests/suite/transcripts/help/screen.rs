//! Help and reports on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::rig::Rig;

/// Runs a command on a terminal of this width, types the keys, and returns what is shown.
pub fn shown(rig: &Rig, mut command: Command, columns: u16, keys: &str) -> String {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let mut user_end = File::from(openpt(flags).unwrap());
    grantpt(&user_end).unwrap();
    unlockpt(&user_end).unwrap();
    let size = Winsize {
        ws_row: 24,
        ws_col: columns,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    tcsetwinsize(&user_end, size).unwrap();
    let path = ptsname(&user_end, Vec::new()).unwrap();
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let device = rustix::fs::open(path, flags, Mode::empty()).unwrap();
    command
        .stdin(device.try_clone().unwrap())
        .stdout(device.try_clone().unwrap())
        .stderr(device)
        .env("NO_COLOR", "1");
    let started = rig.start(&mut command);
    drop(command);

    user_end.write_all(keys.as_bytes()).unwrap();
    let mut bytes = Vec::new();
    // On Linux the reading ends with an error, once the program's end is closed.
    user_end.read_to_end(&mut bytes).ok();
    started.finish();
    String::from_utf8_lossy(&bytes).replace('\r', "")
}

fn script(rig: &Rig, columns: u16, script: &str) -> String {
    let mut command = rig.command("sh", "-c");
    command.arg(script);
    shown(rig, command, columns, "")
}

fn words(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

#[test]
fn with_no_arguments_a_person_gets_help_and_a_program_an_error() {
    let rig = Rig::new();
    let help = script(&rig, 200, "ekstoken; echo $?");
    assert_eq!(help, format!("{}0\n", rig.run("-h").ok().stdout));

    for line in [
        "ekstoken | cat",
        "KUBERNETES_EXEC_INFO={} ekstoken",
        "TF_PLUGIN_MAGIC_COOKIE=x ekstoken",
    ] {
        let screen = script(&rig, 200, line);
        assert!(screen.starts_with("ekstoken: no arguments"), "{screen}");
    }
    rig.run("").fails(2, "no arguments were given");
}

#[test]
fn help_and_reports_fit_the_terminal_and_lose_nothing() {
    let rig = Rig::signed_in();
    for line in [
        "ekstoken token --help",
        "ekstoken help kubeconfig add",
        "ekstoken whoami --plan-role plan",
        "ekstoken doctor -i prod --verbose",
    ] {
        let piped = rig.shell(line).stdout;
        assert!(piped.lines().any(|line| line.len() > 60), "{piped}");
        for columns in [60, 80, 120] {
            let screen = script(&rig, columns, line);
            assert_eq!(words(&screen), words(&piped), "{screen}");
            for row in screen.lines() {
                let is_whole = row.starts_with("  ekstoken ") || words(row).len() == 1;
                assert!(row.len() <= columns.into() || is_whole, "{row}\n{screen}");
            }
        }
        let through_a_pipe = script(&rig, 60, &format!("COLUMNS=50 {line} 2>/dev/null | cat"));
        assert_eq!(through_a_pipe, piped);
    }
}

#[test]
fn the_findings_in_terraform_files_fit_the_terminal() {
    let rig = Rig::new();
    let provider = "provider \"kubernetes\" {\n  token = data.aws_eks_cluster_auth.c.token\n}\n";
    rig.write("main.tf", provider);
    let piped = rig.run("terraform check").stdout;
    assert!(piped.lines().any(|line| line.len() > 80), "{piped}");

    let screen = script(&rig, 80, "ekstoken terraform check");
    assert_eq!(words(&screen), words(&piped), "{screen}");
    assert!(screen.lines().all(|row| row.len() <= 80), "{screen}");
}

#[test]
fn short_help_fits_one_screen_and_errors_wrap_between_words() {
    let rig = Rig::new();
    for command in [
        "",
        "token",
        "whoami",
        "doctor",
        "login",
        "logout",
        "kubeconfig add",
        "kubeconfig sync",
        "kubeconfig remove",
        "kubeconfig convert",
    ] {
        let screen = script(&rig, 80, &format!("ekstoken {command} -h"));
        assert!(screen.lines().count() < 24, "{screen}");
    }
    let screen = script(&rig, 80, "ekstoken token -i prod");
    assert_eq!(words(&screen), words(&rig.token("").stderr));
    assert!(screen.lines().all(|row| row.len() <= 80), "{screen}");
}

#[test]
fn a_terminal_is_told_when_keys_sign_in_place_of_an_entrys_profile() {
    let mut rig = Rig::signed_in();
    rig.write(
        ".aws/credentials",
        format!("[ro]\n{}", rig.aws.user("ro").as_settings()),
    );
    let client = "KUBERNETES_EXEC_INFO='{\"apiVersion\":\"client.authentication.k8s.io/v1\"}' \
        AWS_PROFILE=ro ekstoken token -i prod >/dev/null; true";
    assert_eq!(
        script(&rig, 80, client),
        "ekstoken: exported keys sign in place of this context's profile ro.\n"
    );
    assert_eq!(rig.shell(client).stderr, "");
    assert_eq!(script(rig.set("AWS_PROFILE", "ro"), 80, client), "");
}

#[test]
fn commands_stay_on_one_line() {
    let rig = Rig::signed_in();
    let example = "  ekstoken token --cluster-name prod --region eu-west-1 --plan-role ci-plan\n";
    assert!(script(&rig, 40, "ekstoken token -h").contains(example));
    for columns in 30..60 {
        let screen = script(&rig, columns, "ekstoken doctor -i prod");
        assert!(screen.contains("`ekstoken whoami`"), "{screen}");
    }
}

#[test]
fn a_finding_is_shown_once() {
    let rig = Rig::signed_in();
    let screen = script(&rig, 200, "ekstoken doctor -i prod; echo $?");
    assert!(screen.ends_with("every check\n11\n"), "{screen}");
    for line in [
        "ekstoken doctor -i prod -o off",
        "ekstoken doctor -i prod >/dev/null",
    ] {
        let screen = script(&rig, 200, line);
        assert!(screen.starts_with("ekstoken: these checks"), "{screen}");
    }
}
