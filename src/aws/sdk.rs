//! Running aws-config's providers over our HTTP client, so that our proxies, root certificates and
//! retries apply to them too.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use aws_config::BehaviorVersion;
use aws_config::provider_config::ProviderConfig;
use aws_config::retry::RetryConfig;
use aws_smithy_async::rt::sleep::TokioSleep;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;

use super::call::Call;
use super::rejection::{self, Rejection};
use crate::base::error::{Error, Result};
use crate::base::names::{Endpoint, Region};
use crate::http::{Client, Response, RetryPolicy};

/// Why a request failed. It is shown in place of the SDK's own error, which can quote a reply's
/// body.
enum RequestFailure {
    Unanswered(Error),
    Rejected(Rejection),
}

/// The HTTP connector that aws-config's providers are given.
#[derive(Clone)]
pub struct Sdk {
    client: Client,
    endpoint_override: Option<Endpoint>,
    last_failure: Arc<Mutex<Option<RequestFailure>>>,
}

impl Sdk {
    /// With an `endpoint_override`, every request goes there. aws-config's providers have no
    /// setting for that.
    pub fn new(client: Client, endpoint_override: Option<Endpoint>) -> Self {
        Self {
            client,
            endpoint_override,
            last_failure: Arc::default(),
        }
    }

    /// For a link-local service, which is reached without a proxy and answers at once or never.
    pub fn link_local(client: &Client, attempts: u32, attempt_timeout: Duration) -> Self {
        let retry_policy = RetryPolicy {
            attempts,
            connect: attempt_timeout,
            read: attempt_timeout,
            ..client.retry_policy()
        };
        Self::new(client.direct(retry_policy), None)
    }

    pub fn provider_config(&self, region: &Region) -> ProviderConfig {
        ProviderConfig::empty()
            .with_behavior_version(Some(BehaviorVersion::latest()))
            .with_http_client(self.http_client())
            .with_region(Some(aws_config::Region::new(region.to_string())))
            .with_sleep_impl(TokioSleep::new())
            .with_retry_config(RetryConfig::disabled())
    }

    /// Waits for a provider's answer.
    pub fn run<T, E>(
        &self,
        call: &Call,
        answer: impl Future<Output = std::result::Result<T, E>>,
    ) -> Result<T> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()
            .map_err(Error::internal)?;
        if let Ok(value) = runtime.block_on(answer) {
            return Ok(value);
        }
        Err(match self.last_failure().take() {
            Some(RequestFailure::Unanswered(error)) => call.unanswered(error),
            Some(RequestFailure::Rejected(rejection)) => {
                call.rejected(&rejection, self.client.skew())
            }
            None => call.unreadable(),
        })
    }

    fn last_failure(&self) -> MutexGuard<'_, Option<RequestFailure>> {
        self.last_failure
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn http_client(&self) -> SharedHttpClient {
        let connector = SharedHttpConnector::new(self.clone());
        http_client_fn(move |_, _| connector.clone())
    }

    fn send(&self, request: HttpRequest) -> Result<Response> {
        let request = request.try_into_http1x().map_err(Error::internal)?;
        let mut request = request.map(|body| body.bytes().unwrap_or_default().to_vec());
        if let Some(endpoint) = &self.endpoint_override {
            let url = format!("{endpoint}{}", request.uri().path());
            *request.uri_mut() = url.parse().map_err(Error::internal)?;
        }
        self.client.send(&request, rejection::is_retryable)
    }
}

impl HttpConnector for Sdk {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let result = self.send(request);
        *self.last_failure() = match &result {
            Ok(reply) if reply.status().is_success() => None,
            Ok(reply) => Some(RequestFailure::Rejected(Rejection::read(reply))),
            Err(error) => Some(RequestFailure::Unanswered(error.clone())),
        };
        if let Ok(reply) = result
            && let Ok(reply) = HttpResponse::try_from(reply.map(SdkBody::from))
        {
            return HttpConnectorFuture::ready(Ok(reply));
        }
        HttpConnectorFuture::ready(Err(ConnectorError::other("no reply".into(), None)))
    }
}

impl fmt::Debug for Sdk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Sdk")
    }
}
