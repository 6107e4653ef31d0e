//! The one HTTP client. Every call gets the same proxies, root certificates,
//! retries and deadline.

mod client;
mod proxy;
mod retry;
mod trust;

pub use self::client::Client;
pub use self::client::ClockSkew;
pub use self::client::{Request, Response, request};
pub use self::proxy::Proxies;
pub use self::retry::TimeBudget;
pub use self::retry::{RetryPolicy, has_retryable_status};
pub use self::trust::Roots;
pub use self::trust::{Server, authority, server_url};
