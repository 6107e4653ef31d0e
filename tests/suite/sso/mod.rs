//! SSO and `aws login` sessions: signing in, refreshing, and sharing both with the AWS CLI.

mod auto_login;
// The tests' browser is a shell script.
#[cfg(unix)]
mod browser;
#[cfg(unix)]
mod desktop;
mod first_contact;
mod login;
mod logout;

use serde_json::Value;

use crate::rig::{Rig, wait_until};
use crate::simulator::Fault;

const ROLE: &str = "role/AWSReservedSSO_Dev_0123456789abcdef";
const PORTAL: &str = "GET /federation/credentials";
const START_URL: &str = "https://made-up.awsapps.com/start";
/// Each sign-in makes this call once.
const REGISTER: &str = "POST /client/register";

pub fn rig() -> Rig {
    let rig = Rig::new();
    let role = "sso_account_id = 111122223333\nsso_role_name = Dev";
    let place = "sso_start_url = https://made-up.awsapps.com/start\nsso_region = eu-west-1";
    rig.write(
        ".aws/config",
        format!(
            "[default]\n{role}\nsso_session = work\n[sso-session work]\n{place}\n\
             [profile old]\n{role}\n{place}"
        ),
    );
    rig
}

#[test]
fn login_signs_in_with_a_device_code_and_token_never_does() {
    let rig = rig();
    rig.token("").fails(5, "Run `ekstoken login`");
    rig.token("--profile old")
        .fails(5, "Run `ekstoken login --profile old`");
    assert!(rig.aws.actions().is_empty());

    rig.aws.world().sso.before_approval = vec!["AuthorizationPendingException"];
    rig.run("login")
        .ok()
        .stderr_has("user_code=ABCD-EFGH")
        .stdout_has("Signed in as arn:aws:sts::111122223333:assumed-role/AWSReservedSSO_Dev")
        .leaks_nothing();
    assert_eq!(rig.aws.count("POST /token"), 2);
    assert_eq!(
        rig.token("--expect-role 'AWSReservedSSO_Dev_*'")
            .principal(),
        ROLE
    );
    #[cfg(unix)]
    assert_eq!(
        rig.mode(rig.files(".aws/sso/cache")[0].to_str().unwrap()),
        0o600
    );

    rig.run("login").ok().lacks("ABCD-EFGH");
    rig.run("login --force").ok().stderr_has("ABCD-EFGH");
    rig.aws.world().sso.access_tokens.clear();
    rig.run("login").ok().stderr_has("ABCD-EFGH");
    for (code, words) in [
        ("AccessDeniedException", "declined"),
        ("ExpiredTokenException", "not approved in time"),
    ] {
        rig.aws.world().sso.before_approval = vec![code];
        rig.run("login --profile old")
            .exits(5)
            .stderr_has(words)
            .leaks_nothing();
    }
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_aws_cli_and_ekstoken_use_each_others_sign_ins() {
    let rig = rig();
    for profile in ["default", "old"] {
        rig.run(&format!("login --profile {profile}")).ok();
        rig.tool(
            "aws",
            &format!("sts get-caller-identity --profile {profile}"),
        )
        .ok()
        .says("AWSReservedSSO_Dev");
    }
    std::fs::remove_dir_all(rig.path(".aws/sso")).unwrap();
    rig.tool("aws", "sso login --use-device-code --no-browser")
        .ok();
    assert_eq!(rig.token("").principal(), ROLE);
}

#[test]
fn parallel_callers_refresh_a_sign_in_once() {
    let rig = rig();
    let file = rig.sso_sign_in("work", -60);
    let before = rig.read(&file);
    rig.aws
        .fail_next(1, Fault::Delay(std::time::Duration::from_millis(300)));
    for started in [(); 12].map(|()| rig.start_token("")) {
        assert_eq!(started.finish().principal(), ROLE);
    }
    assert_eq!(rig.token("").principal(), ROLE);
    assert_eq!(rig.aws.actions(), ["POST /token", PORTAL]);
    assert_ne!(rig.read(&file), before);
}

#[test]
fn a_sign_in_that_cannot_be_used_names_the_command_to_run() {
    let rig = rig();
    rig.sso_sign_in("https://made-up.awsapps.com/start", -60);
    rig.token("--profile old")
        .fails(5, "the sign-in has expired");

    rig.sso_sign_in("work", -60);
    rig.aws
        .fail_next(5, Fault::Error(500, "InternalServerException"));
    rig.token("").fails(7, "CreateToken");
    rig.aws.world().sso.refresh_tokens.clear();
    rig.token("").fails(5, "the sign-in has expired");

    let file = rig.sso_sign_in("work", 3600);
    rig.aws.world().sso.access_tokens.clear();
    rig.token("").fails(5, "the sign-in has been ended");
    rig.write(&file, "{\"accessToken\": ");
    rig.token("").fails(5, "there is no sign-in");
}

#[test]
fn a_failed_refresh_leaves_a_sign_in_that_is_still_good_in_use() {
    let rig = rig();
    rig.sso_sign_in("work", 300);
    rig.aws.world().sso.refresh_tokens.clear();
    assert_eq!(rig.token("").principal(), ROLE);

    rig.write(".aws/config", "[default]\nlogin_session = console");
    rig.aws_login("console", 200);
    rig.aws
        .fail_next(1, Fault::Error(403, "AccessDeniedException"));
    assert!(rig.token("").signer().ends_with("console/person"));
    for _ in 0..2 {
        assert!(rig.token("").signer().ends_with("console/refreshed"));
    }
    assert_eq!(rig.aws.count("POST /v1/token"), 2);
}

#[test]
fn a_changed_or_removed_sign_in_is_a_miss() {
    let rig = rig();
    for calls in [1, 2] {
        rig.sso_sign_in("work", 3600);
        assert_eq!(
            [rig.token("").principal(), rig.token("").principal()],
            [ROLE; 2]
        );
        assert_eq!(rig.aws.count(PORTAL), calls);
    }
    std::fs::remove_dir_all(rig.path(".aws/sso")).unwrap();
    rig.token("").fails(5, "there is no sign-in");
}

const LOGIN_PROFILE: &str = "[default]\nlogin_session = console\nregion = eu-north-1";

/// For SSO and for `aws login`: a rig whose sign-in has expired, its file, the refresh call and the
/// signer.
fn expired_sign_ins() -> [(Rig, String, &'static str, &'static str); 2] {
    let (sso, login) = (rig(), Rig::new());
    login.write(".aws/config", LOGIN_PROFILE);
    let (sso_file, login_file) = (
        sso.sso_sign_in("work", -60),
        login.aws_login("console", -60),
    );
    [
        (sso, sso_file, "POST /token", ROLE),
        (login, login_file, "POST /v1/token", "role/console"),
    ]
}

#[test]
fn twenty_callers_with_no_cache_share_one_refresh() {
    for (mut rig, _, refresh, signer) in expired_sign_ins() {
        rig.set("EKSTOKEN_CACHE", "none");
        rig.aws
            .fail_next(1, Fault::Delay(std::time::Duration::from_millis(300)));
        for started in [(); 20].map(|()| rig.start_token("")) {
            assert_eq!(started.finish().principal(), signer);
        }
        assert_eq!(rig.aws.count(refresh), 1);
        assert_eq!(rig.files(".aws").len(), 2, "a lock file was left");
    }
}

#[test]
fn a_refresh_that_another_program_won_is_read_from_the_file() {
    for (rig, _, refresh, signer) in expired_sign_ins() {
        rig.aws.world().sso.refresh_tokens.clear();
        rig.aws.world().platform.login_refresh_tokens.clear();
        rig.aws
            .fail_next(1, Fault::Delay(std::time::Duration::from_secs(1)));
        let started = rig.start_token("");
        wait_until("the refresh is sent", || rig.aws.count(refresh) == 1);
        rig.sso_sign_in("work", 3600);
        rig.aws_login("console", 900);
        assert_eq!(started.finish().principal(), signer);
    }
}

#[test]
fn an_aws_login_refresh_keeps_the_files_place_and_its_other_fields() {
    let [_, (mut rig, file, ..)] = expired_sign_ins();
    let mut json: Value = serde_json::from_str(&rig.read(&file)).unwrap();
    json["later"] = 1.into();
    json["accessToken"]["later"] = 2.into();
    let moved = rig.write(&file.replace(".aws/login/cache", "x"), json.to_string());
    std::fs::remove_dir_all(rig.path(".aws/login")).unwrap();
    rig.set("AWS_LOGIN_CACHE_DIRECTORY", "~/x");

    for (reason, code, words) in [
        ("INSUFFICIENT_PERMISSIONS", 6, "signin:CreateOAuth2Token"),
        ("TOKEN_EXPIRED", 5, "Run `aws login`"),
    ] {
        rig.aws.world().platform.login_denial = Some(reason);
        rig.token("").fails(code, words);
    }
    rig.aws.world().platform.login_denial = None;
    assert!(rig.token("").signer().ends_with("console/refreshed"));

    let saved: Value = serde_json::from_str(&rig.read(&moved)).unwrap();
    assert_ne!(saved["refreshToken"], json["refreshToken"]);
    for field in [
        "/later",
        "/accessToken/later",
        "/accessToken/accountId",
        "/dpopKey",
    ] {
        assert_eq!(saved.pointer(field), json.pointer(field), "{field}");
    }
    #[cfg(unix)]
    assert_eq!(rig.mode(&moved), 0o600);
}

#[test]
fn an_aws_login_session_is_refreshed_in_its_profiles_region() {
    let [_, (mut rig, ..)] = expired_sign_ins();
    // As a proxy, the simulator notes the host and refuses to connect to it.
    rig.set("HTTPS_PROXY", rig.aws.url.clone())
        .unset("AWS_ENDPOINT_URL");
    rig.token("--region us-west-2").fails(7, "refreshing");
    assert_eq!(
        rig.aws.actions()[0],
        "CONNECT eu-north-1.signin.aws.amazon.com:443"
    );
}

#[test]
fn flags_name_an_sso_role_with_no_profile() {
    let mut rig = rig();
    let flags = "--sso-session work --account 444455556666 --sso-role Ops";
    rig.token(flags)
        .fails(5, "Run `ekstoken login --sso-session work`");
    rig.sso_sign_in("work", 3600);
    rig.become_user("exported").set("EKSTOKEN_OIDC", "env:JWT");
    assert_eq!(
        rig.token(flags).signer(),
        "arn:aws:sts::444455556666:assumed-role/AWSReservedSSO_Ops_0123456789abcdef/person"
    );
    rig.token(&format!(
        "{flags} --plan-role 'AWSReservedSSO_Ops_*' --phase apply"
    ))
    .fails(10, "--sso-session");
    assert_eq!(rig.aws.count(PORTAL), 1);

    for (flags, code, words) in [
        ("--sso-session work --sso-role Ops", 2, "Give --account ID"),
        ("--sso-role Ops", 2, "Give --account ID"),
        ("--sso-role Ops --profile old", 2, "Add --sso-session"),
        ("--sso-session work --profile old", 2, "--profile"),
        ("--sso-session home", 3, "there is no [sso-session home]"),
    ] {
        rig.token(flags).fails(code, words);
    }
}
