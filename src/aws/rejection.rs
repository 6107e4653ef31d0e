//! Reading AWS's error replies, and saying what each one calls for.

use super::call::{Call, xml_text};
use crate::base::error::{Error, Kind};
use crate::base::text::shortened;
use crate::http::Response;

const THROTTLING: [&str; 5] = [
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
    "RequestLimitExceeded",
    "IDPCommunicationError",
];

pub struct Rejection {
    status: u16,
    code: String,
    message: String,
}

impl Rejection {
    /// Takes STS's XML, or the JSON of the other services. A reply with no code goes by its status.
    pub fn read(reply: &Response) -> Self {
        let body = String::from_utf8_lossy(reply.body());
        let json: serde_json::Value = serde_json::from_str(&body).unwrap_or_default();
        let field = |names: &[&str]| names.iter().find_map(|name| json[name].as_str());
        let [xml_code, xml_message] = ["Code", "Message"].map(|name| xml_text(&body, name));
        let header = reply
            .headers()
            .get("x-amzn-errortype")
            .and_then(|value| value.to_str().ok());
        let code = header
            .or(field(&["__type", "code"]))
            .or(xml_code.as_deref())
            .and_then(|code| code.split(':').next()?.rsplit('#').next());
        let message = field(&["message", "Message", "error_description"])
            .or(xml_message.as_deref())
            .unwrap_or_default();
        Self {
            status: reply.status().as_u16(),
            code: code.map_or_else(
                || format!("HTTP {}", reply.status().as_u16()),
                |code| shortened(code, 60).into_owned(),
            ),
            // On a bad signature the later lines quote the request, session token and all.
            message: message.lines().next().unwrap_or_default().to_owned(),
        }
    }

    /// Whether trying again may help.
    pub fn is_retryable(&self) -> bool {
        matches!(self.status, 429 | 500..) || THROTTLING.contains(&self.code.as_str())
    }

    pub fn into_error(self, call: &Call, skew: Option<String>) -> Error {
        let Call {
            action,
            secrets,
            if_denied,
        } = *call;
        let secrets = secrets.iter().filter(|secret| !secret.is_empty());
        let message = secrets.fold(self.message.clone(), |message, secret| {
            message.replace(secret, "[hidden]")
        });
        let detail = if message.is_empty() {
            self.code.clone()
        } else {
            format!("{}: {}", self.code, shortened(&message, 400))
        };
        let cause = format!("{action} failed ({})", detail.trim_end_matches('.'));
        let error = match (self.code.as_str(), skew) {
            _ if self.is_retryable() => Kind::Unreachable.error(format!("{cause}, after retries"), "Try again shortly"),
            ("SignatureDoesNotMatch" | "InvalidSignatureException" | "RequestTimeTooSkewed" | "RequestExpired", Some(skew)) => {
                Kind::Rejected.error(format!("{cause}; {skew}"), "Correct this machine's clock")
            }
            ("ExpiredToken" | "ExpiredTokenException", _) => Kind::SignIn.error(cause, "Sign in again, or get new credentials"),
            ("SignatureDoesNotMatch" | "InvalidSignatureException", _) => {
                Kind::Rejected.error(cause, "Check that the secret key is the one that belongs to the key ID")
            }
            ("InvalidClientTokenId" | "UnrecognizedClientException", _) => Kind::Rejected
                .error(cause, "Check that the key is active, that its session token is set, and that the account has this region enabled"),
            ("RegionDisabledException", _) => Kind::Rejected.error(cause, "Activate STS in that region, or give another with --region"),
            ("ValidationError", _) => Kind::Rejected.error(cause, "Correct that value; a role assumed from another role lasts an hour at most"),
            _ => Kind::Rejected.error(cause, if_denied),
        };
        Error {
            aws_code: Some(self.code),
            ..error
        }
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
        Rejection::read(&reply).into_error(
            &Call {
                action: "Call",
                secrets: &["hush", ""],
                if_denied: "Ask",
            },
            None,
        )
    }

    #[test]
    fn replies_map_to_exit_codes() {
        assert_eq!(
            error(400, "<Error><Code>Throttling</Code></Error>").kind,
            Kind::Unreachable
        );
        assert_eq!(error(502, "<html>").kind, Kind::Unreachable);
        assert_eq!(error(403, "<Code>ExpiredToken</Code>").kind, Kind::SignIn);
        assert!(error(403, r#"{"__type":"com.aws#AccessDeniedException"}"#).is_access_denied());
    }

    #[test]
    fn a_reply_cannot_hand_a_secret_back() {
        let message = error(
            403,
            r#"{"message":"bad hush here\nx-amz-security-token:other"}"#,
        )
        .to_string();
        assert_eq!(message, "Call failed (HTTP 403: bad [hidden] here). Ask.");
    }
}
