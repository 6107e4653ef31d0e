//! A root module for real Terraform or OpenTofu, with providers from a local mirror.

use super::{Cluster, Rig, Run, tool, tools};

pub struct Module {
    /// `terraform` or `tofu`.
    pub program: &'static str,
}

impl Module {
    /// Writes `module/main.tf` and a chart of one ConfigMap beside it, and runs `init`.
    pub fn init(rig: &mut Rig, program: &'static str, hcl: &str) -> Self {
        let mirror = format!(
            "provider_installation {{\n  filesystem_mirror {{\n    path = {:?}\n  }}\n}}\n",
            tools().join("kube/plugins")
        );
        let config = rig.write(".terraformrc", mirror);
        rig.set("TF_CLI_CONFIG_FILE", config)
            .set("CHECKPOINT_DISABLE", "1")
            .set("TF_INPUT", "0");
        std::os::unix::fs::symlink(tool(program), rig.path(&format!("bin/{program}"))).unwrap();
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
        module.run(rig, "init").ok();
        module
    }

    pub fn run<'a>(&self, rig: &'a Rig, args: &str) -> Run<'a> {
        let (verb, rest) = args.split_once(' ').unwrap_or((args, ""));
        let no_color = if verb == "state" { "" } else { "-no-color" };
        rig.tool(
            self.program,
            &format!("-chdir=module {verb} {no_color} {rest}"),
        )
    }

    pub fn resources(&self, rig: &Rig) -> Vec<String> {
        self.run(rig, "state list")
            .stdout
            .lines()
            .map(str::to_owned)
            .collect()
    }
}

impl Cluster {
    /// The kubernetes and helm provider blocks. `args` is an HCL expression.
    pub fn providers(&self, args: &str) -> String {
        let place = format!(
            "host = {:?}\ncluster_ca_certificate = base64decode({:?})",
            self.url,
            self.ca_data()
        );
        let exec = format!(
            "{{\napi_version = \"client.authentication.k8s.io/v1\"\ncommand = \"ekstoken\"\nargs = {args}\n}}"
        );
        format!(
            "provider \"kubernetes\" {{\n{place}\nexec {exec}\n}}\nprovider \"helm\" {{\nkubernetes = {{\n{place}\nexec = {exec}\n}}\n}}\n"
        )
    }
}
