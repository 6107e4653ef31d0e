//! What every call to AWS needs: an HTTP client, a region's endpoints and the time.

use std::path::PathBuf;
use std::rc::Rc;

use chrono::{DateTime, Utc};
use ekstoken_base::error::Result;
use ekstoken_base::http::{self, ClockSkew, RetryPolicy, Roots};
use ekstoken_base::names::{Endpoint, Region};
use ekstoken_base::time::Clock;

use super::config::{Origin, Settings};
use super::credentials::Credentials;
use super::endpoints::{Endpoints, Service};
use super::sigv4::Signing;

/// The command line's choices about how AWS is reached.
#[derive(Clone, Debug, Default)]
pub struct ClientOptions {
    pub ca_bundle: Option<PathBuf>,
    /// The AWS CLI's `--no-verify-ssl`.
    pub unverified_tls: bool,
    pub retry_policy: RetryPolicy,
}

/// The base of the STS, EKS and SSO clients. It holds no credentials, and making one does no I/O.
#[derive(Clone)]
pub struct AwsClient<'a> {
    /// Endpoint overrides are read from here when a service is called, so that an invalid one
    /// stops only the commands that would use it.
    settings: Rc<Settings<'a>>,
    http: http::Client,
    pub(super) endpoints: Endpoints,
    clock: Clock,
}

impl<'a> AwsClient<'a> {
    /// A client with no region. [`Self::for_region`] gives it one.
    pub fn new(settings: Settings<'a>, network: &ClientOptions, clock: Clock) -> Self {
        let roots = trusted_roots(network, &settings);
        Self {
            http: http::Client::new(roots, network.retry_policy, settings.env, clock),
            endpoints: Endpoints::new(None, &settings),
            settings: Rc::new(settings),
            clock,
        }
    }

    /// A client for another region, which shares this one's connections and settings.
    pub fn for_region(&self, region: &Region) -> Self {
        Self {
            endpoints: Endpoints::new(Some(region), &self.settings),
            ..self.clone()
        }
    }

    pub fn settings(&self) -> &Settings<'a> {
        &self.settings
    }

    pub fn http(&self) -> &http::Client {
        &self.http
    }

    pub(super) fn clock(&self) -> Clock {
        self.clock
    }

    pub fn now(&self) -> DateTime<Utc> {
        self.clock.now()
    }

    /// The error of this machine's clock, if a reply has shown one that matters.
    pub fn skew(&self) -> Option<ClockSkew> {
        self.http.skew()
    }

    /// The region, unless none is set or it is `aws-global`.
    pub fn region(&self) -> Option<&Region> {
        self.endpoints.region()
    }

    /// The region that requests are signed for, which is us-east-1 when there is no other.
    pub fn signing_region(&self) -> &Region {
        self.endpoints.signing_region()
    }

    /// The name of the region's partition, such as `aws-cn`.
    pub fn partition(&self) -> &'static str {
        self.endpoints.partition()
    }

    /// Where calls to a service go: the user's override, or else the public endpoint.
    pub fn endpoint(&self, service: Service) -> Result<Endpoint> {
        match self.endpoint_override(service)? {
            Some(endpoint) => Ok(endpoint),
            None => Ok(self.endpoints.public(service)),
        }
    }

    pub fn endpoint_override(&self, service: Service) -> Result<Option<Endpoint>> {
        service.endpoint_override(&self.settings)
    }

    /// The STS endpoint that a token names. Overrides do not apply to it.
    pub fn token_endpoint(&self) -> Endpoint {
        self.endpoints.for_token()
    }

    pub(super) fn signing<'s>(
        &'s self,
        service: &'static str,
        credentials: &'s Credentials,
    ) -> Signing<'s> {
        Signing {
            credentials,
            service,
            region: self.signing_region(),
            now: self.now(),
        }
    }
}

fn trusted_roots(network: &ClientOptions, settings: &Settings) -> Roots {
    if network.unverified_tls {
        return Roots::Unverified;
    }
    match ca_bundle(network, settings) {
        Some((path, origin)) => Roots::File {
            path,
            named_by: origin.to_string(),
        },
        None => Roots::System,
    }
}

/// The CA bundle that the user chose, looked for in the AWS CLI's order.
fn ca_bundle(network: &ClientOptions, settings: &Settings) -> Option<(PathBuf, Origin)> {
    if let Some(path) = &network.ca_bundle {
        return Some((path.clone(), Origin::Flag("--ca-bundle")));
    }
    if let Some(path) = settings.env.path("AWS_CA_BUNDLE") {
        return Some((path, Origin::Variable("AWS_CA_BUNDLE")));
    }
    if let Some(setting) = settings.profile.filled("ca_bundle") {
        let path = settings.env.expand(setting.whole());
        return Some((path, settings.profile.origin(setting)));
    }
    let path = settings.env.path("REQUESTS_CA_BUNDLE")?;
    Some((path, Origin::Variable("REQUESTS_CA_BUNDLE")))
}
