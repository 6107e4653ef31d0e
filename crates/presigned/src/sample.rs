//! A token for unit tests.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use ekstoken_base::token::PREFIX;

pub const URL: &str = "https://sts.eu-west-1.amazonaws.com/\
    ?Action=GetCallerIdentity&Version=2011-06-15&X-Amz-Algorithm=AWS4-HMAC-SHA256\
    &X-Amz-Credential=AKIAIOSFODNN7EXAMPLE%2F20300102%2Feu-west-1%2Fsts%2Faws4_request\
    &X-Amz-Date=20300102T030000Z&X-Amz-Expires=60&X-Amz-SignedHeaders=host%3Bx-k8s-aws-id\
    &X-Amz-Security-Token=hush%2Fhush\
    &X-Amz-Signature=0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";
pub const EXPIRES: &str = "2030-01-02T03:15:00Z";

/// The token that holds `url`.
pub fn of(url: &str) -> String {
    format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(url))
}

pub fn token() -> String {
    of(URL)
}
