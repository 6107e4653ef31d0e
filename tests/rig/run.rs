//! A program's run, and what tests expect of one.

use std::io::Read;
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::Value;

use super::{CLUSTER, Rig};
use crate::simulator::canonical;

/// Far longer than any program needs on a loaded machine, so that only a hang reaches it.
const MAX_RUN_TIME: Duration = Duration::from_secs(900);

/// Ends the process if the test does not wait for it.
pub struct Started<'a> {
    rig: &'a Rig,
    pub child: Child,
    command: String,
}

pub struct Run<'a> {
    rig: &'a Rig,
    command: String,
    /// `None` when a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl<'a> Started<'a> {
    pub(super) fn new(rig: &'a Rig, command: &mut Command) -> Self {
        let shown = format!(
            "{:?} {:?}",
            command.get_program(),
            command.get_args().collect::<Vec<_>>()
        );
        Self {
            rig,
            child: command.spawn().expect(&shown),
            command: shown,
        }
    }

    pub fn finish(mut self) -> Run<'a> {
        let streams = [
            read_in_background(self.child.stdout.take()),
            read_in_background(self.child.stderr.take()),
        ];
        let [stdout, stderr] = streams.map(|stream| {
            let text = stream.recv_timeout(MAX_RUN_TIME);
            text.unwrap_or_else(|_| panic!("gave up waiting for {}", self.command))
        });
        Run {
            rig: self.rig,
            command: self.command.clone(),
            code: self.child.wait().unwrap().code(),
            stdout,
            stderr,
        }
    }
}

/// Delivers the whole of a stream once it closes. One that is not captured is empty.
fn read_in_background(stream: Option<impl Read + Send + 'static>) -> Receiver<String> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        if let Some(mut stream) = stream {
            stream.read_to_end(&mut bytes).unwrap();
        }
        sender
            .send(String::from_utf8_lossy(&bytes).into_owned())
            .ok();
    });
    receiver
}

impl Drop for Started<'_> {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

impl std::fmt::Display for Run<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{} exited {:?}\n--- stdout\n{}\n--- stderr\n{}",
            self.command, self.code, self.stdout, self.stderr
        )
    }
}

impl Run<'_> {
    #[track_caller]
    pub fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    #[track_caller]
    pub fn ok(&self) -> &Self {
        self.exits(0)
    }

    /// The whole contract of a failure: the code, one line on stderr, nothing on stdout, and no
    /// secret anywhere.
    #[track_caller]
    pub fn fails(&self, code: i32, words: &str) -> &Self {
        self.exits(code).stderr_has(words).leaks_nothing();
        assert!(self.stdout.is_empty(), "{self}");
        assert!(
            self.stderr.starts_with("ekstoken: ")
                && self.stderr.ends_with(".\n")
                && self.stderr.lines().count() == 1,
            "{self}"
        );
        self
    }

    /// The text is on stdout exactly, with its spaces and line breaks.
    #[track_caller]
    pub fn stdout_has(&self, text: &str) -> &Self {
        assert!(self.stdout.contains(text), "no {text:?} on stdout: {self}");
        self
    }

    /// The text is on stderr exactly, with its spaces and line breaks.
    #[track_caller]
    pub fn stderr_has(&self, text: &str) -> &Self {
        assert!(self.stderr.contains(text), "no {text:?} on stderr: {self}");
        self
    }

    /// The text is on neither stream.
    #[track_caller]
    pub fn lacks(&self, text: &str) -> &Self {
        let is_shown = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(!is_shown, "did not expect {text:?}: {self}");
        self
    }

    /// Whether the words are on either stream, however they are wrapped, aligned or boxed.
    pub fn has(&self, words: &str) -> bool {
        let flat = |text: &str| {
            text.split_whitespace()
                .filter(|word| *word != "│")
                .collect::<Vec<_>>()
                .join(" ")
        };
        flat(&format!("{} {}", self.stdout, self.stderr)).contains(&flat(words))
    }

    /// For another program's output, whose layout is not ours. Check ekstoken's own with
    /// [`Self::stdout_has`] and [`Self::stderr_has`].
    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.has(words), "expected {words:?}: {self}");
        self
    }

    /// Searches both streams, and every file that ekstoken keeps, for every secret that the
    /// simulator has made.
    #[track_caller]
    pub fn leaks_nothing(&self) -> &Self {
        let files = self
            .rig
            .files(".cache/ekstoken")
            .into_iter()
            .map(|path| std::fs::read(path).unwrap_or_default());
        let texts: Vec<_> = files
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
            .chain([self.stdout.clone(), self.stderr.clone()])
            .collect();
        for secret in self.rig.aws.world().secrets.iter() {
            // The first part reads the same when it is escaped for a URL.
            assert!(
                !texts.iter().any(|text| text.contains(&secret[..16])),
                "a secret leaked: {self}"
            );
        }
        assert!(
            !texts.iter().any(|text| text.contains("k8s-aws-v1.aHR0c")),
            "a token leaked: {self}"
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self}"))
    }

    #[track_caller]
    pub fn token(&self) -> String {
        self.ok().json()["status"]["token"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// The ARN that the cluster finds behind the token.
    #[track_caller]
    pub fn signer(&self) -> String {
        self.rig
            .aws
            .verify(&self.token(), CLUSTER)
            .unwrap_or_else(|why| panic!("the token is rejected, {why}: {self}"))
    }

    /// The signer's role or user, as in `role/plan` or `user/dev`.
    #[track_caller]
    pub fn principal(&self) -> String {
        canonical(&self.signer())
            .rsplit(':')
            .next()
            .unwrap()
            .to_owned()
    }

    #[track_caller]
    pub fn seconds_left(&self) -> i64 {
        let expires: chrono::DateTime<chrono::Utc> =
            self.ok().json()["status"]["expirationTimestamp"]
                .as_str()
                .unwrap()
                .parse()
                .unwrap();
        (expires - chrono::Utc::now()).num_seconds()
    }
}
