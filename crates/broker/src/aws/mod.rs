//! AWS: its shared configuration, names, credentials and APIs.

pub mod call;
mod client;
pub mod config;
pub mod credentials;
pub mod eks;
pub mod endpoints;
mod pages;
pub mod regions;
pub mod replay;
pub mod signin;
pub mod sigv4;
pub mod sso;
pub mod sts;

pub use self::client::{AwsClient, ClientOptions};
pub use self::config::{Ini, IniSection, IniSetting, Origin, Profile, Settings, SsoFlags};
pub use self::endpoints::Service;
