//! Failing under a provider, with shells standing in for it and for Terraform.
#![cfg(target_os = "linux")]

use crate::rig::{Rig, Run};
use crate::simulator::{Fault, Role};

const HELM: &str = "terraform-provider-helm_v3.1.2_x5";
const KUBERNETES: &str = "terraform-provider-kubernetes_v3.1.0_x5";
/// Put before a command, this makes it the provider's exec plugin. Like client-go, `env` puts the
/// variable last.
const PLUGIN: &str =
    r#"env KUBERNETES_EXEC_INFO='{"apiVersion":"client.authentication.k8s.io/v1"}'"#;
const STOPPING: &str = "Stopping the helm provider";

/// The provider runs `script`, and then says how that exited, if it lives to.
fn in_terraform<'a>(rig: &'a Rig, verb: &str, provider: &str, script: &str) -> Run<'a> {
    rig.write("provider.sh", format!("{script}\necho \"survived $?\" >&2"));
    rig.write(
        "terraform",
        format!("TF_PLUGIN_MAGIC_COOKIE=x ./{provider} provider.sh; exit $?"),
    );
    rig.shell(&format!("cp /bin/sh {provider} && sh ./terraform {verb}"))
}

fn under<'a>(rig: &'a Rig, provider: &str, plugin: &str) -> Run<'a> {
    in_terraform(rig, "apply", provider, &format!("{PLUGIN} {plugin}"))
}

#[track_caller]
fn assert_stopped(run: Run, reason: &str) {
    run.exits(128 + 9).stderr_has(reason).stderr_has(STOPPING);
    run.lacks("survived").leaks_nothing();
}

#[test]
fn the_reason_travels_in_a_reply_with_no_credential() {
    let rig = Rig::new();
    for provider in [KUBERNETES, "terraform-provider-helm_v2.17.0_x5"] {
        for (args, words) in [
            ("token -i prod", "block's credentials are not inherited"),
            ("", "unknown at plan time"),
            ("token --bad", "--bad"),
        ] {
            let run = under(&rig, provider, &format!("ekstoken {args}"));
            let reply = run.stderr_has("survived 0").json();
            assert!(reply["kind"].as_str().unwrap().contains(words), "{run}");
            assert_eq!(reply["apiVersion"], "client.authentication.k8s.io/v1");
            assert_eq!(reply.as_object().unwrap().len(), 2);
        }
    }
}

#[test]
fn every_kind_of_failure_stops_the_helm_provider() {
    let mut rig = Rig::new();
    rig.become_role("plan");
    for args in [
        "token -i prod --plan-role plan",
        "token -i prod --bad",
        "token -i prod -r ''",
        "token -i prod --profile absent",
        "token -i prod --token-only",
        "whoami",
        "--help",
        "",
    ] {
        assert_stopped(under(&rig, HELM, &format!("ekstoken {args}")), "ekstoken: ");
    }
    let served = under(&rig, "terraform-provider-helm", "ekstoken token -i prod");
    assert_eq!(served.stderr_has("survived 0").principal(), "role/plan");
}

#[test]
fn the_helm_provider_is_found_through_its_wrappers() {
    let rig = Rig::new();
    rig.write(
        "wrapper",
        "token=$(env -u KUBERNETES_EXEC_INFO \"$@\" --token-only); exit $?",
    );
    for wrapper in ["timeout 100", "sh wrapper", "timeout 100 sh wrapper"] {
        let plugin = format!("{wrapper} ekstoken token -i prod");
        assert_stopped(under(&rig, HELM, &plugin), "no AWS credentials");
        let other = under(&rig, KUBERNETES, &plugin);
        assert_eq!(other.stderr_has("survived 4").stdout, "");
    }
}

#[test]
fn a_wrapper_may_use_any_command_and_output() {
    let rig = Rig::signed_in();
    let plugin = "sh -c 'ekstoken whoami && ekstoken token -i prod --token-only; exit $?'";
    under(&rig, HELM, plugin)
        .stdout_has("k8s-aws-v1.")
        .stderr_has("survived 0");
}

#[test]
fn nothing_else_is_ever_stopped() {
    let mut rig = Rig::new();
    let token = "ekstoken token -i prod";
    under(&rig, "terraform-provider-helmfile", token).stderr_has("survived 0");
    in_terraform(&rig, "apply", HELM, token).stderr_has("survived 4");
    rig.write(
        "scripts/terraform-provider-helm",
        format!("{PLUGIN} {token}; echo survived"),
    );
    rig.shell("sh scripts/terraform-provider-helm")
        .ok()
        .stdout_has("survived");

    // A post-renderer runs kubectl, which runs ekstoken. The job itself may have exec info.
    rig.write("post-renderer", format!("{PLUGIN} {token}; exit $?"));
    in_terraform(&rig, "apply", HELM, "sh post-renderer").stderr_has("survived 4");
    rig.set("KUBERNETES_EXEC_INFO", "{}");
    in_terraform(&rig, "apply", HELM, "sh post-renderer").stderr_has("survived 4");

    rig.set("EKSTOKEN_ON_FAILURE", "exit");
    assert_eq!(under(&rig, HELM, token).stderr_has("survived 4").stdout, "");
}

#[test]
fn an_empty_name_always_stops_the_helm_provider() {
    let rig = Rig::new();
    let run = |verb, options| {
        let script = format!("{PLUGIN} ekstoken token --cluster-name '' {options}");
        in_terraform(&rig, verb, HELM, &script)
    };
    for (verb, options) in [
        ("plan", ""),
        ("apply", ""),
        ("apply", "--verify --server ''"),
        ("destroy", ""),
        ("refresh", ""),
        ("apply -destroy", ""),
        ("apply", "--server https://127.0.0.1:1"),
        ("plan", "--server=https://127.0.0.1:1"),
    ] {
        assert_stopped(run(verb, options), "the cluster name is empty");
    }
}

#[test]
fn a_second_call_tells_of_a_401_only_while_the_token_is_good() {
    let mut rig = Rig::signed_in();
    let token = format!("{PLUGIN} ekstoken token -i prod");
    let twice = format!("{token} >/dev/null; {token}");
    assert_stopped(
        in_terraform(&rig, "apply", HELM, &twice),
        "401 Unauthorized",
    );
    for provider in [KUBERNETES, "terraform-provider-helm_v2.17.0_x5"] {
        rig.aws.world().calls.clear();
        assert_eq!(
            in_terraform(&rig, "apply", provider, &twice).principal(),
            "user/dev"
        );
        assert_eq!(rig.aws.actions(), [""; 0]);
    }

    // Credentials with 4 s left give a token for at most 2 s.
    let short = "AWS_CREDENTIAL_EXPIRATION=$(date -u -d '+4 seconds' +%FT%TZ)";
    let renewal = format!("{short} {token} >/dev/null; sleep 2; {token}");
    rig.set("EKSTOKEN_VERIFY", "false");
    assert_eq!(
        in_terraform(&rig, "apply", HELM, &renewal).principal(),
        "user/dev"
    );
}

#[test]
fn the_jobs_verify_asks_nothing_of_a_cluster_that_is_not_there_yet() {
    let mut rig = Rig::signed_in();
    rig.set("EKSTOKEN_VERIFY", "true");
    let run = under(
        &rig,
        HELM,
        "ekstoken token -i prod --server '' --ca-data ''",
    );
    assert_eq!(run.stderr_has("survived 0").principal(), "user/dev");
}

#[test]
fn a_silent_server_stops_the_helm_provider_only_before_its_first_token() {
    let rig = Rig::signed_in();
    let token = format!("{PLUGIN} ekstoken token -i prod");
    let dead = format!("{token} --server https://127.0.0.1:1 --timeout 1");
    assert_stopped(
        in_terraform(&rig, "destroy", HELM, &dead),
        "cannot reach 127.0.0.1:1",
    );
    for verify in ["", "--verify"] {
        let renewal = format!("{token} >/dev/null; {dead} {verify}");
        assert_eq!(
            in_terraform(&rig, "apply", HELM, &renewal).principal(),
            "user/dev"
        );
    }
    assert_eq!(
        in_terraform(&rig, "destroy", KUBERNETES, &dead).principal(),
        "user/dev"
    );
}

#[test]
fn with_no_cluster_to_ask_a_late_401_stops_only_what_installs_nothing() {
    let rig = Rig::signed_in();
    let token = format!("{PLUGIN} ekstoken token -i prod");
    let late = format!("{token} >/dev/null; sleep 5.1; {token}");
    assert_eq!(
        in_terraform(&rig, "apply", HELM, &late).principal(),
        "user/dev"
    );
    assert_stopped(
        in_terraform(&rig, "destroy", HELM, &late),
        "401 Unauthorized",
    );
}

#[test]
fn a_helper_is_told_from_a_shim_by_its_variable() {
    let rig = Rig::signed_in();
    rig.shell("mkdir shims && cp /bin/sh shims/ekstoken").ok();
    // The shim is a shell that reads a script called `credentials`, so it has our name and args.
    rig.write("credentials", "ekstoken credentials; exit $?");
    rig.shell("shims/ekstoken credentials")
        .ok()
        .stdout_has("AccessKeyId");

    rig.write(
        ".aws/config",
        "[profile p]\ncredential_process = ekstoken credentials --profile q\n",
    );
    let run = under(&rig, HELM, "ekstoken token -i prod --profile p");
    assert_eq!(run.stderr.matches(STOPPING).count(), 1, "{run}");
    assert_stopped(run, "ekstoken: credential_process ekstoken: ");
}

#[test]
fn a_signal_is_a_failure_like_any_other() {
    let rig = Rig::new();
    rig.write(".aws/config", "[default]\ncredential_process = sh helper\n");
    for signal in ["INT", "TERM", "HUP", "QUIT"] {
        // The helper signals ekstoken, and then lasts as long as ekstoken does.
        let wait = "while kill -0 $PPID 2>/dev/null; do sleep 0.05; done";
        rig.write("helper", format!("kill -{signal} $PPID; {wait}"));
        // The test runner itself may have been started with signals ignored.
        let plugin = "env --default-signal ekstoken token -i prod";
        let reason = format!("interrupted by SIG{signal}");
        assert_stopped(under(&rig, HELM, plugin), &reason);
        assert_stopped(
            under(&rig, HELM, &format!("sh -c '{plugin}; exit $?'")),
            &reason,
        );
        under(&rig, KUBERNETES, plugin)
            .stdout_has(&reason)
            .stderr_has("survived 0");
    }

    rig.write(
        "helper",
        "kill -HUP $PPID; sleep 0.2; echo still here >&2; exit 1",
    );
    under(&rig, KUBERNETES, "nohup ekstoken token -i prod").stdout_has("still here");
}

#[test]
fn a_renewal_rides_out_a_fault_that_a_first_call_does_not() {
    let mut rig = Rig::new();
    let keys = rig.aws.user("dev");
    let output = serde_json::json!({
        "Version": 1, "AccessKeyId": keys.id, "SecretAccessKey": keys.secret,
    });
    // Its first and fourth runs succeed.
    rig.write(
        "helper",
        format!("echo >>runs; case $(wc -l <runs) in 1|4) echo '{output}';; *) exit 1;; esac"),
    );
    rig.write(".aws/config", "[default]\ncredential_process = sh helper\n");
    let token = format!("{PLUGIN} ekstoken token -i prod");
    // The same call again, with its token still good, would tell of a 401.
    let twice = format!("{token} >/dev/null; {token} --timeout 20");

    for cache in [rig.path("cache"), "/dev/null/unwritable".to_owned()] {
        let temporary = rig.path("tmp");
        rig.set("EKSTOKEN_CACHE_DIR", cache)
            .set("TMPDIR", temporary)
            .write("runs", "");
        assert_eq!(
            in_terraform(&rig, "apply", HELM, &twice).principal(),
            "user/dev"
        );
        assert_stopped(
            in_terraform(&rig, "apply", HELM, &token),
            "credential_process sh failed",
        );
        assert_eq!(rig.read("runs").len(), 5);
    }
}

#[test]
fn a_renewal_outlasts_throttling_but_not_a_refusal_or_a_denial() {
    let mut rig = Rig::new();
    let role = rig.aws.role("apply");
    let closed = rig.aws.role_with(
        "closed",
        Role {
            trusts: Some(vec![]),
            ..Role::default()
        },
    );
    rig.become_role("plan");
    let renew = |options: &str| {
        let token = format!("{PLUGIN} ekstoken token -i prod");
        in_terraform(
            &rig,
            "apply",
            HELM,
            &format!("{token} >/dev/null; {token} {options}"),
        )
    };

    rig.aws.fail_next(6, Fault::Error(400, "Throttling"));
    assert_eq!(renew(&format!("-r {role}")).principal(), "role/apply");
    assert_stopped(renew("--plan-role plan"), "ekstoken: refused");
    assert_stopped(renew(&format!("-r {closed}")), "ekstoken: STS AssumeRole");
}
