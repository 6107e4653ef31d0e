//! `cache list` and `cache clear`.

use super::Transcript;
use crate::rig::Rig;
use crate::simulator::Role;

#[test]
fn listing_and_clearing() {
    let rig = Rig::signed_in();
    let mut transcript = Transcript::default();
    transcript
        .run(&rig, "ekstoken cache list")
        .run(&rig, "ekstoken cache list --output json");
    for (name, seconds) in [("admin", 2400), ("read-only", 3600)] {
        let role = Role {
            lifetime: Some(seconds),
            ..Role::default()
        };
        let arn = rig.aws.role_with(name, role);
        rig.token(&format!("--role-arn {arn}")).ok();
    }
    transcript
        .note("After a token for each of the roles admin and read-only.")
        .run(&rig, "ekstoken cache list")
        .run(&rig, "ekstoken cache list --output json")
        .run(&rig, "ekstoken cache clear")
        .run(&rig, "ekstoken cache list")
        .check("cache");
}
