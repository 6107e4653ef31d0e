//! Sending one request, with retries inside a deadline.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use chrono::TimeDelta;
use ureq::Agent;
use ureq::tls::TlsConfig;

use super::Roots;
use super::proxy::Proxies;
use crate::aws::rejection::Rejection;
use crate::base::error::{Error, Kind, Result};
use crate::os::env::Environment;
use crate::os::files::MIB;
use crate::os::host::Clock;

pub type Request = ureq::http::Request<Vec<u8>>;
pub type Response = ureq::http::Response<Vec<u8>>;

const MAX_REPLY: u64 = 16 * MIB;
/// AWS takes signatures up to five minutes off. Its SDKs speak of skew from four.
const NOTABLE_SKEW: TimeDelta = TimeDelta::minutes(4);

/// How long one call may take.
#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    /// For all attempts together.
    pub deadline: Duration,
    pub attempts: u32,
    pub connect: Duration,
    pub read: Duration,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self {
            deadline: Duration::from_secs(20),
            attempts: 5,
            connect: Duration::from_secs(5),
            read: Duration::from_secs(10),
        }
    }
}

/// Costs nothing until it sends: loading the roots takes longer than the rest of a run.
#[derive(Clone)]
pub struct Client {
    pub retry_policy: RetryPolicy,
    roots: Roots,
    proxies: Proxies,
    clock: Clock,
    secure_agent: Arc<OnceLock<Result<Agent>>>,
    skew: Arc<OnceLock<TimeDelta>>,
}

impl Client {
    pub fn new(roots: Roots, retry_policy: RetryPolicy, env: &Environment, clock: Clock) -> Self {
        Self {
            retry_policy,
            roots,
            proxies: Proxies::from_env(env),
            clock,
            secure_agent: Arc::default(),
            skew: Arc::default(),
        }
    }

    /// For link-local services, which no proxy can reach.
    pub fn direct(&self, retry_policy: RetryPolicy) -> Self {
        Self {
            retry_policy,
            proxies: Proxies::default(),
            ..self.clone()
        }
    }

    /// For a cluster, which has an authority of its own and may have a proxy of its own.
    pub fn for_cluster(
        &self,
        roots: Roots,
        proxy_url: Option<&str>,
        retry_policy: RetryPolicy,
    ) -> Self {
        let proxies = proxy_url.map_or_else(|| self.proxies.clone(), Proxies::of_cluster);
        Self {
            retry_policy,
            roots,
            proxies,
            secure_agent: Arc::default(),
            ..self.clone()
        }
    }

    /// Says how far off this machine's clock is, if a reply's date showed it to be far enough to matter.
    pub fn skew(&self) -> Option<String> {
        let skew = *self.skew.get()?;
        let side = if skew > TimeDelta::zero() {
            "ahead of"
        } else {
            "behind"
        };
        Some(format!(
            "clock skew: this machine is {} {side} the server",
            crate::base::text::span(skew)
        ))
    }

    /// Returns the last reply whatever its status. Redirects are not followed, so a secret goes only where it is sent.
    pub fn send(&self, request: &Request) -> Result<Response> {
        let proxy = self.proxies.for_uri(request.uri())?;
        let secure = [
            Some(request.uri()),
            proxy.as_ref().map(|(_, proxy)| proxy.uri()),
        ]
        .iter()
        .flatten()
        .any(|uri| uri.scheme_str() == Some("https"));
        let agent = match secure {
            true => self
                .secure_agent
                .get_or_init(|| self.roots.tls().map(agent))
                .clone()?,
            false => agent(TlsConfig::default()),
        };
        let end = Instant::now() + self.retry_policy.deadline;
        let mut attempt: u32 = 1;
        loop {
            let outcome = self.attempt(
                &agent,
                request,
                proxy.as_ref().map(|(_, proxy)| proxy.clone()),
                end,
            );
            let may_pass = match &outcome {
                Ok(reply) => !reply.status().is_success() && Rejection::read(reply).is_retryable(),
                Err(error) => {
                    !is_certificate_fault(error)
                        && !matches!(error, ureq::Error::BodyExceedsLimit(_))
                }
            };
            // From 100 ms, doubling, and spread so that parallel callers do not return together.
            let pause =
                Duration::from_millis(50 << attempt.min(6)).mul_f64(0.5 + fastrand::f64() / 2.0);
            if !may_pass || attempt >= self.retry_policy.attempts || Instant::now() + pause >= end {
                return outcome
                    .map_err(|error| unreachable(request, proxy.map(|(name, _)| name), &error));
            }
            std::thread::sleep(pause);
            attempt += 1;
        }
    }

    fn attempt(
        &self,
        agent: &Agent,
        request: &Request,
        proxy: Option<ureq::Proxy>,
        end: Instant,
    ) -> std::result::Result<Response, ureq::Error> {
        let (parts, body) = request.clone().into_parts();
        let body = if parts.method == "GET" {
            ureq::SendBody::none()
        } else {
            ureq::SendBody::from_owned_reader(std::io::Cursor::new(body))
        };
        let mut sent = ureq::http::Request::from_parts(parts, body);
        if request.method() != "GET" {
            sent.headers_mut()
                .insert("content-length", request.body().len().into());
        }
        let sent = (agent.configure_request(sent).proxy(proxy))
            .timeout_global(Some(end.saturating_duration_since(Instant::now())))
            .timeout_connect(Some(self.retry_policy.connect))
            .timeout_recv_response(Some(self.retry_policy.read));
        let (parts, mut body) = agent.run(sent.build())?.into_parts();
        let date = parts
            .headers
            .get("date")
            .and_then(|date| crate::base::text::parse_time(date.to_str().ok()?));
        if let Some(skew) = date
            .map(|date| self.clock.now() - date)
            .filter(|skew| skew.abs() > NOTABLE_SKEW)
        {
            self.skew.get_or_init(|| skew);
        }
        Ok(Response::from_parts(
            parts,
            body.with_config().limit(MAX_REPLY).read_to_vec()?,
        ))
    }
}

fn agent(tls: TlsConfig) -> Agent {
    crate::os::static_glibc::use_built_in_name_services();
    let config = Agent::config_builder()
        .tls_config(tls)
        .proxy(None)
        .http_status_as_error(false)
        .max_redirects(0);
    config
        .user_agent(concat!("ekstoken/", env!("CARGO_PKG_VERSION")))
        .build()
        .into()
}

fn is_certificate_fault(error: &ureq::Error) -> bool {
    let tls = match error {
        ureq::Error::Rustls(tls) => Some(tls),
        ureq::Error::Io(io) => io
            .get_ref()
            .and_then(|inner| inner.downcast_ref::<rustls::Error>()),
        _ => None,
    };
    matches!(tls, Some(rustls::Error::InvalidCertificate(_)))
}

/// Names the host alone: a URL's query may hold a signature.
fn unreachable(request: &Request, proxy: Option<&str>, error: &ureq::Error) -> Error {
    let host = request.uri().host().unwrap_or_default();
    let port = request
        .uri()
        .port()
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    let route = proxy
        .map(|name| format!(" through the proxy in {name}"))
        .unwrap_or_default();
    let reason = match error {
        ureq::Error::Timeout(_) => "timed out".to_owned(),
        ureq::Error::Io(io) => io.to_string(),
        ureq::Error::BadUri(_) => "its URL is not valid".to_owned(),
        other => other.to_string(),
    };
    let is_certificate_fault = is_certificate_fault(error);
    let remedy = match is_certificate_fault {
        true => {
            "If a proxy or a private CA signs for that host, put its certificate in AWS_CA_BUNDLE"
        }
        false => "Check the network, the region, HTTPS_PROXY and any endpoint override",
    };
    Error {
        is_certificate_fault,
        ..Kind::Unreachable.error(
            format!("cannot reach {host}{port}{route}: {reason}"),
            remedy,
        )
    }
}
