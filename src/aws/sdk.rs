//! Runs aws-config's providers over our client, so that proxies, roots and retries apply to them too.

use std::fmt;
use std::sync::{Arc, Mutex};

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
use super::rejection::Rejection;
use crate::base::error::{Error, Result};
use crate::base::names::{Endpoint, Region};
use crate::http::{Client, Response};

/// What went wrong on the wire. The SDK's own errors are never shown: they can quote a reply's body.
enum Fault {
    Unsent(Error),
    Rejected(Rejection),
}

#[derive(Clone)]
pub struct Sdk {
    client: Client,
    redirect: Option<Endpoint>,
    fault: Arc<Mutex<Option<Fault>>>,
}

impl Sdk {
    pub fn over(client: Client) -> Self {
        Self {
            client,
            redirect: None,
            fault: Arc::default(),
        }
    }

    /// Sends every request to `endpoint`. aws-config's providers take no endpoint from us otherwise.
    pub fn redirected(self, endpoint: Option<Endpoint>) -> Self {
        Self {
            redirect: endpoint,
            ..self
        }
    }

    pub fn provider_config(&self, region: &Region) -> ProviderConfig {
        (ProviderConfig::empty()
            .with_behavior_version(Some(BehaviorVersion::latest()))
            .with_http_client(self.http_client()))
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
        runtime.block_on(answer).map_err(|_| {
            match self.fault.lock().ok().and_then(|mut fault| fault.take()) {
                Some(Fault::Unsent(error)) => call.unsent(error),
                Some(Fault::Rejected(rejection)) => rejection.into_error(call, self.client.skew()),
                None => call.unreadable(),
            }
        })
    }

    fn http_client(&self) -> SharedHttpClient {
        let connector = SharedHttpConnector::new(self.clone());
        http_client_fn(move |_, _| connector.clone())
    }

    fn send(&self, request: HttpRequest) -> Result<Response> {
        let mut request = request
            .try_into_http1x()
            .map_err(Error::internal)?
            .map(|body| body.bytes().unwrap_or_default().to_vec());
        if let Some(endpoint) = &self.redirect {
            let url = format!("{endpoint}{}", request.uri().path());
            *request.uri_mut() = url.parse().map_err(Error::internal)?;
        }
        self.client.send(&request)
    }
}

impl HttpConnector for Sdk {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let outcome = self.send(request);
        if let Ok(mut fault) = self.fault.lock() {
            *fault = match &outcome {
                Ok(reply) => {
                    (!reply.status().is_success()).then(|| Fault::Rejected(Rejection::read(reply)))
                }
                Err(error) => Some(Fault::Unsent(error.clone())),
            };
        }
        let reply = outcome
            .ok()
            .and_then(|reply| HttpResponse::try_from(reply.map(SdkBody::from)).ok());
        HttpConnectorFuture::ready(
            reply.ok_or_else(|| ConnectorError::other("no reply".into(), None)),
        )
    }
}

impl fmt::Debug for Sdk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Sdk")
    }
}
