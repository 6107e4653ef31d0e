//! Signature Version 4, checked from AWS's description of it.

use chrono::{NaiveDateTime, TimeDelta};
use ring::{digest, hmac};

use super::{Keys, Request, World};

/// An error's code and message.
pub type Refusal = (&'static str, String);

/// The keys that signed `request` for `service`, in its header or in its query.
pub fn authenticate(world: &World, request: &Request, service: &str) -> Result<Keys, Refusal> {
    let incomplete = || {
        (
            "IncompleteSignature",
            "The request is not fully signed".to_owned(),
        )
    };
    let part = |name: &str| match request.header("authorization") {
        Some(header) => header
            .split([' ', ','])
            .find_map(|part| part.strip_prefix(name)?.strip_prefix('='))
            .map(str::to_owned),
        None => request.param(&format!("X-Amz-{name}")),
    };
    let either = |name: &str| {
        request
            .header(&name.to_lowercase())
            .map(str::to_owned)
            .or(request.param(name))
    };
    let [Some(credential), Some(signed_headers), Some(signature)] =
        ["Credential", "SignedHeaders", "Signature"].map(part)
    else {
        return Err(incomplete());
    };
    let date = either("X-Amz-Date").ok_or_else(incomplete)?;
    let (id, scope) = credential.split_once('/').ok_or_else(incomplete)?;

    let keys = world
        .keys
        .get(id)
        .filter(|keys| keys.token == either("X-Amz-Security-Token"));
    let keys = keys.ok_or((
        "InvalidClientTokenId",
        "The security token included in the request is invalid.".to_owned(),
    ))?;
    if keys.expires.is_some_and(|expires| expires <= world.now()) {
        return Err((
            "ExpiredToken",
            "The security token included in the request is expired".into(),
        ));
    }
    let age = world.now()
        - NaiveDateTime::parse_from_str(&date, "%Y%m%dT%H%M%SZ")
            .map_err(|_| incomplete())?
            .and_utc();
    if age.abs() > TimeDelta::minutes(15) {
        return Err((
            "SignatureDoesNotMatch",
            format!("Signature expired: {date} is over 15 minutes off"),
        ));
    }

    let canonical = canonical_request(request, &signed_headers);
    let to_sign = format!(
        "AWS4-HMAC-SHA256\n{date}\n{scope}\n{}",
        sha256(canonical.as_bytes())
    );
    let sign = |key: Vec<u8>, text: &str| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes())
            .as_ref()
            .to_vec()
    };
    let expected = scope
        .split('/')
        .chain([to_sign.as_str()])
        .fold(format!("AWS4{}", keys.secret).into_bytes(), sign);
    let in_scope =
        scope.starts_with(&date[..8]) && scope.ends_with(&format!("/{service}/aws4_request"));
    if !in_scope || hex::encode(expected) != signature {
        // AWS quotes the request, session token included.
        return Err((
            "SignatureDoesNotMatch",
            format!("The request signature we calculated does not match.\n\n{canonical}"),
        ));
    }
    Ok(keys.clone())
}

fn canonical_request(request: &Request, signed_headers: &str) -> String {
    let pairs = url::form_urlencoded::parse(request.query.as_bytes())
        .filter(|(name, _)| name != "X-Amz-Signature");
    let mut query: Vec<_> = pairs
        .map(|(name, value)| (encode(&name), encode(&value)))
        .collect();
    query.sort();
    let value = |name| {
        request
            .header(name)
            .unwrap_or_default()
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
    };
    [
        request.method.clone(),
        request
            .path
            .split('/')
            .map(encode)
            .collect::<Vec<_>>()
            .join("/"),
        query
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect::<Vec<_>>()
            .join("&"),
        signed_headers
            .split(';')
            .map(|name| format!("{name}:{}\n", value(name)))
            .collect(),
        signed_headers.to_owned(),
        sha256(&request.body),
    ]
    .join("\n")
}

fn encode(text: &str) -> String {
    text.bytes()
        .map(|b| {
            if b.is_ascii_alphanumeric() || b"-_.~".contains(&b) {
                char::from(b).into()
            } else {
                format!("%{b:02X}")
            }
        })
        .collect()
}

fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest::digest(&digest::SHA256, bytes))
}
