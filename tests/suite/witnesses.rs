//! Our simulator and our client could share a mistake. moto and the AWS CLI are independent of both.
#![cfg(unix)]

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::rig::{Moto, Rig, ekstoken, tool};
use crate::simulator::{ACCOUNT, Proxy, Request, role_arn};

#[test]
#[ignore = "needs real programs: run tests/run"]
fn moto_serves_a_guarded_token_a_role_chain_and_a_lookup() {
    let mut rig = Rig::new();
    let moto = Moto::start(&mut rig);
    let aws = |args: &str| rig.tool("aws", args).ok().stdout.clone();
    let allow = |statement: Value| json!({ "Version": "2012-10-17", "Statement": [statement] });
    let anything = allow(json!({ "Effect": "Allow", "Action": "*", "Resource": "*" }));
    let trust = allow(
        json!({ "Effect": "Allow", "Action": "sts:AssumeRole", "Principal": { "AWS": "*" } }),
    );
    aws("iam create-user --user-name runner");
    aws(&format!(
        "iam put-user-policy --user-name runner --policy-name all --policy-document '{anything}'"
    ));
    let keys: Value =
        serde_json::from_str(&aws("iam create-access-key --user-name runner")).unwrap();
    for role in ["hub", "plan", "apply"] {
        aws(&format!(
            "iam create-role --role-name {role} --assume-role-policy-document '{trust}'"
        ));
        aws(&format!(
            "iam put-role-policy --role-name {role} --policy-name all --policy-document '{anything}'"
        ));
    }
    let [hub, plan, apply] = ["hub", "plan", "apply"].map(role_arn);
    aws(&format!(
        "eks create-cluster --name prod --role-arn {hub} --resources-vpc-config subnetIds=s"
    ));
    let endpoint = aws("eks describe-cluster --name prod --query cluster.endpoint --output text");
    for (variable, field) in [
        ("AWS_ACCESS_KEY_ID", "AccessKeyId"),
        ("AWS_SECRET_ACCESS_KEY", "SecretAccessKey"),
    ] {
        rig.set(variable, keys["AccessKey"][field].as_str().unwrap());
    }
    // moto's check of signatures rejects every call to EKS, the AWS CLI's too.
    for options in ["--name prod", "--all --force"] {
        rig.run(&format!("kubeconfig add {options}")).ok();
        assert_eq!(
            rig.yaml(".kube/config")["clusters"][0]["cluster"]["server"],
            endpoint.trim()
        );
    }
    moto.check_signatures();
    rig.tool("aws", "eks describe-cluster --name prod")
        .says("SignatureDoesNotMatch");

    let pair = format!("--cluster-name prod --via {hub} --plan-role {plan} --apply-role {apply}");
    for (phase, role) in [("plan", &plan), ("apply", &apply)] {
        let options = format!("{pair} --phase {phase}");
        let report = rig.run(&format!("whoami -o json {options}")).ok().json();
        assert_eq!(report["role_arn"], *role);
        assert!(
            report["caller"]
                .as_str()
                .unwrap()
                .contains("assumed-role/hub/")
        );
        let token = rig.run(&format!("token {options}")).token();
        let credentials = rig.run(&format!("credentials {options}")).ok().json();
        let query = crate::simulator::token_url(&token)
            .unwrap()
            .query()
            .unwrap()
            .to_owned();
        assert!(query.contains(credentials["AccessKeyId"].as_str().unwrap()));
    }
    rig.token(&format!("--role-arn {plan} --plan-role plan --phase apply"))
        .fails(10, "plan");
    rig.set("AWS_SECRET_ACCESS_KEY", "wrong")
        .run("whoami -i prod")
        .exits(6)
        .stderr_has("SignatureDoesNotMatch");
}

/// Each call, with a command of ours and one of the AWS CLI's that make it.
const CALLS: [(&str, &str, &str); 15] = [
    (
        "GetCallerIdentity",
        "whoami --profile keys",
        "sts get-caller-identity --profile keys",
    ),
    (
        "AssumeRole",
        "token -i prod --profile role",
        "eks get-token --cluster-name prod --profile role",
    ),
    (
        "AssumeRoleWithWebIdentity",
        "token -i prod --profile web",
        "eks get-token --cluster-name prod --profile web",
    ),
    (
        "GET /clusters/prod",
        "kubeconfig add --name prod --profile keys",
        "eks describe-cluster --name prod --profile keys",
    ),
    (
        "GET /federation/credentials",
        "token -i prod --profile sso",
        "eks get-token --cluster-name prod --profile sso",
    ),
    (
        "POST /token",
        "token -i prod --profile due",
        "eks get-token --cluster-name prod --profile due",
    ),
    (
        "POST /v1/token",
        "token -i prod --profile login",
        "eks get-token --cluster-name prod --profile login",
    ),
    (
        "POST /client/register",
        "login --force --profile sso",
        "sso login --no-browser --use-device-code --profile sso",
    ),
    (
        "POST /device_authorization",
        "login --force --profile sso",
        "sso login --no-browser --use-device-code --profile sso",
    ),
    ("POST /logout", "logout --sso-session s", "sso logout"),
    (
        "GET /clusters",
        "kubeconfig add --all --profile keys",
        "eks list-clusters --page-size 100 --profile keys",
    ),
    (
        "DescribeRegions",
        "kubeconfig add --all --regions all --profile keys",
        "ec2 describe-regions --profile keys",
    ),
    (
        "GET /assignment/accounts",
        "kubeconfig add --all --sso-session s",
        "sso list-accounts --page-size 100 --access-token t",
    ),
    (
        "GET /assignment/roles",
        "kubeconfig add --all --sso-session s",
        "sso list-account-roles --page-size 100 --access-token t --account-id 111122223333",
    ),
    (
        "GET /clusters/prod/access-entries",
        "",
        "eks list-access-entries --page-size 100 --cluster-name prod --profile keys",
    ),
];

fn with_every_source() -> Rig {
    let rig = Rig::new();
    let (role, keys) = (rig.aws.role("r"), rig.aws.user("dev").as_settings());
    let jwt = rig.write("jwt", rig.aws.world().jwt());
    let session = "role_session_name = me\n";
    let sso = format!("sso_account_id = {ACCOUNT}\nsso_role_name = Dev\n");
    let portal = "sso_start_url = https://made-up.awsapps.com/start\nsso_region = eu-west-1\n\
        sso_registration_scopes = sso:account:access\n";
    let config = format!(
        "[profile keys]\n{keys}\
         [profile role]\nrole_arn = {role}\nsource_profile = keys\n{session}external_id = id-1\nduration_seconds = 1800\n\
         [profile web]\nrole_arn = {role}\nweb_identity_token_file = {jwt}\n{session}\
         [profile sso]\n{sso}sso_session = s\n[sso-session s]\n{portal}\
         [profile due]\n{sso}sso_session = due\n[sso-session due]\n{portal}\
         [profile login]\nlogin_session = l\nregion = eu-west-1\n"
    );
    rig.write(".aws/config", config);
    rig.sso_sign_in("s", 3600);
    rig.sso_sign_in("due", -60);
    rig.aws_login("l", -60);
    rig.aws.cluster("prod", "https://prod.example", "Q0E=");
    rig.aws
        .world()
        .portal
        .accounts
        .insert(ACCOUNT.into(), "main".into());
    rig
}

/// A request's parameters and the headers that AWS acts on. What differs on each run is only named.
fn fields(request: &Request) -> BTreeMap<String, Value> {
    let pairs = |text: &[u8]| {
        url::form_urlencoded::parse(text)
            .map(|(name, value)| (name.into(), json!(value)))
            .collect()
    };
    let mut fields: BTreeMap<String, Value> =
        serde_json::from_slice(&request.body).unwrap_or_else(|_| pairs(&request.body));
    fields.append(&mut pairs(request.query.as_bytes()));
    for name in [
        "WebIdentityToken",
        "refreshToken",
        "clientId",
        "clientSecret",
        "clientName",
    ] {
        fields
            .entry(name.into())
            .and_modify(|value| *value = json!("given"));
    }
    let header = |name| request.header(name).unwrap_or_default();
    let scope: Vec<_> = header("authorization").split('/').skip(2).take(2).collect();
    let given = ["x-amz-sso_bearer_token", "dpop"].map(|name| !header(name).is_empty());
    let content_type = header("content-type").split(';').next();
    fields.insert(
        "head".into(),
        json!([request.method, request.path, scope, given, content_type]),
    );
    fields
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_aws_cli_sends_the_same_paths_and_fields() {
    for (action, ours, theirs) in CALLS {
        let (first, second) = (with_every_source(), with_every_source());
        if ours.is_empty() {
            // Only a cluster that answers is asked about its access entries.
            let authority = crate::simulator::Authority::generate();
            let ca_data =
                base64::Engine::encode(&base64::engine::general_purpose::STANDARD, &authority.ca);
            first.aws.cluster(
                "prod",
                &crate::simulator::Simulator::start()
                    .listen(Some(&authority))
                    .url,
                &ca_data,
            );
            first.run("doctor -i prod --profile keys");
        } else {
            first.run(ours);
        }
        second.tool("aws", theirs);
        assert_eq!(
            fields(&first.aws.last(action)),
            fields(&second.aws.last(action)),
            "{action}"
        );
    }
}

/// The proxy notes each host, and refuses to connect to it.
#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_aws_cli_calls_the_same_hosts() {
    let mut rig = with_every_source();
    rig.unset("AWS_ENDPOINT_URL").set("AWS_MAX_ATTEMPTS", "1");
    for variable in [
        "NOTHING",
        "AWS_USE_FIPS_ENDPOINT",
        "AWS_USE_DUALSTACK_ENDPOINT",
    ] {
        // One call to each of STS, EKS, the portal, its OIDC service and Sign-In.
        for (action, ours, theirs) in [0, 3, 4, 5, 6].map(|index| CALLS[index]) {
            let hosts = [(ekstoken(), ours), (tool("aws"), theirs)].map(|(program, args)| {
                let proxy = Proxy::start();
                let mut command = rig.command(program, args);
                rig.start(command.env("HTTPS_PROXY", &proxy.url).env(variable, "true"))
                    .finish();
                proxy.seen()[0].path.clone()
            });
            assert_eq!(hosts[0], hosts[1], "{action} with {variable}");
        }
    }
}
