//! Remedies that someone can follow to the letter, without going round in a loop or widening access.

use crate::rig::Rig;
use crate::simulator::{Role, role_arn};

const PORTAL: &str = "sso_start_url = https://made-up.awsapps.com/start\nsso_region = eu-west-1\n";

#[test]
fn a_plan_job_is_sent_to_the_job_that_applies() {
    let mut rig = Rig::new();
    let closed = Role {
        trusts: Some(vec![]),
        ..Role::default()
    };
    let jwt = rig.aws.world().jwt();
    let (plan, apply) = (rig.aws.role("plan"), rig.aws.role_with("apply", closed));
    rig.set("EKSTOKEN_PLAN_ROLE", plan)
        .set("EKSTOKEN_APPLY_ROLE", apply)
        .set("JWT", jwt);
    let words = "A plan job is not meant to assume the apply role";
    rig.token("--phase apply --oidc env:JWT").fails(6, words);
    rig.become_role("runner")
        .token("--phase apply")
        .fails(6, words);
    rig.become_role("plan")
        .token("--phase apply")
        .fails(10, words);
}

#[test]
fn roles_for_any_account_are_told_of_the_account_option() {
    let mut rig = Rig::new();
    for stage in ["PLAN", "APPLY"] {
        let role = format!("arn:aws:iam::*:role/{}", stage.to_lowercase());
        rig.set(&format!("EKSTOKEN_{stage}_ROLE"), role);
    }
    rig.become_role("runner");
    rig.token("--phase apply").fails(10, "add --account ID");
    rig.token("--oidc env:JWT").fails(2, "add --account ID");
    rig.token(&format!("--via {}", role_arn("hub")))
        .fails(2, "add --account ID");
    rig.run("whoami").stdout_has("there is no --account");
}

#[test]
fn the_sign_ins_that_exist_are_named() {
    let rig = Rig::new();
    rig.write(
        ".aws/config",
        format!("[sso-session a]\n{PORTAL}[sso-session b]\n{PORTAL}"),
    );
    rig.run("login").fails(
        4,
        "are a, b. Choose one, as with `ekstoken login --sso-session a`",
    );
    rig.run("kubeconfig add --all --sso-role Dev")
        .fails(2, "Add --sso-session with one of a, b");
    rig.sso_sign_in("a", 3600);
    rig.run("whoami")
        .stderr_has("`ekstoken kubeconfig add --all --sso-session a`");

    let role = "sso_account_id = 111122223333\nsso_role_name = Dev\n";
    rig.write(".aws/config", format!("[profile dev]\n{PORTAL}{role}"));
    rig.run("login").fails(4, "`ekstoken login --profile dev`");
    rig.run("kubeconfig add --all --sso-role Dev").fails(
        2,
        "--sso-start-url https://made-up.awsapps.com/start --sso-region eu-west-1`",
    );
}

#[test]
fn rejected_keys_name_their_source_and_the_way_to_another() {
    let mut rig = Rig::signed_in();
    rig.set("AWS_SECRET_ACCESS_KEY", "wrong");
    for command in ["whoami", "login", "kubeconfig add --name prod"] {
        rig.run(command)
            .stderr_has("the credentials come from AWS_ACCESS_KEY_ID")
            .stderr_has("unset them");
    }
    rig.write(".aws/config", "[profile empty]\nregion = eu-west-1\n");
    rig.token("--profile empty")
        .fails(4, "Give that profile credentials, or choose another");
}

#[test]
fn a_client_that_drops_the_arguments_hears_nothing_of_terraform() {
    let mut rig = Rig::new();
    rig.set("KUBERNETES_EXEC_INFO", "{}");
    rig.run("").fails(2, "passed none").lacks("Terraform");
}

#[test]
fn a_path_that_exists_is_not_taken_for_a_secret() {
    let rig = Rig::new();
    let source = "provider \"kubernetes\" {\n  token = data.aws_eks_cluster_auth.c.token\n}\n";
    let paths = ["Prod01", "Prod02"].map(|name| {
        format!("My Work/Infrastructure/AWS/Accounts/{name}/UsEast1/K8sAddons/main.tf")
    });
    for path in &paths {
        rig.write(path, source);
    }
    for format in ["text", "json", "github", "sarif"] {
        let run = rig.run(&format!("terraform check --output {format}"));
        run.exits(11).lacks("hidden");
        run.stdout_has("Prod01").stdout_has("Prod02");
    }
}
