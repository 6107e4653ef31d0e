//! MFA codes, typed on a real pseudo-terminal or given by a program.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Stdio;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use crate::rig::{Rig, Started, ekstoken};
use crate::simulator::Role;

const SERIAL: &str = "arn:aws:iam::111122223333:mfa/dev";

fn rig(more_settings: &str) -> Rig {
    let rig = Rig::new();
    let role = rig.aws.role_with(
        "admin",
        Role {
            mfa_code: Some("123456".into()),
            ..Role::default()
        },
    );
    let keys = rig.aws.user("dev").as_settings();
    rig.write(
        ".aws/config",
        format!(
            "[profile admin]\nrole_arn = {role}\nsource_profile = admin\nmfa_serial = {SERIAL}\n\
             {keys}{more_settings}"
        ),
    );
    rig
}

struct Terminal {
    keyboard: File,
    device: File,
    /// What the terminal shows, from a thread, so that waiting for it can time out.
    screen: Receiver<u8>,
}

impl Terminal {
    fn open() -> Self {
        let keyboard = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&keyboard)
            .and_then(|()| unlockpt(&keyboard))
            .unwrap();
        let flags =
            rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC;
        let device = rustix::fs::open(
            ptsname(&keyboard, Vec::new()).unwrap(),
            flags,
            rustix::fs::Mode::empty(),
        )
        .unwrap();
        let keyboard = File::from(keyboard);
        let mut output = keyboard.try_clone().unwrap();
        let (sender, screen) = channel();
        std::thread::spawn(move || {
            let mut byte = [0];
            while output.read_exact(&mut byte).is_ok() && sender.send(byte[0]).is_ok() {}
        });
        Self {
            keyboard,
            screen,
            device: device.into(),
        }
    }

    /// As kubectl runs a plugin: stdin and stderr on the terminal, and stdout captured.
    fn start<'a>(&self, rig: &'a Rig, args: &str) -> Started<'a> {
        let [stdin, stderr] = [(); 2].map(|()| self.device.try_clone().unwrap());
        rig.start(
            rig.command(ekstoken(), &format!("{args} --profile admin"))
                .stdin(stdin)
                .stderr(stderr),
        )
    }

    fn read_until(&mut self, words: &str) -> String {
        let mut shown = String::new();
        while !shown.ends_with(words) {
            let Ok(byte) = self.screen.recv_timeout(Duration::from_secs(120)) else {
                panic!("gave up waiting for {words:?} after {shown:?}");
            };
            shown.push(byte.into());
        }
        shown
    }

    fn answer(&mut self, code: &str) {
        self.read_until(&format!("MFA code for {SERIAL}: "));
        writeln!(self.keyboard, "{code}").unwrap();
    }

    /// Everything shown since the last answer.
    fn rest(&mut self) -> String {
        write!(self.device, "THE END").unwrap();
        self.read_until("THE END")
    }
}

#[test]
fn one_code_serves_two_clusters_and_a_later_call_with_no_terminal() {
    let (rig, mut terminal) = (rig(""), Terminal::open());
    let clusters = [("prod", "eu-west-1"), ("test", "us-east-2")];
    let started = clusters.map(|(cluster, region)| {
        (
            cluster,
            terminal.start(&rig, &format!("token -i {cluster} --region {region}")),
        )
    });
    terminal.answer("123 456");
    for (cluster, started) in started {
        assert!(
            rig.aws
                .verify(&started.finish().token(), cluster)
                .unwrap()
                .contains("assumed-role/admin/")
        );
    }
    assert!(!terminal.rest().contains("MFA code"));
    assert_eq!(rig.token("--profile admin").principal(), "role/admin");
    assert_eq!(rig.aws.actions(), ["AssumeRole"]);
    assert_eq!(
        rig.aws.last("AssumeRole").param("SerialNumber").unwrap(),
        SERIAL
    );
}

#[test]
fn login_takes_the_code_ahead_of_time() {
    let (rig, mut terminal) = (rig(""), Terminal::open());
    for (args, code, exit) in [
        ("login", "654321", 6),
        ("login", "12345", 5),
        ("login --cache-store none", "123456", 3),
        ("login", "123456", 0),
        ("login --force", "123456", 0),
    ] {
        let started = terminal.start(&rig, args);
        terminal.answer(code);
        started.finish().exits(exit).leaks_nothing();
    }
    assert_eq!(rig.token("--profile admin").principal(), "role/admin");
}

#[test]
fn an_unanswered_prompt_times_out() {
    let (rig, mut terminal) = (rig(""), Terminal::open());
    terminal
        .start(&rig, "token -i prod --timeout 1")
        .finish()
        .exits(5);
    assert!(terminal.rest().contains("none was typed within 1 s"));
}

#[test]
fn with_no_terminal_or_no_leave_from_the_client_there_is_no_prompt() {
    let (mut rig, mut terminal) = (rig(""), Terminal::open());
    rig.token("--profile admin")
        .fails(5, "Run `ekstoken login --profile admin` in a terminal");

    rig.set(
        "KUBERNETES_EXEC_INFO",
        r#"{"apiVersion":"client.authentication.k8s.io/v1","spec":{"interactive":true}}"#,
    );
    assert_eq!(
        rig.shell("echo 123456 | (ekstoken token -i prod --profile admin; echo $?; cat)")
            .stdout,
        "5\n123456\n"
    );

    rig.set(
        "KUBERNETES_EXEC_INFO",
        r#"{"apiVersion":"client.authentication.k8s.io/v1","spec":{"interactive":false}}"#,
    );
    terminal.start(&rig, "token -i prod").finish().exits(5);
    assert!(
        terminal.rest().contains("there is no terminal to ask on") && rig.aws.actions().is_empty()
    );
}

#[test]
fn a_program_can_give_the_code() {
    let working = rig("mfa_process = echo 123456");
    assert_eq!(
        working
            .start(
                working
                    .command(ekstoken(), "token -i prod --profile admin")
                    .stdin(Stdio::piped())
            )
            .finish()
            .principal(),
        "role/admin"
    );
    rig("mfa_process = false")
        .token("--profile admin")
        .fails(5, "mfa_process false failed");
}
