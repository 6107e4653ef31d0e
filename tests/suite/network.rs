//! Proxies, private authorities, endpoint overrides, retries and clock skew.

use std::time::Duration;

use chrono::TimeDelta;

use crate::rig::Rig;
use crate::simulator::{Authority, Fault, Proxy};

/// The rig, and options that make a call on every run.
fn calling() -> (Rig, String) {
    let mut rig = Rig::signed_in();
    let options = format!(
        "--role-arn {}",
        rig.set("EKSTOKEN_CACHE", "none").aws.role("r")
    );
    (rig, options)
}

fn over_https(rig: &mut Rig) -> String {
    let authority = Authority::generate();
    rig.set("AWS_ENDPOINT_URL", rig.aws.listen(Some(&authority)).url);
    rig.write(
        "ca.pem",
        format!("\u{feff}{}", authority.ca.replace('\n', "\r\n  ")),
    )
}

#[test]
fn a_private_authority_is_trusted_wherever_it_is_named() {
    let (mut rig, options) = calling();
    let ca = over_https(&mut rig);
    rig.token(&options).fails(7, "AWS_CA_BUNDLE");
    for flag in ["--ca-bundle ca.pem", "--no-verify-ssl"] {
        assert_eq!(
            rig.token(&format!("{options} {flag}")).principal(),
            "role/r"
        );
    }
    for variable in ["AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE"] {
        assert_eq!(rig.set(variable, &ca).token(&options).principal(), "role/r");
        rig.unset(variable);
    }
    rig.write(".aws/config", format!("[default]\nca_bundle = {ca}"));
    assert_eq!(rig.token(&options).principal(), "role/r");

    rig.set(
        "AWS_CA_BUNDLE",
        rig.write("other.pem", Authority::generate().ca),
    )
    .token(&options)
    .fails(7, "certificate");
    rig.set("AWS_CA_BUNDLE", ".aws/config")
        .token(&options)
        .fails(3, "holds no certificate");
    rig.set("AWS_CA_BUNDLE", "absent")
        .token(&options)
        .fails(3, "AWS_CA_BUNDLE names absent");
    assert_eq!(
        rig.token("").principal(),
        "user/dev",
        "with no call due, the roots are not read"
    );
}

#[test]
fn every_call_to_aws_goes_through_the_proxy_over_https() {
    let (mut rig, proxy) = (crate::sso::rig(), Proxy::start());
    let (ca, role, jwt) = (
        over_https(&mut rig),
        rig.aws.role("r"),
        rig.aws.world().jwt(),
    );
    rig.set("AWS_CA_BUNDLE", ca)
        .set("HTTPS_PROXY", proxy.url.replace("//", "//user:word@"))
        .set("NO_PROXY", "example.com,10.0.0.0/8")
        .set("JWT", jwt);
    rig.sso_sign_in("work", -60);
    assert_eq!(
        rig.token(&format!("-r {role} --forward-session-name"))
            .principal(),
        "role/r"
    );
    assert_eq!(
        rig.token(&format!("-r {role} --oidc env:JWT")).principal(),
        "role/r"
    );
    rig.write(".aws/config", "[default]\nlogin_session = console");
    rig.aws_login("console", -60);
    assert_eq!(rig.token("").principal(), "role/console");
    let calls = [
        "POST /token",
        "GET /federation/credentials",
        "GetCallerIdentity",
        "AssumeRole",
        "AssumeRoleWithWebIdentity",
        "POST /v1/token",
    ];
    assert_eq!(rig.aws.actions(), calls);
    assert_eq!(proxy.seen().len(), calls.len());
    assert_eq!(
        proxy.seen()[0].header("proxy-authorization"),
        Some("Basic dXNlcjp3b3Jk")
    );

    assert_eq!(
        rig.set("no_proxy", "localhost")
            .token(&format!("-r {role}"))
            .principal(),
        "role/r"
    );
    rig.write(".aws/config", "");
    assert_eq!(
        rig.set("HTTP_PROXY", &proxy.url)
            .set("AWS_EC2_METADATA_DISABLED", "false")
            .token("")
            .principal(),
        "role/node"
    );
    assert_eq!(proxy.seen().len(), calls.len());
}

#[test]
fn a_proxys_failure_is_named_without_its_password() {
    let (mut rig, options) = calling();
    let password = rig.aws.world().secret()[..16].to_owned();
    rig.set("http_proxy", format!("http://user:{password}@127.0.0.1:1"))
        .token(&options)
        .fails(7, "through the proxy in http_proxy");
    rig.set(
        "http_proxy",
        format!("socks5://user:{password}@127.0.0.1:1"),
    )
    .token(&options)
    .fails(3, "http_proxy is not an HTTP proxy");
}

#[test]
fn endpoint_overrides_follow_the_aws_clis_order() {
    let (mut rig, options) = calling();
    let (live, dead, proxy) = (rig.aws.url.clone(), "http://127.0.0.1:1", Proxy::start());
    // This proxy goes nowhere but loopback, so it shows the public host that was asked for without
    // reaching it.
    rig.set("HTTPS_PROXY", &proxy.url);
    assert_eq!(
        rig.set("AWS_ENDPOINT_URL", dead)
            .set("AWS_ENDPOINT_URL_STS", &live)
            .token(&options)
            .principal(),
        "role/r"
    );
    rig.unset("AWS_ENDPOINT_URL").unset("AWS_ENDPOINT_URL_STS");
    for config in [
        format!("endpoint_url = {live}"),
        format!(
            "endpoint_url = {dead}\nservices = s\n[services s]\nsts =\n  endpoint_url = {live}"
        ),
    ] {
        rig.write(".aws/config", format!("[default]\n{config}"));
        assert_eq!(rig.token(&options).principal(), "role/r");
    }
    rig.set("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true")
        .token(&options)
        .fails(7, "sts.eu-west-1.amazonaws.com");
    assert_eq!(proxy.seen()[0].path, "sts.eu-west-1.amazonaws.com:443");
}

#[test]
fn throttling_and_server_faults_are_retried_and_denials_are_not() {
    let (rig, options) = calling();
    rig.aws.world().faults.extend([
        Fault::Error(400, "Throttling"),
        Fault::Error(503, "ServiceUnavailable"),
    ]);
    assert_eq!(
        (rig.token(&options).principal(), rig.aws.count("AssumeRole")),
        ("role/r".into(), 3)
    );

    rig.aws
        .fail_next(5, Fault::Error(503, "ServiceUnavailable"));
    rig.token(&options).fails(7, "ServiceUnavailable");
    for (code, exit, words) in [
        ("AccessDenied", 6, "trust policy"),
        ("ExpiredToken", 5, "Sign in again"),
        ("RegionDisabledException", 6, "Activate STS"),
    ] {
        rig.aws.fail_next(1, Fault::Error(403, code));
        rig.token(&options).fails(exit, words);
    }
    assert_eq!(rig.aws.count("AssumeRole"), 11);

    rig.aws.fail_next(1, Fault::Delay(Duration::from_secs(60)));
    assert_eq!(
        rig.token(&format!("{options} --cli-read-timeout 2"))
            .principal(),
        "role/r"
    );
    rig.aws.fail_next(1, Fault::Delay(Duration::from_secs(60)));
    rig.token(&format!("{options} --timeout 1"))
        .fails(7, "timed out");
}

#[test]
fn clock_skew_is_named_and_a_wrong_secret_is_not_mistaken_for_it() {
    let (mut rig, options) = calling();
    rig.aws.world().clock_ahead = TimeDelta::seconds(30 * 60 + 30);
    rig.token(&options)
        .fails(6, "clock skew: this machine is 30 min")
        .stderr_has("behind");
    rig.aws.world().clock_ahead = TimeDelta::minutes(-10);
    rig.token(&options).ok().stderr_has("ahead of the server");

    rig.aws.world().clock_ahead = TimeDelta::zero();
    rig.become_role("job")
        .set("AWS_SECRET_ACCESS_KEY", "wrong")
        .token(&options)
        .fails(6, "Check that the secret key");
}

#[test]
fn a_token_that_sts_calls_invalid_gets_three_attempts() {
    const ACTION: &str = "AssumeRoleWithWebIdentity";
    let (mut rig, options) = calling();
    let jwt = rig.aws.world().jwt();
    let options = format!("{options} --oidc env:JWT");
    rig.set("JWT", jwt);
    let invalid = Fault::Error(400, "InvalidIdentityToken");
    rig.aws.fail_next(2, invalid.clone());
    assert_eq!(rig.token(&options).principal(), "role/r");
    rig.aws.fail_next(9, invalid);
    rig.token(&options)
        .fails(6, "has an OIDC provider")
        .lacks("trust policy");
    assert_eq!(rig.aws.count(ACTION), 6);
}

#[test]
fn an_oversized_reply_is_refused_at_once() {
    let (rig, options) = calling();
    for status in [200, 403, 500] {
        rig.aws
            .fail_next(1, Fault::Reply(status, "[0],".repeat(300_000)));
        rig.token(&options).fails(6, "is over the limit of 1 MiB");
    }
    assert_eq!(rig.aws.count("AssumeRole"), 3);
}

#[test]
fn a_list_that_never_ends_is_refused() {
    let rig = Rig::signed_in();
    rig.aws.fail_next(1, Fault::Delay(Duration::ZERO));
    for token in 0..9 {
        let name = "a".repeat(900_000);
        let page = serde_json::json!({ "clusters": [name], "nextToken": token.to_string() });
        rig.aws.fail_next(1, Fault::Reply(200, page.to_string()));
    }
    rig.run("kubeconfig add --all")
        .exits(6)
        .stderr_has("ListClusters went past the limit of 4 MiB");
}

#[test]
fn a_caller_that_is_no_role_or_user_is_named() {
    let mut rig = Rig::new();
    let arn = "arn:aws:sts::111122223333:something-new/x";
    let keys = rig.aws.world().issue(arn.to_owned(), None);
    rig.export(&keys).token("--expect-role r").fails(6, arn);
    rig.run("whoami").exits(6).stderr_has(arn);
}
