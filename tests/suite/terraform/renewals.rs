//! Tokens that expire while Terraform is at work.

use super::TYPED;
use crate::rig::{Cluster, Module, Rig};
use crate::simulator::Role;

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
