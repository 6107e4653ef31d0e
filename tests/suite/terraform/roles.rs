//! Which role reaches the cluster in a plan and in an apply.

use super::{GUARDED, MANIFEST, REFUSAL, RELEASE, TYPED, objects, seen};
use crate::rig::{Cluster, Module, Rig};
use crate::simulator::role_arn;

in_both!(
    a_saved_plan_applies_only_as_the_apply_role,
    one_runner_plans_as_one_role_and_applies_as_the_other
);

fn a_saved_plan_applies_only_as_the_apply_role(program: &'static str) {
    let mut rig = Rig::new();
    let cluster = Cluster::start(&rig);
    let module = Module::init(
        &mut rig,
        program,
        &format!("{}{TYPED}{MANIFEST}{RELEASE}", cluster.providers(GUARDED)),
    );

    // Of the three, only a manifest needs the cluster to plan its creation.
    for (target, planners) in [
        ("kubernetes_config_map_v1.typed", vec![]),
        ("kubernetes_manifest.manifest", vec![role_arn("plan")]),
        ("helm_release.release", vec![]),
    ] {
        module
            .run(
                rig.become_role("plan"),
                &format!("plan -out one -target {target}"),
            )
            .ok();
        assert_eq!(seen(&rig), planners, "{target}");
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
    let members = "import zipfile; z = zipfile.ZipFile('module/saved'); \
                   [print(z.read(name)) for name in z.namelist()]";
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
