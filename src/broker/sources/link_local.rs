//! What the container endpoint and instance metadata have in common.

use std::time::Duration;

use serde_json::{Map, Value};

use crate::aws::call::Call;
use crate::aws::credentials::Credentials;
use crate::base::error::{Kind, Result};
use crate::base::text::shortened;
use crate::base::time::parse_json_time;
use crate::http::{Client, RetryPolicy};

/// A client for a service that is reached without a proxy, and answers at once or never.
pub fn client(client: &Client, attempts: u32, attempt_timeout: Duration) -> Client {
    client.direct(RetryPolicy {
        attempts,
        connect: attempt_timeout,
        read: attempt_timeout,
        ..client.retry_policy()
    })
}

/// Reads the credentials in a successful reply to `call`.
pub fn read_credentials(reply: &str, call: &Call) -> Result<Credentials> {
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

/// The field with one of these names, in any letter case: the programs that stand in for these
/// services differ.
fn field<'a>(json: &'a Map<String, Value>, names: &[&str]) -> &'a Value {
    for (key, value) in json {
        if names.iter().any(|name| key.eq_ignore_ascii_case(name)) {
            return value;
        }
    }
    &Value::Null
}
