//! A real etcd and kube-apiserver on loopback. They take seconds of processor time to start, so
//! each pair serves one test after another.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{CLUSTER, Rig, Run, tool};
use crate::simulator::{Authority, Simulator, role_arn, serve};

static IDLE: Mutex<Vec<ApiServer>> = Mutex::new(Vec::new());

/// Ends both servers and removes their folder once stdin closes, however the tests end.
const SUPERVISOR: &str = r#"$1 2>>log & etcd=$!
$2 2>>log & api=$!
cat
kill -9 $etcd $api
wait
rm -rf "$HOME""#;

pub struct ApiServer {
    pub url: String,
    pub authority: Authority,
    /// The AWS that is asked whose a token is.
    pub aws: Arc<Mutex<Simulator>>,
    etcd_url: String,
    /// The keys that etcd holds between tests.
    clean_keys: BTreeSet<String>,
    _supervisor: Child,
    home: Rig,
}

impl ApiServer {
    /// A server that nothing else uses, and that holds only what a new one does.
    pub fn borrow() -> Self {
        let idle = IDLE.lock().unwrap().pop();
        idle.unwrap_or_else(Self::new)
    }

    pub fn new() -> Self {
        // Another test may take a port between our choosing it and the server's binding it.
        let server = (0..3).find_map(|_| Self::start());
        server.expect("kube-apiserver did not start")
    }

    /// Removes what a test has added. A server that has lost one of its objects is not used again.
    pub fn give_back(self) {
        let keys = self.keys();
        for key in keys.difference(&self.clean_keys) {
            self.etcdctl(&format!("del {key}")).ok();
        }
        if keys.is_superset(&self.clean_keys) {
            IDLE.lock().unwrap().push(self);
        }
    }

    fn start() -> Option<Self> {
        let ports = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [api, client, peer] = ports.map(|listener| listener.local_addr().unwrap().port());
        let (url, etcd_url) = (
            format!("https://127.0.0.1:{api}"),
            format!("http://127.0.0.1:{client}"),
        );
        let home = Rig::new();
        let aws = Arc::new(Mutex::new(home.aws.clone()));
        let current = aws.clone();
        let relay = serve(None, move |request| current.lock().unwrap().handle(request));

        let authority = Authority::generate();
        home.write("ca.pem", &authority.ca);
        home.write("cert.pem", &authority.certificate);
        home.write("key.pem", &authority.key);
        home.write("tokens.csv", "set-up,admin,admin,system:masters\n");
        let cluster = json!({ "server": url, "certificate-authority": "ca.pem" });
        home.write("admin", kubeconfig(cluster, json!({ "token": "set-up" })));
        let webhook = json!({ "server": format!("{relay}/webhook/{CLUSTER}") });
        home.write("webhook", kubeconfig(webhook, json!({})));

        let etcd = format!(
            "{} --data-dir etcd --listen-client-urls {etcd_url} --advertise-client-urls {etcd_url} \
             --listen-peer-urls http://127.0.0.1:{peer}",
            tool("etcd").display()
        );
        let api_server = format!(
            "{} --etcd-servers {etcd_url} --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
             --secure-port {api} --tls-cert-file cert.pem --tls-private-key-file key.pem \
             --service-cluster-ip-range 10.0.0.0/24 --service-account-key-file cert.pem \
             --service-account-signing-key-file key.pem --service-account-issuer https://localhost \
             --authorization-mode RBAC --endpoint-reconciler-type none \
             --disable-admission-plugins ServiceAccount --token-auth-file tokens.csv \
             --authentication-token-webhook-config-file webhook \
             --authentication-token-webhook-cache-ttl 0s",
            tool("kube-apiserver").display()
        );
        let mut supervisor = home.command("sh", "-c");
        supervisor.args([SUPERVISOR, "sh", &etcd, &api_server]);
        supervisor.stdin(Stdio::piped()).stdout(Stdio::null());
        let mut server = Self {
            url,
            authority,
            aws,
            etcd_url,
            clean_keys: BTreeSet::new(),
            _supervisor: supervisor.stderr(Stdio::null()).spawn().unwrap(),
            home,
        };
        if !server.becomes_ready() {
            return None;
        }
        let (plan, apply) = (role_arn("plan"), role_arn("apply"));
        for args in [
            "create clusterrole reader --verb get,list,watch --resource *.*",
            &format!("create clusterrolebinding plan --clusterrole reader --user {plan}"),
            &format!("create clusterrolebinding apply --clusterrole cluster-admin --user {apply}"),
        ] {
            server.kubectl(args).ok();
        }
        server.clean_keys = server.keys();
        Some(server)
    }

    fn becomes_ready(&self) -> bool {
        for _ in 0..240 {
            std::thread::sleep(std::time::Duration::from_millis(500));
            let checks = ["get --raw /readyz", "get namespace default"];
            if checks.iter().all(|args| self.kubectl(args).code == Some(0)) {
                return true;
            }
            if self.home.read("log").contains("address already in use") {
                return false;
            }
        }
        panic!("{}", self.home.read("log"))
    }

    fn keys(&self) -> BTreeSet<String> {
        let listed = self.etcdctl("get /registry --prefix --keys-only");
        let keys = listed.ok().stdout.split_whitespace();
        keys.map(str::to_owned).collect()
    }

    fn etcdctl(&self, args: &str) -> Run<'_> {
        let args = format!("--endpoints {} --command-timeout 60s {args}", self.etcd_url);
        self.home.tool("etcdctl", &args)
    }

    fn kubectl(&self, args: &str) -> Run<'_> {
        let args = format!("--kubeconfig admin --request-timeout 30s {args}");
        self.home.tool("kubectl", &args)
    }
}

/// A kubeconfig with one context, `test`.
pub fn kubeconfig(cluster: Value, user: Value) -> String {
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "clusters": [{ "name": "test", "cluster": cluster }],
        "users": [{ "name": "test", "user": user }],
        "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "test" } }],
    })
    .to_string()
}
