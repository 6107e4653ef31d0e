//! The one HTTP client. Every call, aws-config's included, gets the same proxies, roots, retries and deadline.

mod client;
mod proxy;
mod trust;

pub use crate::aws::call::request;
pub use client::{Client, Request, Response, RetryPolicy};
pub use trust::Roots;
