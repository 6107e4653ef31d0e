//! Requests and responses, each with its whole body in memory.

use crate::error::{Kind, Result};

pub type Request = ureq::http::Request<Vec<u8>>;
pub type Response = ureq::http::Response<Vec<u8>>;

/// Builds a GET, or a POST when there is a body.
pub fn request(url: &str, headers: &[(&str, &str)], body: Option<String>) -> Result<Request> {
    let method = if body.is_some() { "POST" } else { "GET" };
    let mut builder = ureq::http::Request::builder().method(method).uri(url);
    for &(name, value) in headers {
        builder = builder.header(name, value);
    }
    let body = body.unwrap_or_default().into_bytes();
    builder.body(body).map_err(|_| {
        Kind::Input.error(
            "a token or a URL holds characters that HTTP cannot carry",
            "Sign in again, and check any endpoint override",
        )
    })
}
