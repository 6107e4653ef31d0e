//! The way to the cluster, and where tokens go. The servers here are not Kubernetes, and only
//! record what they get.

use base64::Engine;
use serde_json::{Value, json};

use super::CLOSED;
use crate::rig::{Rig, path_list};
use crate::simulator::{Authority, Proxy, Simulator, token_url};

/// How a run ends that got as far as sending its token.
const SENT: &str = "authentication failed rejected";
const NOT_DESCRIBED: &str = "cluster not_run no_permission";

struct Server {
    log: Simulator,
    ca: String,
}

impl Server {
    fn start() -> Self {
        let authority = Authority::generate();
        Self {
            log: Simulator::start().listen(Some(&authority)),
            ca: authority.ca,
        }
    }

    /// A signed-in rig, in which EKS says that this server is `prod`.
    fn as_prod() -> (Rig, Self) {
        let (rig, server) = (Rig::signed_in(), Self::start());
        rig.aws.cluster("prod", &server.log.url, &server.ca_data());
        (rig, server)
    }

    fn ca_data(&self) -> String {
        base64::engine::general_purpose::STANDARD.encode(&self.ca)
    }

    /// A kubeconfig's cluster entry for it, with these settings added.
    fn entry(&self, settings: Value) -> Value {
        let mut entry =
            json!({ "server": self.log.url, "certificate-authority-data": self.ca_data() });
        entry
            .as_object_mut()
            .unwrap()
            .extend(settings.as_object().unwrap().clone());
        entry
    }

    /// Those that came since the last call.
    fn tokens(&self) -> Vec<String> {
        let calls = std::mem::take(&mut self.log.world().calls);
        calls
            .iter()
            .filter_map(|call| Some(call.request.header("authorization")?.replace("Bearer ", "")))
            .collect()
    }
}

#[test]
fn an_endpoint_out_of_reach_says_why_it_may_be() {
    let (rig, _server) = Server::as_prod();
    rig.describe(&["endpoint"], json!(CLOSED));
    rig.doctor("-i prod")
        .finds(&["endpoint failed unreachable"]);
    rig.describe(
        &["resourcesVpcConfig", "publicAccessCidrs"],
        json!(["192.0.2.0/24"]),
    );
    rig.doctor("-i prod")
        .finds(&["endpoint failed restricted_endpoint"])
        .stdout_has("admits only 192.0.2.0/24");
    rig.describe(
        &["resourcesVpcConfig", "endpointPublicAccess"],
        json!(false),
    );
    rig.doctor("-i prod")
        .finds(&["endpoint failed private_endpoint"])
        .stdout_has("Run inside the VPC");
}

#[test]
fn no_token_goes_to_a_server_that_is_not_proved_to_be_the_cluster() {
    let ((rig, server), plain) = (Server::as_prod(), Simulator::start());
    rig.describe(
        &["certificateAuthority", "data"],
        json!(Server::start().ca_data()),
    );
    for options in ["-i prod", "-i prod --no-verify-ssl"] {
        rig.doctor(options)
            .finds(&["endpoint failed wrong_certificate"])
            .stdout_has("inspects TLS");
    }
    rig.describe(&["endpoint"], json!(plain.url));
    rig.doctor("-i prod")
        .finds(&["endpoint failed invalid_configuration"])
        .stdout_has("is not https");

    rig.aws.world().eks.denied.push("DescribeCluster");
    rig.write_context(
        "test",
        json!({ "server": plain.url }),
        "--cluster-name prod",
    );
    rig.doctor("")
        .finds(&[NOT_DESCRIBED, "kubeconfig failed invalid_configuration"]);
    // The context's server is not the cluster that the command line names.
    rig.write_context("test", server.entry(json!({})), "--cluster-name prod");
    rig.doctor("--context test -i staging")
        .finds(&[NOT_DESCRIBED]);
    assert!(server.tokens().is_empty() && plain.actions().is_empty());
}

#[test]
fn eks_decides_where_the_token_goes_when_a_kubeconfig_disagrees() {
    let ((rig, server), old) = (Server::as_prod(), Server::start());
    rig.write_context("test", old.entry(json!({})), "--cluster-name prod");
    let diagnosis = rig.doctor("");
    diagnosis
        .finds(&["kubeconfig failed endpoint_mismatch", SENT])
        .stdout_has(&old.log.url)
        .stdout_has("[hidden]");
    assert_eq!(diagnosis.report["endpoint"], server.log.url);
    assert!(rig.aws.verify(&server.tokens()[0], "prod").is_ok());

    rig.write_context(
        "test",
        old.entry(json!({ "tls-server-name": "localhost" })),
        "--cluster-name prod",
    );
    rig.doctor("")
        .finds(&["kubeconfig failed endpoint_mismatch", SENT])
        .stdout_has("tunnel");
    assert!(old.log.actions().is_empty());
}

#[test]
fn a_contexts_connection_settings_are_honoured_or_named() {
    let ((rig, server), proxy) = (Server::as_prod(), Proxy::start());
    rig.write(".kube/certs/ca.pem", &server.ca);
    let no_data =
        |name: &str, value: Value| json!({ "certificate-authority-data": "", name: value });
    let invalid = "kubeconfig failed invalid_configuration";
    let unverified = "kubeconfig warning unverified_tls";
    // The settings, what is found when EKS describes the cluster, and what when it does not.
    let cases: [(Value, &[&str], &[&str]); 9] = [
        (
            no_data("certificate-authority", json!("certs/ca.pem")),
            &[SENT],
            &[SENT],
        ),
        (
            no_data("certificate-authority", json!("gone")),
            &[invalid, SENT],
            &["endpoint failed invalid_configuration"],
        ),
        (
            no_data("insecure-skip-tls-verify", json!(true)),
            &[unverified, SENT],
            &[unverified, SENT],
        ),
        (
            json!({ "insecure-skip-tls-verify": true }),
            &[invalid, SENT],
            &[invalid],
        ),
        (
            json!({ "certificate-authority-data": "Q0E=" }),
            &[invalid, SENT],
            &["endpoint failed invalid_configuration"],
        ),
        (
            json!({ "certificate-authority-data": Server::start().ca_data() }),
            &["kubeconfig failed wrong_certificate", SENT],
            &["endpoint failed wrong_certificate"],
        ),
        (json!({ "proxy-url": proxy.url }), &[SENT], &[SENT]),
        (
            json!({ "proxy-url": "socks5://127.0.0.1:1" }),
            &["endpoint failed unreachable"],
            &["endpoint failed unreachable"],
        ),
        (
            json!({ "tls-server-name": "other" }),
            &["endpoint failed wrong_certificate"],
            &["endpoint failed wrong_certificate"],
        ),
    ];
    for (settings, described, undescribed) in cases {
        rig.write_context("test", server.entry(settings), "--cluster-name prod");
        for (denied, expected) in [
            (vec![], described.to_vec()),
            (
                vec!["DescribeCluster"],
                [&[NOT_DESCRIBED], undescribed].concat(),
            ),
        ] {
            rig.aws.world().eks.denied = denied;
            rig.doctor("").finds(&expected);
            assert_eq!(!server.tokens().is_empty(), expected.contains(&SENT));
        }
    }
    assert_eq!(proxy.seen().len(), 4);
}

#[test]
fn a_context_named_by_arn_says_which_cluster_is_meant() {
    let (rig, server) = Server::as_prod();
    let with = |arn: &str, args: &str| {
        rig.write_context(&format!("arn:aws:eks:{arn}"), server.entry(json!({})), args);
        rig.doctor("")
    };
    let prod = "eu-west-1:111122223333:cluster/prod";
    with(prod, "--cluster-name prod --region us-east-2").finds(&[SENT]);
    assert_eq!(
        token_url(&server.tokens()[0]).unwrap().host_str(),
        Some("sts.us-east-2.amazonaws.com")
    );
    with(prod, "--cluster-name dev")
        .finds(&["cluster failed wrong_cluster_name", SENT])
        .stdout_has("--cluster-name prod");
    assert!(rig.aws.verify(&server.tokens()[0], "prod").is_ok());

    with("eu-west-1:111122223333:cluster/gone", "--cluster-name gone")
        .finds(&["cluster failed cluster_not_found"]);
    assert!(server.tokens().is_empty());
    rig.aws.world().calls.clear();
    with("eu-west-1:444455556666:cluster/prod", "--cluster-name prod")
        .finds(&["cluster not_run other_account", SENT]);
    assert_eq!(rig.aws.actions(), ["GetCallerIdentity"]);

    let id = "0a1b2c3d-0a1b-0a1b-0a1b-0a1b2c3d4e5f";
    rig.describe(&["id"], json!(id));
    rig.describe(&["outpostConfig"], json!({}));
    with(prod, &format!("--cluster-id {id}")).finds(&[SENT]);
    rig.doctor("--cluster-name prod")
        .finds(&["cluster warning wrong_cluster_name", SENT]);
    assert!(rig.aws.verify(&server.tokens().pop().unwrap(), id).is_ok());
}

#[test]
fn a_context_is_gathered_from_several_files_with_its_variables() {
    let (mut rig, server) = Server::as_prod();
    rig.write(
        ".aws/credentials",
        format!("[café]\n{}", rig.aws.user("ana").as_settings()),
    );
    let first = "\u{feff}current-context: café
contexts:
  - name: café
    context: {cluster: c, user: u}
users:
- name: u
  user:
    token: static
    exec:
      apiVersion: client.authentication.k8s.io/v1beta1
      command: aws-iam-authenticator
      args: [token, -i, prod]
      env: [{name: AWS_PROFILE, value: café}]"
        .replace('\n', "\r\n");
    let second = format!(
        "clusters:\n- name: c\n  cluster:\n    server: {}/\n    certificate-authority: ca.pem\n",
        server.log.url
    );
    rig.write("two/ca.pem", &server.ca);
    let paths = path_list(&[
        &rig.write("one/config", first),
        &rig.write("two/config", second),
    ]);
    let diagnosis = rig.sign_out().set("KUBECONFIG", paths).doctor("");
    diagnosis
        .finds(&["kubeconfig warning unsupported_setting", SENT])
        .stdout_has("user/ana")
        .stdout_has("`token` makes kubectl act");
    assert_eq!(diagnosis.report["context"], "café");
}

#[test]
fn a_tunnel_is_used_and_an_outgoing_authority_is_a_warning() {
    let authority = Authority::generate();
    let tunnel = Server {
        log: Simulator::start().listen(Some(&authority)),
        ca: authority.ca,
    };
    let rig = Rig::signed_in();
    rig.aws
        .cluster("prod", "https://localhost:1", &tunnel.ca_data());
    rig.write_context("prod", tunnel.entry(json!({})), "--cluster-name prod");
    rig.doctor("")
        .finds(&[SENT])
        .stdout_has("a tunnel to the cluster");
    assert!(!tunnel.tokens().is_empty());

    let both = base64::engine::general_purpose::STANDARD
        .encode(tunnel.ca.clone() + &Authority::generate().ca);
    rig.aws.cluster("prod", &tunnel.log.url, &both);
    rig.doctor("")
        .finds(&["kubeconfig warning outgoing_authority", SENT]);
}
