//! One declaration on the runner serves several accounts, and the AWS provider too.

use super::{REFUSAL, seen};
use crate::accounts::{SPOKES, cluster_arn, job_behind_a_hub, spoke_role};
use crate::credentials::job_with_a_guarded_profile;
use crate::rig::{Cluster, Module, Rig};
use crate::simulator::canonical;

in_both!(
    two_aliased_providers_plan_and_apply_in_two_accounts,
    the_aws_provider_gets_the_role_of_the_phase
);

/// One API server stands in for the clusters of both accounts.
fn two_aliased_providers_plan_and_apply_in_two_accounts(program: &'static str) {
    let mut rig = job_behind_a_hub();
    let cluster = Cluster::start(&rig);
    let mut hcl = String::new();
    for account in SPOKES {
        cluster.bind(&rig, &spoke_role(account, "ci-plan"), "reader");
        cluster.bind(&rig, &spoke_role(account, "ci-apply"), "cluster-admin");
        let arn = cluster_arn(account);
        let exec =
            format!("command = \"ekstoken\"\nargs = [\"token\", \"--cluster-name\", \"{arn}\"]");
        let alias = format!("{{\nalias = \"a{account}\"\n");
        hcl += &cluster
            .kubernetes_provider(&exec)
            .replacen("{\n", &alias, 1);
        hcl += &format!(
            r#"data "kubernetes_namespace_v1" "a{account}" {{
              provider = kubernetes.a{account}
              metadata {{ name = "default" }}
            }}
            resource "kubernetes_config_map_v1" "a{account}" {{
              provider = kubernetes.a{account}
              metadata {{ name = "a{account}" }}
            }}
            "#
        );
    }
    let module = Module::init(&mut rig, program, &hcl);

    for (args, role) in [("plan -out saved", "ci-plan"), ("apply saved", "ci-apply")] {
        module.run(&rig, args).ok();
        assert_eq!(
            seen(&rig),
            SPOKES.map(|account| spoke_role(account, role)),
            "{args}"
        );
    }
    cluster
        .admin(&rig, "get configmap a222222222222 a333333333333")
        .ok();
}

/// The roles that the AWS provider has called STS as, since this was last asked.
fn provider_callers(rig: &Rig) -> Vec<String> {
    let mut world = rig.aws.world();
    let mut roles = Vec::new();
    for call in std::mem::take(&mut world.calls) {
        let headers = format!("{:?}", call.request.headers);
        if headers.contains("terraform-provider-aws") {
            let signer = world.keys.values().find(|keys| headers.contains(&keys.id));
            roles.push(canonical(&signer.unwrap().arn));
        }
    }
    roles.dedup();
    roles
}

fn the_aws_provider_gets_the_role_of_the_phase(program: &'static str) {
    let mut rig = job_with_a_guarded_profile();
    let hcl = "data \"aws_caller_identity\" \"me\" {}\n\
               resource \"terraform_data\" \"me\" { input = data.aws_caller_identity.me.arn }\n";
    let module = Module::init(&mut rig, program, hcl);
    for (args, role) in [
        ("plan", "ci-plan"),
        ("apply -auto-approve", "ci-apply"),
        ("destroy -auto-approve", "ci-apply"),
    ] {
        module
            .run(&rig, args)
            .ok()
            .says(&format!("assumed-role/{role}/"));
        assert_eq!(
            provider_callers(&rig),
            [spoke_role(SPOKES[0], role)],
            "{args}"
        );
    }

    let planner = rig.aws.session("plan").as_settings();
    let guarded = "credential_process = ekstoken credentials --profile planner --plan-role plan";
    rig.write(
        ".aws/config",
        format!("[profile guarded]\n{guarded}\n[profile planner]\n{planner}"),
    );
    rig.unset("EKSTOKEN_VIA");
    module
        .run(&rig, "apply -auto-approve")
        .exits(1)
        .says(REFUSAL);
    assert_eq!(provider_callers(&rig), [""; 0]);
}
