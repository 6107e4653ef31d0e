//! The browser flow, and when `login` chooses it.

use std::io::Write;

use serde_json::{Value, json};

use super::{REGISTER, ROLE, START_URL, desktop};
use crate::rig::{Rig, Started, ekstoken, tool};

pub fn rig() -> Rig {
    let mut rig = super::rig();
    desktop::add(&mut rig);
    rig
}

fn start_login<'a>(rig: &'a Rig, options: &str) -> Started<'a> {
    rig.start(&mut rig.command(ekstoken(), &format!("login {options}")))
}

fn saved(rig: &Rig) -> (String, Value) {
    let path = rig.path(".aws/sso/cache/e274eeff768c6396088ec6eb091f4bf4d47ab1e0.json");
    let json = serde_json::from_str(&rig.read(&path)).unwrap();
    (path, json)
}

#[test]
fn on_a_desktop_login_signs_in_through_the_browser() {
    let rig = rig();
    let started = start_login(&rig, "");
    let url = desktop::tab(&rig, 1);
    assert!(desktop::visit(&url).contains("Signed in"));
    started
        .finish()
        .ok()
        .stderr_has(&format!(" {url}\n"))
        .stdout_has("Signed in as ")
        .stdout_has("is refreshed until the sign-in ends. AWS does not say when")
        .lacks(desktop::NOISE)
        .leaks_nothing();
    assert_eq!(rig.aws.last(REGISTER).json()["issuerUrl"], START_URL);
    assert_eq!(rig.token("").principal(), ROLE);

    let (path, mut json) = saved(&rig);
    json["expiresAt"] = "2020-01-01T00:00:00Z".into();
    rig.write(&path, json.to_string());
    rig.run("cache clear").ok();
    assert_eq!(rig.token("").principal(), ROLE);
    assert_ne!(saved(&rig).1["accessToken"], json["accessToken"]);
}

#[test]
fn other_requests_neither_end_nor_hold_up_the_wait() {
    let rig = rig();
    let started = start_login(&rig, "");
    let back = desktop::redirect(&desktop::tab(&rig, 1));
    let (callback, query) = back.split_once('?').unwrap();

    let _idle = desktop::connect(&back);
    let mut unfinished = desktop::connect(&back);
    unfinished.write_all(b"GET /oauth").unwrap();
    desktop::connect(&back).write_all(b"\x16\x03\x01").unwrap();
    for other in [
        callback.replace("/oauth/callback", "/favicon.ico"),
        format!("{callback}x?{query}"),
        format!("{callback}?code=echoed&state=echoed"),
        format!("{callback}?error=access_denied&error_description=echoed"),
    ] {
        let reply = desktop::get(&other);
        assert!(reply.starts_with("HTTP/1.1 404") && !reply.contains("echoed"));
    }
    assert_eq!(rig.aws.count("POST /token"), 0);

    desktop::get(&back);
    started.finish().ok();
}

#[test]
fn a_sign_in_that_is_not_approved_saves_nothing() {
    let rig = rig();
    for (tab, error, words) in [
        (1, "access_denied", "was declined"),
        (2, "invalid_scope", "failed in the browser (invalid_scope)"),
    ] {
        rig.aws.world().sso.browser_error = Some(error);
        let started = start_login(&rig, "");
        let page = desktop::visit(&desktop::tab(&rig, tab));
        assert!(page.contains("Not signed in") && page.contains(START_URL) && page.contains(words));
        started.finish().exits(5).stderr_has(words);
    }
    rig.aws.world().sso.browser_error = None;
    rig.aws.fail_action(
        "POST /token",
        1,
        crate::simulator::Fault::Error(400, "InvalidGrantException"),
    );
    let started = start_login(&rig, "");
    assert!(desktop::visit(&desktop::tab(&rig, 3)).contains("Not signed in"));
    started.finish().exits(6);
    rig.run("login --timeout 3")
        .exits(5)
        .stderr_has("not approved in time");
    assert!(rig.files(".aws/sso").is_empty());
}

#[test]
fn a_code_from_another_sign_in_is_worthless() {
    let rig = rig();
    for (tab, name) in [(1, "code_challenge"), (2, "redirect_uri")] {
        let started = start_login(&rig, "");
        let url = desktop::tab(&rig, tab);
        let ours = desktop::redirect(&url);
        let changed = match name {
            "code_challenge" => format!("{url}x"),
            _ => {
                let port = url::Url::parse(&ours).unwrap().port().unwrap();
                url.replace(&format!("%3A{port}%2F"), "%3A1%2F")
            }
        };
        let theirs = desktop::redirect(&changed);
        let (callback, _) = ours.split_once('?').unwrap();
        let (_, query) = theirs.split_once('?').unwrap();
        desktop::get(&format!("{callback}?{query}"));
        started
            .finish()
            .exits(6)
            .stderr_has("InvalidGrantException")
            .leaks_nothing();
    }
}

#[test]
fn the_device_code_serves_on_request_and_where_the_browser_cannot() {
    for (options, variable, value) in [
        ("--use-device-code", "", ""),
        ("--no-browser", "", ""),
        ("--profile old", "", ""),
        ("", "SSH_CONNECTION", "made-up"),
        ("", "CI", "true"),
        #[cfg(target_os = "linux")]
        ("", "DISPLAY", ""),
    ] {
        let mut rig = rig();
        if !variable.is_empty() {
            rig.set(variable, value);
        }
        rig.run(&format!("login {options}"))
            .ok()
            .stderr_has("confirm the code ABCD-EFGH");
        assert!(desktop::opened(&rig).is_empty());
    }
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_aws_cli_uses_and_refreshes_the_sign_in_of_either_flow() {
    let rig = rig();
    for options in ["--force", "--force --use-device-code"] {
        let started = start_login(&rig, options);
        if options == "--force" {
            desktop::visit(&desktop::tab(&rig, 1));
        }
        started.finish().ok();
        let (path, mut json) = saved(&rig);
        for expires in [json["expiresAt"].clone(), json!("2020-01-01T00:00:00Z")] {
            json["expiresAt"] = expires;
            rig.write(&path, json.to_string());
            rig.shell("rm -rf .aws/cli").ok();
            rig.tool("aws", "sts get-caller-identity")
                .ok()
                .says("AWSReservedSSO_Dev");
        }
        assert_ne!(saved(&rig).1["accessToken"], json["accessToken"]);
    }
    rig.run("logout")
        .ok()
        .stdout_has("1 SSO session from the AWS CLI's cache");
    rig.tool("aws", "sts get-caller-identity").says("SSO Token");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_aws_cli_sends_and_saves_the_same_in_its_browser_flow() {
    let mut rig = rig();
    // The AWS CLI takes only a program's name.
    let program = rig.write("browser", format!("#!/bin/sh\n{}", rig.read("browser.sh")));
    rig.set_mode("browser", 0o700);
    rig.set("BROWSER", program);

    let mut seen = Vec::new();
    for (program, args) in [(ekstoken(), "login"), (tool("aws"), "sso login")] {
        let started = rig.start(&mut rig.command(program, args));
        let url = desktop::tab(&rig, seen.len() + 1);
        desktop::visit(&url);
        started.finish().ok();
        assert_eq!(rig.token("").principal(), ROLE);

        let mut registration = rig.aws.last(REGISTER).json();
        registration["clientName"].take();
        let query = url::Url::parse(&url).unwrap();
        let query: Value = query.query_pairs().into_owned().collect();
        let grant = rig.aws.last("POST /token").json();
        let names = [query, grant, saved(&rig).1].map(|json| {
            let mut names: Vec<_> = json.as_object().unwrap().keys().cloned().collect();
            names.sort();
            names
        });
        seen.push((registration, names));
    }
    assert_eq!(seen[0], seen[1]);
}
