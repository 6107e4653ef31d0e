//! Tokens and rights on a real API server, whose webhook honours the simulator's access entries.

use serde_json::json;

use super::Diagnosis;
use crate::rig::{CLUSTER, Cluster, Rig};
use crate::simulator::{ACCOUNT, role_arn, user_arn};

const ADMIN: &str = "AmazonEKSClusterAdminPolicy";
const ADMIN_VIEW: &str = "AmazonEKSAdminViewPolicy";
const VIEW: &str = "AmazonEKSViewPolicy";
const EDIT_TEAM: &str = "AmazonEKSEditPolicy@team";
const UNAUTHORIZED: &str = "authentication failed unauthorized";

/// Kubernetes' own roles stand in for the access policies that copy them.
fn start(rig: &Rig) -> Cluster {
    let cluster = Cluster::start(rig);
    rig.aws.cluster(CLUSTER, &cluster.url, &cluster.ca_data());
    for (policy, role) in [
        (ADMIN, "cluster-admin"),
        (ADMIN_VIEW, "reader"),
        (VIEW, "system:aggregate-to-view"),
    ] {
        cluster
            .admin(
                rig,
                &format!(
                    "create clusterrolebinding {policy} --clusterrole {role} --group {policy}"
                ),
            )
            .ok();
    }
    cluster
}

impl Rig {
    fn doctor_as(&self, role: &str, options: &str) -> Diagnosis<'_> {
        self.aws.role(role.rsplit('/').next().unwrap());
        self.doctor(&format!("-i prod -r {} {options}", role_arn(role)))
    }

    fn set_authentication_mode(&self, mode: &str) {
        self.describe(&["accessConfig", "authenticationMode"], json!(mode));
    }
}

/// In the real ConfigMap, which doctor reads, and in the simulator, which decides.
fn write_aws_auth(rig: &Rig, cluster: &Cluster, roles: &[&str], tail: &str) {
    let lines: String = roles
        .iter()
        .map(|role| format!("- rolearn: {}\n  username: u\n", role_arn(role)))
        .collect();
    let data = json!({ "mapRoles": lines + tail });
    let map = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "aws-auth" }, "data": data });
    cluster
        .admin(
            rig,
            &format!(
                "-n kube-system apply -f {}",
                rig.write("aws-auth.json", map.to_string())
            ),
        )
        .ok();
    rig.aws
        .world()
        .eks
        .access
        .get_mut(CLUSTER)
        .unwrap()
        .aws_auth = roles.iter().map(|role| role_arn(role)).collect();
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn each_cause_of_a_401_is_named() {
    let rig = Rig::signed_in();
    let cluster = start(&rig);
    let finds = |role: &str, cause: &str, words: &[&str]| {
        let diagnosis = rig.doctor_as(role, "");
        words.iter().fold(
            diagnosis.finds(&[UNAUTHORIZED, &format!("mapping {cause}")]),
            |run, words| run.says(words),
        );
        assert_eq!(diagnosis.status("write"), "not_run");
    };
    for role in ["a", "b", "c", "d", "recreated", "team/listed"] {
        rig.aws.access_entry(CLUSTER, &role_arn(role), &[ADMIN]);
    }

    // This entry is on the last page, and has a path that the identity's ARN lacks.
    let listed = rig.doctor_as("listed", "");
    listed.finds(&[]);
    assert_eq!(
        listed.report["identities"][0]["access_entry"],
        role_arn("team/listed")
    );
    rig.doctor_as("a", &format!("--token-url {}", rig.aws.url))
        .finds(&["authentication failed token_url"]);

    let create = format!(
        "create-access-entry --region eu-west-1 --cluster-name prod --principal-arn {}",
        role_arn("x/new")
    );
    finds(
        "x/new",
        "failed no_access_entry",
        &[
            &create,
            "mode is API:",
            "does not always make its creator an admin",
        ],
    );
    rig.describe(
        &["accessConfig", "bootstrapClusterCreatorAdminPermissions"],
        json!(false),
    );
    finds(
        "creator",
        "failed no_access_entry",
        &["did not make its creator an admin"],
    );
    rig.aws
        .world()
        .eks
        .access
        .get_mut(CLUSTER)
        .unwrap()
        .entries
        .get_mut(&role_arn("recreated"))
        .unwrap()
        .is_stale = true;
    finds("recreated", "failed stale_access_entry", &["created again"]);

    // Nobody at hand may read aws-auth.
    write_aws_auth(&rig, &cluster, &["team/deploy", "Legacy"], "");
    rig.set_authentication_mode("CONFIG_MAP");
    finds(
        "b",
        "failed not_mapped",
        &["mode is CONFIG_MAP: only aws-auth counts"],
    );
    finds(
        "team/deploy",
        "failed not_mapped",
        &[&format!("aws-auth must list it as {}", role_arn("deploy"))],
    );

    // Now the caller may.
    rig.set_authentication_mode("API_AND_CONFIG_MAP");
    rig.aws.access_entry(CLUSTER, &user_arn("dev"), &[ADMIN]);
    finds(
        "deploy",
        "failed aws_auth_path",
        &[&format!("aws-auth lists {}", role_arn("team/deploy"))],
    );
    finds(
        "stranger",
        "failed not_in_aws_auth",
        &["has no access entry, and is not in aws-auth"],
    );
    rig.set_authentication_mode("API");
    finds(
        "legacy",
        "failed aws_auth_ignored",
        &["which this cluster ignores"],
    );
    rig.set_authentication_mode("API_AND_CONFIG_MAP");
    cluster.bind(&rig, &role_arn("legacy"), "reader");
    rig.doctor_as("legacy", "")
        .finds(&[])
        .says("aws-auth lists it");
    write_aws_auth(&rig, &cluster, &["other"], " groups: [\n");
    finds(
        "stranger",
        "failed aws_auth_broken",
        &["aws-auth's mapRoles, line"],
    );

    rig.set_authentication_mode("API");
    rig.aws.world().eks.denied.push("ListAccessEntries");
    finds(
        "stranger",
        "not_run no_permission",
        &["eks:ListAccessEntries", "the usual cause"],
    );

    // With no EKS permission at all, a context is enough for every check that the cluster itself answers.
    rig.aws.world().eks.outsiders.push(user_arn("dev"));
    cluster.use_exec(&rig, "v1", "token --cluster-name prod");
    let diagnosis = rig.doctor("");
    diagnosis.finds(&["cluster not_run no_permission"]).ok();
    assert_eq!(
        (diagnosis.status("mapping"), diagnosis.status("write")),
        ("not_run", "ok")
    );
}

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
    assert!(
        healthy.checks().all(|check| check["status"] == "ok") && healthy.checks().count() == 17,
        "{}",
        healthy.run
    );
    let policy = json!({
        "arn": format!("arn:aws:eks::aws:cluster-access-policy/{ADMIN_VIEW}"), "scope": { "type": "cluster", "namespaces": [] },
    });
    let plan = json!({
        "role": "plan", "arn": format!("arn:aws:sts::{ACCOUNT}:assumed-role/reader/EKSGetTokenAuth"), "role_arn": role_arn("reader"),
        "username": role_arn("reader"), "groups": [ADMIN_VIEW, "system:authenticated"],
        "access_entry": role_arn("reader"), "access_policies": [policy],
    });
    assert_eq!(healthy.report["identities"][0], plan);
    assert_eq!(
        healthy.report["identities"][1]["username"],
        role_arn("admin")
    );

    rig.doctor(&pair("admin", "reader"))
        .finds(&[
            "write/plan warning plan_role_writes",
            "write/apply failed forbidden",
        ])
        .says(&format!(
            "{} --policy-arn arn:aws:eks::aws:cluster-access-policy/{ADMIN}",
            role_arn("reader")
        ));
    rig.doctor(&pair("viewer", "admin"))
        .finds(&[
            "read_secrets/plan failed forbidden",
            "list_crds/plan failed forbidden",
        ])
        .says("its AmazonEKSViewPolicy cannot read Secrets, and AmazonEKSAdminViewPolicy can")
        .says("kubernetes_manifest");
    let lesser = [
        "read_secrets warning forbidden",
        "list_crds warning forbidden",
    ];
    rig.doctor_as("viewer", "").finds(&lesser).ok();
    rig.doctor_as("nobody", "")
        .finds(&[&["read failed forbidden"], &lesser[..]].concat())
        .says("has no access policy");
    rig.doctor_as("mapper", "--apply-role mapper")
        .finds(&[
            "read_secrets/apply warning forbidden",
            "list_crds/apply warning forbidden",
            "write/apply warning forbidden",
        ])
        .says("but cannot create deployments");

    // Its policy for one namespace is on the second page.
    rig.doctor_as("team", "--phase apply")
        .finds(&[])
        .says("Deployments and Secrets in namespace team");
    cluster.use_exec(
        &rig,
        "v1",
        &format!("token -i prod -r {} --apply-role team", role_arn("team")),
    );
    rig.tool("kubectl", "config set-context test --namespace other")
        .ok();
    rig.doctor("")
        .finds(&["write/apply failed forbidden"])
        .says("in namespace other");

    rig.aws.world().authenticated.clear();
    rig.doctor(&format!("{} --phase apply", pair("viewer", "admin")))
        .finds(&["credentials/plan not_run role_unavailable"]);
    assert!(!rig.aws.world().authenticated.contains(&role_arn("viewer")));

    assert!(before == stored() && before.contains("ClusterRoleBinding"));
    assert!(
        rig.aws
            .world()
            .calls
            .iter()
            .all(|call| call.request.path == "/" || call.request.method == "GET")
    );

    cluster
        .admin(&rig, "delete clusterrolebinding system:basic-user")
        .ok();
    crate::rig::wait_until("the binding is gone", || {
        rig.doctor_as("viewer", "").status("read") == "not_run"
    });
    rig.doctor_as("viewer", "")
        .run
        .ok()
        .says("does not say as whom");
}
