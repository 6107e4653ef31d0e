//! Command lines written for the AWS CLI or aws-iam-authenticator, with only the program's name
//! changed.

use crate::rig::Rig;
use crate::simulator::{session_arn, token_url};

#[test]
fn lines_that_tools_write_work_unchanged() {
    let rig = Rig::signed_in();
    let role = rig.aws.role("deploy");
    rig.write(
        ".aws/credentials",
        format!("[other]\n{}", rig.aws.user("other").as_settings()),
    );
    for (line, principal) in [
        (
            "--region eu-west-1 eks get-token --cluster-name prod --output json",
            "user/dev",
        ),
        (
            "--region eu-west-1 eks get-token --cluster-name prod --output json --role ROLE",
            "role/deploy",
        ),
        (
            "eks get-token --output json --cluster-name prod --region eu-west-1 --role-arn ROLE",
            "role/deploy",
        ),
        (
            "eks --profile other get-token --cluster-id prod",
            "user/other",
        ),
        (
            "--profile=other --region=eu-west-1 eks get-token --cluster-name=prod",
            "user/other",
        ),
        (
            "--prof other --reg eu-west-1 eks get-token --cluster-n prod --out json --role-a ROLE",
            "role/deploy",
        ),
        (
            "--region us-east-1 eks get-token --cluster-name prod --region eu-west-1",
            "user/dev",
        ),
        (
            "--no-cli-pager --no-paginate --color off --no-cli-auto-prompt eks get-token \
             --cluster-name prod --debug",
            "user/dev",
        ),
        (
            "--cli-read-timeout 0 --cli-connect-timeout 5 --no-verify-ssl eks get-token \
             --cluster-name prod --role ROLE",
            "role/deploy",
        ),
        (
            "--cli-binary-format raw-in-base64-out --cli-error-format json eks get-token \
             --cluster-name prod",
            "user/dev",
        ),
        ("token -i prod", "user/dev"),
        ("token -i prod -r ROLE --cache", "role/deploy"),
        (
            "-i prod -l json -v 2 token --role ROLE --cache=false --token-only=false",
            "role/deploy",
        ),
        (
            "token --cluster-id=prod --role=ROLE --region eu-west-1 --feature-gates A=true",
            "role/deploy",
        ),
    ] {
        let run = rig.run(&line.replace("ROLE", &role));
        assert_eq!(run.principal(), principal, "{line}");
        assert_eq!(
            token_url(&run.token()).unwrap().host_str(),
            Some("sts.eu-west-1.amazonaws.com"),
            "{line}"
        );
    }
}

#[test]
fn scripts_get_the_bare_token() {
    let mut rig = Rig::signed_in();
    rig.set("AWS_DEFAULT_OUTPUT", "text");
    for line in [
        "eks get-token --cluster-name prod --query status.token --output text",
        "eks get-token --cluster-name prod --query status.token",
        "token -i prod --token-only",
    ] {
        assert!(
            rig.aws
                .verify(
                    rig.run(line).ok().stdout.strip_suffix('\n').unwrap(),
                    "prod"
                )
                .is_ok(),
            "{line}"
        );
    }
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn each_output_form_reads_as_the_aws_clis() {
    let mut rig = Rig::signed_in();
    rig.unset("AWS_ENDPOINT_URL");
    let shape = |text: &str| {
        let (start, rest) = text.split_once("k8s-aws-v1.").unwrap_or((text, ""));
        let text = format!(
            "{start}{}",
            rest.trim_start_matches(|c: char| c.is_alphanumeric() || "-_".contains(c))
        );
        text.trim_end().replace(|c: char| c.is_ascii_digit(), "0")
    };
    for options in [
        "",
        "--output text",
        "--output yaml",
        "--output off",
        "--query status",
        "--query status --output text",
        "--query status.token",
        "--query status.expirationTimestamp --output text",
    ] {
        let line = format!("eks get-token --cluster-name prod {options}");
        assert_eq!(
            shape(&rig.run(&line).ok().stdout),
            shape(&rig.tool("aws", &line).ok().stdout),
            "{options}"
        );
    }
}

#[test]
fn the_authenticators_variables_and_file_are_read() {
    let mut rig = Rig::signed_in();
    let (from_file, from_variable) = (rig.aws.role("file"), rig.aws.role("variable"));
    let settings =
        format!("clusterID: prod\nRole: {from_file}\nsessionName: named\nserver:\n  port: 21362\n");
    for text in [
        settings.clone(),
        format!("\u{feff}{}", settings.replace('\n', "\r\n")),
    ] {
        rig.write("config.yaml", text);
        assert_eq!(
            rig.run("token -c config.yaml").signer(),
            session_arn("file", "named")
        );
    }
    rig.write(
        "unread.yaml",
        format!("clusterID: prod\ndefaultRole: {from_file}"),
    );
    assert_eq!(
        rig.run("--config unread.yaml token").principal(),
        "user/dev"
    );
    rig.write("broken.yaml", "clusterID: prod\nrole: [\n");
    rig.run("token -c broken.yaml")
        .fails(3, "broken.yaml, line");
    rig.run("token -c absent.yaml").fails(3, "does not exist");

    rig.set("KUBERNETES_AWS_AUTHENTICATOR_CLUSTER_ID", "prod")
        .set("DEFAULT_ROLE", from_variable);
    assert_eq!(rig.run("token").principal(), "role/variable");
    assert_eq!(rig.run("token -c config.yaml").principal(), "role/variable");
    assert_eq!(
        rig.run("eks get-token --cluster-name prod").principal(),
        "user/dev"
    );
}

#[test]
fn what_is_not_supported_is_a_usage_error() {
    let rig = Rig::signed_in();
    for (line, words) in [
        ("", "passed none"),
        ("token --cluster-name ''", "unknown at plan time"),
        (
            "eks get-token --role-arn '' --cluster-name=",
            "the cluster name is empty",
        ),
        ("token -i prod --role-arn ''", "unknown at plan time"),
        ("token -i prod --plan-role ''", "it is empty"),
        ("token", "--cluster-name"),
        ("eks", "incomplete"),
        ("eks list-clusters", "list-clusters"),
        ("sts get-caller-identity", "sts"),
        (
            "eks get-token --cluster-name a --cluster-id b",
            "cannot be used with",
        ),
        ("eks get-token --cluster-name a --output table", "table"),
        (
            "eks get-token --cluster-name a --query 'keys(@)'",
            "JMESPath",
        ),
        (
            "eks get-token --cluster-name a --no-sign-request",
            "--no-sign-request",
        ),
        ("token -i a --plan-rol x", "--plan-role"),
        (
            "token -i a -s name --forward-session-name",
            "both name the session",
        ),
        ("token -i a -r deploy", "a role ARN looks like"),
        ("token -i a --duration 5m", "900"),
        ("token -i a --region evil.example/", "a region looks like"),
        ("token -i 'a\nb: c'", "control character"),
    ] {
        rig.run(line).fails(2, words);
    }
}
