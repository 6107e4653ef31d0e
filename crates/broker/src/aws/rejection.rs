//! Reading AWS's error replies.

use ekstoken_base::error::AwsError;
use ekstoken_base::http::{self, Response};
use ekstoken_base::text::shortened;
use serde_json::Value;

use super::xml::xml_text;

/// Codes that call for another attempt, whatever the status that they come with.
const RETRYABLE_CODES: [&str; 5] = [
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
    "RequestLimitExceeded",
    "IDPCommunicationError",
];

/// An error reply from AWS.
pub struct Rejection {
    pub(super) error: AwsError,
    /// The first line of AWS's message, which may quote a secret from the request.
    pub(super) message: String,
    pub(super) is_retryable: bool,
}

impl Rejection {
    /// Reads STS's XML, or the JSON of the other services.
    pub fn read(reply: &Response) -> Self {
        let body = String::from_utf8_lossy(reply.body());
        let json: Value = serde_json::from_str(&body).unwrap_or_default();

        let code = error_type_header(reply)
            .or_else(|| first_field(&json, &["__type", "code"]))
            .or_else(|| xml_text(&body, "Code"))
            .map(|code| bare_code(&code));
        let has_retryable_code = code
            .as_deref()
            .is_some_and(|code| RETRYABLE_CODES.contains(&code));

        let message = first_field(&json, &["message", "Message", "error_description"])
            .or_else(|| xml_text(&body, "Message"))
            .unwrap_or_default();
        // After a bad signature, the later lines quote the request with its session token.
        let first_line = message.lines().next().unwrap_or_default();

        Self {
            error: AwsError {
                status: reply.status().as_u16(),
                code,
            },
            message: first_line.to_owned(),
            is_retryable: has_retryable_code || http::has_retryable_status(reply),
        }
    }

    /// Whether the signature was refused for its date. STS says so only in the message: the code
    /// is the same as for a wrong key.
    pub fn is_mistimed_signature(&self) -> bool {
        self.message.contains("Signature expired")
            || self.message.contains("Signature not yet current")
    }
}

/// Whether a reply from AWS is a failure that another attempt may get past.
pub fn is_retryable(reply: &Response) -> bool {
    !reply.status().is_success() && Rejection::read(reply).is_retryable
}

fn error_type_header(reply: &Response) -> Option<String> {
    let value = reply.headers().get("x-amzn-errortype")?;
    value.to_str().ok().map(str::to_owned)
}

fn first_field(json: &Value, names: &[&str]) -> Option<String> {
    let text = names.iter().find_map(|name| json[name].as_str())?;
    Some(text.to_owned())
}

/// The `Code` in `namespace#Code:url`, where both the namespace and the URL are optional.
fn bare_code(full: &str) -> String {
    let without_url = full.split_once(':').map_or(full, |(start, _)| start);
    let code = without_url
        .rsplit_once('#')
        .map_or(without_url, |(_, end)| end);
    shortened(code, 60).into_owned()
}
