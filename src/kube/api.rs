//! The few calls that ekstoken makes to a cluster. None of them stores anything there.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::http::Request;

use crate::base::error::{Error, Kind, Result};
use crate::base::names::Endpoint;
use crate::base::text::{self, shortened};
use crate::http::Client;
use crate::http::RetryPolicy;
use crate::http::Roots;
use crate::http::has_retryable_status;
use crate::token::Token;

/// How to reach a cluster. Has no `Debug`: a proxy's URL may hold a password.
#[derive(Clone)]
pub struct Server {
    pub url: Endpoint,
    pub roots: Roots,
    pub proxy_url: Option<String>,
}

/// Reads a certificate authority as kubeconfigs and EKS give it: PEM, in base64.
pub fn authority(data: &str, named_by: String) -> Result<Roots> {
    match base64::engine::general_purpose::STANDARD
        .decode(data.split_whitespace().collect::<String>())
    {
        Ok(pem) => Ok(Roots::Pem {
            text: text::decode(pem),
            named_by,
        }),
        Err(_) => Err(Kind::Input.error(
            format!("{named_by} is not base64"),
            "Give the PEM certificate in base64",
        )),
    }
}

/// Why a cluster gave no answer to a question.
pub enum Fault {
    Unauthorized,
    Forbidden,
    NotFound,
    Other(Error),
}

pub type Answer<T> = std::result::Result<T, Fault>;

#[derive(Deserialize)]
pub struct User {
    pub username: String,
    #[serde(default)]
    pub groups: Vec<String>,
}

/// Something that an identity may or may not do.
#[derive(Clone, Copy)]
pub struct Action {
    pub verb: &'static str,
    pub group: &'static str,
    pub resource: &'static str,
}

#[derive(Clone)]
pub struct ClusterClient {
    client: Client,
    url: Endpoint,
}

/// A cluster, as the holder of one token sees it.
pub struct AuthenticatedClient {
    api: ClusterClient,
    token: Token,
}

impl ClusterClient {
    /// Takes only an https server, so that no token travels in the clear.
    pub fn new(server: &Server, client: &Client) -> Result<Self> {
        if !server.url.as_str().starts_with("https://") {
            return Err(Kind::Input.error(
                format!("{} is not https", server.url),
                "Use the cluster's https endpoint",
            ));
        }
        // A private endpoint is silent from outside, and every attempt would wait for it in full.
        let retry_policy = RetryPolicy {
            attempts: 2,
            ..client.retry_policy()
        };
        let client = client.for_cluster(
            server.roots.clone(),
            server.proxy_url.as_deref(),
            retry_policy,
        );
        Ok(Self {
            client,
            url: server.url.clone(),
        })
    }

    /// Connects with no token. A reply of any status proves the route and the certificate.
    pub fn reach(&self) -> Result<()> {
        let request = Request::get(format!("{}/version", self.url))
            .body(Vec::new())
            .map_err(Error::internal)?;
        self.client.send(&request, has_retryable_status).map(drop)
    }

    pub fn visit(&self, token: Token) -> AuthenticatedClient {
        AuthenticatedClient {
            api: self.clone(),
            token,
        }
    }
}

impl AuthenticatedClient {
    /// `None` where the cluster accepts the token but does not say as whom, as before Kubernetes 1.27.
    pub fn user(&self) -> Answer<Option<User>> {
        for version in ["authentication.k8s.io/v1", "authentication.k8s.io/v1beta1"] {
            let review = json!({ "apiVersion": version, "kind": "SelfSubjectReview" });
            match self.call::<User>(
                &format!("/apis/{version}/selfsubjectreviews"),
                Some(review),
                "/status/userInfo",
            ) {
                // A cluster authenticates a request before it looks at its path or its rights.
                Err(Fault::NotFound | Fault::Forbidden) => {}
                answer => return answer.map(Some),
            }
        }
        Ok(None)
    }

    /// With no namespace, whether it may do so in all of them.
    pub fn can_i(
        &self,
        Action {
            verb,
            group,
            resource,
        }: Action,
        namespace: Option<&str>,
    ) -> Answer<bool> {
        let version = "authorization.k8s.io/v1";
        let attributes =
            json!({ "verb": verb, "group": group, "resource": resource, "namespace": namespace });
        let review = json!({ "apiVersion": version, "kind": "SelfSubjectAccessReview", "spec": { "resourceAttributes": attributes } });
        self.call(
            &format!("/apis/{version}/selfsubjectaccessreviews"),
            Some(review),
            "/status/allowed",
        )
    }

    /// The data of the aws-auth ConfigMap, which is empty if there is none.
    pub fn aws_auth(&self) -> Answer<BTreeMap<String, String>> {
        match self.call(
            "/api/v1/namespaces/kube-system/configmaps/aws-auth",
            None,
            "/data",
        ) {
            Err(Fault::NotFound) => Ok(BTreeMap::new()),
            answer => answer.map(Option::unwrap_or_default),
        }
    }

    /// Posts `review`, or else gets. `field` is a JSON pointer into the reply.
    fn call<T: DeserializeOwned>(
        &self,
        path: &str,
        review: Option<Value>,
        field: &str,
    ) -> Answer<T> {
        let ClusterClient { client, url } = &self.api;
        let request = Request::builder()
            .method(if review.is_some() { "POST" } else { "GET" })
            .uri(format!("{url}{path}"))
            .header("authorization", format!("Bearer {}", self.token.expose()))
            .header("accept", "application/json")
            .header("content-type", "application/json")
            .body(
                review
                    .map(|review| review.to_string().into_bytes())
                    .unwrap_or_default(),
            );
        let reply = request
            .map_err(Error::internal)
            .and_then(|request| client.send(&request, has_retryable_status))
            .map_err(Fault::Other)?;

        // A server that quotes the request must not get the token into a report.
        let text = String::from_utf8_lossy(reply.body()).replace(self.token.expose(), "[hidden]");
        let body: Value = serde_json::from_str(&text).unwrap_or_default();
        let unexpected = |what: &str| {
            let remedy =
                "Try again, and check that nothing but the cluster answers at that address";
            Fault::Other(Kind::Rejected.error(format!("{url} answered {path} with {what}"), remedy))
        };
        match (reply.status().as_u16(), body["kind"] == "Status") {
            (200..300, _) => {
                serde_json::from_value(body.pointer(field).cloned().unwrap_or_default())
                    .map_err(|_| unexpected("a reply that is not Kubernetes'"))
            }
            (401, _) => Err(Fault::Unauthorized),
            // Any web server says these two. Only a cluster's word shows that the token was accepted.
            (403, true) => Err(Fault::Forbidden),
            (404, true) => Err(Fault::NotFound),
            (status, _) => Err(unexpected(&match body["message"].as_str() {
                Some(message) => format!("HTTP {status} ({})", shortened(message, 200)),
                None => format!("HTTP {status}"),
            })),
        }
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.resource)
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unauthorized => "the cluster answered 401 Unauthorized",
            Self::Forbidden => "the cluster answered 403 Forbidden",
            Self::NotFound => "the cluster answered 404 Not Found",
            Self::Other(error) => &error.cause,
        })
    }
}
