//! The one HTTP client. Every call gets the same proxies, root certificates,
//! retries and deadline.

mod budget;
mod client;
mod proxy;
mod request;
mod resend;
mod resolver;
mod retry;
mod server;
mod skew;
mod trust;

pub use self::budget::TimeBudget;
pub use self::client::Client;
pub use self::proxy::Proxies;
pub use self::request::{Request, Response, request};
pub use self::retry::{RetryPolicy, has_retryable_status};
pub use self::server::{Server, authority, server_url};
pub use self::skew::ClockSkew;
pub use self::trust::Roots;
