//! The one HTTP client. Every call, aws-config's included, gets the same proxies, roots, retries and deadline.

mod call;
mod client;
mod proxy;
mod rejection;
mod sdk;
mod trust;

pub use call::{Call, request, xml_text};
pub use client::{Client, Patience, Request, Response};
pub use rejection::Rejection;
pub use sdk::Sdk;
pub use trust::Roots;
