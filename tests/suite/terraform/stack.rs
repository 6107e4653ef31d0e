//! A cluster and a module with one Helm release, whose exec plugin a test may change.

use serde_json::json;

use super::{RELEASE, STOPPING, objects};
use crate::rig::{Cluster, Module, Rig, Run};
use crate::simulator::Keys;

pub const GUARDED_PLUGIN: &str = "ekstoken token --cluster-name prod --plan-role plan";

pub struct Stack {
    pub cluster: Cluster,
    pub module: Module,
    pub rig: Rig,
}

/// The `command` and `args` of an `exec` block. The line is split as a shell would.
pub fn exec_attributes(command_line: &str) -> String {
    let words = shlex::split(command_line).unwrap();
    format!(
        "command = {}\nargs = {}",
        json!(words[0]),
        json!(words[1..])
    )
}

impl Stack {
    /// The job runs as the apply role, and nothing is applied yet.
    pub fn new(program: &'static str) -> Self {
        let mut rig = Rig::new();
        let cluster = Cluster::start(&rig);
        let module = Module::init(&mut rig, program, RELEASE);
        rig.become_role("apply");
        let stack = Self {
            cluster,
            module,
            rig,
        };
        stack.use_plugin(GUARDED_PLUGIN);
        stack
    }

    pub fn installed(program: &'static str) -> Self {
        let stack = Self::new(program);
        stack.run("apply -auto-approve").ok();
        stack
    }

    pub fn use_plugin(&self, command_line: &str) {
        self.use_exec(&exec_attributes(command_line));
    }

    pub fn use_exec(&self, attributes: &str) {
        let provider = self.cluster.helm_provider(attributes);
        self.rig.write("module/providers.tf", provider);
    }

    /// Writes a shell script into a folder on `PATH`, and gives its path.
    pub fn script(&self, name: &str, body: &str) -> String {
        let relative = format!("bin/{name}");
        let path = self.rig.write(&relative, format!("#!/bin/sh\n{body}\n"));
        self.rig.set_mode(&relative, 0o755);
        path
    }

    /// Takes the credentials from a `credential_process`, which runs `prelude` and then prints
    /// `keys`. It says that they last `seconds`.
    pub fn use_helper(&mut self, prelude: &str, keys: &Keys, seconds: u32) {
        let reply = json!({
            "Version": 1,
            "AccessKeyId": keys.id,
            "SecretAccessKey": keys.secret,
            "SessionToken": keys.token,
            "Expiration": "%s",
        });
        let expiry = format!("date -u -d '+{seconds} seconds' +%FT%TZ");
        self.script(
            "helper",
            &format!("{prelude}\nprintf '{reply}' \"$({expiry})\""),
        );
        self.rig
            .sign_out()
            .write(".aws/config", "[default]\ncredential_process = helper\n");
    }

    pub fn has_file(&self, relative: &str) -> bool {
        std::fs::exists(self.rig.path(relative)).unwrap()
    }

    pub fn run(&self, args: &str) -> Run<'_> {
        self.module.run(&self.rig, args)
    }

    /// The whole contract of a failure under the helm provider: Terraform fails, the reason is on
    /// screen, and the release is still in the state and in the cluster.
    #[track_caller]
    pub fn assert_stopped(&self, run: &Run, reason: &str) {
        let resources = self.module.resources(&self.rig);
        assert!(
            resources
                .iter()
                .any(|address| address == "helm_release.release"),
            "the release left the state: {run}"
        );
        assert_eq!(objects(&self.rig, &self.cluster), 1, "{run}");
        run.exits(1).says(reason).says(STOPPING).leaks_nothing();
    }
}
