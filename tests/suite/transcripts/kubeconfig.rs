//! `kubeconfig convert` and `kubeconfig add`, with the files that they leave.

use super::check;
use crate::rig::Rig;

pub const KUBECONFIG: &str = "# My clusters
apiVersion: v1
kind: Config
current-context: prod
clusters:
- name: prod
  cluster:
    server: https://prod.example
contexts:
- name: prod
  context: {cluster: prod, user: prod}
- name: legacy
  context: {cluster: prod, user: legacy}
users:
- name: prod
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: aws # slow
      args: [--region, eu-west-1, eks, get-token, --cluster-name, prod]
      env:
      - {name: AWS_PROFILE, value: work}
- name: legacy
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1alpha1
      command: /opt/aws-iam-authenticator
      args: [token, -i, prod]
- name: wrapped
  user:
    exec:
      apiVersion: client.authentication.k8s.io/v1
      command: aws-vault
      args: [exec, work, --, aws, eks, get-token, --cluster-name, prod]
";

const NOTE: &str = "The kubeconfig's users run aws, aws-iam-authenticator and aws-vault.";

fn with_kubeconfig() -> Rig {
    let rig = Rig::new();
    rig.write(".kube/config", KUBECONFIG);
    rig.write("original", KUBECONFIG);
    rig
}

#[test]
fn convert_and_revert() {
    check(
        "kubeconfig/convert",
        &with_kubeconfig(),
        NOTE,
        &[
            "ekstoken kubeconfig convert",
            "cat .kube/config",
            "ekstoken kubeconfig convert",
            "ekstoken kubeconfig convert --revert --dry-run",
            "ekstoken kubeconfig convert --revert",
            "cmp original .kube/config",
            "ekstoken kubeconfig convert --revert",
        ],
    );
}

#[test]
fn convert_as_a_dry_run() {
    check(
        "kubeconfig/convert-dry-run",
        &with_kubeconfig(),
        NOTE,
        &[
            "ekstoken kubeconfig convert --dry-run",
            "ekstoken kubeconfig convert --dry-run --context prod",
            "ekstoken kubeconfig convert --context absent",
            "cmp original .kube/config",
        ],
    );
}

#[test]
fn add() {
    let rig = Rig::signed_in();
    for name in ["prod", "staging"] {
        rig.aws
            .cluster(name, &format!("https://{name}.example"), "Q0E=");
    }
    check(
        "kubeconfig/add",
        &rig,
        "Signed in as the user dev, with no kubeconfig. The clusters are prod and staging.",
        &[
            "ekstoken kubeconfig add --cluster-name prod --dry-run",
            "ekstoken kubeconfig add --cluster-name prod --alias prod --plan-role ci-plan",
            "cat .kube/config",
            "ekstoken eks update-kubeconfig --name prod --alias prod --plan-role ci-plan --verbose",
            "ekstoken kubeconfig add --all",
            "ekstoken kubeconfig add --cluster-name absent",
        ],
    );
}
