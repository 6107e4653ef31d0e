//! From a request to a token: choose the role, get its credentials, ask the guard, and sign.

mod mint;
mod permit;
mod request;
mod sign_in;
mod signer;
mod signing;

pub use self::mint::SignedToken;
pub use self::permit::Permit;
pub use self::request::{Request, VerifyMode};
pub use self::sign_in::SignedIn;
pub use self::signer::Signer;
pub use self::signing::Session;
