//! No sign-in is lost or kept wrongly, each call goes where it can be answered, and a denial keeps
//! AWS's reason.

use base64::Engine;
use serde_json::{Value, json};

use super::{REGISTER, ROLE, START_URL, rig};
use crate::rig::{Rig, ekstoken, wait_until};
use crate::simulator::{ACCOUNT, Fault, Proxy};

const REFRESH: &str = "POST /token";

#[test]
fn logout_ends_a_sign_in_that_is_being_refreshed() {
    let rig = rig();
    rig.sso_sign_in("work", -60);
    let held = rig.aws.hold_replies();
    let token = rig.start_token("");
    wait_until("the refresh begins", || rig.aws.count(REFRESH) == 1);
    let logout = rig.start(&mut rig.command(ekstoken(), "logout"));
    drop(held);
    token.finish();
    logout.finish().ok().stdout_has("ended at AWS; removed");
    assert!(rig.files(".aws/sso/cache").is_empty());
    assert!(rig.aws.world().sso.refresh_tokens.is_empty());
}

#[test]
fn logout_ends_what_it_can_of_a_damaged_sign_in() {
    let rig = rig();
    for options in ["", "--sso-session work"] {
        let path = rig.sso_sign_in("work", 3600);
        rig.write(&path, rig.read(&path).trim_end_matches('}'));
        rig.run(&format!("logout {options}"))
            .ok()
            .stdout_has("ended at AWS; removed");
        assert!(rig.aws.world().sso.access_tokens.is_empty());
        rig.write(&path, "{\"access");
        rig.run(&format!("logout {options}"))
            .exits(3)
            .stdout_has("NOT ended at AWS; removed");
        assert!(rig.files(".aws/sso/cache").is_empty());
    }
}

#[cfg(unix)]
#[test]
fn a_refresh_that_has_begun_is_saved_whatever_signal_arrives() {
    for signal in ["INT", "TERM", "HUP"] {
        let rig = rig();
        let path = rig.sso_sign_in("work", -60);
        let held = rig.aws.hold_replies();
        let token = rig.start_token("");
        wait_until("the refresh begins", || rig.aws.count(REFRESH) == 1);
        rig.shell(&format!("kill -{signal} {}", token.child.id()))
            .ok();
        drop(held);
        token.finish();
        let saved: Value = serde_json::from_str(&rig.read(&path)).unwrap();
        assert_eq!(
            json!(rig.aws.world().sso.refresh_tokens),
            json!([saved["refreshToken"]])
        );
        assert_eq!(rig.token("").principal(), ROLE);
    }
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs real programs: run tests/run"]
fn mounts_lose_no_sign_in_and_a_single_file_is_written() {
    let rig = rig();
    let mounted = |mount: &str, command: &str| {
        rig.start(
            rig.command("unshare", "--map-root-user --mount sh -c")
                .arg(format!("{mount} && ekstoken {command}")),
        )
        .finish()
    };
    let path = rig.sso_sign_in("work", -60);
    for mount in [
        "mount --bind -o ro .aws .aws".to_owned(),
        format!("mount --bind -o ro {path} {path}"),
        format!(
            "cp {path} copy && mount -t tmpfs -o size=8k full .aws/sso/cache && cp copy {path}"
        ),
    ] {
        mounted(&mount, "token -i prod").fails(3, "cannot save the sign-in");
        mounted(&mount, "login --force").fails(3, "cannot save the sign-in");
    }
    assert_eq!(rig.aws.count(REFRESH) + rig.aws.count(REGISTER), 0);
    let single = |path: &str| format!("mount --bind {path} {path}");
    assert_eq!(mounted(&single(&path), "token -i prod").principal(), ROLE);
    assert!(
        rig.read(&path)
            .contains(&rig.aws.world().sso.refresh_tokens[0])
    );

    rig.aws.cluster("prod", "https://prod.example", "Q0E=");
    mounted(
        &single(&rig.write(".kube/config", "")),
        "kubeconfig add --name prod",
    )
    .ok();
    assert!(rig.read(".kube/config").contains("https://prod.example"));
    let login =
        format!("login --sso-session new --sso-start-url {START_URL} --sso-region eu-west-1");
    mounted(&single(".aws/config"), &login).ok();
    assert!(rig.read(".aws/config").contains("[sso-session new]"));
}

#[test]
fn a_portal_is_saved_only_once_aws_accepts_it() {
    let rig = Rig::new();
    let login = |region: &str| {
        rig.run(&format!(
            "login --sso-session work --sso-start-url {START_URL} --sso-region {region}"
        ))
    };
    rig.aws.fail_action(
        "POST /device_authorization",
        1,
        Fault::Error(400, "InvalidRequestException"),
    );
    login("us-east-1")
        .fails(6, "InvalidRequestException")
        .stderr_has("nothing was saved");
    assert!(rig.files(".aws").is_empty());
    login("eu-west-1").ok();
    assert!(rig.read(".aws/config").contains("sso_region = eu-west-1"));
}

/// The host that a command calls first when nothing overrides it. The proxy refuses every call.
fn first_host(rig: &Rig, args: &str) -> String {
    let proxy = Proxy::start();
    let mut command = rig.command(ekstoken(), args);
    rig.start(
        command
            .env_remove("AWS_ENDPOINT_URL")
            .env("HTTPS_PROXY", &proxy.url),
    )
    .finish()
    .exits(7);
    proxy.seen()[0].path.replace(":443", "")
}

#[test]
fn a_dual_stack_portal_and_an_aws_login_session_choose_their_hosts() {
    let mut rig = Rig::new();
    let login =
        "login --sso-session work --sso-start-url https://ssoins-0.portal.ap-south-1.app.aws";
    assert_eq!(first_host(&rig, login), "oidc.ap-south-1.api.aws");
    rig.run(login).ok();
    assert!(rig.read(".aws/config").contains("sso_region = ap-south-1"));
    assert_eq!(first_host(&rig, "logout"), "portal.sso.ap-south-1.api.aws");

    rig.write(
        ".aws/config",
        "[default]\nlogin_session = s\nregion = us-west-2\n",
    );
    let path = rig.aws_login("s", -60);
    rig.write(
        &path,
        rig.read(&path)
            .replacen('{', "{\"signInRegion\":\"eu-north-1\",", 1),
    );
    assert_eq!(
        first_host(&rig, "token -i prod"),
        "eu-north-1.signin.aws.amazon.com"
    );
    rig.set("AWS_USE_FIPS_ENDPOINT", "true");
    assert_eq!(
        first_host(&rig, "token -i prod"),
        "signin-fips.eu-north-1.amazonaws.com"
    );
    rig.aws.world().platform.login_denial = Some("USER_CREDENTIALS_CHANGED");
    rig.token("").fails(5, "USER_CREDENTIALS_CHANGED");
}

#[test]
fn bare_login_serves_kubectl_too_and_claims_only_what_it_did() {
    let rig = rig();
    let other = "\n[sso-session other]\nsso_start_url = https://other.awsapps.com/start\nsso_region = eu-west-1\n";
    rig.write(".aws/config", rig.read(".aws/config") + other);
    let identity = format!("--sso-session other --sso-role Dev --account {ACCOUNT}");
    let exec = json!({ "command": "ekstoken", "args": shlex::split(&format!("token -i prod {identity}")) });
    rig.write(
        ".kube/config",
        crate::rig::kubeconfig(json!({}), json!({ "exec": exec })),
    );
    rig.run("login").ok();
    for options in ["", &identity] {
        assert_eq!(rig.token(options).principal(), ROLE);
    }

    let keys = rig.aws.user("dev").as_settings();
    rig.write(
        ".aws/config",
        format!("[default]\n{keys}mfa_serial = arn:aws:iam::{ACCOUNT}:mfa/dev\n"),
    );
    rig.write(".kube/config", "");
    rig.run("login")
        .ok()
        .stdout_has("No MFA code was asked for")
        .lacks("Signed in");
}

#[test]
fn login_with_a_wrong_clock_keeps_a_good_session() {
    let rig = Rig::signed_in();
    let role = format!("--role-arn {}", rig.aws.role("r"));
    rig.token(&role).ok();
    rig.aws.world().clock_ahead = chrono::TimeDelta::minutes(20);
    rig.run(&format!("login {role}"))
        .fails(6, "Correct this machine's clock");
    rig.run("cache list").ok().stdout_has("assume-role");
}

#[test]
fn a_hub_that_lacks_an_opt_in_region_assumes_the_role_elsewhere() {
    let rig = Rig::signed_in();
    rig.aws
        .world()
        .eks
        .regions_off
        .push((ACCOUNT.into(), "af-south-1"));
    let run = rig.token(&format!(
        "--region af-south-1 --role-arn {}",
        rig.aws.role("r")
    ));
    assert_eq!(run.principal(), "role/r");
    let url = crate::simulator::token_url(&run.token()).unwrap();
    assert_eq!(url.host_str(), Some("sts.af-south-1.amazonaws.com"));
}

#[test]
fn a_denied_oidc_token_shows_its_claims() {
    let mut rig = Rig::new();
    let subject = "repo:octo-org@1234567/infra@987654321:environment:prod";
    let claims = json!({ "sub": subject, "aud": "sts.amazonaws.com", "iss": "https://ci.example" });
    let payload = base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(claims.to_string());
    let jwt = format!(
        "eyJhbGciOiJSUzI1NiJ9.{payload}.{}",
        rig.aws.world().secret()
    );
    rig.aws.world().jwts.push(jwt.clone());
    rig.set("JWT", jwt)
        .token(&format!(
            "--oidc env:JWT --role-arn {}",
            crate::simulator::role_arn("closed")
        ))
        .fails(6, &format!("sub \"{subject}\", aud \"sts.amazonaws.com\""))
        .lacks(&payload);
}

#[test]
fn denials_behind_pod_identity_keep_their_reasons() {
    let mut rig = Rig::new();
    let reason = "(AccessDeniedException): Unauthorized Exception! EKS does not have permissions";
    let agent = crate::simulator::serve(None, move |_| {
        crate::simulator::Response::new(400, "text/plain", reason.into())
    });
    rig.set("AWS_CONTAINER_CREDENTIALS_FULL_URI", agent)
        .token("")
        .fails(6, reason);

    let message = "User: pod is not authorized to perform: sts:TagSession on resource: r";
    let denial = format!("<Error><Code>AccessDenied</Code><Message>{message}</Message></Error>");
    rig.aws
        .fail_action("AssumeRole", 1, Fault::Reply(403, denial));
    let role = format!("--role-arn {}", rig.aws.role("r"));
    rig.become_user("pod")
        .token(&role)
        .fails(6, message)
        .stderr_has("Allow sts:TagSession too");
}

#[test]
fn a_lookup_that_finds_nothing_says_who_looked() {
    let rig = Rig::signed_in();
    rig.run(&format!(
        "kubeconfig add --name prod --role-arn {}",
        rig.aws.role("r")
    ))
    .fails(6, "user/dev finds no cluster prod")
    .stderr_has("--assume-role-arn");
    rig.run("kubeconfig add --all")
        .ok()
        .stderr_has(&format!("no cluster as an identity of account {ACCOUNT}"));
}

#[test]
fn the_advice_for_an_intermediate_with_a_critical_extension_works() {
    let mut rig = Rig::signed_in();
    let (authority, intermediate) = crate::simulator::Authority::with_critical_intermediate();
    let inspector = rig.aws.listen(Some(&authority)).url;
    let bundle = rig.write("bundle.pem", &authority.ca);
    rig.set("AWS_ENDPOINT_URL", inspector)
        .set("AWS_CA_BUNDLE", bundle);
    rig.run("whoami")
        .exits(7)
        .stderr_has("add that intermediate itself to AWS_CA_BUNDLE");
    rig.write("bundle.pem", authority.ca + &intermediate);
    rig.run("whoami").ok();
}

#[cfg(unix)]
#[test]
fn a_client_that_joins_the_streams_gets_only_json() {
    let rig = Rig::signed_in();
    rig.token("--duration 900").ok().stderr_has("has no effect");
    assert_eq!(
        rig.shell("ekstoken token -i prod --duration 900 2>&1")
            .principal(),
        "user/dev"
    );
    rig.shell("ekstoken token 2>&1")
        .exits(2)
        .stdout_has("no cluster is named");
}
