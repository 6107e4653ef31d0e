//! Tokens beside those of the real AWS CLI and aws-iam-authenticator.

use super::{HOSTS, placed};
use crate::rig::Rig;
use crate::simulator::{token_url, user_arn};

/// Python runs this as it starts. It stops the AWS CLI's clock at the time in `STOPPED_AT`.
const STOP_THE_CLOCK: &str = r#"
import datetime, os

class Stopped(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return cls.strptime(os.environ["STOPPED_AT"], "%Y%m%dT%H%M%S%z").astimezone(tz)

    @classmethod
    def utcnow(cls):
        return cls.now(datetime.timezone.utc).replace(tzinfo=None)

datetime.datetime = Stopped
"#;

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_token_equals_the_aws_clis_for_the_same_keys_and_second() {
    for (variables, _) in HOSTS {
        let mut rig = placed(variables);
        rig.unset("AWS_ENDPOINT_URL");
        let ours = rig.token("").token();
        let url = token_url(&ours).unwrap();
        let (_, signed_at) = url
            .query_pairs()
            .find(|(name, _)| name == "X-Amz-Date")
            .unwrap();

        rig.write("python/sitecustomize.py", STOP_THE_CLOCK);
        rig.set("PYTHONPATH", rig.path("python"))
            .set("STOPPED_AT", signed_at);
        let theirs = rig.tool("aws", "eks get-token --cluster-name prod").token();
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
