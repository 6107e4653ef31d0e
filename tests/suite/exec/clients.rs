//! The AWS CLI, kubectl, Helm and Terraform inside `exec`.

use std::collections::BTreeSet;

use serde_json::json;

use super::{laptop, use_own_temporary_folder};
use crate::rig::{Cluster, Module, Rig, tool};
use crate::simulator::{Role, canonical, role_arn};
use crate::terraform::seen;

const WHO: &str = "aws sts get-caller-identity --query Arn --output text";

/// Prints the variables and every file that a run leaves or changes, for a search for secrets.
const SHOW_ALL: &str = "env; cat tmp/*/*; find .cache -type f -exec cat {} + | tr -cd '[:print:]'";

fn add_clients(rig: &Rig) {
    for name in ["aws", "kubectl", "helm"] {
        rig.put_on_path(&tool(name), name);
    }
}

/// Who signed the requests to AWS since the last look, apart from those that assume a role.
fn signers(rig: &Rig) -> BTreeSet<String> {
    let mut world = rig.aws.world();
    let calls = std::mem::take(&mut world.calls);
    let by_tools = calls.iter().filter(|call| {
        let agent = call.request.header("user-agent").unwrap_or_default();
        !agent.starts_with("ekstoken") && !call.action.starts_with("AssumeRole")
    });
    let headers = by_tools.filter_map(|call| call.request.header("authorization"));
    let keys = headers.filter_map(|header| header.split_once("Credential=")?.1.split('/').next());
    keys.map(|key| canonical(&world.keys[key].arn)).collect()
}

fn sign_in_with(source: &str, rig: &mut Rig) {
    let url = rig.aws.url.clone();
    match source {
        "oidc" => {
            rig.aws.world().platform.authorization = Some("Bearer made-up".into());
            rig.set("EKSTOKEN_OIDC", "github")
                .set("ACTIONS_ID_TOKEN_REQUEST_URL", format!("{url}/github"))
                .set("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "made-up")
        }
        "keys" => rig.become_user("runner"),
        "irsa" => {
            let jwt = rig.aws.world().jwt();
            let (file, role) = (rig.write("jwt", jwt), rig.aws.role("runner"));
            rig.set("AWS_WEB_IDENTITY_TOKEN_FILE", file)
                .set("AWS_ROLE_ARN", role)
        }
        "pod" => {
            rig.aws.world().platform.authorization = Some("made-up".into());
            let file = rig.write("pod-token", "made-up");
            rig.set(
                "AWS_CONTAINER_CREDENTIALS_FULL_URI",
                format!("{url}/container"),
            )
            .set("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", file)
        }
        _ => rig.unset("AWS_EC2_METADATA_DISABLED"),
    };
}

fn a_job_has_one_role_in_each_phase(
    source: &str,
    rig: &mut Rig,
    cluster: &Cluster,
    module: &Module,
) {
    let before = rig.env.clone();
    sign_in_with(source, rig);
    let cache = rig.path(&format!(".cache/{source}"));
    rig.set("EKSTOKEN_CACHE_DIR", cache);
    let only = |role: &str| BTreeSet::from([role_arn(role)]);
    let terraform =
        |args: &str| format!("ekstoken exec -- {} -chdir=module {args}", module.program);

    rig.shell(&terraform(&format!(
        "plan -lock=false -out tfplan -var runner={source}"
    )))
    .ok();
    assert_eq!(
        (signers(rig), seen(rig)),
        (only("plan"), vec![role_arn("plan")]),
        "{source}"
    );
    rig.shell(&terraform("apply tfplan")).ok();
    assert_eq!(
        (signers(rig), seen(rig)),
        (only("apply"), vec![role_arn("apply")]),
        "{source}"
    );

    rig.set("EKSTOKEN_PHASE", "apply");
    let script = format!("{WHO} && kubectl get configmap {source} && helm list && {SHOW_ALL}");
    rig.write("script", script);
    let run = rig.shell("ekstoken exec -- sh script");
    run.ok().stdout_has("assumed-role/apply/");
    assert_eq!(
        (signers(rig), seen(rig)),
        (only("apply"), vec![role_arn("apply")]),
        "{source}"
    );
    let secrets = rig.aws.world().secrets.clone();
    for secret in secrets
        .iter()
        .filter(|secret| !rig.env.values().any(|it| it == *secret))
    {
        run.lacks(secret);
    }
    cluster.admin(rig, &format!("get configmap {source}")).ok();
    rig.env = before;
}

/// The AWS provider, the cluster and the backend are each called after the first session has ended.
fn an_apply_outlasts_its_credentials(rig: &mut Rig) {
    let brief = Role {
        lifetime: Some(12),
        ..Role::default()
    };
    let apply = rig.aws.role_with("apply", brief);
    let late = r#"
resource "terraform_data" "wait" {
  provisioner "local-exec" { command = "sleep 13" }
}
data "aws_caller_identity" "late" { depends_on = [terraform_data.wait] }
resource "kubernetes_config_map_v1" "late" {
  metadata { name = "late" }
  data = { arn = data.aws_caller_identity.late.arn }
}
"#;
    rig.write("module/late.tf", late);
    rig.become_user("runner")
        .shell("ekstoken exec -- terraform -chdir=module apply -auto-approve -var runner=instance")
        .ok()
        .says("2 added");
    assert_eq!(
        (signers(rig), seen(rig)),
        (BTreeSet::from([apply.clone()]), vec![apply])
    );
    let world = rig.aws.world();
    let mut states = world.s3.objects.values();
    assert!(states.any(|state| state.contains("\"late\"")));
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_job_signs_as_the_phases_role_from_every_source() {
    let mut rig = Rig::new();
    use_own_temporary_folder(&mut rig);
    add_clients(&rig);
    let cluster = Cluster::start(&rig);
    cluster.use_exec(&rig, "v1beta1", "token --cluster-name prod");
    for (role, rights) in [("plan", "reader"), ("apply", "cluster-admin")] {
        let arn = rig.aws.role(role);
        cluster.bind(&rig, &arn, rights);
        rig.set(&format!("EKSTOKEN_{}_ROLE", role.to_uppercase()), arn);
    }
    let source = cluster
        .kubernetes_provider("command = \"ekstoken\"\nargs = [\"token\", \"-i\", \"prod\"]")
        + r#"
variable "runner" {}
data "aws_caller_identity" "this" {}
data "kubernetes_namespace_v1" "default" {
  metadata { name = "default" }
}
resource "kubernetes_config_map_v1" "this" {
  metadata { name = var.runner }
}
"#;
    let module = Module::init(&mut rig, "terraform", &source);
    let backend = "terraform {\nbackend \"s3\" {\nbucket = \"example-terraform-state\"\nkey = \"k\"\nuse_lockfile = true\nuse_path_style = true\n}\n}\n";
    rig.write("module/backend.tf", backend);
    rig.become_user("runner")
        .shell("ekstoken exec -- terraform -chdir=module init")
        .ok();
    rig.sign_out().drop_provider_hashes("module");
    signers(&rig);
    for source in ["oidc", "keys", "irsa", "pod", "instance"] {
        a_job_has_one_role_in_each_phase(source, &mut rig, &cluster, &module);
    }

    an_apply_outlasts_its_credentials(&mut rig);

    // The guard refuses the job's own role in the apply, before the backend is touched.
    rig.unset("EKSTOKEN_APPLY_ROLE").become_role("plan");
    rig.shell("ekstoken exec -- terraform -chdir=module apply -auto-approve -var runner=x")
        .exits(1)
        .says("is a plan role")
        .lacks("it is the module");
    assert_eq!((signers(&rig), seen(&rig)), (BTreeSet::new(), vec![]));
}

fn with_cluster() -> (Rig, Cluster) {
    let rig = laptop();
    add_clients(&rig);
    let cluster = Cluster::start(&rig);
    let mut file = rig.yaml(".kube/config");
    let settings =
        json!({ "server": cluster.url, "certificate-authority-data": cluster.ca_data() });
    file["clusters"] = json!([{ "name": "c", "cluster": settings }]);
    rig.write(".kube/config", file.to_string());
    for role in ["reader", "admin"] {
        cluster.bind(&rig, &role_arn(role), "cluster-admin");
    }
    (rig, cluster)
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn two_shells_hold_two_contexts_at_once() {
    let (mut rig, _cluster) = with_cluster();
    rig.become_user("exported");
    let before = rig.read(".kube/config");
    rig.write(
        "script",
        format!(
            "set -e; touch $EKSTOKEN_CONTEXT.ready; until [ -e reader.ready -a -e admin.ready ]; do sleep 0.05; done
             {WHO}; kubectl auth whoami; helm list; aws configure get region; {WHO} --profile base
             kubectl config use-context admin >/dev/null; cat $AWS_CONFIG_FILE"
        ),
    );
    let shells = ["reader", "admin"].map(|name| {
        let mut command = rig.command(
            "sh",
            &format!("-c 'ekstoken exec --context {name} -- sh script'"),
        );
        (name, rig.start(&mut command))
    });
    for (name, shell) in shells {
        let run = shell.finish();
        run.ok()
            .stdout_has(&format!("assumed-role/{name}/"))
            .stdout_has(&role_arn(name));
        run.stdout_has("us-east-2\n")
            .stdout_has("user/dev\n")
            .lacks("exported")
            .leaks_nothing();
    }
    assert_eq!(seen(&rig), [role_arn("admin"), role_arn("reader")]);
    assert_eq!(rig.read(".kube/config"), before);
    assert!(rig.files("tmp").is_empty());
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_context_that_runs_the_aws_cli_with_a_role_works_inside() {
    let (mut rig, _cluster) = with_cluster();
    let mut file = rig.yaml(".kube/config");
    file["users"][0]["user"]["exec"] = json!({
        "apiVersion": "client.authentication.k8s.io/v1beta1", "command": "aws",
        "args": ["eks", "get-token", "--cluster-name", "prod", "--role-arn", role_arn("admin")],
    });
    rig.write(".kube/config", file.to_string());
    rig.become_user("exported")
        .shell("ekstoken exec -- kubectl get namespaces")
        .ok();
    assert_eq!(seen(&rig), [role_arn("admin")]);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn credentials_renew_and_each_renewal_passes_the_guard() {
    let (rig, _cluster) = with_cluster();
    let brief = Role {
        lifetime: Some(8),
        ..Role::default()
    };
    rig.aws.role_with("admin", brief);
    rig.write(
        "script",
        format!(
            "set -e; {WHO}; kubectl get namespaces; sleep 9; {WHO}; kubectl get namespaces; helm list
             export EKSTOKEN_PHASE=apply; ! {WHO}; ! kubectl get namespaces"
        ),
    );
    let run = rig.shell("ekstoken exec --context admin --plan-role admin -- sh script");
    assert_eq!(
        run.ok()
            .stderr_has("is a plan role")
            .stdout
            .matches("assumed-role/admin/")
            .count(),
        2
    );
    assert_eq!(seen(&rig), [role_arn("admin")]);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_profile_that_starts_from_the_machine_is_the_same_inside_from_either_file() {
    for (source, name) in [("instance", "Ec2InstanceMetadata"), ("pod", "EcsContainer")] {
        for (file, header) in [("config", "profile ops"), ("credentials", "ops")] {
            let mut rig = laptop();
            add_clients(&rig);
            sign_in_with(source, &mut rig);
            let role = rig.aws.role("ops");
            let file = format!(".aws/{file}");
            let others = std::fs::read_to_string(rig.path(&file)).unwrap_or_default();
            rig.write(
                &file,
                format!("{others}[{header}]\nrole_arn = {role}\ncredential_source = {name}\n"),
            );
            for wrapper in ["", "ekstoken exec --"] {
                rig.shell(&format!("rm -rf .aws/cli; {wrapper} {WHO} --profile ops"))
                    .ok()
                    .stdout_has("assumed-role/ops/");
            }
        }
    }
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn an_entry_that_kubectl_saves_inside_is_kept_and_a_choice_of_context_is_not() {
    let rig = laptop();
    add_clients(&rig);
    // With an option, the temporary kubeconfig has a user of its own.
    let inside = "ekstoken exec --context admin --timeout 5 -- kubectl config";
    rig.shell(&format!("{inside} use-context reader"))
        .ok()
        .lacks("kept in");
    assert!(rig.files("tmp").is_empty());
    for entry in [
        "set-credentials new --token made-up",
        "set-cluster new --server https://new.invalid",
        "set-context new --user admin",
    ] {
        rig.shell(&format!("{inside} {entry}"))
            .ok()
            .stderr_has("which are kept in");
        rig.shell("grep 'name: new' tmp/*/kubeconfig && rm -r tmp/*")
            .ok();
    }
}
