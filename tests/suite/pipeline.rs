//! `examples/pipeline`, and the commands of the two guides as they are written.
#![cfg(unix)]

use serde_json::{Value, json};

use crate::rig::{Cluster, Module, Moto, Rig, tool};
use crate::simulator::{ACCOUNT, Role, role_arn};
use crate::terraform::seen;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/pipeline");

/// The code blocks in this language, in their order.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let fence = format!("```{language}\n");
    let starts = page.split(fence.as_str()).skip(1);
    starts
        .map(|rest| rest.split_once("```").unwrap().0)
        .collect()
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_roles_validate_and_apply_as_far_as_moto_goes() {
    let mut rig = Rig::new();
    let _moto = Moto::start(&mut rig);
    Module::init(&mut rig, "terraform", "");
    rig.shell(&format!(
        "cp -R {EXAMPLE}/roles {EXAMPLE}/app . && terraform fmt -check roles app"
    ))
    .ok();
    let guide = include_str!("../../docs/pipelines.md");
    let runner = role_arn("runner");
    rig.write(
        "roles/terraform.tfvars",
        format!(
            "{}runner_role_arns = {{ plan = [{runner:?}] }}",
            blocks(guide, "hcl")[0]
        ),
    );
    rig.shell("terraform -chdir=roles init").ok();
    rig.drop_provider_hashes("roles");
    rig.shell("cd roles && terraform validate && terraform plan")
        .ok()
        .says("9 to add");
    // moto has no access entries.
    rig.shell("terraform -chdir=roles apply -auto-approve -target aws_iam_role_policy.ci")
        .ok()
        .says("5 added");

    let trust = |role: &str| {
        let reply = rig
            .tool("aws", &format!("iam get-role --role-name {role}"))
            .ok()
            .json();
        reply["Role"]["AssumeRolePolicyDocument"]["Statement"].clone()
    };
    let subjects = &trust("ci-apply")[0]["Condition"]["StringEquals"]["token.actions.githubusercontent.com:sub"];
    assert_eq!(
        *subjects,
        json!([
            "repo:example/infra:environment:production",
            "repo:example@1234/infra@5678:environment:production"
        ])
    );
    assert_eq!(trust("ci-apply")[1], Value::Null);
    assert!(
        trust("ci-plan")[1]["Action"]
            .to_string()
            .contains("sts:TagSession")
    );
    let policy = rig.tool(
        "aws",
        "iam get-role-policy --role-name ci-plan --policy-name pipeline",
    );
    policy.ok().says("s3:GetObject").lacks("s3:Put");
}

/// Each job starts from a new checkout, and can assume only its own role. moto holds the state.
#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_workflows_own_steps_plan_as_one_role_and_apply_as_the_other() {
    let mut rig = Rig::new();
    let moto = Moto::start(&mut rig);
    rig.tool("aws", "s3 mb s3://example-terraform-state").ok();
    let simulator = rig.aws.url.clone();
    rig.sign_out()
        .unset("AWS_REGION")
        .set("AWS_ENDPOINT_URL", &simulator)
        .set("AWS_ENDPOINT_URL_S3", &moto.url);
    rig.set("TF_CLI_ARGS_init", "-backend-config=use_path_style=true");
    rig.aws.world().platform.authorization = Some("Bearer made-up".into());
    rig.set(
        "ACTIONS_ID_TOKEN_REQUEST_URL",
        format!("{simulator}/github"),
    )
    .set("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "made-up");
    let cluster = Cluster::start(&rig);
    rig.aws.cluster("prod", &cluster.url, &cluster.ca_data());
    for (role, policy) in [("ci-plan", "AdminView"), ("ci-apply", "ClusterAdmin")] {
        rig.aws.access_entry(
            "prod",
            &role_arn(role),
            &[&format!("AmazonEKS{policy}Policy")],
        );
    }
    cluster.bind(&rig, &role_arn("ci-plan"), "reader");
    cluster.bind(&rig, &role_arn("ci-apply"), "cluster-admin");
    Module::init(&mut rig, "terraform", "");

    let workflow = rig.yaml(&format!("{EXAMPLE}/workflow.yml"));
    for (name, other) in [("plan", "apply"), ("apply", "plan")] {
        let job = &workflow["jobs"][name];
        rig.aws.role(&format!("ci-{name}"));
        rig.aws.role_with(
            &format!("ci-{other}"),
            Role {
                trusts: Some(vec![]),
                ..Role::default()
            },
        );
        for (variable, value) in [&workflow["env"], &job["env"]]
            .into_iter()
            .filter_map(Value::as_object)
            .flatten()
        {
            rig.set(
                variable,
                value
                    .as_str()
                    .unwrap()
                    .replace("${{ github.run_id }}", "42"),
            );
        }
        for step in job["steps"].as_array().unwrap() {
            let path = step["with"]["path"].as_str().unwrap_or_default();
            let script = match step["uses"]
                .as_str()
                .and_then(|action| action.split('@').next())
            {
                Some("actions/checkout") => {
                    format!("rm -rf app .aws .cache && cp -R {EXAMPLE}/app .")
                }
                Some("actions/upload-artifact") => format!("mkdir artifact && cp {path} artifact"),
                Some("actions/download-artifact") => format!("cp artifact/* {path}"),
                Some(_installer) => continue,
                None => format!("set -e; cd app\n{}", step["run"].as_str().unwrap()),
            };
            rig.shell(&script).ok();
            if script.contains("terraform init") {
                rig.drop_provider_hashes("app");
            }
        }
        assert_eq!(seen(&rig), [role_arn(&format!("ci-{name}"))]);
    }
    cluster.admin(&rig, "get configmap hello").ok();
    rig.shell("cd app && terraform state list")
        .ok()
        .says("kubernetes_config_map_v1.hello");
}

#[test]
fn the_variables_for_many_accounts_work_with_what_convert_writes() {
    let guide = include_str!("../../docs/pipelines.md");
    let script = blocks(guide, "sh")
        .into_iter()
        .find(|block| block.contains("EKSTOKEN_VIA"))
        .unwrap();
    let mut rig = Rig::signed_in();
    rig.aws.role("ci-hub");
    let apply = "arn:aws:iam::222222222222:role/ci-apply";
    rig.aws.role_with(apply, Role::default());
    rig.write(
        "infra/shop/main.tf",
        "provider \"aws\" {\n  region = \"eu-west-1\"\n}\n\
         data \"aws_eks_cluster_auth\" \"c\" {\n  name = \"prod\"\n}\n\
         provider \"kubernetes\" {\n  token = data.aws_eks_cluster_auth.c.token\n}\n",
    );
    rig.shell(script).ok();
    let source = rig.read("infra/shop/main.tf");
    let args: Vec<String> =
        serde_json::from_str(&source[source.find('[').unwrap()..=source.find(']').unwrap()])
            .unwrap();
    let exports: Vec<_> = script
        .lines()
        .filter(|line| line.starts_with("export"))
        .collect();
    let run = rig.set("EKSTOKEN_PHASE", "apply").shell(&format!(
        "{}\nekstoken {}",
        exports.join("\n"),
        args.join(" ")
    ));
    assert_eq!(crate::simulator::canonical(&run.signer()), apply);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_laptop_guide_works_from_its_sign_in_to_its_uninstalling() {
    let mut rig = Rig::new();
    let cluster = Cluster::start(rig.unset("AWS_REGION"));
    rig.put_on_path(&tool("kubectl"), "kubectl");
    rig.aws
        .world()
        .portal
        .accounts
        .insert(ACCOUNT.into(), "shop".into());
    rig.aws.cluster("prod", &cluster.url, &cluster.ca_data());
    cluster.bind(
        &rig,
        &role_arn("AWSReservedSSO_ReadOnly_0123456789abcdef"),
        "reader",
    );
    let guide = include_str!("../../docs/laptop.md");
    for block in blocks(guide.split_once("## Sign in").unwrap().1, "sh") {
        rig.shell(&format!("set -e\n{block}")).ok();
    }
    assert_eq!(
        rig.yaml(".kube/config")["contexts"]
            .as_array()
            .unwrap()
            .len(),
        2
    );
    assert!(rig.files(".aws/sso/cache").is_empty());
}
