//! The token, and the exec protocol around it.

mod limits;
mod peers;
mod roles;

use std::process::Stdio;

use serde_json::json;

use crate::rig::{Rig, ekstoken};
use crate::simulator::{token_url, user_arn};

/// Variables, and the host that the AWS CLI puts in the token given them.
const HOSTS: [(&str, &str); 14] = [
    (
        "AWS_REGION=eu-west-1 AWS_DEFAULT_REGION=us-west-2",
        "sts.eu-west-1.amazonaws.com",
    ),
    (
        "AWS_DEFAULT_REGION=us-west-2 AWS_STS_REGIONAL_ENDPOINTS=legacy",
        "sts.us-west-2.amazonaws.com",
    ),
    ("", "sts.amazonaws.com"),
    ("AWS_REGION=aws-global", "sts.amazonaws.com"),
    (
        "AWS_EC2_METADATA_DISABLED=false",
        "sts.ap-south-1.amazonaws.com",
    ),
    ("AWS_REGION=cn-north-1", "sts.cn-north-1.amazonaws.com.cn"),
    (
        "AWS_REGION=cn-north-1 AWS_USE_DUALSTACK_ENDPOINT=true",
        "sts.cn-north-1.api.amazonwebservices.com.cn",
    ),
    (
        "AWS_REGION=eusc-de-east-1",
        "sts.eusc-de-east-1.amazonaws.eu",
    ),
    (
        "AWS_REGION=us-gov-west-1 AWS_USE_FIPS_ENDPOINT=true",
        "sts.us-gov-west-1.amazonaws.com",
    ),
    (
        "AWS_REGION=us-east-2 AWS_USE_FIPS_ENDPOINT=TRUE",
        "sts-fips.us-east-2.amazonaws.com",
    ),
    (
        "AWS_REGION=us-east-2-fips",
        "sts-fips.us-east-2.amazonaws.com",
    ),
    (
        "AWS_REGION=us-east-2 AWS_USE_DUALSTACK_ENDPOINT=true",
        "sts.us-east-2.api.aws",
    ),
    (
        "AWS_REGION=us-east-2 AWS_USE_DUALSTACK_ENDPOINT=true AWS_USE_FIPS_ENDPOINT=true",
        "sts-fips.us-east-2.api.aws",
    ),
    ("AWS_PROFILE=placed", "sts-fips.us-west-1.amazonaws.com"),
];

fn placed(variables: &str) -> Rig {
    let mut rig = Rig::new();
    rig.become_role("job").unset("AWS_REGION").write(
        ".aws/config",
        "[profile placed]\nregion = us-west-1\nuse_fips_endpoint = true\n",
    );
    for (name, value) in variables
        .split_whitespace()
        .map(|pair| pair.split_once('=').unwrap())
    {
        rig.set(name, value);
    }
    rig
}

#[test]
fn the_token_names_the_public_host_whatever_the_endpoint_override() {
    for (variables, host) in HOSTS {
        let rig = placed(variables);
        let run = rig.token("--endpoint-url http://127.0.0.1:1");
        assert_eq!(
            token_url(&run.token()).unwrap().host_str(),
            Some(host),
            "{variables}"
        );
        assert_eq!(run.principal(), "role/job");
    }
}

#[test]
fn plain_keys_need_no_network_and_leave_no_file() {
    let rig = Rig::signed_in();
    let run = rig.token("");
    assert_eq!(run.signer(), user_arn("dev"));
    assert!(
        run.seconds_left() <= 840 && run.seconds_left() > 600 && run.stderr.is_empty(),
        "{run}"
    );
    assert!(rig.aws.actions().is_empty() && rig.files(".cache").is_empty());
}

#[test]
fn a_flag_puts_an_emulators_url_in_the_token() {
    let token = Rig::signed_in()
        .token("--token-url http://localhost:4566/")
        .token();
    assert!(
        token_url(&token)
            .unwrap()
            .as_str()
            .starts_with("http://localhost:4566/?Action=GetCallerIdentity&")
    );
}

#[test]
fn the_reply_has_the_version_that_the_client_asks_for() {
    let mut rig = Rig::signed_in();
    rig.set("AWS_DEFAULT_OUTPUT", "text")
        .write(".aws/config", "[default]\noutput = table\n");
    let asking = |version: &str| {
        json!({ "apiVersion": format!("client.authentication.k8s.io/{version}"), "spec": {} })
            .to_string()
    };
    let known = ["v1", "v1beta1", "v1alpha1"].map(|version| (asking(version), version));
    let odd = [
        asking("v9"),
        "".into(),
        "{".into(),
        "[]".into(),
        "null".into(),
        r#"{"apiVersion":1,"spec":[]}"#.into(),
    ];
    for (info, version) in known.into_iter().chain(odd.map(|info| (info, "v1beta1"))) {
        for command in ["token -i prod", "eks get-token --cluster-name prod"] {
            let reply = rig
                .set("KUBERNETES_EXEC_INFO", &info)
                .run(command)
                .ok()
                .json();
            assert_eq!(
                reply["apiVersion"],
                format!("client.authentication.k8s.io/{version}"),
                "{info}"
            );
            assert_eq!(reply["kind"], "ExecCredential");
        }
    }
}

#[test]
fn a_stdin_that_never_closes_is_left_alone() {
    let rig = Rig::signed_in();
    let mut started = rig.start(
        rig.command(ekstoken(), "token -i prod")
            .stdin(Stdio::piped()),
    );
    let _open = started.child.stdin.take();
    assert_eq!(started.finish().principal(), "user/dev");
}
