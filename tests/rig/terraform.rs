//! A root module for real Terraform or OpenTofu, with providers from a local mirror.

use std::process::Command;

use super::{Cluster, Rig, Run, tool, tools};

pub struct Module {
    /// `terraform` or `tofu`.
    pub program: &'static str,
}

impl Module {
    /// Writes `module/main.tf` and a chart of one ConfigMap beside it, and runs `init`.
    pub fn init(rig: &mut Rig, program: &'static str, hcl: &str) -> Self {
        Self::init_from("kube/plugins", rig, program, hcl)
    }

    /// The same, with the 2.x helm and kubernetes providers and the kubectl provider.
    pub fn init_with_older_providers(rig: &mut Rig, program: &'static str, hcl: &str) -> Self {
        Self::init_from("older-providers/plugins", rig, program, hcl)
    }

    fn init_from(plugins: &str, rig: &mut Rig, program: &'static str, hcl: &str) -> Self {
        let mirror = format!(
            "provider_installation {{\n  filesystem_mirror {{\n    path = {:?}\n  }}\n}}\n",
            tools().join(plugins)
        );
        let config = rig.write(".terraformrc", mirror);
        rig.set("TF_CLI_CONFIG_FILE", config)
            .set("CHECKPOINT_DISABLE", "1")
            .set("TF_INPUT", "0");
        rig.put_on_path(&tool(program), program);
        rig.write("module/main.tf", hcl);
        rig.write(
            "module/chart/Chart.yaml",
            "apiVersion: v2\nname: chart\nversion: 1.0.0\n",
        );
        rig.write(
            "module/chart/templates/map.yaml",
            "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n",
        );
        let module = Self { program };
        module.init_again(rig);
        module
    }

    pub fn init_again(&self, rig: &Rig) {
        self.run(rig, "init").ok();
        rig.drop_provider_hashes("module");
    }

    /// `args` start with the verb.
    pub fn command(&self, rig: &Rig, args: &str) -> Command {
        let (verb, rest) = args.split_once(' ').unwrap_or((args, ""));
        let no_color = if verb == "state" { "" } else { "-no-color" };
        rig.command(
            tool(self.program),
            &format!("-chdir=module {verb} {no_color} {rest}"),
        )
    }

    pub fn run<'a>(&self, rig: &'a Rig, args: &str) -> Run<'a> {
        rig.start(&mut self.command(rig, args)).finish()
    }

    pub fn resources(&self, rig: &Rig) -> Vec<String> {
        self.run(rig, "state list")
            .stdout
            .lines()
            .map(str::to_owned)
            .collect()
    }
}

impl Rig {
    /// With hashes in a root's lock file, every command first reads each provider whole.
    pub fn drop_provider_hashes(&self, root: &str) {
        let path = format!("{root}/.terraform.lock.hcl");
        let text = std::fs::read_to_string(self.path(&path)).unwrap_or_default();
        let lines = text.split_inclusive('\n');
        let kept: String = lines.filter(|line| !line.contains("\"h1:")).collect();
        self.write(&path, kept.replace("  hashes = [\n  ]\n", ""));
    }
}

impl Cluster {
    /// The kubernetes and helm provider blocks. `args` is an HCL expression.
    pub fn providers(&self, args: &str) -> String {
        let exec = format!("command = \"ekstoken\"\nargs = {args}");
        self.kubernetes_provider(&exec) + &self.helm_provider(&exec)
    }

    /// `exec` holds the plugin's attributes, all but the API version.
    pub fn kubernetes_provider(&self, exec: &str) -> String {
        let settings = self.provider_settings("exec", exec);
        format!("provider \"kubernetes\" {{\n{settings}}}\n")
    }

    pub fn helm_provider(&self, exec: &str) -> String {
        let settings = self.provider_settings("exec =", exec);
        format!("provider \"helm\" {{\nkubernetes = {{\n{settings}}}\n}}\n")
    }

    fn provider_settings(&self, exec_head: &str, exec: &str) -> String {
        format!(
            "host = {:?}\ncluster_ca_certificate = base64decode({:?})\n\
             {exec_head} {{\napi_version = \"client.authentication.k8s.io/v1\"\n{exec}\n}}\n",
            self.url,
            self.ca_data()
        )
    }
}
