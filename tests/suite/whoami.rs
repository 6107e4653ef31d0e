//! `whoami`.

use serde_json::{Value, json};

use crate::rig::{Rig, native, path_list};
use crate::simulator::{role_arn, session_arn, user_arn};

#[test]
fn with_no_arguments_it_always_asks_sts() {
    let rig = Rig::signed_in();
    for _ in 0..2 {
        let run = rig.run("whoami");
        run.ok()
            .stdout_has(&format!("\nARN     {}\n", user_arn("dev")))
            .stdout_has("from AWS_ACCESS_KEY_ID")
            .lacks("Verdict")
            .leaks_nothing();
        assert!(
            !run.stdout.contains('\x1b') && run.stdout.contains("dev in account 111122223333\n"),
            "{run}"
        );
    }
    assert_eq!(rig.aws.count("GetCallerIdentity"), 2);
}

#[test]
fn colour_follows_the_usual_variables() {
    let mut rig = Rig::signed_in();
    assert!(
        rig.set("CLICOLOR_FORCE", "1")
            .run("whoami")
            .stdout
            .contains("\x1b[32m")
    );
    assert!(
        !rig.set("NO_COLOR", "1")
            .run("whoami")
            .stdout
            .contains('\x1b')
    );
}

#[test]
fn each_hop_is_shown_with_its_origin() {
    let rig = Rig::new();
    rig.aws.role("last");
    let config = rig.write(
        ".aws/config",
        format!(
            "[profile p]\nrole_arn = {}\nsource_profile = base",
            rig.aws.role("first")
        ),
    );
    let credentials = rig.write(
        ".aws/credentials",
        format!("[base]\n{}", rig.aws.user("dev").as_settings()),
    );
    let args = "whoami -i prod --profile p --role arn:aws:iam::111122223333:role/team/last \
                --plan-role first --phase apply --output json";
    let report = rig.run(args).ok().leaks_nothing().json();
    let column = |report: &Value, key: &str| {
        report["chain"]
            .as_array()
            .unwrap()
            .iter()
            .map(|link| link[key].clone())
            .collect::<Value>()
    };
    assert_eq!(
        column(&report, "origin"),
        json!([
            format!("profile base in {}", native(&credentials)),
            format!("profile p in {}", native(&config)),
            "--role-arn"
        ])
    );
    assert_eq!(column(&report, "cache"), json!([null, "stored", "stored"]));
    assert_eq!(
        column(&rig.run(args).json(), "cache"),
        json!([null, "hit", "hit"])
    );
    assert!(
        report["caller"]
            .as_str()
            .unwrap()
            .contains("assumed-role/first/")
            && report["seconds_left"].as_i64() > Some(3000)
    );
    for (field, value) in [
        ("arn", json!(session_arn("last", "EKSGetTokenAuth"))),
        ("role_arn", json!(role_arn("last"))),
        ("account", json!("111122223333")),
        (
            "region",
            json!({ "name": "eu-west-1", "origin": "AWS_REGION" }),
        ),
        ("phase", json!("apply")),
        (
            "evidence",
            json!([{ "says": "apply", "source": "--phase apply" }]),
        ),
        ("verdict", json!("allowed")),
    ] {
        assert_eq!(report[field], value);
    }
}

#[test]
fn a_profile_shadowed_by_exported_keys_is_pointed_out() {
    let mut rig = Rig::signed_in();
    rig.write(
        ".aws/credentials",
        format!("[work]\n{}", rig.aws.user("work").as_settings()),
    );
    rig.set("AWS_PROFILE", "work")
        .run("whoami")
        .ok()
        .stdout_has("work, from AWS_PROFILE\n         shadowed by exported credentials")
        .stdout_has("user/dev");
    rig.run("whoami --profile work")
        .ok()
        .stdout_has("user/work")
        .lacks("shadowed");
}

#[test]
fn it_exits_as_token_would_and_shows_tokens_last_failure() {
    let mut rig = Rig::new();
    assert_eq!(
        rig.run("whoami --output json").exits(4).json()["verdict"],
        "failed"
    );
    rig.become_role("plan")
        .set("EKSTOKEN_PLAN_ROLE", "plan")
        .set("TG_CTX_COMMAND", "apply");
    rig.run("whoami")
        .exits(10)
        .stdout_has("TG_CTX_COMMAND=apply says apply")
        .says("Verdict refused")
        .stderr_has("ekstoken: refused:")
        .lacks("Last failure");

    rig.run_in("stack", "token -i prod").fails(10, "refused");
    let run = rig.unset("TG_CTX_COMMAND").run("whoami");
    run.ok()
        .stdout_has("s ago, at 20")
        .stdout_has(&native("/stack\n"))
        .stdout_has(
            "stack\n              exit 10: refused: \
             arn:aws:iam::111122223333:role/plan is a plan role",
        )
        .leaks_nothing();
    rig.write(".cache/ekstoken/last-failure.json", "{");
    rig.run("whoami").ok();
}

#[test]
fn a_cached_session_that_sts_rejects_is_evicted() {
    let rig = Rig::signed_in();
    let options = format!("-r {}", rig.aws.role("r"));
    rig.token(&options).ok();
    rig.aws.world().keys.retain(|id, _| id.starts_with("AKIA"));
    assert!(
        rig.aws
            .verify(&rig.token(&options).token(), "prod")
            .is_err()
    );
    rig.run(&format!("whoami {options}"))
        .ok()
        .stdout_has("so they were evicted");
    assert_eq!(rig.token(&options).principal(), "role/r");
}

#[test]
fn a_context_supplies_the_options_and_variables_of_any_of_the_three_programs() {
    let mut rig = Rig::new();
    let role = rig.aws.role("r");
    let keys = rig.aws.user("entry");
    rig.write(
        ".aws/credentials",
        format!(
            "[default]\n{}[p]\n{}",
            rig.aws.user("default").as_settings(),
            rig.aws.user("p").as_settings()
        ),
    );
    let users = format!(
        "users:
- name: aws
  user:
    exec:
      command: /usr/bin/aws
      args: [--region, us-east-2, eks, get-token, --cluster-name, '123']
      env: [{{ name: AWS_PROFILE, value: p }}]
- name: authenticator
  user:
    exec:
      command: aws-iam-authenticator
      args: [token, -i, prod, -r, '{role}']
      env: null
- name: ekstoken
  user:
    exec:
      command: ekstoken
      args: [token, -i, prod, --expect-role, r]
      env:
      - {{ name: AWS_ACCESS_KEY_ID, value: {} }}
      - {{ name: AWS_SECRET_ACCESS_KEY, value: '{}' }}
- {{ name: wrapper, user: {{ exec: {{ command: ./login.sh }} }} }}
- {{ name: static, user: {{ token: abc }} }}
",
        keys.id, keys.secret
    );
    let names = ["aws", "authenticator", "ekstoken", "wrapper", "static"];
    let contexts = names
        .map(|name| format!("- {{ name: {name}, context: {{ cluster: c, user: {name} }} }}\r\n"))
        .concat();
    let contexts = format!("\u{feff}current-context: aws\r\ncontexts:\r\n{contexts}");
    rig.write("one-file", format!("{contexts}{users}"));
    rig.set(
        "KUBECONFIG",
        path_list(&[
            &rig.write("contexts", contexts),
            "absent",
            &rig.write("empty", ""),
            &rig.write("users", &users),
        ]),
    );

    rig.run("whoami --context aws")
        .ok()
        .stdout_has("user/p")
        .stdout_has("us-east-2, from --region")
        .says("Cluster 123")
        .stdout_has("sets AWS_PROFILE");
    rig.run("whoami --kubeconfig one-file")
        .ok()
        .says("Context aws")
        .stdout_has("user/p");
    rig.run("whoami --context aws --profile default")
        .ok()
        .stdout_has("user/default");
    rig.run("whoami --context authenticator")
        .ok()
        .stdout_has(":role/r\n");
    rig.run("whoami --context ekstoken")
        .exits(10)
        .stderr_has("user/entry is not the expected role")
        .leaks_nothing();
    rig.run("whoami --context wrapper")
        .fails(3, "it runs login.sh");
    rig.run("whoami --context static").fails(3, "no exec entry");
    rig.run("whoami --context typo").fails(3, "no context typo");
    rig.write(
        "users",
        users.replace(
            "args: [token, -i, prod, --expect",
            "args: }[token, -i, prod, --expect",
        ),
    );
    rig.run("whoami --context aws").fails(3, "users, line 18");
}

#[test]
fn an_error_is_printed_once() {
    let rig = Rig::new();
    rig.token("").fails(4, "no AWS credentials");
    let run = rig.run("whoami");
    run.exits(4)
        .stdout_has("exit 4: the same as in this run")
        .stderr_has("no AWS credentials");
    assert!(!run.stdout.contains("no AWS credentials"), "{run}");
}

/// Makes `COMMAND ARGS`, with these variables, the exec entry of the current context.
fn use_context(rig: &Rig, line: &str, env: Value) {
    let words = shlex::split(line).unwrap();
    let exec = json!({ "command": words[0], "args": words[1..], "env": env });
    let config = json!({
        "current-context": "my prod",
        "contexts": [{ "name": "my prod", "context": { "cluster": "c", "user": "u" } }],
        "users": [{ "name": "u", "user": { "exec": exec } }],
    });
    rig.write(".kube/config", config.to_string());
}

#[test]
fn with_no_arguments_it_describes_the_current_context_if_that_is_for_eks() {
    let rig = Rig::new();
    let [default, other] = ["dev", "other"].map(|name| rig.aws.user(name).as_settings());
    rig.write(
        ".aws/credentials",
        format!("[default]\n{default}[other]\n{other}"),
    );
    let signer =
        |options: &str| rig.run(&format!("whoami -o json {options}")).ok().json()["arn"].take();
    let profile = json!([{ "name": "AWS_PROFILE", "value": "other" }]);
    for (line, env, user) in [
        ("aws eks get-token --cluster-name prod", profile, "other"),
        ("env AWS_PROFILE=other ekstoken token", Value::Null, "other"),
        ("touch ran", Value::Null, "dev"),
    ] {
        use_context(&rig, line, env);
        assert_eq!(signer(""), user_arn(user));
        assert_eq!(signer("--cluster-name prod"), user_arn("dev"));
    }
    assert!(!std::fs::exists(rig.path("ran")).unwrap());
    for broken in ["contexts: [", "current-context: absent"] {
        rig.write(".kube/config", broken);
        assert_eq!(signer(""), user_arn("dev"));
    }
}
