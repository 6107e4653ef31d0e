//! A failure of ours leaves the helm provider's releases in state.

use crate::rig::{Cluster, Module, Rig};
use crate::terraform::{GUARDED, REFUSAL, RELEASE, objects};

in_both!(no_failure_drops_a_helm_release);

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
