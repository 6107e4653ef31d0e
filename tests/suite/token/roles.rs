//! `token --role-arn`.

use crate::rig::Rig;
use crate::simulator::{Role, session_arn};

#[test]
fn role_options_reach_sts() {
    let mut rig = Rig::signed_in();
    let role = rig.aws.role_with(
        "deploy",
        Role {
            external_id: Some("shared:1".into()),
            ..Role::default()
        },
    );
    rig.token(&format!("--role-arn {role}"))
        .fails(6, "AccessDenied")
        .stderr_has("external ID");
    let options = format!("-r {role} -e shared:1");
    assert_eq!(
        rig.token(&options).signer(),
        session_arn("deploy", "EKSGetTokenAuth")
    );
    assert_eq!(
        rig.token(&format!("{options} -s ci@job --duration 2h"))
            .signer(),
        session_arn("deploy", "ci@job")
    );
    assert_eq!(
        rig.aws.last("AssumeRole").param("DurationSeconds").unwrap(),
        "7200"
    );
    assert_eq!(
        rig.token(&format!("{options} --forward-session-name"))
            .signer(),
        session_arn("deploy", "EKSGetTokenAuth")
    );

    rig.become_role("runner");
    assert_eq!(
        rig.token(&format!("{options} --forward-session-name"))
            .signer(),
        session_arn("deploy", "job")
    );
    rig.token(&format!("{options} --duration 2h"))
        .fails(6, "an hour at most");
}

#[test]
fn a_caller_that_already_is_the_role_signs_as_it_is() {
    let mut rig = Rig::new();
    rig.aws.role("Deploy");
    rig.become_role("Deploy");
    for _ in 0..2 {
        assert_eq!(
            rig.token("--role-arn arn:aws:iam::111122223333:role/team/Deploy")
                .signer(),
            session_arn("Deploy", "job")
        );
    }
    assert_eq!(rig.aws.actions(), ["AssumeRole", "GetCallerIdentity"]);
    rig.token("--role-arn arn:aws:iam::999999999999:role/Deploy")
        .fails(6, "AccessDenied");
}

#[test]
fn expiry_is_capped_by_the_credentials() {
    let mut rig = Rig::signed_in();
    let role = rig.aws.role_with(
        "brief",
        Role {
            lifetime: Some(400),
            ..Role::default()
        },
    );
    assert!((200..=340).contains(&rig.token(&format!("-r {role}")).seconds_left()));
    rig.set("AWS_CREDENTIAL_EXPIRATION", "2020-01-01T00:00:00Z")
        .token("")
        .fails(5, "expired");
    rig.set("AWS_CREDENTIAL_EXPIRATION", "soon")
        .token("")
        .fails(3, "AWS_CREDENTIAL_EXPIRATION is not a time");
}
