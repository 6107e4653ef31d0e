//! A rig in which another system's build runs, below stand-ins for the programs that start it.
#![expect(
    clippy::disallowed_methods,
    reason = "variables tell the tests where Wine's Windows is"
)]

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::rig::{CLUSTER, Rig, Run, Started};

#[derive(Clone, Copy, PartialEq)]
pub enum Build {
    Windows,
    Arm,
}

/// An ancestor of ekstoken.
#[derive(Clone, Copy)]
pub struct StandIn<'a> {
    pub name: &'a str,
    pub args: &'a str,
    /// What it sets for the program that it starts.
    pub variables: &'a [(&'a str, &'a str)],
}

pub struct Machine {
    /// Its variables are those that ekstoken gets.
    pub rig: Rig,
    pub build: Build,
}

fn built(relative: &str) -> PathBuf {
    let path = PathBuf::from(env!("CARGO_MANIFEST_DIR"))
        .join("target")
        .join(relative);
    assert!(path.exists(), "no {relative}: run tests/platforms/run");
    path
}

impl Machine {
    pub fn new(build: Build) -> Self {
        let mut machine = Self {
            rig: Rig::new(),
            build,
        };
        if build == Build::Windows {
            let [home, cache, bin] = ["", ".cache", "bin"].map(|name| machine.path(name));
            machine
                .rig
                .unset("HOME")
                .set("USERPROFILE", &home)
                .set("LOCALAPPDATA", cache)
                .set("TEMP", home)
                .set("PATHEXT", ".COM;.EXE;.BAT;.CMD")
                .set("SystemRoot", r"C:\windows")
                .set("PATH", format!(r"{bin};C:\windows\system32"));
        }
        machine
    }

    /// The absolute path of something in the home, as the build writes it.
    pub fn path(&self, relative: &str) -> String {
        self.spell(self.rig.path(relative).trim_end_matches('/'))
    }

    /// A value for `KUBECONFIG`.
    pub fn list(&self, files: &[&str]) -> String {
        let paths: Vec<_> = files.iter().map(|file| self.path(file)).collect();
        match self.build {
            Build::Windows => paths.join(";"),
            Build::Arm => paths.join(":"),
        }
    }

    fn spell(&self, linux_path: &str) -> String {
        match self.build {
            Build::Windows => format!("Z:{}", linux_path.replace('/', r"\")),
            Build::Arm => linux_path.to_owned(),
        }
    }

    pub fn run(&self, args: &str) -> Run<'_> {
        self.start(&[], args).finish()
    }

    pub fn token(&self, options: &str) -> Run<'_> {
        self.token_under(&[], options)
    }

    pub fn token_under(&self, ancestors: &[StandIn], options: &str) -> Run<'_> {
        let args = format!("token --cluster-name {CLUSTER} {options}");
        self.start(ancestors, &args).finish()
    }

    /// Starts ekstoken below `ancestors`, of which the last is its parent.
    pub fn start(&self, ancestors: &[StandIn], args: &str) -> Started<'_> {
        // Wine sets the home folder's variables itself, so a shell in between sets them again.
        let shell = StandIn {
            name: &format!("shell-{}", fastrand::u64(..)),
            args: "",
            variables: &[],
        };
        let chain = [&[shell], ancestors].concat();
        let mut variables = self.rig.env.clone();
        for (index, stand_in) in chain.iter().enumerate() {
            for &(name, value) in stand_in.variables {
                variables.insert(name.to_owned(), value.to_owned());
            }
            let (mut words, args) = match chain.get(index + 1) {
                Some(next) => (vec![self.path(&self.file_of(next.name))], next.args),
                None => (self.ekstoken(), args),
            };
            words.extend(shlex::split(args).unwrap());
            self.install(stand_in.name, &variables, &words);
        }

        let shell = self.rig.path(&self.file_of(shell.name));
        let mut command = self.rig.command("/usr/bin/env", "");
        if self.build == Build::Windows {
            command.env("PATH", std::env::var("PATH").unwrap());
            for name in ["WINEPREFIX", "WINEDEBUG", "WINEDLLOVERRIDES"] {
                command.env(name, std::env::var(name).expect("run tests/platforms/run"));
            }
            command.arg("wine");
        }
        self.rig.start(command.arg(shell))
    }

    /// Whether a stand-in outlived the program that it last started.
    pub fn survived(&self, name: &str) -> bool {
        std::fs::exists(self.survival_mark(name)).unwrap()
    }

    fn survival_mark(&self, name: &str) -> String {
        self.rig.path(&format!("{}.survived", self.file_of(name)))
    }

    pub fn ekstoken(&self) -> Vec<String> {
        let program = |relative| self.spell(built(relative).to_str().unwrap());
        match self.build {
            Build::Windows => vec![program("x86_64-pc-windows-gnu/debug/ekstoken.exe")],
            Build::Arm => vec![
                "qemu-aarch64-static".to_owned(),
                program("aarch64-unknown-linux-gnu/debug/ekstoken"),
            ],
        }
    }

    fn file_of(&self, program: &str) -> String {
        match self.build {
            Build::Windows => format!("{program}.exe"),
            Build::Arm => program.to_owned(),
        }
    }

    fn install(&self, name: &str, variables: &BTreeMap<String, String>, words: &[String]) {
        // If this process wrote the copy, another test's child could inherit it open, and Linux
        // would then refuse to run it.
        let file = self.file_of(name);
        let mut copy = self.rig.command("/bin/cp", "");
        copy.arg(built(&self.file_of("platforms/stand-in")));
        self.rig.start(copy.arg(&file)).finish().ok();

        let mut text = String::new();
        for (name, value) in variables {
            text += &format!("{name}={value}\n");
        }
        text += &format!("\n{}\n", words.join("\n"));
        self.rig.write(&format!("{file}.command"), text);
        std::fs::remove_file(self.survival_mark(name)).ok();
    }
}
