//! A real etcd and kube-apiserver on loopback, which ask the simulator whose a token is.

use std::net::TcpListener;
use std::process::{Child, Stdio};

use base64::Engine;
use serde_json::{Value, json};

use super::{CLUSTER, Rig, Run, tool};
use crate::simulator::{Authority, role_arn};

pub struct Cluster {
    pub url: String,
    pub authority: Authority,
    servers: Vec<Child>,
}

impl Cluster {
    /// The role `plan` may read everything, and the role `apply` may do anything.
    pub fn start(rig: &Rig) -> Self {
        // Another test may take a port between our choosing it and the server's binding it.
        let cluster = (0..3)
            .find_map(|attempt| Self::try_start(rig, attempt))
            .unwrap_or_else(|| panic!("{}", rig.read("cluster/log")));
        cluster
            .admin(
                rig,
                "create clusterrole reader --verb get,list,watch --resource *.*",
            )
            .ok();
        cluster.bind(rig, &role_arn("plan"), "reader");
        cluster.bind(rig, &role_arn("apply"), "cluster-admin");
        cluster
    }

    fn try_start(rig: &Rig, attempt: u8) -> Option<Self> {
        let ports = [(); 3].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [api, client, peer] = ports.map(|listener| listener.local_addr().unwrap().port());
        let mut cluster = Self {
            url: format!("https://127.0.0.1:{api}"),
            authority: Authority::generate(),
            servers: vec![],
        };
        rig.write("cluster/ca.pem", &cluster.authority.ca);
        rig.write("cluster/cert.pem", &cluster.authority.certificate);
        rig.write("cluster/key.pem", &cluster.authority.key);
        rig.write("cluster/tokens.csv", "set-up,admin,admin,system:masters\n");
        rig.write(
            "cluster/admin",
            cluster.kubeconfig(json!({ "token": "set-up" })),
        );
        rig.write(
            "cluster/webhook",
            kubeconfig(
                json!({ "server": format!("{}/webhook/{CLUSTER}", rig.aws.url) }),
                json!({}),
            ),
        );

        let etcd = format!(
            "--data-dir cluster/etcd{attempt} --listen-client-urls http://127.0.0.1:{client} \
             --advertise-client-urls http://127.0.0.1:{client} \
             --listen-peer-urls http://127.0.0.1:{peer}"
        );
        let api_server = format!(
            "--etcd-servers http://127.0.0.1:{client} --bind-address 127.0.0.1 \
             --advertise-address 127.0.0.1 --secure-port {api} --tls-cert-file cluster/cert.pem \
             --tls-private-key-file cluster/key.pem --service-cluster-ip-range 10.0.0.0/24 \
             --service-account-key-file cluster/cert.pem \
             --service-account-signing-key-file cluster/key.pem \
             --service-account-issuer https://localhost --authorization-mode RBAC \
             --endpoint-reconciler-type none --disable-admission-plugins ServiceAccount \
             --token-auth-file cluster/tokens.csv \
             --authentication-token-webhook-config-file cluster/webhook \
             --authentication-token-webhook-cache-ttl 0s"
        );
        let log = std::fs::File::options()
            .create(true)
            .append(true)
            .open(rig.path("cluster/log"))
            .unwrap();
        for (program, args) in [("etcd", etcd), ("kube-apiserver", api_server)] {
            cluster.servers.push(
                rig.command(tool(program), &args)
                    .stdout(Stdio::null())
                    .stderr(log.try_clone().unwrap())
                    .spawn()
                    .unwrap(),
            );
        }
        for _ in 0..400 {
            std::thread::sleep(std::time::Duration::from_millis(300));
            if cluster
                .servers
                .iter_mut()
                .any(|server| server.try_wait().unwrap().is_some())
            {
                break;
            }
            if ["get --raw /readyz", "get namespace default"]
                .iter()
                .all(|check| cluster.admin(rig, check).code == Some(0))
            {
                return Some(cluster);
            }
        }
        None
    }

    /// kubectl, as the administrator.
    pub fn admin<'a>(&self, rig: &'a Rig, args: &str) -> Run<'a> {
        rig.tool(
            "kubectl",
            &format!("--kubeconfig cluster/admin --request-timeout 30s {args}"),
        )
    }

    /// Gives the Kubernetes user of this ARN a cluster role.
    pub fn bind(&self, rig: &Rig, arn: &str, cluster_role: &str) {
        self.admin(
            rig,
            &format!(
                "create clusterrolebinding b{} --clusterrole {cluster_role} --user {arn}",
                fastrand::u32(..)
            ),
        )
        .ok();
    }

    pub fn ca_data(&self) -> String {
        base64::engine::general_purpose::STANDARD.encode(&self.authority.ca)
    }

    /// A kubeconfig with one context, `test`, for this user.
    pub fn kubeconfig(&self, user: Value) -> String {
        kubeconfig(
            json!({ "server": self.url, "certificate-authority-data": self.ca_data() }),
            user,
        )
    }

    /// Writes `~/.kube/config` with a user that runs `ekstoken ARGS`.
    pub fn use_exec(&self, rig: &Rig, version: &str, args: &str) {
        let version = format!("client.authentication.k8s.io/{version}");
        let exec = json!({
            "apiVersion": version,
            "command": "ekstoken",
            "args": shlex::split(args),
            "interactiveMode": "IfAvailable",
        });
        rig.write(".kube/config", self.kubeconfig(json!({ "exec": exec })));
    }
}

fn kubeconfig(cluster: Value, user: Value) -> String {
    json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "test",
        "clusters": [{ "name": "test", "cluster": cluster }],
        "users": [{ "name": "test", "user": user }],
        "contexts": [{ "name": "test", "context": { "cluster": "test", "user": "test" } }],
    })
    .to_string()
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for server in &mut self.servers {
            server.kill().and_then(|()| server.wait()).ok();
        }
    }
}
