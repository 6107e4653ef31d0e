//! The one HTTP client. Every call, the AWS SDK's included, gets the same proxies, roots, retries and deadline.

mod client;
mod proxy;
mod rejection;
mod sdk;
mod trust;

pub use client::{Client, Patience, Response};
pub use rejection::Rejection;
pub use sdk::Sdk;
pub use trust::Roots;
