//! MFA codes, typed on a real pseudo-terminal or given by a program.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

#[cfg(unix)]
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
#[cfg(unix)]
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};

use crate::rig::{Rig, Started, ekstoken, tool};
use crate::simulator::{Authority, Role};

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

#[cfg(unix)]
pub struct Terminal {
    pub keyboard: File,
    device: File,
    /// What the terminal shows, from a thread, so that waiting for it can time out.
    screen: Receiver<u8>,
}

#[cfg(unix)]
impl Terminal {
    pub fn open() -> Self {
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
        self.attach(
            rig,
            rig.command(ekstoken(), &format!("{args} --profile admin")),
        )
    }

    pub fn attach<'a>(&self, rig: &'a Rig, mut command: Command) -> Started<'a> {
        let [stdin, stderr] = [(); 2].map(|()| self.device.try_clone().unwrap());
        rig.start(command.stdin(stdin).stderr(stderr))
    }

    pub fn read_until(&mut self, words: &str) -> String {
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
        self.read_until(&format!("MFA code for {SERIAL}, to "));
        self.read_until("in account 111122223333: ");
        writeln!(self.keyboard, "{code}").unwrap();
    }

    /// Sets the modes that a full-screen program such as k9s does.
    pub fn take_whole_screen(&self) {
        let mut modes = tcgetattr(&self.device).unwrap();
        modes.make_raw();
        tcsetattr(&self.device, OptionalActions::Now, &modes).unwrap();
    }

    /// Everything shown since the last answer.
    pub fn rest(&mut self) -> String {
        write!(self.device, "THE END").unwrap();
        self.read_until("THE END")
    }
}

#[test]
#[cfg(unix)]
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
#[cfg(unix)]
fn login_takes_the_code_ahead_of_time() {
    let (rig, mut terminal) = (rig(""), Terminal::open());
    for (args, code, exit) in [
        ("login", "654321", 6),
        ("login", "12345", 5),
        ("login --cache-store none", "123456", 3),
        ("login", "123457", 0),
        ("login --force", "123458", 0),
    ] {
        let started = terminal.start(&rig, args);
        terminal.answer(code);
        started.finish().exits(exit).leaks_nothing();
    }
    assert_eq!(rig.token("--profile admin").principal(), "role/admin");
}

#[test]
#[cfg(unix)]
fn an_unanswered_prompt_times_out() {
    let (rig, mut terminal) = (rig(""), Terminal::open());
    terminal
        .start(&rig, "token -i prod --timeout 1")
        .finish()
        .exits(5);
    assert!(terminal.rest().contains("none was typed within 1 s"));
}

#[test]
#[cfg(unix)]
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
#[cfg(unix)]
fn under_a_full_screen_client_there_is_no_prompt() {
    let (mut rig, mut terminal) = (rig(""), Terminal::open());
    rig.set("KUBERNETES_EXEC_INFO", "{}");
    terminal.take_whole_screen();
    terminal.start(&rig, "token -i prod").finish().exits(5);
    assert_eq!(terminal.rest(), "THE END");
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
    let failing = rig("mfa_process = false");
    #[cfg(windows)]
    failing.write("bin/false.cmd", "@exit 1\r\n");
    failing
        .token("--profile admin")
        .fails(5, "mfa_process false failed");
}

#[test]
#[cfg(unix)]
fn mfa_process_may_be_written_for_a_shell_or_for_none() {
    for line in [
        "cat otp | cut -c5-",
        "cut -c5- otp|cat",
        "cut -c5- ~/otp",
        "CODE=123456 printenv CODE",
        "cat a$b;(c)",
        "sh -c 'echo 123456' | literal",
    ] {
        let rig = rig(&format!("mfa_process = {line}"));
        rig.write("otp", "otp:123456\n");
        rig.write("a$b;(c)", "123456");
        assert_eq!(rig.token("--profile admin").principal(), "role/admin");
    }
    rig("mfa_process = PIN=hush false")
        .token("--profile admin")
        .fails(5, "mfa_process PIN... failed")
        .lacks("hush");
}

#[test]
#[cfg(unix)]
fn when_mfa_process_fails_on_a_terminal_the_person_is_asked() {
    let (rig, mut terminal) = (rig("mfa_process = false"), Terminal::open());
    let started = terminal.start(&rig, "token -i prod");
    terminal.read_until("mfa_process false failed");
    terminal.answer("123456");
    assert_eq!(started.finish().principal(), "role/admin");
}

#[test]
#[cfg(target_os = "linux")] // macOS may hide the variables of `sh`, by which the client is found.
fn a_client_is_asked_again_after_a_good_code_and_not_after_a_bad_one() {
    let (rig, mut terminal) = (rig(""), Terminal::open());
    // The outer shell is the client, and each inner one is a wrapper.
    rig.write(
        "client",
        "for call in 1 2 3 4; do KUBERNETES_EXEC_INFO={} \
         sh -c 'ekstoken token -i prod --profile admin --cache-store none >/dev/null; echo $?'; \
         done",
    );
    for (good_code, bad_code, exits) in [
        ("123456", "", "0\n5\n5\n5\n"),
        ("123457", "654321", "0\n6\n5\n5\n"),
    ] {
        let started = terminal.attach(&rig, rig.command("sh", "client"));
        terminal.answer(good_code);
        terminal.answer(bad_code);
        assert_eq!(started.finish().stdout, exits);
        assert!(!terminal.rest().contains(&format!("{SERIAL}, to")));
    }
}

#[test]
#[cfg(unix)]
#[ignore = "needs real programs: run tests/run"]
fn kubectl_prompts_once_for_a_command() {
    let (rig, mut terminal) = (rig(""), Terminal::open());
    // No request is sent without a token, so any server will do.
    let server = rig.aws.listen(Some(&Authority::generate())).url;
    rig.write(
        ".kube/config",
        format!(
            "current-context: c\ncontexts: [{{name: c, context: {{cluster: c, user: u}}}}]\n\
             clusters: [{{name: c, cluster: {{server: '{server}'}}}}]\n\
             users: [{{name: u, user: {{exec: {{command: ekstoken,\n  \
             apiVersion: client.authentication.k8s.io/v1beta1,\n  \
             args: [token, -i, prod, --profile, admin]}}}}}}]"
        ),
    );
    for code in ["", "654321"] {
        let started = terminal.attach(&rig, rig.command(tool("kubectl"), "get pods"));
        terminal.answer(code);
        started.finish().exits(1);
        let shown = terminal.rest();
        assert!(shown.contains("the prompt a moment ago"), "{shown}");
        assert!(!shown.contains(&format!("{SERIAL}, to")), "{shown}");
    }
}

#[test]
#[cfg(unix)]
fn login_refuses_a_source_that_rotates_and_says_when_a_steady_one_will() {
    let (mut rig, mut terminal) = (rig(""), Terminal::open());
    let role = format!(
        "[profile admin]\nrole_arn = {}\nmfa_serial = {SERIAL}\n",
        crate::simulator::role_arn("admin")
    );
    rig.set(
        "AWS_CONTAINER_CREDENTIALS_FULL_URI",
        format!("{}/container", rig.aws.url),
    );
    let rotating = format!("{role}credential_source = EcsContainer\n");
    rig.write(".aws/config", &rotating);
    rig.run("login --profile admin")
        .fails(3, "new credentials on each run");
    assert_eq!(rig.aws.count("AssumeRole"), 0);

    rig.write(".aws/config", format!("{rotating}mfa_process = cat code"));
    rig.write("code", "123451");
    rig.run("login --profile admin").ok();
    rig.write("code", "123452");
    assert_eq!(rig.token("--profile admin").principal(), "role/admin");

    rig.aws_login("console", 900);
    let steady = format!("{role}source_profile = s\n[profile s]\nlogin_session = console");
    rig.write(".aws/config", steady);
    let started = terminal.start(&rig, "login");
    terminal.answer("123456");
    started.finish().ok().stdout_has("new ones need a new code");
    assert_eq!(rig.token("--profile admin").principal(), "role/admin");
}

#[test]
#[cfg(unix)]
fn a_used_code_is_not_sent_again() {
    let (rig, mut terminal) = (rig(""), Terminal::open());
    let started = terminal.start(&rig, "token -i prod --cache-store none");
    terminal.answer("123456");
    started.finish().ok();
    let started = terminal.start(&rig, "token -i prod --cache-store none");
    terminal.answer("123456");
    terminal.read_until("Wait for the next one: ");
    writeln!(terminal.keyboard, "123457").unwrap();
    assert_eq!(started.finish().principal(), "role/admin");

    rig.write(
        ".aws/config",
        rig.read(".aws/config") + "mfa_process = echo 123456",
    );
    rig.token("--profile admin --timeout 1")
        .fails(5, "gave one that has been used");
    assert_eq!(rig.aws.actions(), ["AssumeRole"; 2]);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs real programs: run tests/run"]
fn with_the_kernel_keyring_one_code_serves_every_role_that_accepts_a_session() {
    let (mut rig, mut terminal) = (rig(""), Terminal::open());
    rig.set("EKSTOKEN_CACHE", "auto")
        .set("EKSTOKEN_KEYRING", "kernel");
    let mut config = rig.read(".aws/config");
    for (name, settings) in [
        ("a", ""),
        ("b", ""),
        ("long", "duration_seconds = 7200"),
        ("strict", ""),
    ] {
        let role = Role {
            mfa_code: Some("123456".into()),
            needs_recent_code: name == "strict",
            ..Role::default()
        };
        let arn = rig.aws.role_with(name, role);
        config += &format!(
            "[profile {name}]\nrole_arn = {arn}\nsource_profile = admin\nmfa_serial = {SERIAL}\n{settings}\n"
        );
    }
    rig.write(".aws/config", config);
    let script = "trap 'ekstoken cache clear >/dev/null' EXIT
        for profile in admin admin a b long strict; do ekstoken token -i prod --profile $profile >$profile; echo $?; done
        ekstoken cache list";
    let mut command = rig.command("keyctl", "session - sh -c");
    command.arg(script);
    let started = terminal.attach(&rig, command);
    for (purpose, code) in [
        ("sign in for 12 hours and assume admin", "654321"),
        ("sign in for 12 hours and assume admin", "123451"),
        ("assume long", "123452"),
        ("assume strict", "123453"),
    ] {
        terminal.read_until(&format!(", to {purpose} in account 111122223333: "));
        writeln!(terminal.keyboard, "{code}").unwrap();
    }
    started
        .finish()
        .stdout_has("6\n0\n0\n0\n0\n0\n")
        .stdout_has("session-token")
        .leaks_nothing();
    assert_eq!(rig.aws.count("GetSessionToken"), 2);
    for name in ["admin", "a", "b", "long", "strict"] {
        let reply: serde_json::Value = serde_json::from_str(&rig.read(name)).unwrap();
        let signer = rig
            .aws
            .verify(reply["status"]["token"].as_str().unwrap(), "prod")
            .unwrap();
        assert!(signer.contains(&format!("assumed-role/{name}/")));
    }
}
