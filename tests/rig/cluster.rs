//! One test's cluster: a real API server, which asks that test's simulator whose a token is.

use base64::Engine;
use serde_json::{Value, json};

use super::api_server::{ApiServer, kubeconfig};
use super::{Rig, Run};

pub struct Cluster {
    pub url: String,
    /// Its certificate authority, in PEM form.
    ca: String,
    server: Option<ApiServer>,
}

impl Cluster {
    /// The role `plan` may read everything, and the role `apply` may do anything.
    pub fn start(rig: &Rig) -> Self {
        Self::on(ApiServer::borrow(), rig)
    }

    /// As [`Self::start`], on a server whose metrics no other test has added to.
    pub fn start_unused(rig: &Rig) -> Self {
        Self::on(ApiServer::new(), rig)
    }

    fn on(server: ApiServer, rig: &Rig) -> Self {
        *server.aws.lock().unwrap() = rig.aws.clone();
        let cluster = Self {
            url: server.url.clone(),
            ca: server.authority.ca.clone(),
            server: Some(server),
        };
        let admin = cluster.kubeconfig(json!({ "token": "set-up" }));
        rig.write("cluster/admin", admin);
        rig.write("cluster/ca.pem", &cluster.ca);
        cluster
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
        base64::engine::general_purpose::STANDARD.encode(&self.ca)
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

impl Drop for Cluster {
    fn drop(&mut self) {
        if let Some(server) = self.server.take()
            && !std::thread::panicking()
        {
            server.give_back();
        }
    }
}
