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
    let subjects =
        &trust("ci-apply")[0]["Condition"]["StringLike"]["token.actions.githubusercontent.com:sub"];
    assert_eq!(
        *subjects,
        json!([
            "repo:example/infra:ref:refs/heads/main",
            "repo:example@1234/infra@5678:ref:refs/heads/main"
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

    rig.write(
        "roles/terraform.tfvars",
        r#"region = "eu-west-1"
        cluster_names = ["a", "b"]
        state_bucket  = "s"
        state_keys    = ["one", "two"]
        oidc_issuer   = "ci.example"
        oidc_audience = "workload"
        oidc_subjects = { plan = ["run:*:plan"], apply = ["run:*:apply"] }"#,
    );
    let planned = rig.shell("terraform -chdir=roles plan -no-color -state other");
    planned
        .ok()
        .says("13 to add")
        .says("s/two.tflock")
        .says("cluster/b")
        .says("https://ci.example");
    rig.shell("terraform -chdir=roles apply -auto-approve -target aws_iam_role.ci")
        .ok();
    let conditions = &trust("ci-apply")[0]["Condition"];
    assert_eq!(conditions["StringEquals"]["ci.example:aud"], "workload");
    assert_eq!(conditions["StringLike"]["ci.example:sub"], "run:*:apply");
}

/// Runs a job of the workflow from a new checkout, up to its first step that fails. The job can
/// assume only its own role.
fn run_job(rig: &mut Rig, name: &str, command: &str, arguments: &str) -> Result<(), String> {
    let workflow = rig.yaml(&format!("{EXAMPLE}/workflow.yml"));
    let job = &workflow["jobs"][name];
    let own_role = format!("ci-{}", job["env"]["EKSTOKEN_PHASE"].as_str().unwrap());
    for role in ["ci-plan", "ci-apply"] {
        let trusts = (role != own_role).then(Vec::new);
        rig.aws.role_with(
            role,
            Role {
                trusts,
                ..Role::default()
            },
        );
    }
    for step in job["steps"].as_array().unwrap() {
        let scopes = [&workflow["env"], &job["env"], &step["env"]];
        for (variable, value) in scopes.into_iter().filter_map(Value::as_object).flatten() {
            let value = value
                .as_str()
                .unwrap()
                .replace("${{ github.run_id }}", "42");
            let value = value.replace("${{ inputs.command }}", command);
            rig.set(
                variable,
                value.replace("${{ inputs.arguments }}", arguments),
            );
        }
        let path = step["with"]["path"].as_str().unwrap_or_default();
        let script = match step["uses"]
            .as_str()
            .and_then(|action| action.split('@').next())
        {
            Some("actions/checkout") => format!("rm -rf app .cache && cp -R {EXAMPLE}/app ."),
            Some("actions/upload-artifact") => format!("mkdir -p artifact && cp {path} artifact"),
            Some("actions/download-artifact") => format!("cp artifact/* {path}"),
            Some(_installer) => continue,
            None => format!("cd app\n{}", step["run"].as_str().unwrap()),
        };
        rig.write("step", &script);
        let run = rig.shell("bash -eo pipefail step || echo STEP FAILED");
        if run.has("STEP FAILED") {
            return Err(run.to_string());
        }
        if script.contains("terraform init") {
            rig.drop_provider_hashes("app");
        }
    }
    assert!(seen(rig).iter().all(|arn| *arn == role_arn(&own_role)));
    Ok(())
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_workflows_own_steps_plan_as_one_role_and_write_as_the_other() {
    let mut rig = Rig::new();
    let (simulator, summary) = (rig.aws.url.clone(), rig.path("summary"));
    rig.aws.world().platform.authorization = Some("Bearer made-up".into());
    rig.aws.world().s3.readers.push(role_arn("ci-plan"));
    rig.unset("AWS_REGION")
        .unset("TF_DISABLE_PLUGIN_TLS")
        .set("TF_CLI_ARGS_init", "-backend-config=use_path_style=true")
        .set(
            "ACTIONS_ID_TOKEN_REQUEST_URL",
            format!("{simulator}/github"),
        )
        .set("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "made-up")
        .set("GITHUB_STEP_SUMMARY", summary)
        .set("GITHUB_RUN_ID", "42")
        .set("GITHUB_SHA", "abc");
    rig.write(
        "bin/gh",
        "#!/bin/sh\n[ \"$3\" = 42 ] && echo push abc || echo pull_request abc\n",
    );
    rig.set_mode("bin/gh", 0o755);
    let cluster = Cluster::start(&rig);
    rig.aws.cluster("prod", &cluster.url, &cluster.ca_data());
    for (role, policy, rights) in [
        ("ci-plan", "AdminView", "reader"),
        ("ci-apply", "ClusterAdmin", "cluster-admin"),
    ] {
        rig.aws.access_entry(
            "prod",
            &role_arn(role),
            &[&format!("AmazonEKS{policy}Policy")],
        );
        cluster.bind(&rig, &role_arn(role), rights);
    }
    Module::init(&mut rig, "terraform", "");
    let has_release = |rig: &Rig| {
        rig.aws
            .world()
            .s3
            .objects
            .values()
            .any(|state| state.contains("helm_release"))
    };

    run_job(&mut rig, "plan", "", "").unwrap();
    let summary = rig.read("summary");
    for words in [
        "111122223333/ci-apply",
        "helm_release.hello will be created",
        "apply and 42",
    ] {
        assert!(summary.contains(words), "{summary}");
    }
    assert!(
        run_job(&mut rig, "apply", "apply", "41")
            .unwrap_err()
            .contains("did not plan")
    );
    run_job(&mut rig, "apply", "apply", "42").unwrap();
    cluster.admin(&rig, "get configmap hello").ok();

    run_job(&mut rig, "manual", "state", "rm helm_release.hello").unwrap();
    assert!(!has_release(&rig));
    run_job(
        &mut rig,
        "manual",
        "import",
        "helm_release.hello default/hello",
    )
    .unwrap();
    assert!(
        run_job(&mut rig, "manual", "destroy", "")
            .unwrap_err()
            .contains("the cluster's name")
    );
    assert!(has_release(&rig));
    run_job(&mut rig, "manual", "destroy", "prod").unwrap();
    cluster.admin(&rig, "get configmap hello").exits(1);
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
    for program in ["kubectl", "aws"] {
        rig.put_on_path(&tool(program), program);
    }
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
    assert!(!rig.read(".kube/config").contains("ekstoken"));
    assert!(rig.files(".aws/sso/cache").is_empty() && rig.files(".cache/ekstoken").is_empty());
}
