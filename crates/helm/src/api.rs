//! The few calls that ekstoken makes to a cluster. None of them stores anything there.

use std::collections::BTreeMap;
use std::fmt;

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::http::{self, Client, Response, RetryPolicy, Server, has_retryable_status};
use ekstoken_base::names::Endpoint;
use ekstoken_base::os::env::Environment;
use ekstoken_base::redact::redact;
use ekstoken_base::text::shortened;
use ekstoken_base::token::Token;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const JSON: &str = "application/json";
/// Asks for a list without its objects' contents, so that no Secret is read.
const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";

/// Why a call to a cluster failed.
pub enum ApiError {
    Unauthorized,
    Forbidden,
    NotFound,
    Other(Error),
}

pub type ApiResult<T> = Result<T, ApiError>;

/// The Kubernetes user that a token stands for.
#[derive(Deserialize)]
pub struct User {
    pub username: String,
    #[serde(default)]
    pub groups: Vec<String>,
}

// Replies are read into these types and never into a tree, which takes many times their size.

#[derive(Deserialize)]
struct Review<T> {
    status: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SubjectStatus {
    user_info: User,
}

#[derive(Deserialize)]
struct AccessStatus {
    allowed: bool,
}

#[derive(Deserialize)]
struct ConfigMap {
    data: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize)]
struct List {
    /// An empty list of metadata has null here.
    items: Option<Vec<Item>>,
}

#[derive(Deserialize)]
struct Item {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
}

#[derive(Deserialize)]
struct GroupList {
    groups: Vec<Metadata>,
}

/// The body of an error reply.
#[derive(Default, Deserialize)]
struct Failure {
    kind: Option<String>,
    message: Option<String>,
}

/// Something that an identity may or may not do.
#[derive(Clone, Copy)]
pub struct Action {
    pub verb: &'static str,
    pub group: &'static str,
    pub resource: &'static str,
}

impl Action {
    pub const fn new(verb: &'static str, group: &'static str, resource: &'static str) -> Self {
        Self {
            verb,
            group,
            resource,
        }
    }
}

/// Makes clients that take the same route as a Kubernetes client with these variables.
#[derive(Clone, Copy)]
pub struct Dialer<'a> {
    http: &'a Client,
    env: &'a Environment,
}

/// A client for one cluster's API server. It holds no token.
#[derive(Clone)]
pub struct ClusterClient {
    client: Client,
    url: Endpoint,
}

/// A client that sends one token with every call.
pub struct AuthenticatedClient {
    cluster: ClusterClient,
    token: Token,
}

impl<'a> Dialer<'a> {
    pub fn new(http: &'a Client, env: &'a Environment) -> Self {
        Self { http, env }
    }

    /// Takes only an https server, so that no token travels in the clear.
    pub fn client(self, server: &Server) -> Result<ClusterClient> {
        if !server.url.as_str().starts_with("https://") {
            return Err(Kind::Input.error(
                format!("{} is not https", server.url),
                "Use the cluster's https endpoint",
            ));
        }
        // A private endpoint is silent from outside, and every attempt would wait for it in full.
        let retry_policy = RetryPolicy {
            attempts: 2,
            ..self.http.retry_policy()
        };
        Ok(ClusterClient {
            client: self.http.for_cluster(server, self.env, retry_policy),
            url: server.url.clone(),
        })
    }
}

impl ClusterClient {
    /// Connects with no token. A reply of any status proves the route and the certificate.
    pub fn reach(&self) -> Result<()> {
        let request = http::request(&format!("{}/version", self.url), &[], None)?;
        self.client.send(&request, has_retryable_status)?;
        Ok(())
    }

    pub fn with_token(&self, token: Token) -> AuthenticatedClient {
        AuthenticatedClient {
            cluster: self.clone(),
            token,
        }
    }
}

impl AuthenticatedClient {
    /// The user that the cluster takes the token for. `None` when it accepts the token but does
    /// not say as whom, as before Kubernetes 1.27.
    pub fn user(&self) -> ApiResult<Option<User>> {
        for version in ["authentication.k8s.io/v1", "authentication.k8s.io/v1beta1"] {
            let path = format!("/apis/{version}/selfsubjectreviews");
            let review = json!({ "apiVersion": version, "kind": "SelfSubjectReview" });
            match self.call::<Review<SubjectStatus>>(&path, Some(review)) {
                Ok(review) => return Ok(Some(review.status.user_info)),
                // A cluster authenticates a request before it looks at its path or its rights.
                Err(ApiError::NotFound | ApiError::Forbidden) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// Whether the action is allowed in the namespace, or in every namespace if none is given.
    pub fn can_i(&self, action: Action, namespace: Option<&str>) -> ApiResult<bool> {
        let version = "authorization.k8s.io/v1";
        let attributes = json!({
            "verb": action.verb,
            "group": action.group,
            "resource": action.resource,
            "namespace": namespace,
        });
        let review = json!({
            "apiVersion": version,
            "kind": "SelfSubjectAccessReview",
            "spec": { "resourceAttributes": attributes },
        });
        let path = format!("/apis/{version}/selfsubjectaccessreviews");
        let review: Review<AccessStatus> = self.call(&path, Some(review))?;
        Ok(review.status.allowed)
    }

    pub fn api_groups(&self) -> ApiResult<Vec<String>> {
        let list: GroupList = self.call("/apis", None)?;
        Ok(list.groups.into_iter().map(|group| group.name).collect())
    }

    pub fn namespaces(&self) -> ApiResult<Vec<String>> {
        self.names("/api/v1/namespaces")
    }

    /// Whether any object matches the selector, in the namespace or with `None` across all of them.
    pub fn has_any(
        &self,
        resource: &str,
        namespace: Option<&str>,
        selector: &str,
    ) -> ApiResult<bool> {
        let scope = match namespace {
            Some(name) => format!("/namespaces/{name}"),
            None => String::new(),
        };
        let path = format!("/api/v1{scope}/{resource}?labelSelector={selector}&limit=1");
        Ok(!self.names(&path)?.is_empty())
    }

    /// The data of the aws-auth ConfigMap, which is empty if there is none.
    pub fn aws_auth(&self) -> ApiResult<BTreeMap<String, String>> {
        let path = "/api/v1/namespaces/kube-system/configmaps/aws-auth";
        match self.call(path, None) {
            Ok(ConfigMap { data }) => Ok(data.unwrap_or_default()),
            Err(ApiError::NotFound) => Ok(BTreeMap::new()),
            Err(error) => Err(error),
        }
    }

    fn names(&self, path: &str) -> ApiResult<Vec<String>> {
        let list: List = self.read_reply(path, self.send(path, METADATA_ONLY, None))?;
        let items = list.items.into_iter().flatten();
        Ok(items.map(|item| item.metadata.name).collect())
    }

    /// Makes a GET, or a POST when there is a body.
    fn call<T: DeserializeOwned>(&self, path: &str, body: Option<Value>) -> ApiResult<T> {
        self.read_reply(path, self.send(path, JSON, body))
    }

    fn read_reply<T: DeserializeOwned>(&self, path: &str, reply: Result<Response>) -> ApiResult<T> {
        let reply = reply.map_err(ApiError::Other)?;
        let text = String::from_utf8_lossy(reply.body());
        let failure: Failure = serde_json::from_str(&text).unwrap_or_default();
        // Any web server may say 403 or 404. Only a cluster's own shows that it took the token.
        let is_from_cluster = failure.kind.as_deref() == Some("Status");
        let unexpected = match reply.status().as_u16() {
            200..300 => match serde_json::from_str(&text) {
                Ok(value) => return Ok(value),
                Err(_) => "a reply that is not Kubernetes'".to_owned(),
            },
            401 => return Err(ApiError::Unauthorized),
            403 if is_from_cluster => return Err(ApiError::Forbidden),
            404 if is_from_cluster => return Err(ApiError::NotFound),
            status => match &failure.message {
                Some(message) => format!("HTTP {status} ({})", shortened(&redact(message), 200)),
                None => format!("HTTP {status}"),
            },
        };
        Err(ApiError::Other(Kind::Rejected.error(
            format!("{} answered {path} with {unexpected}", self.cluster.url),
            "Try again, and check that nothing but the cluster answers at that address",
        )))
    }

    fn send(&self, path: &str, accept: &str, body: Option<Value>) -> Result<Response> {
        let url = format!("{}{path}", self.cluster.url);
        let bearer = format!("Bearer {}", self.token.expose());
        let headers = [
            ("authorization", bearer.as_str()),
            ("accept", accept),
            ("content-type", JSON),
        ];
        let request = http::request(&url, &headers, body.as_ref().map(Value::to_string))?;
        self.cluster.client.send(&request, has_retryable_status)
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.resource)
    }
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Unauthorized => "the cluster answered 401 Unauthorized",
            Self::Forbidden => "the cluster answered 403 Forbidden",
            Self::NotFound => "the cluster answered 404 Not Found",
            Self::Other(error) => &error.cause,
        })
    }
}
