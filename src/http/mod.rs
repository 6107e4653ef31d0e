//! The one HTTP client. Every call gets the same proxies, root certificates,
//! retries and deadline.

mod client;
mod hurry;
mod proxy;
mod request;
mod resend;
mod resolver;
mod retry;
mod server;
mod skew;
mod trust;

pub use client::Client;
pub use hurry::Hurry;
pub use proxy::Proxies;
pub use request::{Request, Response, request};
pub use retry::{RetryPolicy, has_retryable_status};
pub use server::{Server, authority, server_url};
pub use skew::ClockSkew;
pub use trust::Roots;
