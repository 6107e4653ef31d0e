//! Whatever might change the signer stays as it is, with the reason.

use super::{AWS, DATA, EXEC, TOKEN};
use crate::rig::Rig;

#[track_caller]
fn assert_left_alone(rig: &Rig, source: &str, reason: &str) {
    rig.write("root/main.tf", source);
    rig.run("terraform convert root --plan-role plan")
        .ok()
        .stdout_has(reason)
        .stdout_has("1 provider: 1 left alone.")
        .lacks("hush");
    assert_eq!(rig.read("root/main.tf"), source);
}

#[test]
fn an_aws_provider_that_cannot_be_carried_over() {
    let rig = Rig::new();
    let role = |extra: &str| format!("assume_role {{\nrole_arn = var.role\n{extra}\n}}\n");
    let dynamic = |for_each: &str, arn: &str| {
        format!(
            "dynamic \"assume_role\" {{\nfor_each = {for_each}\n\
             content {{\nrole_arn = {arn}\n}}\n}}"
        )
    };
    for (settings, reason) in [
        ("secret_key = \"hush\"".to_owned(), "sets secret_key"),
        ("access_key = var.key".into(), "sets access_key"),
        (
            "shared_config_files = [\"c\"]".into(),
            "shared_config_files",
        ),
        ("use_fips_endpoint = true".into(), "use_fips_endpoint"),
        ("endpoints {\nsts = var.url\n}".into(), "endpoints.sts"),
        ("assume_role_with_web_identity {\n}".into(), "web_identity"),
        (role("policy = var.policy"), "sets policy"),
        (role("tags = { team = \"a\" }"), "sets tags"),
        (role("source_identity = \"me\""), "sets source_identity"),
        (role("") + &role(""), "several roles"),
        (dynamic("var.roles", "assume_role.value"), "several roles"),
        (
            dynamic("[var.a]", "assume_role.value.arn"),
            "not be followed",
        ),
        ("profile = try(\nvar.a,\nvar.b)".into(), "several lines"),
        (String::new(), "parent module"),
    ] {
        let source = format!("provider \"aws\" {{\n{settings}\n}}\n{DATA}{TOKEN}");
        assert_left_alone(&rig, &source, reason);
    }
    assert_left_alone(&rig, &format!("{DATA}{TOKEN}"), "parent module");
    let aliased = DATA.replace("name =", "provider = aws.other\nname =");
    assert_left_alone(&rig, &format!("{AWS}{aliased}{TOKEN}"), "parent module");
}

#[test]
fn a_token_that_an_exec_might_not_match() {
    let rig = Rig::new();
    for (settings, reason) in [
        ("token = \"hush\"", "not plainly"),
        ("token = var.token", "not plainly"),
        ("token = var.on ? TOKEN : var.other", "not plainly"),
        ("token = try(TOKEN, var.other)", "not plainly"),
        ("token = local.circle", "not plainly"),
        ("token = TOKEN\nconfig_path = var.path", "since config_path"),
        ("token = TOKEN\nclient_key = \"hush\"", "since client_key"),
        (
            "token = TOKEN\nexec {\ncommand = \"vault\"\n}",
            "beats the exec",
        ),
        ("config_path = \"~/.kube/config\"", "kubeconfig convert"),
        ("", "neither a token nor an exec"),
    ] {
        let settings = settings.replace("TOKEN", "data.aws_eks_cluster_auth.this.token");
        let provider = format!("provider \"kubernetes\" {{\n{settings}\n}}\n");
        let source = format!("{AWS}{DATA}{provider}locals {{\ncircle = local.circle\n}}\n");
        assert_left_alone(&rig, &source, reason);
    }
    let kubectl = TOKEN.replace("kubernetes", "kubectl");
    assert_left_alone(&rig, &format!("{AWS}{DATA}{kubectl}"), "load_config_file");
    let one_line = TOKEN.replace('\n', " ");
    assert_left_alone(&rig, &format!("{AWS}{DATA}{one_line}\n"), "its own line");
}

#[test]
fn an_exec_that_ekstoken_might_read_differently() {
    let rig = Rig::new();
    for (command, args, reason) in [
        ("\"sh\"", r#"["-c", "aws eks get-token"]"#, "neither aws"),
        ("var.command", "[]", "command could not"),
        ("\"aws\"", "var.args", "args could not"),
        ("\"aws\"", "concat([GET], var.more)", "args could not"),
        ("\"aws\"", "[GET, var.flag]", "args could not"),
        ("\"aws\"", "local.circle", "args could not"),
        ("\"aws\"", r#"[GET, "--output", "table"]"#, "not a plain"),
        ("\"aws\"", r#"[GET, "--oidc", "github"]"#, "take --oidc"),
        ("\"aws\"", r#"var.on ? [GET] : ["s3", "ls"]"#, "not a plain"),
    ] {
        let args = args.replace("GET", r#""eks", "get-token", "--cluster-name", var.name"#);
        let source = format!(
            "provider \"kubernetes\" {{\nexec {{\ncommand = {command}\nargs = {args}\n}}\n}}\n\
             locals {{\ncircle = concat(local.circle, local.circle)\n}}\n"
        );
        assert_left_alone(&rig, &source, reason);
    }
}

#[test]
fn an_override_file_keeps_what_it_touches() {
    let rig = Rig::new();
    rig.write(
        "root/override.tf",
        "provider \"aws\" {\nprofile = \"p\"\n}\n",
    );
    assert_left_alone(&rig, &format!("{AWS}{DATA}{TOKEN}"), "override file");
    rig.write("root/override.tf", TOKEN);
    assert_left_alone(&rig, EXEC, "override file");
}

#[test]
fn the_exec_beside_a_token_that_stays_is_still_switched() {
    let rig = Rig::new();
    let token = "  token = var.on ? data.aws_eks_cluster_auth.this.token : null\n  exec {";
    let source = format!("{AWS}{DATA}{}", EXEC.replace("  exec {", token));
    rig.write("main.tf", &source);
    rig.run("terraform convert")
        .ok()
        .stdout_has("from aws; the token beats the exec beside it")
        .stdout_has("1 partly converted");
    let switched = source.replace("command = \"aws\"", "command = \"ekstoken\"");
    assert_eq!(rig.read("main.tf"), switched);
}
