//! Where a token may be sent, to ask whose it is.

use ekstoken_base::names::Endpoint;
use ekstoken_presigned::Presigned;

use super::rules;

/// A token is someone else's text. It may choose among STS's own hosts and nothing more, and make
/// no other call.
pub fn destination(url: &Presigned, overridden: Option<Endpoint>) -> Option<Endpoint> {
    if !rules::is_plain_identity_call(url) {
        return None;
    }
    match url.sts_host() {
        Some(host) => Some(overridden.unwrap_or(host.endpoint)),
        // A token for an emulator names the override itself.
        None => overridden
            .filter(|endpoint| endpoint.as_str() == format!("{}://{}", url.scheme, url.authority)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ekstoken_base::token::Token;
    use ekstoken_presigned::sample;

    const HOST: &str = "https://sts.eu-west-1.amazonaws.com";
    const OVERRIDE: &str = "http://127.0.0.1:4566";

    #[test]
    fn only_sts_or_the_override_is_a_destination() {
        for (from, to, usually, overridden) in [
            (HOST, HOST, Some(HOST), Some(OVERRIDE)),
            ("https:", "http:", Some(HOST), Some(OVERRIDE)),
            (HOST, OVERRIDE, None, Some(OVERRIDE)),
            (HOST, "http://127.0.0.1:4567", None, None),
            (".com/", ".com.example/", None, None),
            (".com/", ".com@example/", None, None),
            (".com/", ".com:8443/", None, None),
            ("GetCallerIdentity", "AssumeRole", None, None),
            ("&Version", "&action=AssumeRole&Version", None, None),
        ] {
            let token = Token::new(sample::of(&sample::URL.replace(from, to)));
            let url = Presigned::decode(token.encoded_url()).unwrap();
            let chosen =
                [None, OVERRIDE.parse().ok()].map(|overridden| destination(&url, overridden));
            assert_eq!(
                chosen,
                [usually, overridden].map(|endpoint| endpoint?.parse().ok()),
                "{to}"
            );
        }
    }
}
