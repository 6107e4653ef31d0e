//! What each role may do on a real API server, held against its phase.

use serde_json::json;

use super::access::{ADMIN, ADMIN_VIEW, VIEW, start};
use crate::rig::{CLUSTER, Rig};
use crate::simulator::{ACCOUNT, role_arn};

const NOT_ASSUMED: &str = "credentials/apply not_run role_unavailable";
const EDIT_TEAM: &str = "AmazonEKSEditPolicy@team";

#[test]
#[ignore = "needs real programs: run tests/run"]
fn rights_are_held_against_the_phase() {
    let rig = Rig::signed_in();
    let cluster = start(&rig);
    cluster.admin(&rig, "create namespace team").ok();
    let binding = format!(
        "-n team create rolebinding edit --clusterrole system:aggregate-to-edit --group {EDIT_TEAM}"
    );
    cluster.admin(&rig, &binding).ok();
    cluster
        .admin(
            &rig,
            "create clusterrole mapper --verb * --resource configmaps",
        )
        .ok();
    cluster.bind(&rig, &role_arn("mapper"), "mapper");
    let entries: [(&str, &[&str]); 6] = [
        ("reader", &[ADMIN_VIEW]),
        ("admin", &[ADMIN]),
        ("viewer", &[VIEW]),
        ("team", &[VIEW, ADMIN_VIEW, EDIT_TEAM]),
        ("mapper", &[]),
        ("nobody", &[]),
    ];
    entries
        .iter()
        .for_each(|(role, policies)| rig.aws.access_entry(CLUSTER, &role_arn(role), policies));
    let pair = |plan: &str, apply: &str| {
        format!(
            "-i prod --plan-role {} --apply-role {}",
            rig.aws.role(plan),
            rig.aws.role(apply)
        )
    };
    let stored = || {
        cluster
            .admin(
                &rig,
                "get configmaps,secrets,deployments,clusterrolebindings -A -o jsonpath={.items}",
            )
            .stdout
    };
    let before = stored();

    let healthy = rig.doctor(&pair("reader", "admin"));
    healthy
        .finds(&[NOT_ASSUMED])
        .stdout_has("may write, going by");
    assert_eq!(healthy.checks().count(), 17);
    let policy = json!({
        "arn": format!("arn:aws:eks::aws:cluster-access-policy/{ADMIN_VIEW}"),
        "scope": { "type": "cluster", "namespaces": [] },
    });
    let plan = json!({
        "role": "plan",
        "arn": format!("arn:aws:sts::{ACCOUNT}:assumed-role/reader/EKSGetTokenAuth"),
        "role_arn": role_arn("reader"),
        "username": role_arn("reader"), "groups": [ADMIN_VIEW, "system:authenticated"],
        "access_entry": role_arn("reader"), "access_policies": [policy], "read_only": true,
    });
    assert_eq!(healthy.report["identities"][0], plan);
    assert_eq!(
        healthy.report["identities"][1]["access_entry"],
        role_arn("admin")
    );

    rig.doctor(&pair("admin", "reader"))
        .finds(&[
            NOT_ASSUMED,
            "write/plan warning plan_role_writes",
            "write/apply warning forbidden",
        ])
        .stdout_has(&format!(
            "{} --policy-arn arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy \
             --access-scope type=cluster",
            role_arn("reader")
        ));
    rig.doctor(&pair("viewer", "admin"))
        .finds(&[
            NOT_ASSUMED,
            "read_secrets/plan failed forbidden",
            "list_crds/plan warning forbidden",
        ])
        .stdout_has("its AmazonEKSViewPolicy cannot read Secrets, and AmazonEKSAdminViewPolicy can")
        .stdout_has("kubernetes_manifest");
    let lesser = [
        "read_secrets warning forbidden",
        "list_crds warning forbidden",
        "write warning forbidden",
    ];
    rig.doctor_as("viewer", "").finds(&lesser).ok();
    rig.doctor_as("nobody", "")
        .finds(&[&["read failed forbidden"], &lesser[..]].concat())
        .stdout_has("has no access policy");
    rig.doctor_as("mapper", "--apply-role mapper")
        .finds(&[
            "read_secrets/apply warning forbidden",
            "list_crds/apply warning forbidden",
            "write/apply warning forbidden",
        ])
        .stdout_has("but cannot create deployments");

    // Its policy for one namespace is on the second page.
    rig.doctor_as("team", "--phase apply")
        .finds(&[])
        .stdout_has("Deployments and Secrets in namespace team");
    cluster.use_exec(
        &rig,
        "v1",
        &format!("token -i prod -r {} --apply-role team", role_arn("team")),
    );
    rig.tool("kubectl", "config set-context test --namespace other")
        .ok();
    rig.doctor("")
        .finds(&["write/apply failed forbidden"])
        .stdout_has("in namespace other");

    rig.aws.world().authenticated.clear();
    rig.doctor(&format!("{} --phase apply", pair("viewer", "admin")))
        .finds(&["credentials/plan not_run role_unavailable"]);
    assert!(!rig.aws.world().authenticated.contains(&role_arn("viewer")));

    assert!(before == stored() && before.contains("ClusterRoleBinding"));
    let mut eks_methods = Vec::new();
    for call in &rig.aws.world().calls {
        if call.request.path != "/" {
            eks_methods.push(call.request.method.clone());
        }
    }
    eks_methods.dedup();
    assert_eq!(eks_methods, ["GET"]);

    cluster
        .admin(&rig, "delete clusterrolebinding system:basic-user")
        .ok();
    crate::rig::wait_until("the binding is gone", || {
        rig.doctor_as("viewer", "").status("read") == "not_run"
    });
    rig.doctor_as("viewer", "")
        .run
        .ok()
        .stdout_has("does not say as whom");
}
