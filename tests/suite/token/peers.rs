//! Tokens beside those of the real AWS CLI and aws-iam-authenticator.

use super::{HOSTS, placed};
use crate::rig::{Rig, tool};
use crate::simulator::{token_url, user_arn};

/// Neither program's clock can be set, so we sign all the while that the CLI runs, and compare within its second.
#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_token_equals_the_aws_clis_for_the_same_keys_and_second() {
    let second = |token: &str| {
        token_url(token)
            .unwrap()
            .query_pairs()
            .find(|(name, _)| name == "X-Amz-Date")
            .unwrap()
            .1
            .into_owned()
    };
    for (variables, _) in HOSTS {
        let mut rig = placed(variables);
        rig.unset("AWS_ENDPOINT_URL");
        let pair = (0..5).find_map(|_| {
            let mut cli =
                rig.start(&mut rig.command(tool("aws"), "eks get-token --cluster-name prod"));
            let mut ours = vec![];
            while cli.child.try_wait().unwrap().is_none() {
                ours.push(rig.token("").token());
                std::thread::sleep(std::time::Duration::from_millis(50));
            }
            let theirs = cli.finish().token();
            ours.into_iter()
                .find(|token| second(token) == second(&theirs))
                .zip(Some(theirs))
        });
        let (ours, theirs) = pair.expect("the two never signed in the same second");
        assert_eq!(token_url(&ours), token_url(&theirs), "{variables}");
        assert_eq!(ours, theirs);
    }
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_simulator_accepts_the_real_tools_tokens_and_no_tampered_one() {
    use base64::Engine;

    let mut rig = Rig::signed_in();
    assert_eq!(
        rig.tool("aws", "sts get-caller-identity").ok().json()["Arn"],
        user_arn("dev")
    );
    let leaked_override = rig.tool("aws", "eks get-token --cluster-name prod").token();
    assert!(rig.aws.verify(&leaked_override, "prod").is_err());

    rig.unset("AWS_ENDPOINT_URL");
    assert_eq!(
        rig.tool("aws-iam-authenticator", "token -i prod").signer(),
        user_arn("dev")
    );
    let token = rig.tool("aws", "eks get-token --cluster-name prod").token();
    assert_eq!(rig.aws.verify(&token, "prod"), Ok(user_arn("dev")));
    assert_eq!(
        rig.aws.verify(&token, "another"),
        Err("SignatureDoesNotMatch".into())
    );
    let url = token_url(&token).unwrap().to_string();
    for (from, to) in [
        ("Expires=60", "Expires=61"),
        ("Signature=", "Signature=0"),
        ("&Version", "&Extra=1&Version"),
        (".com/", ".com.example/"),
    ] {
        let tampered = format!(
            "k8s-aws-v1.{}",
            base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(url.replace(from, to))
        );
        assert!(rig.aws.verify(&tampered, "prod").is_err(), "{to}");
    }

    rig.set("AWS_ENDPOINT_URL", rig.aws.url.clone())
        .set("AWS_SECRET_ACCESS_KEY", "wrong");
    rig.tool("aws", "sts get-caller-identity")
        .exits(254)
        .says("SignatureDoesNotMatch");
}
