//! The token, and the exec protocol around it.

use std::process::Stdio;

use serde_json::json;

use crate::rig::{Rig, ekstoken, tool};
use crate::simulator::{Role, session_arn, token_url, user_arn};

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
        .says("external ID");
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
