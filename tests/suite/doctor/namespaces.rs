//! Identities that are confined to namespaces, and remedies that keep them so.

use super::Diagnosis;
use super::access::{VIEW, start};
use crate::rig::{CLUSTER, Rig, wait_until};
use crate::simulator::role_arn;

const VIEW_TEAM: &str = "AmazonEKSViewPolicy@team";
const EDIT_TEAM: &str = "AmazonEKSEditPolicy@team";

impl Diagnosis<'_> {
    /// The policy and the scope in the remedy of the first check by that name.
    #[track_caller]
    fn grants(&self, name: &str, policy: &str, scope: &str) -> &Self {
        let check = self.checks().find(|check| check["check"] == name).unwrap();
        let ending = format!("/{policy} --access-scope {scope}`");
        let remedy = check["remedy"].as_str().unwrap_or_default();
        assert!(remedy.ends_with(&ending), "{check}");
        self
    }
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_developer_in_one_namespace_is_healthy_and_is_never_sent_past_it() {
    let rig = Rig::signed_in();
    let cluster = start(&rig);
    cluster.admin(&rig, "create namespace team").ok();
    for (name, group) in [("view", VIEW_TEAM), ("edit", EDIT_TEAM)] {
        let role = format!("--clusterrole system:aggregate-to-{name} --group {group}");
        let binding = format!("-n team create rolebinding {name} {role}");
        cluster.admin(&rig, &binding).ok();
    }
    rig.aws
        .access_entry(CLUSTER, &rig.aws.role("viewer"), &[VIEW_TEAM]);
    rig.aws
        .access_entry(CLUSTER, &rig.aws.role("editor"), &[VIEW_TEAM, EDIT_TEAM]);
    wait_until("the bindings work", || {
        let editor = rig.doctor_as("editor", "-n team");
        editor.run.stdout.contains("can write")
    });

    let lacking = ["read_secrets warning forbidden", "write warning forbidden"];
    for (role, findings) in [("viewer", &lacking[..]), ("editor", &[])] {
        let entry = format!("token -i prod -r {}", role_arn(role));
        cluster.use_exec(&rig, "v1", &entry);
        rig.tool("kubectl", "config set-context test --namespace team")
            .ok();
        rig.tool("kubectl", "get pods").ok();
        for diagnosis in [rig.doctor(""), rig.doctor_as(role, "--namespace team")] {
            diagnosis
                .finds(findings)
                .stdout_has("can list pods, get configmaps in namespace team")
                .lacks("list_crds")
                .lacks("type=cluster");
        }
    }

    // The flag beats the context. Each namespace counts, and the fix keeps the one that works.
    let both = "type=namespace,namespaces=other,team";
    rig.doctor("-n team -n other")
        .grants("read", VIEW, both)
        .finds(&["read failed forbidden", lacking[0], lacking[1]])
        .stdout_has("cannot list pods, get configmaps in namespace other");

    let team = "type=namespace,namespaces=team";
    let admin_view = "AmazonEKSAdminViewPolicy";
    for options in [
        "--phase plan",
        "-n team --phase plan",
        "-n team --plan-role viewer",
    ] {
        rig.doctor_as("viewer", options)
            .grants("read_secrets", admin_view, team)
            .run
            .lacks("type=cluster");
    }
    rig.doctor_as("viewer", "-n team --phase apply")
        .grants("write", "AmazonEKSEditPolicy", team);

    // Only Terraform is told to read the Secrets of namespaces that nobody has named.
    rig.aws.access_entry(CLUSTER, &role_arn("wide"), &[VIEW]);
    rig.doctor_as("wide", "").run.lacks("type=cluster");
    rig.doctor_as("wide", "--phase plan")
        .grants("read_secrets", admin_view, "type=cluster");

    // The manual's grant for CRDs works as it is printed.
    let mut quoted = super::MANUAL.split('`');
    let command = quoted
        .find(|text| text.starts_with("kubectl create clusterrole"))
        .unwrap();
    cluster
        .admin(&rig, command.strip_prefix("kubectl ").unwrap())
        .ok();
    cluster.bind(&rig, &role_arn("viewer"), "list-crds");
    wait_until("the role lists CRDs", || {
        rig.doctor_as("viewer", "--phase plan").status("list_crds") == "ok"
    });
}
