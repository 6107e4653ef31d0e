//! What fails the gate, beside the nearest set-up that must pass it.

use super::{lines, with_files};

const SWITCHED: &str = r#"variable "use_token" { default = false }
variable "use_exec" { default = true }
data "aws_eks_cluster_auth" "t" {
  count = var.use_token ? 1 : 0
  name  = "prod"
}
provider "kubernetes" {
  token = var.use_token ? one(data.aws_eks_cluster_auth.t[*].token) : null
  dynamic "exec" {
    for_each = var.use_exec ? [1] : []
    content {
      command = "ekstoken"
      args    = ["token", "-i", "prod"]
    }
  }
}
"#;
const CHECK: &str = "terraform check infra";

#[test]
fn a_finding_that_needs_a_variable_to_leave_its_default_is_a_warning() {
    let mut rig = with_files(&[("main.tf", SWITCHED), ("other.tfvars", "use_exec = true")]);
    rig.run(CHECK)
        .ok()
        .says("if var.use_token leaves its default");
    rig.run("terraform check infra --fail-on warning").exits(11);
    rig.set("TF_VAR_use_token", "true").run(CHECK).exits(11);

    for file in [
        ("prod.tfvars", "\u{feff}use_token = true\r\n"),
        ("prod.auto.tfvars.json", r#"{"use_token": true}"#),
        ("broken.tfvars", "a = ["),
        (
            "terragrunt.hcl",
            "terraform {\nsource = \".\"\n}\ninputs = { use_token = true }",
        ),
        (
            "main.tf",
            &SWITCHED.replace("default = false", "default = true"),
        ),
        ("main.tf", &SWITCHED.replace("default = false", "")),
    ] {
        with_files(&[("main.tf", SWITCHED), file])
            .run(CHECK)
            .exits(11);
    }
    let caller = (
        "../infra/app/main.tf",
        "module \"m\" {\nsource = \"../m\"\nuse_token = true\n}",
    );
    with_files(&[("m/main.tf", SWITCHED), caller, ("app/helm.tf", "# helm")])
        .run(CHECK)
        .exits(11);
}

#[test]
fn a_helm_host_is_a_finding_only_if_a_change_to_the_cluster_hides_it() {
    for (lookup, code) in [
        ("name = aws_eks_cluster.this.name", 11),
        ("name = \"prod\"\ndepends_on = [module.eks]", 11),
        ("name = module.eks.cluster_name", 0),
        ("name = \"prod\"", 0),
    ] {
        let source = format!(
            "resource \"aws_eks_cluster\" \"this\" {{}}\nmodule \"eks\" {{}}\n\
             data \"aws_eks_cluster\" \"this\" {{\n{lookup}\n}}\n\
             provider \"helm\" {{\nkubernetes = {{ host = data.aws_eks_cluster.this.endpoint }}\n}}\n"
        );
        with_files(&[("main.tf", &source)]).run(CHECK).exits(code);
        let mended = source.replace("host = data.", "host = ");
        with_files(&[("main.tf", &mended)])
            .run(CHECK)
            .ok()
            .stdout_has("cluster-in-same-root (warning)");
    }
}

#[test]
fn a_module_that_something_calls_is_no_root() {
    let child = ("app/main.tf", "resource \"helm_release\" \"a\" {}");
    let wrapper = "variable \"a\" {}\noutput \"b\" {}\nmodule \"app\" { source = \"../app\" }";
    assert_eq!(
        lines(&with_files(&[child, ("wrapper/main.tf", wrapper)])),
        [""; 0]
    );
    assert!(lines(&with_files(&[child])).contains(&"app/main.tf:1 unguarded-provider".into()));
}

#[test]
fn every_limit_is_a_warning() {
    let exec = |role: &str| {
        format!(
            "provider \"kubectl\" {{\nexec {{\ncommand = \"ekstoken\"\nargs = [\"token\", \"-r\", {role}]\n}}\n}}\n"
        )
    };
    let chain: String = (0..120)
        .map(|n| format!("l{n} = local.l{}\n", n + 1))
        .collect();
    let chain = format!("locals {{\n{chain}l120 = \"a\"\n}}\n{}", exec("local.l0"));
    let choices = "${var.a ? \"a\" : \"b\"}".repeat(10);
    let choices = format!("variable \"a\" {{}}\n{}", exec(&format!("\"{choices}\"")));
    let calls: String = (0..1_001)
        .map(|n| format!("module \"m{n}\" {{ source = \"./m\" }}\n"))
        .collect();
    for source in [chain, choices, format!("# helm\n{calls}")] {
        let rig = with_files(&[("main.tf", &source), ("m/main.tf", "")]);
        rig.run(CHECK)
            .ok()
            .stdout_has("unfollowed-expression")
            .says("limit");
    }
}

#[test]
fn a_data_source_that_only_a_test_or_a_dependency_needs_is_kept() {
    let root = "provider \"aws\" {\nregion = \"eu-west-1\"\n}\n\
        data \"aws_eks_cluster_auth\" \"t\" {\nname = \"prod\"\n}\n\
        provider \"kubernetes\" {\ntoken = data.aws_eks_cluster_auth.t.token\n}\n";
    for (name, text) in [
        (
            "tests/a.tftest.hcl",
            "run \"a\" {\nassert { condition = data.aws_eks_cluster_auth.t.token != \"\" }\n}",
        ),
        (
            "a.tf",
            "resource \"a_b\" \"c\" {\ndepends_on = [data.aws_eks_cluster_auth.t]\n}",
        ),
    ] {
        let rig = with_files(&[("main.tf", root), (name, text)]);
        let reason = crate::rig::native(&format!("{name}:2 refers to it"));
        rig.run("terraform convert infra")
            .ok()
            .says("1 converted")
            .says(&reason);
        rig.run(CHECK).exits(11).says(&reason).lacks("nothing uses");
    }
}
