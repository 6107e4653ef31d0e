//! Real Terraform, OpenTofu and Terragrunt, with the real providers, against a real API server.

use crate::rig::{Cluster, Module, Rig};
use crate::simulator::{Role, role_arn};

const TYPED: &str =
    "resource \"kubernetes_config_map_v1\" \"typed\" {\n metadata {\n name = \"typed\"\n }\n}\n";
const MANIFEST: &str = r#"resource "kubernetes_manifest" "manifest" {
  manifest = { apiVersion = "v1", kind = "ConfigMap", metadata = { name = "manifest", namespace = "default" } }
}
"#;
const RELEASE: &str =
    "resource \"helm_release\" \"release\" {\n name = \"release\"\n chart = \"./chart\"\n}\n";
const GUARDED: &str = r#"["token", "--cluster-name", "prod", "--plan-role", "plan"]"#;
const REFUSAL: &str =
    "ekstoken: refused: arn:aws:iam::111122223333:role/plan is a plan role and this is an apply";

/// Runs each scenario under both programs.
macro_rules! in_both {
    ($($scenario:ident),*) => {$(
        mod $scenario {
            #[test]
            #[ignore = "needs real programs: run tests/run"]
            fn terraform() {
                super::$scenario("terraform");
            }

            #[test]
            #[ignore = "needs real programs: run tests/run"]
            fn tofu() {
                super::$scenario("tofu");
            }
        }
    )*};
}

in_both!(
    a_saved_plan_applies_only_as_the_apply_role,
    one_runner_plans_as_one_role_and_applies_as_the_other,
    no_failure_drops_a_helm_release
);

/// The identities that the cluster has seen since this was last asked.
fn seen(rig: &Rig) -> Vec<String> {
    let mut arns = std::mem::take(&mut rig.aws.world().authenticated);
    arns.sort();
    arns.dedup();
    arns
}

fn objects(rig: &Rig, cluster: &Cluster) -> usize {
    cluster
        .admin(
            rig,
            "get configmap typed manifest release --ignore-not-found -o name",
        )
        .ok()
        .stdout
        .lines()
        .count()
}

fn a_saved_plan_applies_only_as_the_apply_role(program: &'static str) {
    let mut rig = Rig::new();
    let cluster = Cluster::start(&rig);
    let module = Module::init(
        &mut rig,
        program,
        &format!("{}{TYPED}{MANIFEST}{RELEASE}", cluster.providers(GUARDED)),
    );

    for target in [
        "kubernetes_config_map_v1.typed",
        "kubernetes_manifest.manifest",
        "helm_release.release",
    ] {
        module
            .run(
                rig.become_role("plan"),
                &format!("plan -out one -target {target}"),
            )
            .ok();
        assert!(seen(&rig).iter().all(|arn| *arn == role_arn("plan")));
        module
            .run(&rig, "apply one")
            .exits(1)
            .says(REFUSAL)
            .says(&format!("`{program} apply`"))
            .leaks_nothing();
        assert_eq!(
            (seen(&rig), objects(&rig, &cluster)),
            (vec![], 0),
            "{target}"
        );
    }

    module.run(&rig, "plan -out saved").ok();
    assert_eq!(seen(&rig), [role_arn("plan")]);
    module
        .run(&rig, "show -json saved")
        .ok()
        .says("helm_release.release")
        .leaks_nothing();
    let members = "import sys, zipfile; z = zipfile.ZipFile('module/saved'); [print(z.read(name)) for name in z.namelist()]";
    rig.tool("python3", &format!("-c {members:?}"))
        .ok()
        .says("--plan-role")
        .leaks_nothing();

    module.run(rig.become_role("apply"), "apply saved").ok();
    assert_eq!(
        (seen(&rig), objects(&rig, &cluster)),
        (vec![role_arn("apply")], 3)
    );
}

fn one_runner_plans_as_one_role_and_applies_as_the_other(program: &'static str) {
    let mut rig = Rig::new();
    let cluster = Cluster::start(&rig);
    let (plan, apply) = (rig.aws.role("plan"), rig.aws.role("apply"));
    let args = format!(
        r#"["token", "--cluster-name", "prod", "--plan-role", "{plan}", "--apply-role", "{apply}"]"#
    );
    let module = Module::init(
        &mut rig,
        program,
        &format!("{}{TYPED}{MANIFEST}{RELEASE}", cluster.providers(&args)),
    );
    rig.become_role("runner")
        .set("TG_TF_PATH", program)
        .write("module/terragrunt.hcl", "");

    let saved = [
        ("plan -out saved", &plan, 0),
        ("apply saved", &apply, 3),
        ("plan -destroy -out saved", &plan, 3),
        ("apply saved", &apply, 0),
    ];
    let one_step = [
        ("apply -auto-approve", &apply, 3),
        ("destroy -auto-approve", &apply, 0),
    ];
    for (args, role, count) in saved.into_iter().chain(one_step) {
        module.run(&rig, args).ok();
        assert_eq!(
            (seen(&rig), objects(&rig, &cluster)),
            (vec![role.clone()], count),
            "{args}"
        );
    }
    for (args, role, count) in [("plan", &plan, 0)].into_iter().chain(one_step) {
        rig.tool(
            "terragrunt",
            &format!("--working-dir module --non-interactive {args}"),
        )
        .ok();
        assert_eq!(
            (seen(&rig), objects(&rig, &cluster)),
            (vec![role.clone()], count),
            "terragrunt {args}"
        );
    }
}

fn no_failure_drops_a_helm_release(program: &'static str) {
    let mut rig = Rig::new();
    let cluster = Cluster::start(&rig);
    let module = Module::init(
        &mut rig,
        program,
        &format!("{}{RELEASE}", cluster.providers(GUARDED)),
    );
    module
        .run(rig.become_role("apply"), "apply -auto-approve")
        .ok();

    for reason in [REFUSAL, "ekstoken: no AWS credentials"] {
        for args in [
            "apply -auto-approve",
            "destroy -auto-approve",
            "apply -refresh-only -auto-approve",
            "apply saved",
        ] {
            module
                .run(rig.become_role("plan"), "plan -destroy -out saved")
                .ok()
                .says("1 to destroy");
            if reason != REFUSAL {
                rig.sign_out();
            }
            module.run(&rig, args).exits(1).says(reason);
            assert_eq!(module.resources(&rig), ["helm_release.release"], "{args}");
        }
    }
    for redirect in [">>log 2>&1"]
        .into_iter()
        .chain((program == "terraform").then_some(">log 2>&1"))
    {
        rig.shell(&format!(
            "rm -f log; {program} -chdir=module destroy -auto-approve {redirect}; cat log"
        ))
        .says("ekstoken: no AWS credentials");
    }
    assert_eq!(
        (module.resources(&rig).len(), objects(&rig, &cluster)),
        (1, 1)
    );

    // What all this prevents, and what the opt-out accepts.
    module
        .run(
            rig.set("EKSTOKEN_ON_FAILURE", "exit"),
            "destroy -auto-approve",
        )
        .ok();
    assert_eq!(
        (module.resources(&rig).len(), objects(&rig, &cluster)),
        (0, 1)
    );
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn an_apply_that_outlasts_its_first_token_finishes() {
    let mut rig = Rig::signed_in();
    let cluster = Cluster::start(&rig);
    let role = rig.aws.role_with(
        "apply",
        Role {
            lifetime: Some(12),
            ..Role::default()
        },
    );
    let wait = r#"resource "terraform_data" "wait" {
      depends_on = [kubernetes_config_map_v1.typed]
      provisioner "local-exec" { command = "sleep 14" }
    }"#;
    let late = TYPED.replace("typed", "late").replacen(
        "{\n",
        "{\n depends_on = [terraform_data.wait]\n",
        1,
    );
    let providers = cluster.providers(&format!(r#"["token", "-i", "prod", "-r", "{role}"]"#));
    let module = Module::init(
        &mut rig,
        "terraform",
        &format!("{providers}{TYPED}{wait}\n{late}"),
    );

    module.run(&rig, "apply -auto-approve").ok().says("3 added");
    let world = rig.aws.world();
    assert!(
        world
            .keys
            .values()
            .any(|keys| keys.expires.is_some_and(|expires| expires < world.now())),
        "the first session has ended"
    );
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn an_argument_unknown_at_plan_time_is_explained() {
    let mut rig = Rig::new();
    let cluster = Cluster::start(&rig);
    let providers =
        cluster.providers(r#"["token", "--cluster-name", terraform_data.cluster.output]"#);
    let module = Module::init(
        &mut rig,
        "terraform",
        &format!(
            "{providers}{MANIFEST}resource \"terraform_data\" \"cluster\" {{ input = \"prod\" }}"
        ),
    );
    module.run(rig.become_role("plan"), "plan").exits(1);

    rig.write(
        "module/main.tf",
        rig.read("module/main.tf")
            .replace(MANIFEST, &TYPED.replace("resource", "data")),
    );
    module
        .run(&rig, "plan")
        .exits(1)
        .says("unknown at plan time");
}
