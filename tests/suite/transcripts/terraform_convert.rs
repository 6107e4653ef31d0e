//! `terraform convert`.

use super::check;
use crate::rig::Rig;

#[test]
fn a_dry_run_a_conversion_and_a_second_run() {
    let rig = Rig::new();
    rig.write(
        "infra/apps/providers.tf",
        include_str!("../../fixtures/repository/roots/token-role/providers.tf"),
    );
    rig.write(
        "infra/base/providers.tf",
        include_str!("../../fixtures/repository/roots/exec-plain/providers.tf"),
    );
    rig.write(
        "infra/child/main.tf",
        "data \"aws_eks_cluster_auth\" \"this\" {\n  name = var.name\n}\n\n\
         provider \"kubernetes\" {\n  token = data.aws_eks_cluster_auth.this.token\n}\n",
    );
    rig.write("broken/main.tf", "provider \"helm\" {\n  a = = 1\n}\n");
    check(
        "terraform-convert",
        &rig,
        "Nobody is signed in.",
        &[
            "ekstoken terraform convert infra --plan-role ci-plan --dry-run",
            "ekstoken terraform convert infra",
            "ekstoken terraform convert infra broken",
            "ekstoken terraform convert infra/base \
             --plan-role arn:aws:iam::111122223333:role/ci-plan \
             --apply-role arn:aws:iam::111122223333:role/ci-apply",
            "ekstoken terraform convert absent",
        ],
    );
}
