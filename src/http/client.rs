//! Sending one request, with retries inside a deadline.

use std::io::Cursor;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use ureq::http::Uri;
use ureq::tls::TlsConfig;
use ureq::{Agent, Proxy, SendBody};

use super::proxy::Proxies;
use super::request::{Request, Response};
use super::retry::{RetryPolicy, backoff};
use super::skew::ClockSkew;
use super::trust::Roots;
use crate::base::error::{Error, Kind, Result};
use crate::base::time::Clock;
use crate::os::env::Environment;
use crate::os::files::MIB;

const MAX_REPLY: u64 = 16 * MIB;

/// An HTTP client. It loads its root certificates on the first https request, because that takes
/// longer than the rest of a run.
#[derive(Clone)]
pub struct Client {
    retry_policy: RetryPolicy,
    roots: Roots,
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
            roots,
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

    /// A client for a cluster, which has its own certificate authority and may have its own proxy.
    pub fn for_cluster(
        &self,
        roots: Roots,
        proxy_url: Option<&str>,
        retry_policy: RetryPolicy,
    ) -> Self {
        let proxies = match proxy_url {
            Some(url) => Proxies::of_cluster(url),
            None => self.proxies.clone(),
        };
        Self {
            retry_policy,
            roots,
            proxies,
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
    pub fn send(&self, request: &Request, is_retryable: fn(&Response) -> bool) -> Result<Response> {
        let (proxy_name, proxy) = self.proxies.for_uri(request.uri())?.unzip();
        let agent = self.agent_for(request.uri(), proxy.as_ref())?;
        let deadline = Instant::now() + self.retry_policy.deadline;
        let mut attempt: u32 = 1;
        loop {
            let result = self.send_once(&agent, request, proxy.clone(), deadline);
            let may_retry = match &result {
                Ok(reply) => is_retryable(reply),
                Err(error) => is_retryable_failure(error),
            };
            let pause = backoff(attempt);
            let is_last_attempt =
                attempt >= self.retry_policy.attempts || Instant::now() + pause >= deadline;
            if !may_retry || is_last_attempt {
                return result.map_err(|error| unreachable(request.uri(), proxy_name, &error));
            }
            std::thread::sleep(pause);
            attempt += 1;
        }
    }

    fn agent_for(&self, uri: &Uri, proxy: Option<&Proxy>) -> Result<Agent> {
        let needs_tls = is_https(uri) || proxy.is_some_and(|proxy| is_https(proxy.uri()));
        if !needs_tls {
            return Ok(new_agent(TlsConfig::default()));
        }
        let agent = self
            .tls_agent
            .get_or_init(|| self.roots.tls().map(new_agent));
        agent.clone()
    }

    fn send_once(
        &self,
        agent: &Agent,
        request: &Request,
        proxy: Option<Proxy>,
        deadline: Instant,
    ) -> std::result::Result<Response, ureq::Error> {
        let request = agent
            .configure_request(sendable(request))
            .proxy(proxy)
            .timeout_global(Some(deadline.saturating_duration_since(Instant::now())))
            .timeout_connect(Some(self.retry_policy.connect))
            .timeout_recv_response(Some(self.retry_policy.read))
            .build();
        let (head, mut body) = agent.run(request)?.into_parts();
        if let Some(skew) = ClockSkew::from_headers(&head.headers, self.clock.now()) {
            self.skew.get_or_init(|| skew);
        }
        let body = body.with_config().limit(MAX_REPLY).read_to_vec()?;
        Ok(Response::from_parts(head, body))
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

fn is_https(uri: &Uri) -> bool {
    uri.scheme_str() == Some("https")
}

fn new_agent(tls: TlsConfig) -> Agent {
    crate::os::static_glibc::use_built_in_name_services();
    Agent::config_builder()
        .tls_config(tls)
        .proxy(None)
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("ekstoken/", env!("CARGO_PKG_VERSION")))
        .build()
        .into()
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

/// The error for a request that got no reply. It names only the host and port, because a URL's
/// query may hold a signature.
fn unreachable(uri: &Uri, proxy_name: Option<&str>, error: &ureq::Error) -> Error {
    let mut route = uri.host().unwrap_or_default().to_owned();
    if let Some(port) = uri.port() {
        route += &format!(":{port}");
    }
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
    let remedy = if is_certificate_fault {
        "If a proxy or a private CA signs for that host, put its certificate in AWS_CA_BUNDLE"
    } else {
        "Check the network, the region, HTTPS_PROXY and any endpoint override"
    };
    Error {
        is_certificate_fault,
        ..Kind::Unreachable.error(format!("cannot reach {route}: {reason}"), remedy)
    }
}
