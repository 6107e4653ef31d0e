//! How providers are judged.

use super::{lines, with_files};

const DECLARATIONS: &str = r#"
variable "any" {}
variable "fresh" { ephemeral = true }
variable "command" { default = "aws" }
locals {
  token    = "${data.aws_eks_cluster_auth.this[0].token}"
  clusters = { prod = { token = local.token, host = data.aws_eks_cluster_auth.this.name } }
  mixed    = { frozen = local.token, fresh = var.fresh }
  guard    = ["token", "--plan-role", "ci-plan"]
  circle   = local.circle.again
  exec     = { command = "ekstoken", args = concat(local.guard, ["-i", var.any]) }
}
"#;

/// Checks the methods, the guard and the rules of one provider block.
#[track_caller]
fn judges(kind: &str, body: &str, expected: &str) {
    let block = format!("provider \"{kind}\" {{\n{}\n}}\n", body.replace("; ", "\n"));
    let rig = with_files(&[("main.tf", &block), ("locals.tf", DECLARATIONS)]);
    let lines = lines(&rig);
    let found: Vec<&str> = lines
        .iter()
        .map(|it| it.split_once(' ').unwrap().1)
        .collect();
    assert_eq!(found.join(" "), format!("{kind} {expected}"), "{body}");
}

#[test]
fn a_data_sources_token_is_found_however_it_is_reached() {
    for token in [
        "data.aws_eks_cluster_auth.this.token",
        "local.token",
        "local.mixed.frozen",
        "local.clusters[var.any].token",
        r#"lookup(local.clusters.prod, "token")"#,
        "var.any ? one(data.aws_eks_cluster_auth.this[*].token) : null",
        r#"join("", data.aws_eks_cluster_auth.this.*.token)"#,
        "[for auth in data.aws_eks_cluster_auth.this : auth.token][0]",
        r#""${var.any}${local.token}""#,
    ] {
        let body = format!("token = {token}");
        judges("kubectl", &body, "[data_token] unguarded frozen-token");
    }
}

#[test]
fn other_credentials_are_warnings() {
    for (body, expected) in [
        ("token = var.any", "[token] unguarded"),
        ("token = local.clusters.prod.host", "[token] unguarded"),
        ("token = local.mixed.fresh", "[ephemeral_token] unguarded"),
        (
            "token = ephemeral.aws_eks_cluster_auth.a.token",
            "[ephemeral_token] unguarded",
        ),
        ("client_key = var.any", "[client_key] unguarded"),
        (r#"config_path = "~/.kube/config""#, "[kubeconfig] unknown"),
        ("token = null", "[environment] unknown"),
    ] {
        judges(
            "kubernetes",
            body,
            &format!("{expected} unguarded-provider"),
        );
    }
}

#[test]
fn a_token_beside_an_exec_is_a_finding_unless_the_module_chooses_one() {
    let exec = r#"exec {; command = "ekstoken"; args = ["token"]; }"#;
    let beside = "[token,ekstoken] unguarded token-beside-exec";
    judges("kubernetes", &format!("token = var.any; {exec}"), beside);
    judges(
        "kubernetes",
        &format!("token = \"\"; {exec}"),
        "[ekstoken] job_variables",
    );
    let either = r#"token = var.any ? var.any : null
        dynamic "exec" {; for_each = var.any ? [] : [1]; content {; command = "ekstoken"; args = ["token"]; }; }"#;
    judges(
        "kubernetes",
        either,
        "[token,ekstoken] unguarded unguarded-provider",
    );
}

#[test]
fn an_exec_is_guarded_only_by_ekstoken_with_a_declared_role() {
    let guarded = "[ekstoken] guarded";
    let by_job = "[ekstoken] job_variables";
    let aws = "[aws_cli] unguarded unguarded-command";
    let unknown = "[unknown] unknown unfollowed-expression";
    for (command, rest, expected) in [
        (r#""ekstoken""#, "args = local.guard", guarded),
        (
            r#""${path.module}/bin/ekstoken""#,
            r#"args = ["token", "--apply-role=${var.any}"]"#,
            guarded,
        ),
        (
            r#""ekstoken""#,
            r#"args = ["token"]; env = { EKSTOKEN_EXPECT_ROLE = "a" }"#,
            guarded,
        ),
        (
            r#""sh""#,
            r#"args = ["-c", "ekstoken token --plan-role a"]"#,
            guarded,
        ),
        (
            r#""ekstoken""#,
            r#"args = ["token"]; env = { EKSTOKEN_PLAN_ROLE = "" }"#,
            by_job,
        ),
        (
            r#""ekstoken""#,
            r#"args = var.any ? local.guard : ["token"]"#,
            by_job,
        ),
        (
            r#""ekstoken""#,
            r#"args = ["token", "--phase", "plan"]"#,
            by_job,
        ),
        (
            r#""ekstoken""#,
            r#"args = ["token"]; env = { AWS_SECRET_ACCESS_KEY = var.fresh }"#,
            by_job,
        ),
        (
            r#""ekstoken""#,
            r#"args = ["token"]; env = { AWS_SECRET_ACCESS_KEY = var.any }"#,
            "[ekstoken] job_variables frozen-keys",
        ),
        (r#""aws""#, "args = local.guard", aws),
        ("var.command", "", unknown),
        (
            r#""aws-vault""#,
            r#"args = ["exec", "a", "--", "aws", "eks", "get-token"]"#,
            aws,
        ),
        (
            r#""aws-iam-authenticator""#,
            "",
            "[authenticator] unguarded unguarded-command",
        ),
        (
            r#""./token.sh""#,
            "",
            "[other_command] unguarded unguarded-command",
        ),
        ("var.any", "", unknown),
        ("local.circle", "", unknown),
    ] {
        judges(
            "kubernetes",
            &format!("exec {{; command = {command}; {rest}; }}"),
            expected,
        );
    }
}

#[test]
fn what_the_job_gives_a_provider_comes_before_its_exec() {
    for (kind, variable, guard) in [
        ("kubernetes", "KUBE_TOKEN", "unknown"),
        ("kubernetes", "KUBE_CONFIG_PATH", "unknown"),
        ("kubectl", "KUBE_TOKEN", "unknown"),
        ("kubectl", "KUBE_CONFIG_PATH", "guarded"),
    ] {
        let source = format!("provider \"{kind}\" {{\nexec = local.exec\n}}\n");
        let mut rig = with_files(&[("main.tf", &source), ("locals.tf", DECLARATIONS)]);
        let run = rig
            .set(variable, "s3cret")
            .run("terraform check infra --output json");
        assert_eq!(run.lacks("s3cret").json()["providers"][0]["guard"], guard);
        assert_eq!(run.has(variable), guard == "unknown");
    }
}

#[test]
fn every_syntax_of_helm_is_read() {
    for body in [
        r#"kubernetes {; exec {; command = "ekstoken"; args = local.guard; }; }"#,
        r#"kubernetes {; dynamic "exec" {; for_each = [local.exec]; iterator = it
           content {; command = it.value.command; args = it.value.args; }; }; }"#,
    ] {
        judges("helm", body, "[ekstoken] guarded");
    }
    // An object is the syntax of 3.x.
    for body in [
        r#"kubernetes = { "exec" : { command = "ekstoken", args = local.guard } }"#,
        "kubernetes = { exec = local.exec }",
        "kubernetes = merge({ host = var.any }, { exec = local.exec })",
    ] {
        judges("helm", body, "[ekstoken] guarded no-server");
    }
    judges(
        "helm",
        "kubernetes = local.clusters.prod",
        "[data_token] unguarded frozen-token",
    );
    judges(
        "helm",
        "kubernetes = var.any",
        "[unknown] unknown unfollowed-expression",
    );
}

#[test]
fn the_last_of_a_repeated_key_counts() {
    let frozen = "[data_token] unguarded frozen-token";
    judges(
        "helm",
        "kubernetes = { token = null, token = local.token }",
        frozen,
    );
    let dropped = r#"kubernetes = { "token" = local.token, "token" = null, exec = local.exec }"#;
    judges("helm", dropped, "[ekstoken] guarded no-server");
}

#[test]
fn a_local_name_counts_as_the_provider_that_it_stands_for() {
    let source = r#"terraform {
  required_providers {
    k8s  = { source = "hashicorp/kubernetes" }
    helm = { source = "example/other" }
  }
}
provider "k8s" { token = data.aws_eks_cluster_auth.this.token }
provider "helm" {}
"#;
    assert_eq!(
        lines(&with_files(&[("main.tf", source)])),
        [
            "main.tf:7 kubernetes [data_token] unguarded",
            "main.tf:7 frozen-token"
        ]
    );
}

#[test]
fn a_token_outside_a_provider_is_replayed_if_anything_uses_it() {
    let source = r#"data "aws_eks_cluster_auth" "unused" { name = "a" }
data "aws_eks_cluster_auth" "passed" { name = data.aws_eks_cluster_auth.unused.name }
module "child" { token = data.aws_eks_cluster_auth.passed.token }
"#;
    assert_eq!(
        lines(&with_files(&[("main.tf", source)])),
        ["main.tf:1 stored-token", "main.tf:3 frozen-token"]
    );
}

#[test]
fn a_provisioner_that_makes_an_unguarded_token_is_a_warning() {
    let source = r#"locals { script = "aws eks update-kubeconfig --name ${var.name}" }
resource "terraform_data" "a" {
  provisioner "local-exec" { command = "${local.script} && kubectl get pods" }
  provisioner "local-exec" { command = "ekstoken eks get-token --cluster-name a" }
  provisioner "local-exec" { command = "aws s3 ls" }
  provisioner "local-exec" {
    command = <<-EOT
      kubectl --token "$(aws eks get-token --cluster-name ${var.name})" get pods
    EOT
  }
}
"#;
    assert_eq!(
        lines(&with_files(&[("main.tf", source)])),
        [
            "main.tf:3 unguarded-local-exec",
            "main.tf:7 unguarded-local-exec"
        ]
    );
}
