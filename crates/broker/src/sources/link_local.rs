//! Running aws-config's clients for the container endpoint and instance metadata.
//!
//! Their requests go through our HTTP client, which has the time limits and the retries, and whose
//! errors are the ones reported. Each call blocks, so aws-config needs no async runtime.

use std::fmt;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use aws_config::BehaviorVersion;
use aws_config::provider_config::ProviderConfig;
use aws_credential_types::provider::ProvideCredentials;
use aws_smithy_async::rt::sleep::{AsyncSleep, Sleep};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_runtime_api::http::StatusCode;
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::http::{Client, RetryPolicy};
use ekstoken_base::text::shortened;
use ekstoken_base::time::parse_json_time;
use serde_json::{Map, Value};

use crate::aws::call::Call;
use crate::aws::credentials::Credentials;

/// aws-config wants this header back with an IMDSv2 token.
pub const TOKEN_TTL_HEADER: (&str, &str) = ("x-aws-ec2-metadata-token-ttl-seconds", "21600");

/// Sends one of aws-config's requests, and gives the body of a successful reply.
type SendRequest = dyn Fn(&HttpRequest) -> Result<String> + Send + Sync;

/// What aws-config sends its requests through. It remembers how the last one went.
#[derive(Clone)]
pub struct Transport {
    send: Arc<SendRequest>,
    last_reply: Arc<Mutex<Option<Result<String>>>>,
}

impl Transport {
    pub fn new(send: impl Fn(&HttpRequest) -> Result<String> + Send + Sync + 'static) -> Self {
        Self {
            send: Arc::new(send),
            last_reply: Arc::default(),
        }
    }

    pub fn config(&self) -> ProviderConfig {
        let connector = SharedHttpConnector::new(self.clone());
        ProviderConfig::without_region()
            // Earlier versions extend the life of expired instance credentials.
            .with_behavior_version(Some(BehaviorVersion::latest()))
            .with_http_client(http_client_fn(move |_, _| connector.clone()))
            .with_sleep_impl(NoTimer)
    }

    /// The provider's credentials, or `None` if it gave up before it sent any request.
    pub fn credentials(
        &self,
        provider: &impl ProvideCredentials,
        call: &Call,
    ) -> Option<Result<Credentials>> {
        if let Some(Ok(credentials)) = complete(provider.provide_credentials()) {
            return Some(Ok(Credentials::from_sdk(&credentials)));
        }
        let mut last_reply = self
            .last_reply
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        Some(
            last_reply
                .take()?
                .and_then(|reply| read_irregular_reply(&reply, call)),
        )
    }
}

impl HttpConnector for Transport {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let reply = (self.send)(&request);
        *self
            .last_reply
            .lock()
            .unwrap_or_else(PoisonError::into_inner) = Some(reply.clone());
        let (Ok(body), Ok(status)) = (reply, StatusCode::try_from(200)) else {
            // aws-config does not retry this kind of error.
            let error = ConnectorError::other("the request failed".into(), None);
            return HttpConnectorFuture::ready(Err(error));
        };
        let mut response = HttpResponse::new(status, body.into());
        response
            .headers_mut()
            .insert(TOKEN_TTL_HEADER.0, TOKEN_TTL_HEADER.1);
        HttpConnectorFuture::ready(Ok(response))
    }
}

impl fmt::Debug for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Transport")
    }
}

/// aws-config insists on a timer. Its own limits never run out, since our client has ours.
#[derive(Debug)]
struct NoTimer;

impl AsyncSleep for NoTimer {
    fn sleep(&self, _: Duration) -> Sleep {
        Sleep::new(std::future::pending())
    }
}

/// The outcome of work that blocks in place of waiting, and so is done at the first poll.
pub fn complete<T>(work: impl Future<Output = T>) -> Option<T> {
    match pin!(work).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(outcome) => Some(outcome),
        Poll::Pending => None,
    }
}

/// A client for a service that is reached without a proxy, and answers at once or never.
pub fn client(client: &Client, attempts: u32, attempt_timeout: Duration) -> Client {
    client.direct(RetryPolicy {
        attempts,
        connect: attempt_timeout,
        read: attempt_timeout,
        ..client.retry_policy()
    })
}

/// Reads what aws-config rejects, and stand-ins for these services send: no `Token`, or an
/// `Expiration` that is absent or has an offset. Otherwise it says what is wrong with the reply.
pub fn read_irregular_reply(reply: &str, call: &Call) -> Result<Credentials> {
    let json: Map<String, Value> = serde_json::from_str(reply).unwrap_or_default();
    if let Some(code) = field(&json, &["Code"]).as_str()
        && code != "Success"
    {
        let cause = format!("{} failed ({})", call.action, shortened(code, 60));
        return Err(Kind::Rejected.error(cause, call.if_denied));
    }
    let key_id = field(&json, &["AccessKeyId"]).as_str();
    let secret_key = field(&json, &["SecretAccessKey"]).as_str();
    let (Some(key_id), Some(secret_key)) = (key_id, secret_key) else {
        return Err(call.unreadable());
    };
    let token = field(&json, &["Token", "SessionToken"]).as_str();
    let expiration = field(&json, &["Expiration", "ExpiresAt"]);
    let expires = parse_json_time(expiration);
    if expires.is_none() && !expiration.is_null() {
        let cause = format!("{} gave an Expiration that is not a time", call.action);
        return Err(Kind::Rejected.error(cause, call.if_denied));
    }
    Ok(Credentials::new(key_id, secret_key, token, expires))
}

/// The field with one of these names, in any letter case.
fn field<'a>(json: &'a Map<String, Value>, names: &[&str]) -> &'a Value {
    for (key, value) in json {
        if names.iter().any(|name| key.eq_ignore_ascii_case(name)) {
            return value;
        }
    }
    &Value::Null
}
