//! Failing under a provider, with a shell standing in for it.
#![cfg(target_os = "linux")]

use serde_json::json;

use crate::rig::{Rig, Run};

fn rig() -> Rig {
    let mut rig = Rig::new();
    rig.set(
        "KUBERNETES_EXEC_INFO",
        json!({ "apiVersion": "client.authentication.k8s.io/v1" }),
    )
    .set("TF_PLUGIN_MAGIC_COOKIE", "x");
    rig
}

/// The provider says how ekstoken exited, if it lives to.
fn under<'a>(rig: &'a Rig, provider: &str, command: &str) -> Run<'a> {
    rig.shell(&format!("cp /bin/sh {provider}")).ok();
    rig.start(
        rig.command(rig.path(provider), "-c")
            .arg(format!("{command}; echo \"survived $?\" >&2")),
    )
    .finish()
}

#[test]
fn the_reason_travels_in_a_reply_with_no_credential() {
    let rig = rig();
    for (args, words) in [
        ("token -i prod", "block's credentials are not inherited"),
        ("", "unknown at plan time"),
        ("token --bad", "--bad"),
    ] {
        let run = under(
            &rig,
            "terraform-provider-kubernetes_v3.1.0_x5",
            &format!("ekstoken {args}"),
        );
        let reply = run.says("survived 0").json();
        assert!(
            reply["kind"].as_str().unwrap().contains(words)
                && reply.as_object().unwrap().len() == 2,
            "{run}"
        );
        assert_eq!(reply["apiVersion"], "client.authentication.k8s.io/v1");
    }
}

#[test]
fn every_kind_of_failure_stops_the_helm_provider() {
    let mut rig = rig();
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
        let run = under(
            &rig,
            "terraform-provider-helm_v3.1.2_x5",
            &format!("ekstoken {args}"),
        );
        assert_eq!(
            run.says("Stopping the helm provider").leaks_nothing().code,
            None,
            "{run}"
        );
    }
    assert_eq!(
        under(&rig, "terraform-provider-helm", "ekstoken token -i prod")
            .says("survived 0")
            .principal(),
        "role/plan"
    );
}

#[test]
fn nothing_else_is_ever_stopped() {
    let mut rig = rig();
    let helm = "terraform-provider-helm_v3";
    under(&rig, helm, "ekstoken token --cluster-name ''")
        .says("unknown at plan time")
        .says("survived 2");
    under(&rig, helm, "sh -c 'ekstoken token -i prod; exit $?'").says("survived 4");
    under(
        &rig,
        "terraform-provider-helmfile",
        "ekstoken token -i prod",
    )
    .says("survived 0");
    rig.write(
        "scripts/terraform-provider-helm",
        "ekstoken token -i prod; echo survived",
    );
    rig.shell("sh scripts/terraform-provider-helm")
        .ok()
        .says("survived");

    rig.set("EKSTOKEN_ON_FAILURE", "exit");
    assert!(
        under(&rig, helm, "ekstoken token -i prod")
            .says("survived 4")
            .stdout
            .is_empty()
    );
    rig.unset("EKSTOKEN_ON_FAILURE")
        .unset("KUBERNETES_EXEC_INFO");
    under(&rig, helm, "ekstoken token -i prod").says("survived 4");
}
