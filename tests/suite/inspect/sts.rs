//! `inspect --cluster-name`, which asks STS whose token it is.

use chrono::TimeDelta;
use serde_json::json;

use super::{altered, as_role, broken_rules};
use crate::rig::Rig;
use crate::simulator::{Authority, Fault, role_arn, session_arn};

#[test]
fn sts_says_whose_token_it_is_or_why_not() {
    let mut rig = as_role();
    let token = rig.token("").token();
    // Neither credentials nor a region are needed, so instance metadata is not asked for them.
    rig.sign_out()
        .unset("AWS_REGION")
        .unset("AWS_EC2_METADATA_DISABLED");
    let report = rig
        .inspect(&token, "--cluster-name prod --output json")
        .ok()
        .json();
    assert_eq!(
        [&report["sts"], &report["arn"]],
        ["accepted", &session_arn("plan", "job")]
    );
    assert_eq!(
        [&report["account"], &report["role_arn"]],
        ["111122223333", &role_arn("plan")]
    );
    assert_eq!(rig.aws.actions(), ["GetCallerIdentity"]);
    rig.inspect(&token, "-i prod")
        .ok()
        .stdout_has("STS         accepts it")
        .stdout_has(&format!("Role        {}", role_arn("plan")));

    assert_eq!(
        broken_rules(&rig.inspect(&token, "-i other --output json")),
        "sts"
    );
    rig.inspect(&token, "-i other")
        .exits(11)
        .stdout_has("the token is for another cluster");
    rig.aws.world().clock_ahead = TimeDelta::minutes(20);
    rig.inspect(&token, "-i prod")
        .exits(11)
        .stdout_has("Signature expired")
        .stdout_has("clock skew");
    rig.aws.world().clock_ahead = TimeDelta::hours(2);
    rig.inspect(&token, "-i prod")
        .exits(11)
        .stdout_has("The credentials that signed it have expired");
    rig.aws.world().keys.clear();
    rig.inspect(&token, "-i prod")
        .exits(11)
        .stdout_has("Check that the key is active");

    rig.aws.fail_next(1, Fault::Garbage);
    assert_eq!(
        rig.inspect(&token, "-i prod --output json").json()["sts"],
        "failed"
    );
    rig.aws
        .fail_next(5, Fault::Error(503, "ServiceUnavailable"));
    rig.inspect(&token, "-i prod")
        .exits(7)
        .stdout_has("STS         gave no answer")
        .stdout_has("Region      eu-west-1");
}

#[test]
fn a_token_cannot_choose_where_it_is_sent() {
    let rig = as_role();
    let elsewhere = Rig::new();
    let foreign = rig
        .token(&format!("--token-url {}", elsewhere.aws.url))
        .token();
    for token in [
        foreign,
        altered(&rig.token("").token(), "GetCallerIdentity", "AssumeRole"),
    ] {
        rig.inspect(token, "-i prod")
            .exits(11)
            .stdout_has("STS         not asked: its URL is not");
    }
    assert_eq!([rig.aws.actions(), elsewhere.aws.actions()], [[""; 0]; 2]);

    let for_the_override = rig.token(&format!("--token-url {}", rig.aws.url)).token();
    let run = rig.inspect(for_the_override, "-i prod --output json");
    assert_eq!(
        (broken_rules(&run).as_str(), &run.json()["sts"]),
        ("scheme host", &json!("accepted"))
    );
}

#[test]
fn the_override_may_be_https_with_a_private_authority() {
    let mut rig = as_role();
    let (token, authority) = (rig.token("").token(), Authority::generate());
    let secure = rig.aws.listen(Some(&authority));
    rig.set("AWS_ENDPOINT_URL_STS", &secure.url)
        .write("ca.pem", &authority.ca);
    rig.write(".aws/config", "[profile corp]\nca_bundle = ca.pem\n");
    rig.inspect(&token, "-i prod")
        .exits(7)
        .stderr_has("AWS_CA_BUNDLE");
    rig.inspect(&token, "-i prod --ca-bundle ca.pem --timeout 60")
        .ok()
        .stdout_has("STS         accepts it");
    rig.inspect(&token, "-i prod --profile corp")
        .ok()
        .stdout_has("STS         accepts it");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_aws_clis_token_is_read_and_its_override_is_caught() {
    let mut rig = as_role();
    let with_override = rig
        .tool("aws", "eks get-token --cluster-name prod")
        .ok()
        .stdout
        .clone();
    assert_eq!(
        broken_rules(&rig.inspect(with_override, "--output json")),
        "scheme host"
    );

    let endpoint = rig.env.remove("AWS_ENDPOINT_URL").unwrap();
    let credential = rig
        .tool("aws", "eks get-token --cluster-name prod")
        .ok()
        .stdout
        .clone();
    rig.set("AWS_ENDPOINT_URL", endpoint);
    rig.inspect(credential, "-i prod")
        .ok()
        .stdout_has(&format!("Signed by        {}", session_arn("plan", "job")));
}
