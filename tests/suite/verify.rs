//! `token --verify`, against a real API server.

use base64::Engine;
use serde_json::{Value, json};

use crate::rig::{CLUSTER, Cluster, Rig, wait_until};
use crate::simulator::{Authority, role_arn, user_arn};

const DESCRIBE: &str = "GET /clusters/prod";
/// Nothing listens there.
const CLOSED: &str = "https://127.0.0.1:1";

fn flags(cluster: &Cluster) -> String {
    format!(
        "--verify --server {} --ca-data {}",
        cluster.url,
        cluster.ca_data()
    )
}

fn exec_info(cluster: Value) -> Value {
    json!({ "apiVersion": "client.authentication.k8s.io/v1", "spec": { "cluster": cluster } })
}

fn other_ca_data() -> String {
    base64::engine::general_purpose::STANDARD.encode(Authority::generate().ca)
}

/// Checks how many reviews the API server has answered since it started, by its own metrics.
#[track_caller]
fn assert_reviews(rig: &Rig, cluster: &Cluster, expected: usize) {
    let count = || -> usize {
        let metrics = cluster.admin(rig, "get --raw /metrics");
        let lines = metrics.ok().stdout.lines();
        lines
            .filter(|line| line.starts_with("apiserver_request_total"))
            .filter(|line| line.contains("resource=\"selfsubject"))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap())
            .sum()
    };
    wait_until("the reviews are counted", || count() >= expected);
    assert_eq!(count(), expected);
}

fn take_aws_calls(rig: &Rig) -> Vec<String> {
    let actions = rig.aws.actions();
    rig.aws.world().calls.clear();
    actions
}

#[test]
fn nothing_is_asked_unless_it_is_on_and_the_server_is_known() {
    let mut rig = Rig::signed_in();
    rig.token(&format!("--server {CLOSED}")).token();
    rig.token("--verify --server '' --ca-data ''").token();
    rig.set("EKSTOKEN_VERIFY", "true");
    rig.token("--server ''").token();
    rig.token(&format!("--verify=false --server {CLOSED}"))
        .token();
    assert_eq!(take_aws_calls(&rig), [""; 0]);
    rig.token(&format!("--server {CLOSED}"))
        .fails(7, "cannot reach 127.0.0.1:1");
}

#[test]
fn a_server_that_cannot_be_used_is_explained() {
    let rig = Rig::signed_in();
    rig.token(&format!("--verify --server {}", rig.aws.url))
        .fails(3, "is not https");
    rig.token(&format!("--verify --server {CLOSED} --ca-data %"))
        .fails(3, "--ca-data is not base64");
    assert_eq!(take_aws_calls(&rig), [""; 0]);

    rig.token("--verify")
        .fails(6, "there is no cluster prod")
        .stderr_has("or give --server");
    rig.aws.cluster(CLUSTER, CLOSED, &other_ca_data());
    rig.token("--verify").fails(7, "any VPN is up");
}

/// The sample's endpoint is plain http, so that reading it ends in an error that names it.
#[test]
fn a_stored_address_of_version_1_opens() {
    let mut rig = Rig::new();
    rig.set("AWS_ACCESS_KEY_ID", "AKIAIOSFODNN7EXAMPLE")
        .set("AWS_SECRET_ACCESS_KEY", "made-up")
        .set("AWS_ENDPOINT_URL", "http://127.0.0.1:1");
    rig.use_stored_samples();
    rig.token("--verify")
        .fails(3, "http://127.0.0.1:2 is not https");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn the_cluster_is_found_and_asked() {
    let mut rig = Rig::signed_in();
    let cluster = Cluster::start_unused(&rig);
    from_the_flags(&rig, &cluster);
    from_the_exec_info(&mut rig, &cluster);
    from_eks_through_the_cache(&rig, &cluster);
    from_eks_as_the_caller(&rig);
}

fn from_the_flags(rig: &Rig, cluster: &Cluster) {
    assert_eq!(rig.token(&flags(cluster)).principal(), "user/dev");
    rig.token(&format!("--verify --server {}", cluster.url))
        .fails(7, "certificate is not trusted")
        .stderr_has("with --ca-data");
    assert_reviews(rig, cluster, 1);
    assert_eq!(take_aws_calls(rig), [""; 0]);
}

fn from_the_exec_info(rig: &mut Rig, cluster: &Cluster) {
    rig.set("EKSTOKEN_VERIFY", "true");
    let mut with_info = |info: Value, options: &str| {
        rig.set("KUBERNETES_EXEC_INFO", exec_info(info));
        let code = rig.token(options).code;
        rig.unset("KUBERNETES_EXEC_INFO");
        code.unwrap()
    };
    let good = json!({ "server": cluster.url, "certificate-authority-data": cluster.ca_data() });
    let wrong = json!({ "server": cluster.url, "certificate-authority-data": other_ca_data() });
    let insecure = json!({ "server": cluster.url, "insecure-skip-tls-verify": true });
    let ca_data = format!("--ca-data {}", cluster.ca_data());
    assert_eq!(with_info(good.clone(), ""), 0);
    assert_eq!(with_info(insecure, ""), 0);
    assert_eq!(with_info(wrong.clone(), ""), 7);
    assert_eq!(with_info(wrong, &ca_data), 0);
    assert_eq!(with_info(json!({ "server": CLOSED }), &flags(cluster)), 0);

    let mut proxied = good;
    proxied["proxy-url"] = json!("http://127.0.0.1:1");
    assert_eq!(with_info(proxied, ""), 7);
    assert_reviews(rig, cluster, 5);
    rig.unset("EKSTOKEN_VERIFY");
    take_aws_calls(rig);

    // kubectl's own exec info names the cluster too.
    let exec = json!({
        "apiVersion": "client.authentication.k8s.io/v1", "command": "ekstoken",
        "args": ["token", "-i", CLUSTER, "--verify"],
        "interactiveMode": "Never", "provideClusterInfo": true,
    });
    rig.write(".kube/config", cluster.kubeconfig(json!({ "exec": exec })));
    assert_eq!(rig.kubectl_user(""), user_arn("dev"));
    assert_eq!(take_aws_calls(rig), [""; 0]);
}

fn from_eks_through_the_cache(rig: &Rig, cluster: &Cluster) {
    rig.aws.cluster(CLUSTER, &cluster.url, &cluster.ca_data());
    for calls in [vec![DESCRIBE], vec![]] {
        rig.token("--verify").token();
        assert_eq!(take_aws_calls(rig), calls);
    }
    assert_reviews(rig, cluster, 9);
    let list = rig.run("cache list --output json").json();
    assert_eq!(list["entries"][0]["kind"], "describe-cluster");
    assert_eq!(list["entries"][0]["subject"], "prod in eu-west-1");

    // The cluster was created again, at another address or with another authority.
    for (url, ca_data) in [(CLOSED, cluster.ca_data()), (&cluster.url, other_ca_data())] {
        rig.run("cache clear").ok().stdout_has("Removed 1 cached");
        rig.aws.cluster(CLUSTER, url, &ca_data);
        rig.token("--verify").exits(7);
        rig.aws.cluster(CLUSTER, &cluster.url, &cluster.ca_data());
        take_aws_calls(rig);
        rig.token("--verify").token();
        assert_eq!(take_aws_calls(rig), [DESCRIBE]);
    }
    rig.token("--verify --endpoint-url http://127.0.0.1:1")
        .fails(7, "cannot reach 127.0.0.1:1");
}

fn from_eks_as_the_caller(rig: &Rig) {
    let role = rig.aws.role("plan");
    rig.aws.world().eks.outsiders.push(role.clone());
    let options = format!("--verify -r {role}");
    assert_eq!(rig.token(&options).principal(), "role/plan");
    assert_eq!(rig.aws.count(DESCRIBE), 2);

    rig.run("cache clear").ok();
    rig.aws.world().eks.denied.push("DescribeCluster");
    rig.token(&options).fails(6, "eks:DescribeCluster");
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_rejection_is_mended_or_explained() {
    let rig = Rig::signed_in();
    let cluster = Cluster::start(&rig);
    rig.aws.cluster(CLUSTER, &cluster.url, &cluster.ca_data());
    a_revoked_session_is_replaced(&rig, &cluster);
    #[cfg(target_os = "linux")]
    the_helm_provider_needs_secrets(&rig, &cluster);
    an_access_entry_may_come_late(&rig, &cluster);
}

fn a_revoked_session_is_replaced(rig: &Rig, cluster: &Cluster) {
    let role = format!("-r {}", rig.aws.role("apply"));
    // The cluster is the first to reject it in one case, and EKS in the other.
    for options in [flags(cluster), "--verify".to_owned()] {
        rig.run("cache clear").ok();
        rig.token(&role).token();
        rig.aws.world().keys.retain(|_, keys| keys.token.is_none());
        take_aws_calls(rig);
        assert_eq!(
            rig.token(&format!("{role} {options}")).principal(),
            "role/apply"
        );
        assert_eq!(rig.token(&role).principal(), "role/apply");
        assert_eq!(rig.aws.count("AssumeRole"), 1);
    }
}

/// A shell stands in for the provider. It is left alive, so that the exit code shows.
#[cfg(target_os = "linux")]
fn the_helm_provider_needs_secrets(rig: &Rig, cluster: &Cluster) {
    let under = |provider: &str, wrapper: &str, options: &str| {
        let plugin = format!(
            "EKSTOKEN_ON_FAILURE=exit KUBERNETES_EXEC_INFO='{}' {wrapper} ekstoken token -i prod",
            exec_info(Value::Null)
        );
        rig.write(
            "provider.sh",
            format!("{plugin} {} {options}; exit $?", flags(cluster)),
        );
        let program = format!("terraform-provider-{provider}_x5");
        rig.shell(&format!(
            "cp /bin/sh {program}; TF_PLUGIN_MAGIC_COOKIE=x ./{program} provider.sh"
        ))
    };
    let dev = user_arn("dev");
    let binding = format!("create rolebinding dev -n default --clusterrole reader --user {dev}");
    cluster.admin(rig, &binding).ok();
    wait_until("the binding works", || {
        under("helm_v3.1.2", "", "-n default").code == Some(0)
    });

    for (provider, wrapper) in [
        ("helm_v3.1.2", ""),
        ("helm_v3.1.2", "timeout 100"),
        ("helm_v2.17.0", ""),
    ] {
        under(provider, wrapper, "")
            .fails(
                6,
                &format!("{dev} cannot list Secrets across all namespaces"),
            )
            .stderr_has("with --namespace");
        under(provider, wrapper, "-n default -n kube-system")
            .fails(6, "cannot list Secrets in namespace kube-system")
            .stderr_has("ekstoken doctor");
    }
    under("kubernetes_v3.1.0", "", "-n kube-system").token();

    let role = format!("-r {}", rig.aws.role("plan"));
    under("helm_v3.1.2", "", &role).token();

    // A policy may arrive after its access entry.
    let late = rig.aws.role("granted-late");
    let accepted = || rig.aws.world().authenticated.contains(&late);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            wait_until("the first 403", accepted);
            cluster.bind(rig, &late, "reader");
        });
        under("helm_v3.1.2", "", &format!("-r {late}")).token();
    });
}

fn an_access_entry_may_come_late(rig: &Rig, cluster: &Cluster) {
    rig.aws.access_entry(CLUSTER, &role_arn("apply"), &[]);
    let role = rig.aws.role("late");
    let options = format!("-r {role} {}", flags(cluster));
    rig.aws.world().authenticated.clear();
    rig.aws.access_entry(CLUSTER, &user_arn("dev"), &[]);
    rig.token(&options)
        .fails(
            6,
            &format!("401 Unauthorized to {role}. It may be a passing fault"),
        )
        .stderr_has("`ekstoken doctor`");
    // The caller could get in, and is not tried.
    assert_eq!(rig.aws.world().authenticated, [""; 0]);

    // STS is asked about the cached session only after a 401, and that session is good.
    take_aws_calls(rig);
    let started = rig.start_token(&options);
    wait_until("the first 401", || rig.aws.count("GetCallerIdentity") > 0);
    rig.aws.access_entry(CLUSTER, &role, &[]);
    assert_eq!(started.finish().principal(), "role/late");
    assert_eq!(take_aws_calls(rig), ["GetCallerIdentity"]);
}
