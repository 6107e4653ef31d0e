//! Each refusal of the guard.

use super::check;
use crate::rig::Rig;
use crate::simulator::{Role, role_arn};

/// A job that runs as this role, with a script that stands in for Terraform.
fn job(role: &str) -> Rig {
    let mut rig = Rig::new();
    rig.become_role(role);
    rig.write("terraform", "ekstoken token -i prod; exit $?");
    rig
}

#[test]
fn a_plan_role_in_an_apply() {
    check(
        "guard/plan-role",
        &job("ci-plan"),
        "Signed in as the role ci-plan. ./terraform runs `ekstoken token -i prod`.",
        &[
            "EKSTOKEN_PLAN_ROLE=ci-plan sh ./terraform apply tfplan",
            "EKSTOKEN_PLAN_ROLE=ci-plan sh ./terraform destroy",
            "EKSTOKEN_PLAN_ROLE=ci-plan sh ./terraform test",
            "ekstoken token -i prod --plan-role ci-plan --phase apply",
            "ekstoken eks get-token --cluster-name prod --plan-role 'ci-*' --phase apply",
            "EKSTOKEN_PHASE=apply ekstoken token -i prod --plan-role ci-plan --phase plan",
            "TG_CTX_COMMAND=apply ekstoken token -i prod --plan-role ci-plan",
            "SCALR_TERRAFORM_OPERATION=apply ekstoken token -i prod --plan-role ci-plan",
            "TF_VAR_spacelift_run_state=APPLYING ekstoken token -i prod --plan-role ci-plan",
        ],
    );
}

#[test]
fn an_unknown_phase() {
    check(
        "guard/unknown-phase",
        &job("ci-plan"),
        "Signed in as the role ci-plan. The cookie is what Terraform gives its providers.",
        &[
            "TF_PLUGIN_MAGIC_COOKIE=x ekstoken token -i prod --plan-role ci-plan",
            "TF_PLUGIN_MAGIC_COOKIE=x ekstoken token -i prod --apply-role ci-apply",
        ],
    );
}

#[test]
fn another_role_than_the_declared_one() {
    check(
        "guard/other-role",
        &job("other"),
        "Signed in as the role other.",
        &[
            "ekstoken token -i prod --apply-role ci-apply --phase apply",
            "ekstoken token -i prod --apply-role a --apply-role b --phase apply",
            "ekstoken token -i prod --expect-role admin",
            "EKSTOKEN_EXPECT_ROLE=a,b ekstoken token -i prod",
        ],
    );
}

#[test]
fn a_plan_role_that_may_not_assume_the_apply_role() {
    let mut rig = job("ci-plan");
    let closed = Role {
        trusts: Some(vec![]),
        ..Role::default()
    };
    let apply = rig.aws.role_with("ci-apply", closed);
    rig.set("EKSTOKEN_PLAN_ROLE", role_arn("ci-plan"))
        .set("EKSTOKEN_APPLY_ROLE", apply);
    check(
        "guard/pair",
        &rig,
        "Signed in as ci-plan, with the pair ci-plan and ci-apply. ci-apply trusts nobody.",
        &["ekstoken token -i prod --phase apply"],
    );
}

#[test]
fn a_refusal_as_a_provider_gets_it() {
    let mut rig = job("ci-plan");
    let info = r#"{"apiVersion":"client.authentication.k8s.io/v1beta1","kind":"ExecCredential"}"#;
    rig.set("KUBERNETES_EXEC_INFO", info)
        .set("TF_PLUGIN_MAGIC_COOKIE", "x");
    rig.write("terraform", "sh ./terraform-provider-kubernetes; exit $?");
    rig.write(
        "terraform-provider-kubernetes",
        "ekstoken token -i prod; exit $?",
    );
    check(
        "guard/under-a-provider",
        &rig,
        "Signed in as ci-plan. ./terraform runs a provider, which runs `ekstoken token -i prod`.",
        &[
            "EKSTOKEN_PLAN_ROLE=ci-plan sh ./terraform apply tfplan",
            "EKSTOKEN_PLAN_ROLE=ci-plan EKSTOKEN_ON_FAILURE=exit sh ./terraform apply tfplan",
        ],
    );
}
