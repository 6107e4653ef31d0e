//! IAM Identity Center (SSO): signing in and out, and exchanging the sign-in for a role's
//! credentials.

mod approval;
pub mod auto_login;
mod browser;
mod callback;
mod device;
mod page;
mod pkce;
mod profile;
mod session;
mod sign_out;
mod token_file;

pub use self::approval::{Flow, Invitation};
pub use self::profile::{Portal, SsoProfile};
pub use self::session::SsoSession;
pub use self::session::SsoSource;
pub use self::sign_out::{Ending, SavedSignIn, remove_aws_cli_sessions};
pub use self::token_file::Lifetime;
