//! `--auto-login`: signing in from a signing command, when a person is there.
//!
//! Callers take turns, so that one asks and the rest find its sign-in. It reads no key from the
//! terminal, and writes nothing to one that a full-screen program has. It does wait for the person
//! there too, because k9s quits when its calls have failed for a few seconds.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use ekstoken_args::AutoLogin;
use ekstoken_base::error::{Error, Result};
use ekstoken_base::os::host::Host;
use ekstoken_base::os::lock::FileLock;
use ekstoken_base::os::marker::{Marker, MarkerKind};
use ekstoken_base::os::terminal::{is_full_screen, warn, write_to_terminal};
use ekstoken_base::text::displayable;
use ekstoken_guard::is_under_terraform;

use super::approval::{Flow, Invitation};
use super::browser::is_in_ci;
use super::session::SsoSession;
use super::token_file;
use crate::sources::mfa::FailedPrompt;

/// A sign-in at this portal is on offer, or was until a moment ago and came to nothing.
const OFFERED: MarkerKind = MarkerKind {
    folder: "prompts",
    prefix: "ekstoken-offered-v1-",
    lifetime: Duration::from_secs(30),
};

/// This client's sign-in came to nothing. One that keeps running, such as k9s, would otherwise open
/// tab after tab while the person is away.
const UNAPPROVED: MarkerKind = MarkerKind {
    folder: "prompts",
    prefix: "ekstoken-unapproved-v1-",
    lifetime: Duration::from_secs(3_600),
};

const LOCK_EXTENSION: &str = "ekstoken-sign-in-lock-v1";
const RENEW_MARKER_EVERY: Duration = Duration::from_secs(1);
/// How long a caller waits for another before it says so.
const SILENT_WAIT: Duration = Duration::from_secs(5);

/// Signs in, or waits while another process does. `needed` is the error that called for a sign-in,
/// and comes back with the reason if none is offered. The person has `limit` to approve.
pub fn sign_in(
    session: &SsoSession,
    is_signed_in: impl FnOnce() -> Result<bool>,
    needed: Error,
    when: AutoLogin,
    limit: Duration,
    host: &Host,
) -> Result<()> {
    let portal = session.portal();
    let flow = Flow::usual(portal, &host.env);
    if let Some(reason) = why_not_here(flow, when, host) {
        return Err(not_offered(needed, reason));
    }
    let offered = Marker::named(&OFFERED, &token_file::stem(portal), host);
    // A desktop client may start a new kubectl for each call, so its marker is the portal's.
    let unapproved = if host.is_interactive() {
        FailedPrompt::of_kind(&UNAPPROVED, host)
    } else {
        FailedPrompt(Some(Marker::named(
            &UNAPPROVED,
            &token_file::stem(portal),
            host,
        )))
    };

    let _turn = wait_for_turn(session, &offered, limit, host);
    if offered.is_set() || unapproved.is_recent() {
        let reason = "the sign-in that it last offered was not completed";
        return Err(not_offered(needed, reason));
    }
    if is_signed_in()? {
        return Ok(());
    }
    let invite = |invitation: &Invitation| invite(invitation, needed, host);
    // A client that tires of waiting kills its plugin, so the failure is noted in advance.
    unapproved.record();
    let outcome = while_marked(&offered, || session.sign_in(flow, Some(limit), invite));
    if outcome.is_ok() {
        offered.clear();
        unapproved.forget();
    }
    outcome
}

pub fn is_person_there(host: &Host) -> bool {
    why_not_here(Flow::Browser, AutoLogin::OnTerminal, host).is_none()
}

fn why_not_here(flow: Flow, when: AutoLogin, host: &Host) -> Option<&'static str> {
    if is_in_ci(&host.env) {
        Some("this is a CI job")
    } else if is_under_terraform(host) {
        Some("this runs under Terraform")
    } else if !host.is_interactive() && (when != AutoLogin::Always || flow != Flow::Browser) {
        Some("there is no terminal to ask on")
    } else if flow == Flow::DeviceCode && is_full_screen() {
        Some("a full-screen program leaves no place to show a code")
    } else {
        None
    }
}

fn not_offered(mut needed: Error, reason: &str) -> Error {
    needed.cause += &format!(", and no sign-in is offered, because {reason}");
    needed
}

/// `None` if there is no lock to be had, or its holder is still waiting for the person. The marker
/// then keeps a second sign-in from being offered.
fn wait_for_turn(
    session: &SsoSession,
    offered: &Marker,
    limit: Duration,
    host: &Host,
) -> Option<FileLock> {
    let lock = token_file::path(session.portal(), &host.env).with_extension(LOCK_EXTENSION);
    if let Some(turn) = FileLock::take(&lock, SILENT_WAIT) {
        return Some(turn);
    }
    if offered.is_set() {
        tell("waiting for the sign-in that another command has started.");
    }
    FileLock::take(&lock, limit)
}

/// Keeps the marker fresh while `work` runs. It then counts from the moment at which the work
/// stopped, even if a signal stopped it.
fn while_marked<T>(marker: &Marker, work: impl FnOnce() -> T) -> T {
    marker.write(&[]);
    let (running, stopped) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            while stopped.recv_timeout(RENEW_MARKER_EVERY) == Err(RecvTimeoutError::Timeout) {
                marker.write(&[]);
            }
        });
        let outcome = work();
        drop(running);
        outcome
    })
}

fn invite(invitation: &Invitation, needed: Error, host: &Host) -> Result<()> {
    tell(&invitation.to_string());
    let has_browser = invitation.open_browser(&host.env);
    if !has_browser && (is_full_screen() || !host.is_interactive()) {
        return Err(not_offered(needed, "no browser could be started"));
    }
    Ok(())
}

/// Writes to the terminal itself, since some clients pass it on as stdin and capture stderr.
fn tell(message: &str) {
    if is_full_screen() {
        return;
    }
    if write_to_terminal(&format!("ekstoken: {}\n", displayable(message))).is_err() {
        warn(message);
    }
}
