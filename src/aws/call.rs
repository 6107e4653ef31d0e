//! One call to a service, described well enough to say why it failed.

use aws_smithy_xml::decode::{Document, try_data};
use serde_json::Value;

use super::rejection::Rejection;
use crate::base::error::{Error, Kind, Result};
use crate::http::{Client, Request};

pub struct Call<'a> {
    /// What is asked, as in "STS AssumeRole for ARN".
    pub action: &'a str,
    /// The request's secrets, in case the reply quotes them.
    pub secrets: &'a [&'a str],
    /// The remedy for a plain denial.
    pub if_denied: &'a str,
}

impl Call<'_> {
    /// Sends the request, and gives what `read` finds in the body of a successful reply.
    pub fn send<T>(
        &self,
        client: &Client,
        request: &Request,
        read: impl FnOnce(&str) -> Option<T>,
    ) -> Result<T> {
        let reply = client.send(request).map_err(|error| self.unsent(error))?;
        if !reply.status().is_success() {
            return Err(Rejection::read(&reply).into_error(self, client.skew()));
        }
        read(&String::from_utf8_lossy(reply.body())).ok_or_else(|| self.unreadable())
    }

    pub fn json<T>(
        &self,
        client: &Client,
        request: &Request,
        read: impl FnOnce(Value) -> Option<T>,
    ) -> Result<T> {
        self.send(client, request, |body| {
            read(serde_json::from_str(body).ok()?)
        })
    }

    pub(super) fn unsent(&self, error: Error) -> Error {
        Error {
            cause: format!("{} failed: {}", self.action, error.cause),
            ..error
        }
    }

    /// The body is never quoted: it may hold credentials.
    pub fn unreadable(&self) -> Error {
        Kind::Rejected.error(
            format!("{} gave no usable answer", self.action),
            "Check any proxy and endpoint override",
        )
    }
}

/// A GET, or with a body a POST.
pub fn request(url: &str, headers: &[(&str, &str)], body: Option<String>) -> Result<Request> {
    let start = ureq::http::Request::builder()
        .method(if body.is_some() { "POST" } else { "GET" })
        .uri(url);
    let built = headers
        .iter()
        .fold(start, |request, &(name, value)| request.header(name, value))
        .body(body.unwrap_or_default().into_bytes());
    built.map_err(|_| {
        Kind::Input.error(
            "a token or a URL holds characters that HTTP cannot carry",
            "Sign in again, and check any endpoint override",
        )
    })
}

/// The text of the first element of that name. In STS's replies, no name that we read appears twice.
pub fn xml_text(xml: &str, name: &str) -> Option<String> {
    let mut document = Document::new(xml);
    let start = std::iter::from_fn(|| document.next_start_element())
        .find(|element| element.local() == name)?;
    Some(
        try_data(&mut document.scoped_to(start))
            .ok()?
            .trim()
            .to_owned(),
    )
    .filter(|text| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn xml_is_read_through_layout_and_escapes() {
        let xml = "<?xml version='1.0'?>\n<R xmlns='x'>\n <Empty/>\n <A><Token>\n a&#43;b&amp;c </Token></A></R>";
        assert_eq!(xml_text(xml, "Token").unwrap(), "a+b&c");
        assert_eq!(
            [
                xml_text(xml, "Empty"),
                xml_text(xml, "Absent"),
                xml_text("<html", "A")
            ],
            [None, None, None]
        );
    }
}
