//! Tokens that expire while Terraform is at work.

use std::time::Duration;

use chrono::{TimeDelta, Utc};

use crate::rig::{Cluster, Module, Rig, wait_until};
use crate::simulator::Role;
use crate::terraform::TYPED;
use crate::terraform::stack::Stack;

in_both!(a_helpers_outage_is_waited_out_only_at_a_renewal);

/// A token from so short a session is said to expire halfway through it. The other half leaves
/// time for a request on a slow machine.
const SESSION_SECONDS: u32 = 40;

/// With no controller in the cluster, this stays pending until the test binds it.
const VOLUME_CLAIM: &str = "
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: data }
spec:
  accessModes: [ReadWriteOnce]
  resources: { requests: { storage: 1Gi } }
";

const FAIL_WHILE_DOWN: &str = r#"if [ -e "$HOME/down" ]; then
  echo failed >>"$HOME/failures"
  echo "the vault is sealed" >&2
  exit 1
fi"#;

fn a_helpers_outage_is_waited_out_only_at_a_renewal(program: &'static str) {
    let mut stack = Stack::new(program);
    stack.use_helper(
        FAIL_WHILE_DOWN,
        &stack.rig.aws.session("apply"),
        SESSION_SECONDS,
    );
    // A cached session would hide the outage.
    stack.rig.set("EKSTOKEN_CACHE", "none");
    let Stack {
        rig,
        cluster,
        module,
    } = &stack;
    rig.aws.cluster("prod", &cluster.url, &cluster.ca_data());
    rig.write("module/chart/templates/claim.yaml", VOLUME_CLAIM);

    let apply = rig.start(&mut module.command(rig, "apply -auto-approve"));
    cluster
        .admin(rig, "wait --for create pvc/data --timeout 120s")
        .ok();
    rig.write("down", "");
    wait_until("a renewal has failed", || stack.has_file("failures"));
    // This is the length of the outage, not a wait for something to happen.
    std::thread::sleep(Duration::from_secs(10));
    rig.shell("rm down failures").ok();
    let bind = r#"patch pvc data --subresource status -p '{"status":{"phase":"Bound"}}'"#;
    cluster.admin(rig, bind).ok();
    apply.finish().ok().says("1 added");
    let status = rig.tool("helm", "status release --kubeconfig cluster/admin -o json");
    assert_eq!(status.ok().json()["info"]["status"], "deployed");

    rig.write("down", "");
    stack.assert_stopped(&stack.run("destroy -auto-approve"), "the vault is sealed");
    assert_eq!(
        rig.read("failures"),
        "failed\n",
        "a first call is not tried again"
    );
}

/// A second ConfigMap, which is created once the test opens the gate.
const GATED: &str = r#"
resource "terraform_data" "gate" {
  depends_on = [kubernetes_config_map_v1.typed]
  provisioner "local-exec" {
    command = "touch ../waiting; while [ -e ../waiting ]; do sleep 0.1; done"
  }
}

resource "kubernetes_config_map_v1" "late" {
  depends_on = [terraform_data.gate]
  metadata {
    name = "late"
  }
}
"#;

#[test]
#[ignore = "needs real programs: run tests/run"]
fn an_apply_that_outlasts_its_first_token_finishes() {
    let mut rig = Rig::signed_in();
    let cluster = Cluster::start(&rig);
    let short_lived = Role {
        lifetime: Some(SESSION_SECONDS.into()),
        ..Role::default()
    };
    let role = rig.aws.role_with("apply", short_lived);
    let provider = cluster.providers(&format!(r#"["token", "-i", "prod", "-r", "{role}"]"#));
    let module = Module::init(&mut rig, "terraform", &format!("{provider}{TYPED}{GATED}"));

    let apply = rig.start(&mut module.command(&rig, "apply -auto-approve"));
    let gate = rig.path("waiting");
    wait_until("the apply is at the gate", || {
        std::fs::exists(&gate).unwrap()
    });
    let token_expiry = Utc::now() + TimeDelta::seconds(i64::from(SESSION_SECONDS) / 2);
    wait_until("the provider's token has expired", || {
        Utc::now() > token_expiry
    });
    // STS forgets every session so far, so only a new one can finish the apply.
    rig.aws
        .world()
        .keys
        .retain(|_, keys| keys.expires.is_none());
    let sessions = rig.aws.count("AssumeRole");
    std::fs::remove_file(&gate).unwrap();

    apply.finish().ok().says("3 added");
    assert!(rig.aws.count("AssumeRole") > sessions);
}
