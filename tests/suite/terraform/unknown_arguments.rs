//! Arguments that Terraform does not know until it applies.

use super::{MANIFEST, TYPED};
use crate::rig::{Cluster, Module, Rig};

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
