//! One call to a service, and the error that explains each way in which it can fail.

use aws_smithy_xml::decode::{Document, try_data};
use ekstoken_base::error::{AwsError, Error, Kind, Result};
use ekstoken_base::http::{self, Client, ClockSkew, Request, Response};
use ekstoken_base::iam::Identity;
use ekstoken_base::redact::Filter;
use ekstoken_base::text::shortened;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// The codes that a wrong clock can cause.
const CLOCK_CODES: [&str; 4] = [
    "SignatureDoesNotMatch",
    "InvalidSignatureException",
    "RequestTimeTooSkewed",
    "RequestExpired",
];

/// What an error message needs to know about a call.
pub struct Call<'a> {
    /// What is being asked, as in "STS AssumeRole for ARN".
    pub action: &'a str,
    /// The request's secrets, which are hidden if the reply quotes them.
    pub secrets: &'a [&'a str],
    /// The remedy for a rejection that has no more specific one.
    pub if_denied: &'a str,
}

impl Call<'_> {
    /// Sends the request, and returns the body of a successful reply.
    pub fn send(&self, client: &Client, request: &Request) -> Result<String> {
        self.send_retrying(client, request, is_retryable)
    }

    /// As [`Self::send`], with the caller's own rule for which replies get another attempt.
    pub(super) fn send_retrying(
        &self,
        client: &Client,
        request: &Request,
        is_retryable: impl FnMut(&Response) -> bool,
    ) -> Result<String> {
        let reply = client
            .send(request, is_retryable)
            .map_err(|error| self.unanswered(error))?;
        if !reply.status().is_success() {
            return Err(self.rejected(&Rejection::read(&reply), client.skew()));
        }
        Ok(String::from_utf8_lossy(reply.body()).into_owned())
    }

    /// Sends the request, and reads a successful reply as JSON.
    pub fn send_for_json<T: DeserializeOwned>(
        &self,
        client: &Client,
        request: &Request,
    ) -> Result<T> {
        let body = self.send(client, request)?;
        serde_json::from_str(&body).map_err(|_| self.unreadable())
    }

    /// The identity in a reply to GetCallerIdentity.
    pub fn identity_in(&self, reply: &str) -> Result<Identity> {
        let arn = xml_text(reply, "Arn").ok_or_else(|| self.unreadable())?;
        arn.parse().map_err(|_| {
            Kind::Rejected.error(
                format!(
                    "{} names the caller {}, which is not the ARN of a role or user",
                    self.action,
                    self.quoted(&arn)
                ),
                "Sign in as an IAM role or user, and check any endpoint override",
            )
        })
    }

    /// The error for a request that got no reply.
    pub(super) fn unanswered(&self, error: Error) -> Error {
        Error {
            cause: format!("{} failed: {}", self.action, error.cause),
            ..error
        }
    }

    /// The error for a successful reply that lacks what was asked for. It never quotes the body,
    /// which may hold credentials.
    pub fn unreadable(&self) -> Error {
        Kind::Rejected.error(
            format!("{} gave no usable answer", self.action),
            "Check any proxy and endpoint override",
        )
    }

    /// The error for an error reply.
    pub fn rejected(&self, rejection: &Rejection, skew: Option<ClockSkew>) -> Error {
        let code = rejection.error.code.as_deref().unwrap_or_default();
        let cause = format!("{} failed ({})", self.action, self.detail(rejection));
        let error = if rejection.is_retryable {
            Kind::Unreachable.error(format!("{cause}, after retries"), "Try again shortly")
        } else if let Some(skew) = skew
            && CLOCK_CODES.contains(&code)
        {
            Kind::Rejected.error(format!("{cause}; {skew}"), "Correct this machine's clock")
        } else if matches!(code, "ExpiredToken" | "ExpiredTokenException") {
            Kind::SignIn.error(cause, "Sign in again, or get new credentials")
        } else {
            Kind::Rejected.error(cause, self.remedy(code))
        };
        Error {
            aws: Some(rejection.error.clone()),
            ..error
        }
    }

    /// AWS's code and message, without the request's secrets.
    fn detail(&self, rejection: &Rejection) -> String {
        let mut detail = rejection.error.to_string();
        if !rejection.message.is_empty() {
            detail += &format!(": {}", self.quoted(&rejection.message));
        }
        detail.trim_end_matches('.').to_owned()
    }

    /// Text from a reply, made fit for a message.
    fn quoted(&self, text: &str) -> String {
        let filter = Filter {
            secrets: self.secrets,
            longest_word: None,
        };
        shortened(&filter.apply(text), 400).into_owned()
    }

    fn remedy(&self, code: &str) -> &str {
        match code {
            "SignatureDoesNotMatch" | "InvalidSignatureException" => {
                "Check that the secret key is the one that belongs to the key ID"
            }
            "InvalidClientTokenId" | "UnrecognizedClientException" => {
                "Check that the key is active, that its session token is set, \
                 and that the account has this region enabled"
            }
            "RegionDisabledException" => {
                "Activate STS in that region, or give another with --region"
            }
            "InvalidIdentityToken" => {
                "Check that the token is whole and current, and that the account has an OIDC \
                 provider for its issuer and audience"
            }
            "ValidationError" => {
                "Correct that value; a role assumed from another role lasts an hour at most"
            }
            _ => self.if_denied,
        }
    }
}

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
            // The Pod Identity agent answers in plain text.
            .or_else(|| is_plain_text(reply).then(|| body.to_string()))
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

fn is_plain_text(reply: &Response) -> bool {
    let content_type = reply.headers().get("content-type");
    content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/plain"))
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

/// The text of the first element with this name, unless it is empty. No name that ekstoken reads
/// appears twice in a reply.
pub fn xml_text(xml: &str, name: &str) -> Option<String> {
    let mut document = Document::new(xml);
    let mut element = document.next_start_element()?;
    while element.local() != name {
        element = document.next_start_element()?;
    }
    match try_data(&mut document.scoped_to(element)) {
        Ok(text) if !text.trim().is_empty() => Some(text.trim().to_owned()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error(status: u16, body: &str) -> Error {
        let reply = ureq::http::Response::builder()
            .status(status)
            .body(body.into())
            .unwrap();
        let call = Call {
            action: "Call",
            secrets: &["hush", ""],
            if_denied: "Ask",
        };
        call.rejected(&Rejection::read(&reply), None)
    }

    #[test]
    fn replies_map_to_exit_codes() {
        let throttled = error(400, "<Error><Code>Throttling</Code></Error>");
        assert_eq!(throttled.kind, Kind::Unreachable);
        assert_eq!(error(502, "<html>").kind, Kind::Unreachable);
        assert_eq!(error(403, "<Code>ExpiredToken</Code>").kind, Kind::SignIn);
        assert!(error(403, r#"{"__type":"com.aws#AccessDeniedException"}"#).is_access_denied());
    }

    #[test]
    fn a_reply_cannot_hand_a_secret_back() {
        let body = r#"{"message":"bad hush here\nx-amz-security-token:other"}"#;
        let message = error(403, body).to_string();
        assert_eq!(message, "Call failed (HTTP 403: bad [hidden] here). Ask.");
    }

    #[test]
    fn xml_is_read_through_layout_and_escapes() {
        let xml = "<?xml version='1.0'?>\n<R xmlns='x'>\n <Empty/>\n \
            <A><Token>\n a&#43;b&amp;c </Token></A></R>";
        assert_eq!(xml_text(xml, "Token").unwrap(), "a+b&c");
        assert_eq!(xml_text(xml, "Empty"), None);
        assert_eq!(xml_text(xml, "Absent"), None);
        assert_eq!(xml_text("<html", "A"), None);
    }
}
