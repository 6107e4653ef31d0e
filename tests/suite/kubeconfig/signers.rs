//! `convert` leaves an entry alone if ekstoken would sign as someone else.

use serde_json::{Value, json};

use super::CONFIG;
use crate::rig::{CLUSTER, Module, Rig};
use crate::simulator::{canonical, role_arn, user_arn};

const AUTHENTICATOR: (&str, &str) = ("aws-iam-authenticator", "token -i prod");
const AWS_CLI: (&str, &str) = ("aws", "eks get-token --cluster-name prod");

/// Converts one entry, and returns the reason if it is left alone.
fn convert(rig: &Rig, (command, args): (&str, &str), env: &[(&str, &str)]) -> Option<String> {
    let env: Vec<Value> = env
        .iter()
        .map(|(name, value)| json!({ "name": name, "value": value }))
        .collect();
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1beta1",
        "command": command, "args": shlex::split(args), "env": env,
    });
    let text = json!({ "users": [{ "name": "u", "user": { "exec": exec } }] }).to_string();
    rig.write(CONFIG, &text);
    let run = rig.run("kubeconfig convert");
    run.ok().leaks_nothing();
    let reason = run.stdout.strip_prefix("left alone  u  ");
    assert_eq!(reason.is_some(), rig.read(CONFIG) == text, "{run}");
    reason.map(str::to_owned)
}

#[track_caller]
fn assert_reason(reason: Option<String>, words: &str) {
    match reason {
        Some(reason) => assert!(
            !words.is_empty() && reason.contains(words),
            "{words}: {reason}"
        ),
        None => assert_eq!(words, "", "it was converted"),
    }
}

/// Writes a profile for each way in which the Go SDK and ekstoken agree or differ.
fn write_profiles(rig: &Rig) {
    let [base, other] = ["base", "other"].map(|name| rig.aws.user(name));
    let [first, second] = ["first", "second"].map(|name| rig.aws.role(name));
    let helper = json!({ "Version": 1, "AccessKeyId": other.id, "SecretAccessKey": other.secret });
    let file = rig.write("creds.json", helper.to_string());
    let shell_home = if cfg!(windows) { "%USERPROFILE%" } else { "~" };
    let keys = base.as_settings();
    rig.write(
        ".aws/config",
        format!(
            "[profile base]\n{keys}\
             [profile role]\nrole_arn = {first}\nsource_profile = base\n\
             [profile own]\nrole_arn = {first}\nsource_profile = own\n{keys}\
             [profile helper]\ncredential_process = cat \"{file}\"\n\
             [profile tilde]\ncredential_process = cat {shell_home}/creds.json\n\
             [profile both]\ncredential_process = cat \"{file}\"\n{keys}\
             [profile chained]\nrole_arn = {second}\nsource_profile = own\n\
             [profile comment]\nrole_arn = {first} # note\nsource_profile = base\n\
             [profile indented]\n{keys}output = json\n  role_arn = {first}\n\
             [profile \"quoted\"]\n{keys}\
             [profile sso]\n{keys}sso_start_url = https://made-up.awsapps.com/start\n\
             sso_region = eu-west-1\nsso_account_id = 111122223333\nsso_role_name = r\n\
             [profile lower]\nrole_arn = {first}\ncredential_source = ec2instancemetadata\n"
        ),
    );
}

#[test]
fn an_authenticators_profile_is_converted_only_if_it_reads_alike() {
    let mut rig = Rig::new();
    write_profiles(&rig);
    for (profile, words) in [
        ("base", ""),
        ("role", ""),
        ("helper", ""),
        ("own", "profile own has more than one plain source"),
        ("absent", "ekstoken would not sign"),
        (
            "tilde",
            "the credential_process of profile tilde is not plain",
        ),
        ("both", "profile both has more than one plain source"),
        ("chained", "profile own has more than one plain source"),
        ("comment", "ekstoken would not sign"),
        ("indented", "the output of profile indented is not plain"),
        ("quoted", "profile quoted has an unusual header"),
        ("sso", "profile sso has more than one plain source"),
        (
            "lower",
            "the credential_source of profile lower is not plain",
        ),
        ("", "AWS_PROFILE is set but empty"),
    ] {
        assert_reason(
            convert(&rig, AUTHENTICATOR, &[("AWS_PROFILE", profile)]),
            words,
        );
    }
    rig.become_user("dev").set("AWS_PROFILE", "tilde");
    assert_reason(convert(&rig, AUTHENTICATOR, &[]), "with no keys exported");
    assert_reason(convert(&rig, AWS_CLI, &[]), "");
    assert!(rig.aws.actions().is_empty());
}

#[test]
fn an_authenticators_variables_and_files_must_choose_alike() {
    let mut rig = Rig::new();
    write_profiles(&rig);
    let keys = rig.aws.user("exported");
    let id = ("AWS_ACCESS_KEY_ID", keys.id.as_str());
    let secret = ("AWS_SECRET_ACCESS_KEY", keys.secret.as_str());
    let old_names = [("AWS_ACCESS_KEY", id.1), ("AWS_SECRET_KEY", secret.1)];
    let role = role_arn("ci");
    let web = [
        ("AWS_WEB_IDENTITY_TOKEN_FILE", "jwt"),
        ("AWS_ROLE_ARN", &role),
    ];
    let default = format!("[default]\n{}", keys.as_settings());
    rig.write("plain", &default);
    rig.write("bom", format!("\u{feff}{default}"));
    rig.write(
        "inherited",
        default.replace("default", "DEFAULT") + "[default]\n",
    );
    rig.write("boto", default.replace("default", "Credentials"));
    let file = "AWS_SHARED_CREDENTIALS_FILE";
    let cases: [(&[(&str, &str)], &str); 14] = [
        (&[id, secret], ""),
        (&web, ""),
        (&[(file, "plain")], ""),
        (&old_names, "AWS_ACCESS_KEY is set"),
        (&[id, old_names[1]], "ekstoken would not sign"),
        (
            &[id, secret, ("AWS_SECURITY_TOKEN", "t")],
            "AWS_SECURITY_TOKEN is set",
        ),
        (
            &[web[0], web[1], ("AWS_PROFILE", "role")],
            "beside a profile's credentials",
        ),
        (&[(file, "~/plain")], "is not a plain path"),
        (&[(file, "$HOME/plain")], "is not a plain path"),
        (&[(file, "bom")], "a byte order mark"),
        (&[(file, "inherited")], "a [DEFAULT] section"),
        (&[("BOTO_CONFIG", "boto")], "the keys are in boto"),
        (&[("EKSTOKEN_VIA", &role)], "EKSTOKEN_VIA is set"),
        (&[("EKSTOKEN_OIDC", "github")], "EKSTOKEN_OIDC is set"),
    ];
    for (env, words) in cases {
        assert_reason(convert(&rig, AUTHENTICATOR, env), words);
    }
    for (name, value) in old_names {
        rig.set(name, value);
    }
    assert_reason(convert(&rig, AUTHENTICATOR, &[]), "AWS_ACCESS_KEY is set");
}

#[test]
fn whoami_says_when_a_contexts_authenticator_would_sign_otherwise() {
    let rig = Rig::new();
    write_profiles(&rig);
    for (profile, differs) in [("base", false), ("both", true)] {
        convert(&rig, AUTHENTICATOR, &[("AWS_PROFILE", profile)]);
        rig.run("kubeconfig convert --revert").ok();
        let mut data = rig.yaml(CONFIG);
        data["contexts"] = json!([{ "name": "c", "context": { "user": "u" } }]);
        rig.write(CONFIG, data.to_string());
        let run = rig.run("whoami --context c");
        let warnings = run.ok().stderr.matches("may sign otherwise").count();
        assert_eq!(warnings, usize::from(differs), "{run}");
    }
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn an_entry_that_only_the_aws_cli_can_sign_with_is_left_alone() {
    let mut rig = Rig::new();
    write_profiles(&rig);
    let env = [("AWS_PROFILE", "base"), ("AWS_SECRET_ACCESS_KEY", "stray")];
    assert_reason(convert(&rig, AWS_CLI, &env), "AWS_ACCESS_KEY_ID is not");
    assert_reason(convert(&rig, AWS_CLI, &[("AWS_PROFILE", "both")]), "");

    let signer = |rig: &Rig| {
        let mut command = rig.command(crate::rig::tool("aws"), AWS_CLI.1);
        let run = rig.start(command.env_remove("AWS_ENDPOINT_URL")).finish();
        rig.aws.verify(&run.token(), CLUSTER).unwrap()
    };
    rig.set("AWS_PROFILE", "both");
    assert_eq!(signer(&rig), rig.run(AWS_CLI.1).signer());
    for (name, value) in env {
        rig.set(name, value);
    }
    assert_eq!(signer(&rig), user_arn("base"));
    rig.run(AWS_CLI.1).exits(3);
}

/// Terraform's AWS provider stands in for the authenticator, whose packaged build is too old.
#[test]
#[ignore = "needs real programs: run tests/run"]
fn an_entry_is_converted_only_if_the_go_sdk_signs_alike() {
    let mut rig = Rig::new();
    write_profiles(&rig);
    let cases = [
        ("exported", user_arn("exported")),
        ("role", role_arn("first")),
        ("helper", user_arn("other")),
        ("tilde", user_arn("other")),
        ("both", user_arn("base")),
        ("chained", role_arn("second")),
        ("comment", role_arn("first")),
        ("indented", role_arn("first")),
    ];
    // The provider assumes a profile's role at its own `sts` endpoint, whatever AWS_ENDPOINT_URL
    // says. With the proxy, no other call can leave this machine either.
    let url = rig.aws.url.clone();
    rig.set("HTTPS_PROXY", &url);
    let mut hcl = String::new();
    for (name, _) in &cases {
        let profile = match *name {
            "exported" => "null".to_owned(),
            _ => format!("{name:?}"),
        };
        hcl += &format!(
            "provider \"aws\" {{\nalias = \"{name}\"\nprofile = {profile}\n\
             skip_credentials_validation = true\nskip_requesting_account_id = true\n\
             skip_metadata_api_check = true\nendpoints {{\nsts = {url:?}\n}}\n}}\n\
             data \"aws_caller_identity\" \"{name}\" {{\nprovider = aws.{name}\n}}\n\
             output \"{name}\" {{\nvalue = data.aws_caller_identity.{name}.arn\n}}\n"
        );
    }
    let module = Module::init(&mut rig, "terraform", &hcl);
    let keys = rig.aws.user("exported");
    let exported = [
        ("AWS_ACCESS_KEY", keys.id.as_str()),
        ("AWS_SECRET_KEY", &keys.secret),
    ];
    let mut apply = module.command(&rig, "apply -auto-approve");
    rig.start(apply.envs(exported)).finish().ok();
    let outputs = module.run(&rig, "output -json").ok().json();

    for (name, expected) in cases {
        let theirs = canonical(outputs[name]["value"].as_str().unwrap());
        assert_eq!(theirs, expected, "{name}");
        let env = match name {
            "exported" => exported.to_vec(),
            _ => vec![("AWS_PROFILE", name)],
        };
        let mut token = rig.command(crate::rig::ekstoken(), AUTHENTICATOR.1);
        let ours = rig.start(token.envs(env.clone())).finish();
        // `chained` ends in the same role, which the Go SDK reaches from another caller.
        let is_alike =
            ours.code == Some(0) && canonical(&ours.signer()) == theirs && name != "chained";
        assert_eq!(
            convert(&rig, AUTHENTICATOR, &env).is_none(),
            is_alike,
            "{name}"
        );
    }
}
