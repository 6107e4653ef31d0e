//! `whoami` and `doctor` for someone who only uses kubectl.
#![cfg(unix)]

use serde_json::json;

use crate::rig::{Cluster, Rig, tool};
use crate::simulator::ACCOUNT;

const PERSON: &str = "AWSReservedSSO_Dev_0123456789abcdef";

/// Runs the `aws` command of doctor's next step with the real AWS CLI, which checks it against
/// EKS's model, and gives the request that it makes.
fn follow_next_step(rig: &Rig, options: &str) -> crate::simulator::Request {
    let report = rig.run(&format!("doctor {options}")).stdout;
    let step = report
        .lines()
        .find(|line| line.starts_with("Next step"))
        .unwrap();
    assert!(
        step.contains(&format!("an administrator of account {ACCOUNT}")),
        "{step}"
    );
    rig.shell(
        &step
            .split('`')
            .nth(1)
            .unwrap()
            .replacen("aws", tool("aws").to_str().unwrap(), 1),
    );
    let request = rig.aws.world().calls.last().unwrap().request.clone();
    assert_eq!(request.method, "POST", "{step}");
    request
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn an_sso_user_is_led_from_a_401_to_the_right_to_write() {
    let rig = crate::sso::rig();
    rig.sso_sign_in("work", 3600);
    let cluster = Cluster::start_unused(&rig);
    rig.aws
        .world()
        .portal
        .accounts
        .insert(ACCOUNT.into(), "shop".into());
    rig.aws.cluster("prod", &cluster.url, &cluster.ca_data());
    rig.aws
        .access_entry("prod", &crate::simulator::role_arn("other"), &[]);
    rig.run(&format!(
        "kubeconfig add --name prod --alias prod -n shop --sso-role Dev --account {ACCOUNT}"
    ))
    .ok();

    let run = rig.run("whoami");
    run.ok()
        .says("Context prod Role Dev in account shop (111122223333) Session person Expires in");
    run.says("the cluster rejects this identity")
        .lacks("Verdict")
        .lacks("Phase");
    let principal =
        format!("arn:aws:iam::{ACCOUNT}:role/aws-reserved/sso.amazonaws.com/eu-west-1/{PERSON}");
    assert_eq!(follow_next_step(&rig, "").json()["principalArn"], principal);

    cluster
        .admin(
            &rig,
            "create clusterrolebinding viewers --clusterrole reader --group AmazonEKSViewPolicy",
        )
        .ok();
    rig.aws
        .access_entry("prod", &principal, &["AmazonEKSViewPolicy"]);
    let answer = &rig.run("whoami -o json").ok().json()["cluster_answer"];
    assert_eq!(answer["username"], crate::simulator::role_arn(PERSON));
    assert_eq!(answer["groups"][0], "AmazonEKSViewPolicy");
    let report = rig.run("doctor").ok().stdout.clone();
    let (conclusion, checks) = report.split_once("\n\n").unwrap();
    assert!(
        conclusion.contains("cannot write ConfigMaps, Deployments or Secrets in namespace shop"),
        "{report}"
    );
    assert!(
        !checks
            .lines()
            .any(|line| line.starts_with("ok") && line.contains("cannot")),
        "{report}"
    );
    let grant = follow_next_step(&rig, "--phase apply").json();
    assert_eq!(
        grant["accessScope"],
        json!({ "type": "namespace", "namespaces": ["shop"] })
    );

    cluster.admin(&rig, "create clusterrolebinding editors --clusterrole cluster-admin --group AmazonEKSEditPolicy").ok();
    rig.aws
        .access_entry("prod", &principal, &["AmazonEKSEditPolicy"]);
    let crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": { "name": "things.shop.example" },
        "spec": {
            "group": "shop.example", "scope": "Namespaced", "names": { "plural": "things", "kind": "Thing" },
            "versions": [{ "name": "v1", "served": true, "storage": true, "schema": { "openAPIV3Schema": { "type": "object" } } }],
        },
    });
    cluster
        .admin(
            &rig,
            &format!("create -f {}", rig.write("crd", crd.to_string())),
        )
        .ok();
    crate::rig::wait_until("doctor sees the CRD", || {
        rig.run("doctor").has("leaves out custom resources")
    });
    cluster.admin(&rig, "delete -f crd").ok();
}

#[test]
fn a_slow_helper_is_pointed_out() {
    let rig = Rig::new();
    let keys = rig.aws.session("job");
    let output = json!({
        "Version": 1, "AccessKeyId": keys.id, "SecretAccessKey": keys.secret, "SessionToken": keys.token,
        "Expiration": keys.expires.map(crate::simulator::rfc3339),
    });
    rig.write("output", output.to_string());
    rig.write(
        ".aws/config",
        "[default]\ncredential_process = sh -c 'sleep 0.4; cat output'\n",
    );
    for command in ["whoami", "doctor -i prod"] {
        rig.run(command)
            .stdout_has("`ekstoken kubeconfig convert --cache-process`");
    }
}
