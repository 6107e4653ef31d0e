//! Many callers at once, and services that are slow or failing.
//!
//! Only Linux shows which files a process has open, and so that a caller is waiting.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::time::Duration;

use crate::rig::{Rig, Run, Started, wait_until};
use crate::simulator::{Fault, Role};

/// Longer than any test, so that only the fault ends a call.
const PATIENT: &str = "--timeout 3000";
const HANG: Fault = Fault::Delay(Duration::from_secs(3600));
const STALE: &str = "using cached credentials that expire soon";

fn rig() -> (Rig, String) {
    let rig = Rig::signed_in();
    let options = format!("-r {} {PATIENT}", rig.aws.role("r"));
    (rig, options)
}

fn is_lock_file(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "lock")
}

fn has_lock_file_open(caller: &Started) -> bool {
    let open = std::fs::read_dir(format!("/proc/{}/fd", caller.child.id())).unwrap();
    open.flatten()
        .filter_map(|file| std::fs::read_link(file.path()).ok())
        .any(|path| is_lock_file(&path))
}

/// Runs `token` with each of the options. The first gets no answer until the rest wait for it.
fn queue<'a>(rig: &'a Rig, options: &[&str]) -> Vec<Run<'a>> {
    let held = rig.aws.hold_replies();
    let mut callers = vec![rig.start_token(options[0])];
    wait_until("the first calls", || !rig.aws.actions().is_empty());
    callers.extend(options[1..].iter().map(|options| rig.start_token(options)));
    wait_until("the rest wait", || callers.iter().all(has_lock_file_open));
    drop(held);
    callers.into_iter().map(Started::finish).collect()
}

#[test]
fn waiting_callers_share_a_failure_and_a_later_one_tries_afresh() {
    for (status, code, attempts, exit) in [
        (403, "AccessDenied", 1, 6),
        (503, "ServiceUnavailable", 5, 7),
    ] {
        let (rig, options) = rig();
        rig.aws.fail_next(attempts, Fault::Error(status, code));
        for run in queue(&rig, &[options.as_str(); 12]) {
            run.fails(exit, code);
        }
        assert_eq!(rig.aws.count("AssumeRole"), attempts);
        let files = rig.files(".cache/ekstoken/v1");
        assert!(!files.iter().any(|path| is_lock_file(path)), "{files:?}");
        assert_eq!(rig.token(&options).principal(), "role/r");
    }
}

#[test]
fn a_failure_in_one_region_is_not_shared_with_another() {
    let (rig, options) = rig();
    rig.aws
        .fail_next(1, Fault::Error(403, "RegionDisabledException"));
    let runs = queue(&rig, &[&format!("{options} --region us-west-2"), &options]);
    runs[0].fails(6, "Activate STS");
    assert_eq!(runs[1].principal(), "role/r");
}

/// A chain of two roles, whose cached sessions are both due for renewal.
fn due_chain() -> (Rig, String) {
    let rig = Rig::signed_in();
    let [first, second] = ["first", "second"].map(|name| {
        let role = Role {
            lifetime: Some(295),
            ..Role::default()
        };
        rig.aws.role_with(name, role)
    });
    rig.write(
        ".aws/config",
        format!("[profile p]\nrole_arn = {first}\ncredential_source = Environment"),
    );
    let options = format!("--profile p -r {second} {PATIENT}");
    rig.token(&options).ok();
    rig.aws.world().calls.clear();
    (rig, options)
}

#[test]
fn a_usable_entry_is_used_while_sts_hangs() {
    let (rig, options) = due_chain();
    rig.aws.fail_next(9, HANG);
    let run = rig.token(&options);
    assert_eq!(run.stderr_has(STALE).principal(), "role/second");
    let calls = rig.aws.count("AssumeRole");
    assert!(calls <= 1, "both sessions had a time of their own");
}

#[test]
fn a_usable_entry_is_used_while_another_process_renews_it() {
    let (rig, options) = due_chain();
    let _held = rig.aws.hold_replies();
    let _renewing =
        rig.start(&mut rig.command(crate::rig::ekstoken(), &format!("login --force {options}")));
    wait_until("it calls STS", || rig.aws.count("AssumeRole") == 1);
    let run = rig.token(&options);
    assert_eq!(run.stderr_has(STALE).principal(), "role/second");
    assert_eq!(rig.aws.count("AssumeRole"), 1);
}

/// The first request is unanswered for half of the default time limit, which brings a second.
fn outlasts_silence(first: Fault, second: Fault) {
    let rig = Rig::signed_in();
    rig.aws.world().faults.extend([first, second]);
    let held = rig.aws.hold_replies();
    let caller = rig.start_token(&format!("-r {}", rig.aws.role("r")));
    wait_until("it asks again", || rig.aws.count("AssumeRole") == 2);
    drop(held);
    assert_eq!(caller.finish().principal(), "role/r");
}

#[test]
fn a_slow_answer_is_served() {
    outlasts_silence(Fault::Delay(Duration::ZERO), HANG);
}

#[test]
fn a_lost_request_is_made_up_for() {
    outlasts_silence(HANG, Fault::Delay(Duration::ZERO));
}
