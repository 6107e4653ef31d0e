//! The one HTTP client. Every call gets the same proxies, root certificates,
//! retries and deadline.

mod client;
mod proxy;
mod retry;
mod server;
mod trust;

pub use self::client::{Client, ClockSkew, Request, Response, request};
pub use self::proxy::{Proxies, ProxyUrl};
pub use self::retry::{RetryPolicy, TimeBudget, has_retryable_status};
pub use self::server::{Server, server_url};
pub use self::trust::{Roots, authority};
