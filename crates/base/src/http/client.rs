//! Sending one request, with retries inside a deadline.

use std::fmt;
use std::io::Cursor;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};
use ureq::http::{HeaderMap, Uri};
use ureq::tls::TlsConfig;
use ureq::unversioned::transport::{
    ConnectProxyConnector, Connector, SocksConnector, TcpConnector,
};
use ureq::{Agent, Proxy, SendBody};

use super::proxy::{HostResolver, Proxies, is_https};
use super::retry::{self, RetryPolicy, SendResult, backoff, with_resend};
use super::server::{NamedTls, Server};
use super::trust::Roots;
use crate::error::{Error, Kind, Result};
use crate::os::env::Environment;
use crate::os::files::MIB;
use crate::time::{Clock, parse_time, span};

/// The largest reply from AWS or a credential endpoint. Real ones are far smaller, and JSON that is
/// parsed into a tree can take 150 times its size.
const MAX_REPLY: u64 = MIB;
/// The largest reply from a cluster, which has room for a full ConfigMap with its escapes.
const MAX_CLUSTER_REPLY: u64 = 4 * MIB;
/// ureq fills its buffers with zeros for each connection, and for TLS twice. This size holds a
/// header with the longest token.
const BUFFER_SIZE: usize = 32 * 1024;

/// An HTTP client. It loads its root certificates on the first https request, because that takes
/// longer than the rest of a run.
#[derive(Clone)]
pub struct Client {
    retry_policy: RetryPolicy,
    max_reply: u64,
    roots: Roots,
    tls_server_name: Option<String>,
    proxies: Proxies,
    clock: Clock,
    tls_agent: Arc<OnceLock<Result<Agent>>>,
    /// Shared with every client that is made from this one.
    skew: Arc<OnceLock<ClockSkew>>,
}

impl Client {
    pub fn new(roots: Roots, retry_policy: RetryPolicy, env: &Environment, clock: Clock) -> Self {
        Self {
            retry_policy,
            max_reply: MAX_REPLY,
            roots,
            tls_server_name: None,
            proxies: Proxies::from_env(env),
            clock,
            tls_agent: Arc::default(),
            skew: Arc::default(),
        }
    }

    /// A client for link-local services, which no proxy can reach.
    pub fn direct(&self, retry_policy: RetryPolicy) -> Self {
        Self {
            retry_policy,
            proxies: Proxies::default(),
            ..self.clone()
        }
    }

    /// A client that reaches a cluster as a Kubernetes client with the variables `env` does.
    pub fn for_cluster(
        &self,
        server: &Server,
        env: &Environment,
        retry_policy: RetryPolicy,
    ) -> Self {
        Self {
            retry_policy,
            max_reply: MAX_CLUSTER_REPLY,
            roots: server.roots.clone(),
            tls_server_name: server.tls_server_name.clone(),
            proxies: Proxies::of_cluster(server.proxy_url.as_ref(), env),
            tls_agent: Arc::default(),
            ..self.clone()
        }
    }

    pub fn retry_policy(&self) -> RetryPolicy {
        self.retry_policy
    }

    /// The error of this machine's clock, if a reply has shown one that matters.
    pub fn skew(&self) -> Option<ClockSkew> {
        self.skew.get().copied()
    }

    /// Sends the request and returns the last reply, whatever its status.
    ///
    /// It is sent again after a network failure, and after a reply for which `is_retryable` holds.
    /// Redirects are not followed, so a secret goes only where it was addressed.
    pub fn send(
        &self,
        request: &Request,
        is_retryable: impl FnMut(&Response) -> bool,
    ) -> Result<Response> {
        let (proxy_name, proxy) = self.proxies.for_uri(request.uri())?.unzip();
        let agent = self.agent_for(request.uri(), proxy.as_ref())?;
        let budget_left = retry::time_left_for(request);
        let own_limit = self.retry_policy.deadline;
        let started = Instant::now();
        let attempt = Attempt {
            client: self.clone(),
            agent,
            request: request.clone(),
            proxy,
            deadline: started + budget_left.unwrap_or(own_limit).min(own_limit),
        };
        let outcome = self.retry(&attempt, is_retryable);
        if budget_left.is_some() {
            retry::spend(started.elapsed());
        }
        outcome.map_err(|error| match error {
            ureq::Error::BodyExceedsLimit(_) => too_large(request.uri(), self.max_reply),
            _ => unreachable(request.uri(), proxy_name, &error),
        })
    }

    fn retry(
        &self,
        attempt: &Attempt,
        mut is_retryable: impl FnMut(&Response) -> bool,
    ) -> SendResult {
        let mut count: u32 = 1;
        loop {
            let result = attempt.run();
            let may_retry = match &result {
                Ok(reply) => is_retryable(reply),
                Err(error) => is_retryable_failure(error),
            };
            let pause = backoff(count);
            let is_last_attempt = count >= self.retry_policy.attempts_after(&result)
                || Instant::now() + pause >= attempt.deadline;
            if !may_retry || is_last_attempt {
                return result;
            }
            std::thread::sleep(pause);
            count += 1;
        }
    }

    fn agent_for(&self, uri: &Uri, proxy: Option<&Proxy>) -> Result<Agent> {
        let needs_tls = is_https(uri) || proxy.is_some_and(|proxy| is_https(proxy.uri()));
        if !needs_tls {
            return Ok(new_agent(TlsConfig::default(), None));
        }
        let agent = self.tls_agent.get_or_init(|| {
            let tls = self.roots.tls()?;
            Ok(new_agent(tls, self.tls_server_name.clone()))
        });
        agent.clone()
    }
}

/// All that it takes to send a request, on any thread.
#[derive(Clone)]
struct Attempt {
    client: Client,
    agent: Agent,
    request: Request,
    proxy: Option<Proxy>,
    deadline: Instant,
}

impl Attempt {
    fn run(&self) -> SendResult {
        let policy = self.client.retry_policy;
        if policy.read.min(self.time_left()) <= policy.resend_after {
            return self.send();
        }
        let attempt = self.clone();
        with_resend(policy.resend_after, move || attempt.send())
    }

    fn send(&self) -> SendResult {
        let client = &self.client;
        let request = self
            .agent
            .configure_request(sendable(&self.request))
            .proxy(self.proxy.clone())
            .timeout_global(Some(self.time_left()))
            .timeout_connect(Some(client.retry_policy.connect))
            .timeout_recv_response(Some(client.retry_policy.read))
            .build();
        let (head, mut body) = self.agent.run(request)?.into_parts();
        if let Some(skew) = ClockSkew::from_headers(&head.headers, client.clock.now()) {
            client.skew.get_or_init(|| skew);
        }
        let body = body.with_config().limit(client.max_reply).read_to_vec()?;
        Ok(Response::from_parts(head, body))
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }
}

/// A copy of the request in ureq's form: a GET has no body, and any other states its length.
fn sendable(request: &Request) -> ureq::http::Request<SendBody<'static>> {
    let (mut head, bytes) = request.clone().into_parts();
    if head.method == "GET" {
        return ureq::http::Request::from_parts(head, SendBody::none());
    }
    head.headers.insert("content-length", bytes.len().into());
    let body = SendBody::from_owned_reader(Cursor::new(bytes));
    ureq::http::Request::from_parts(head, body)
}

fn new_agent(tls: TlsConfig, server_name: Option<String>) -> Agent {
    let config = Agent::config_builder()
        .input_buffer_size(BUFFER_SIZE)
        .output_buffer_size(BUFFER_SIZE)
        .max_response_header_size(BUFFER_SIZE - 1)
        .tls_config(tls)
        .proxy(None)
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("ekstoken/", env!("CARGO_PKG_VERSION")))
        .build();
    let connector =
        ().chain(SocksConnector::default())
            .chain(ConnectProxyConnector::default())
            .chain(TcpConnector::default())
            .chain(NamedTls::new(server_name));
    Agent::with_parts(config, connector, HostResolver)
}

fn is_retryable_failure(error: &ureq::Error) -> bool {
    !is_certificate_fault(error) && !matches!(error, ureq::Error::BodyExceedsLimit(_))
}

fn is_certificate_fault(error: &ureq::Error) -> bool {
    let tls_error = match error {
        ureq::Error::Rustls(tls) => Some(tls),
        ureq::Error::Io(io) => io
            .get_ref()
            .and_then(|inner| inner.downcast_ref::<rustls::Error>()),
        _ => None,
    };
    matches!(tls_error, Some(rustls::Error::InvalidCertificate(_)))
}

/// The only parts of a URL that a message names, because its query may hold a signature.
fn host_and_port(uri: &Uri) -> String {
    let host = uri.host().unwrap_or_default();
    match uri.port() {
        Some(port) => format!("{host}:{port}"),
        None => host.to_owned(),
    }
}

fn too_large(uri: &Uri, limit: u64) -> Error {
    let host = host_and_port(uri);
    let mebibytes = limit / MIB;
    Kind::Rejected.error(
        format!("the reply from {host} is over the limit of {mebibytes} MiB"),
        "Check the address, and any proxy or endpoint override",
    )
}

/// The error for a request that got no reply.
fn unreachable(uri: &Uri, proxy_name: Option<&str>, error: &ureq::Error) -> Error {
    let mut route = host_and_port(uri);
    if let Some(name) = proxy_name {
        route += &format!(" through the proxy in {name}");
    }
    let reason = match error {
        ureq::Error::Timeout(_) => "timed out".to_owned(),
        ureq::Error::Io(io) => io.to_string(),
        ureq::Error::BadUri(_) => "its URL is not valid".to_owned(),
        other => other.to_string(),
    };
    let is_certificate_fault = is_certificate_fault(error);
    let remedy = if is_certificate_fault && reason.contains("CriticalExtension") {
        "An intermediate certificate has a critical extension that rustls does not know: \
         add that intermediate itself to AWS_CA_BUNDLE"
    } else if is_certificate_fault {
        "If a proxy or a private CA signs for that host, put its certificate in AWS_CA_BUNDLE"
    } else {
        "Check the network, the region, HTTPS_PROXY and any endpoint override"
    };
    Error {
        is_certificate_fault,
        ..Kind::Unreachable.error(format!("cannot reach {route}: {reason}"), remedy)
    }
}

pub type Request = ureq::http::Request<Vec<u8>>;
pub type Response = ureq::http::Response<Vec<u8>>;

/// Builds a GET, or a POST when there is a body.
pub fn request(url: &str, headers: &[(&str, &str)], body: Option<String>) -> Result<Request> {
    let method = if body.is_some() { "POST" } else { "GET" };
    let mut builder = ureq::http::Request::builder().method(method).uri(url);
    for &(name, value) in headers {
        builder = builder.header(name, value);
    }
    let body = body.unwrap_or_default().into_bytes();
    builder.body(body).map_err(|_| {
        Kind::Input.error(
            "a token or a URL holds characters that HTTP cannot carry",
            "Sign in again, and check any endpoint override",
        )
    })
}

/// AWS accepts signatures that are up to five minutes off. Its SDKs report skew from four.
const MAX_HARMLESS_SKEW: TimeDelta = TimeDelta::minutes(4);

/// How far this machine's clock is ahead of a server's, when that is enough to matter.
#[derive(Clone, Copy, Debug)]
pub struct ClockSkew(TimeDelta);

impl ClockSkew {
    pub(super) fn from_headers(headers: &HeaderMap, now: DateTime<Utc>) -> Option<Self> {
        let date = String::from_utf8_lossy(headers.get("date")?.as_bytes());
        let skew = now - parse_time(&date)?;
        (skew.abs() > MAX_HARMLESS_SKEW).then_some(Self(skew))
    }
}

impl fmt::Display for ClockSkew {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let distance = span(self.0);
        let side = if self.0 > TimeDelta::zero() {
            "ahead of"
        } else {
            "behind"
        };
        write!(
            f,
            "clock skew: this machine is {distance} {side} the server"
        )
    }
}
