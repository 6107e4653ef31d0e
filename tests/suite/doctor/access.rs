//! Tokens on a real API server, whose webhook honours the simulator's access entries.

use serde_json::json;

use super::Diagnosis;
use crate::rig::{CLUSTER, Cluster, Rig};
use crate::simulator::{role_arn, user_arn};

pub const ADMIN: &str = "AmazonEKSClusterAdminPolicy";
pub const ADMIN_VIEW: &str = "AmazonEKSAdminViewPolicy";
pub const VIEW: &str = "AmazonEKSViewPolicy";
const UNAUTHORIZED: &str = "authentication failed unauthorized";

/// Kubernetes' own roles stand in for the access policies that copy them.
pub fn start(rig: &Rig) -> Cluster {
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
    pub(super) fn doctor_as(&self, role: &str, options: &str) -> Diagnosis<'_> {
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
    let map = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "aws-auth" }, "data": data,
    });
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
            |run, words| run.stdout_has(words),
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
        .finds(&["write warning forbidden"])
        .stdout_has("aws-auth lists it");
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

    // With no EKS permission at all, a context is enough for every check that the cluster itself
    // answers.
    rig.aws.world().eks.outsiders.push(user_arn("dev"));
    cluster.use_exec(&rig, "v1", "token --cluster-name prod");
    let diagnosis = rig.doctor("");
    diagnosis.finds(&["cluster not_run no_permission"]).ok();
    assert_eq!(
        (diagnosis.status("mapping"), diagnosis.status("write")),
        ("not_run", "ok")
    );
}
