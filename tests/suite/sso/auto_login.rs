//! `--auto-login`, on a real pseudo-terminal.
#![cfg(target_os = "linux")]

use std::fs::File;
use std::io::Write;
use std::time::{Duration, SystemTime};

use super::{REGISTER, ROLE, desktop};
use crate::mfa::Terminal;
use crate::rig::{Cluster, Rig, Started, tool};

const TOKEN: &str = "ekstoken token -i prod --auto-login";
const EXEC_INFO: &str = r#"{"apiVersion":"client.authentication.k8s.io/v1"}"#;
const NOT_AGAIN: &str = "the sign-in that it last offered was not completed";

/// A desktop on which the sign-in has ended.
fn morning() -> (Rig, Terminal) {
    let rig = super::browser::rig();
    rig.sso_sign_in("work", -60);
    rig.aws.world().sso.refresh_tokens.clear();
    (rig, Terminal::open())
}

/// Runs a command with this terminal as its controlling one, as a shell's window does.
fn start<'a>(rig: &'a Rig, terminal: &Terminal, line: &str) -> Started<'a> {
    terminal.attach(rig, rig.command("setsid", &format!("--ctty {line}")))
}

/// Makes every marker a minute older.
fn let_a_minute_pass(rig: &Rig) {
    for marker in rig.files(".cache/ekstoken/prompts") {
        let earlier = SystemTime::now() - Duration::from_secs(60);
        File::open(marker).unwrap().set_modified(earlier).unwrap();
    }
}

#[test]
fn parallel_callers_share_one_sign_in() {
    let (rig, _) = morning();
    let terminals = [(); 6].map(|()| Terminal::open());
    let callers = terminals
        .each_ref()
        .map(|terminal| start(&rig, terminal, "ekstoken token -i prod"));
    desktop::visit(&desktop::tab(&rig, 1));
    for caller in callers {
        let run = caller.finish();
        assert_eq!(run.lacks(desktop::NOISE).principal(), ROLE);
    }
    assert_eq!(rig.aws.count(REGISTER), 1);
    assert_eq!(rig.files(".aws/sso").len(), 1, "a lock file was left");
    assert!(rig.files(".cache/ekstoken/prompts").is_empty());
}

#[test]
fn with_no_desktop_the_terminal_shows_a_device_code() {
    let (mut rig, mut terminal) = morning();
    rig.unset("DISPLAY").shell("rm -r .aws/sso").ok();
    // The client hides stderr.
    let started = start(&rig, &terminal, &format!("sh -c '{TOKEN} 2>/dev/null'"));
    terminal.read_until("confirm the code ABCD-EFGH");
    assert_eq!(started.finish().principal(), ROLE);
}

#[test]
fn nobody_is_asked_unless_it_is_wanted_and_a_person_is_there() {
    let rig = super::browser::rig();
    rig.token("--auto-login").fails(5, "no terminal to ask on");
    std::os::unix::fs::symlink("/bin/sh", rig.path("bin/terraform")).unwrap();
    let not_interactive = r#"'KUBERNETES_EXEC_INFO={"spec":{"interactive":false}}'"#;
    for (line, words) in [
        (
            "env CI=1 ekstoken token -i prod".to_owned(),
            "no sign-in. Run",
        ),
        (
            "env EKSTOKEN_AUTO_LOGIN=0 ekstoken token -i prod".to_owned(),
            "no sign-in. Run",
        ),
        (
            format!("env EKSTOKEN_AUTO_LOGIN=1 {TOKEN}=false"),
            "no sign-in. Run",
        ),
        (format!("env {not_interactive} {TOKEN}"), "no terminal"),
        (format!("env CI=true {TOKEN}"), "a CI job"),
        (format!("env TF_BUILD=True {TOKEN}"), "a CI job"),
        (
            format!("terraform -c '{TOKEN}; exit $?'"),
            "under Terraform",
        ),
    ] {
        let mut terminal = Terminal::open();
        let started = start(&rig, &terminal, &line);
        terminal.read_until(words);
        started.finish().exits(5);
    }
    assert!(rig.aws.actions().is_empty());
}

#[test]
fn a_cancelled_sign_in_is_not_offered_again_at_once() {
    for ending in ["declined", "not approved in time", "^C"] {
        let (rig, mut terminal) = morning();
        rig.aws.world().sso.browser_error = Some("access_denied");
        let limit = if ending == "not approved in time" {
            3
        } else {
            120
        };
        let started = start(&rig, &terminal, &format!("{TOKEN} --timeout {limit}"));
        let url = desktop::tab(&rig, 1);
        match ending {
            "declined" => drop(desktop::visit(&url)),
            "^C" => terminal.keyboard.write_all(b"\x03").unwrap(),
            _ => {}
        }
        terminal.read_until(ending);
        assert_ne!(started.finish().code, Some(0));

        let mut terminal = Terminal::open();
        let started = start(&rig, &terminal, TOKEN);
        terminal.read_until(NOT_AGAIN);
        started.finish().exits(5);
        assert_eq!(rig.aws.count(REGISTER), 1);

        let_a_minute_pass(&rig);
        rig.aws.world().sso.browser_error = None;
        let terminal = Terminal::open();
        let started = start(&rig, &terminal, TOKEN);
        desktop::visit(&desktop::tab(&rig, 2));
        assert_eq!(started.finish().principal(), ROLE);
    }
}

#[test]
fn a_client_that_keeps_running_is_not_offered_a_second_sign_in() {
    // This test's process is the client.
    let (mut rig, terminal) = morning();
    rig.set("KUBERNETES_EXEC_INFO", EXEC_INFO);
    rig.aws.world().sso.browser_error = Some("access_denied");
    let started = start(&rig, &terminal, TOKEN);
    desktop::visit(&desktop::tab(&rig, 1));
    started.finish().exits(5);

    let_a_minute_pass(&rig);
    let mut terminal = Terminal::open();
    let started = start(&rig, &terminal, TOKEN);
    terminal.read_until(NOT_AGAIN);
    started.finish().exits(5);
}

#[test]
fn a_full_screen_client_gets_the_browser_or_nothing_and_never_any_text() {
    for (variable, code) in [("CI=false", 0), ("DISPLAY=", 5), ("BROWSER=/made/up", 5)] {
        let (mut rig, mut terminal) = morning();
        rig.set("KUBERNETES_EXEC_INFO", EXEC_INFO);
        terminal.take_whole_screen();
        let started = start(&rig, &terminal, &format!("env {variable} {TOKEN}"));
        if code == 0 {
            desktop::visit(&desktop::tab(&rig, 1));
        }
        started.finish().exits(code);
        assert_eq!(terminal.rest(), "THE END");
    }
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn kubectl_signs_in_once_after_expiry() {
    let (rig, _) = morning();
    let cluster = Cluster::start(&rig);
    cluster.use_exec(&rig, "v1", "token -i prod");
    let kubectl = tool("kubectl").display().to_string();
    // With no cache of the API, kubectl tries five times to discover it.
    let retrying = format!("{kubectl} get pods --cache-dir empty");

    rig.aws.world().sso.browser_error = Some("access_denied");
    let mut terminal = Terminal::open();
    let started = start(&rig, &terminal, &retrying);
    desktop::visit(&desktop::tab(&rig, 1));
    terminal.read_until(NOT_AGAIN);
    started.finish().exits(1);
    assert_eq!(rig.aws.count(REGISTER), 1);

    let_a_minute_pass(&rig);
    rig.aws.world().sso.browser_error = None;
    let mut terminal = Terminal::open();
    let twice = format!("sh -c '{kubectl} auth whoami && {kubectl} auth whoami'");
    let started = start(&rig, &terminal, &twice);
    let url = desktop::tab(&rig, 2);
    terminal.read_until(&url);
    desktop::visit(&url);
    started.finish().ok().says("AWSReservedSSO_Dev");
    assert_eq!(rig.aws.count(REGISTER), 2);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_tab_key_opens_no_browser() {
    let (rig, terminal) = morning();
    let cluster = Cluster::start(&rig);
    cluster.use_exec(&rig, "v1", "token -i prod");
    let line = format!("{} __complete get ns k", tool("kubectl").display());
    start(&rig, &terminal, &line).finish().ok();
    assert_eq!(rig.aws.count(REGISTER), 0);
}

#[test]
fn sync_offers_a_sign_in() {
    let rig = super::browser::rig();
    rig.sso_sign_in("work", 3600);
    rig.aws.fleet(&["eu-west-1"], "https://any.example", "Q0E=");
    rig.run("kubeconfig add --all --sso-role Dev --account team-00")
        .ok();
    rig.shell("rm -r .aws/sso").ok();
    let terminal = Terminal::open();
    let started = start(&rig, &terminal, "ekstoken kubeconfig sync");
    desktop::visit(&desktop::tab(&rig, 1));
    started.finish().ok().stdout_has("1 unchanged");
}

#[test]
fn always_opens_one_tab_for_a_client_with_no_terminal() {
    let (mut rig, _) = morning();
    let always = "--auto-login=always";
    rig.set("CI", "1").token(always).fails(5, "a CI job");
    rig.unset("CI");
    crate::guard::under(&rig, "plan", always).fails(5, "under Terraform");

    let callers = [(); 3].map(|()| rig.start_token(always));
    desktop::visit(&desktop::tab(&rig, 1));
    for caller in callers {
        assert_eq!(caller.finish().principal(), ROLE);
    }
    assert_eq!(rig.aws.count(REGISTER), 1);
}

#[test]
fn always_opens_no_second_tab_while_the_person_is_away() {
    let (mut rig, _) = morning();
    rig.set("EKSTOKEN_AUTO_LOGIN", "always");
    rig.token("--timeout 1").exits(5);
    let_a_minute_pass(&rig);
    rig.token("").fails(5, NOT_AGAIN);
    assert_eq!(rig.aws.count(REGISTER), 1);
}

#[test]
fn exec_and_credentials_offer_a_sign_in() {
    for command in ["exec --region eu-west-1 -- true", "credentials"] {
        let (rig, terminal) = morning();
        let started = start(&rig, &terminal, &format!("ekstoken {command}"));
        desktop::visit(&desktop::tab(&rig, 1));
        started.finish().ok();
        assert_eq!(rig.token("").principal(), ROLE);
    }
}
