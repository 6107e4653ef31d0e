//! The broker turns whatever the user has signed in with into credentials, and signs with them.
//!
//! A [`Request`] is what is asked for, and a [`Session`] serves it. Its [`Broker`] holds the AWS
//! settings, a client and the cache. [`Chain`] chooses a source from those settings, and a
//! [`Resolver`] gets that source's credentials and assumes roles, with a record of its [`Steps`].
//! A [`Signer`] says who would sign, with no call, so that two requests can be compared.
//!
//! # Secrets leave only through a permit
//!
//! [`Session::permit`] asks the guard. Its [`Permit`] is the only way to a token or to the keys:
//!
//! ```
//! # use ekstoken_base::error::Result;
//! # use ekstoken_broker::*;
//! fn sign(session: &Session) -> Result<SignedToken> {
//!     session.permit().result?.mint()
//! }
//! ```
//!
//! A permit serves only the request that was judged, which cannot be changed afterwards:
//!
//! ```compile_fail,E0506
//! # use ekstoken_base::{error::Result, os::host::Host};
//! # use ekstoken_broker::*;
//! fn sign(mut request: Request, host: &Host) -> Result<SignedToken> {
//!     let session = Session::open(&request, host)?;
//!     let permit = session.permit().result?;
//!     request.cluster = None;
//!     permit.mint()
//! }
//! ```
//!
//! Credentials that the guard has not judged sign no token:
//!
//! ```compile_fail,E0599
//! # use ekstoken_base::error::Result;
//! # use ekstoken_broker::*;
//! fn sign(session: &Session) -> Result<SignedToken> {
//!     let unjudged = session.sign_in().result?.signer;
//!     unjudged.mint()
//! }
//! ```
//!
//! No other crate can make a permit, or call the signer:
//!
//! ```compile_fail,E0451
//! # use ekstoken_broker::*;
//! fn forge<'a>(session: &'a Session<'a>, signer: ResolvedCredentials) -> Permit<'a> {
//!     Permit { session, signer, withheld_refusal: None }
//! }
//! ```
//!
//! ```compile_fail,E0603
//! use ekstoken_broker::aws::sigv4::presign;
//! ```
//!
//! Nor can it read a key, from credentials or from a profile:
//!
//! ```compile_fail,E0624
//! fn read(credentials: &ekstoken_broker::Credentials) -> &str {
//!     credentials.expose_secret_key()
//! }
//! ```
//!
//! ```compile_fail,E0624
//! fn read<'a>(settings: &'a ekstoken_broker::Settings) -> Option<&'a str> {
//!     Some(settings.profile.get("aws_secret_access_key")?.whole())
//! }
//! ```
//!
//! Nor can it attach an identity of its choice, which is what the guard judges:
//!
//! ```compile_fail,E0624
//! # use ekstoken_base::iam::Identity;
//! # use ekstoken_broker::*;
//! fn pose(credentials: Credentials, identity: Identity) -> ResolvedCredentials {
//!     ResolvedCredentials::from_sealed_entry(credentials, Some(identity))
//! }
//! ```

mod aws;
mod batch;
mod cache;
mod chain;
mod exchange;
mod resolver;
mod session;
mod setup;
mod sources;
mod steps;

pub use self::batch::begin_batch;
pub use self::chain::{Chain, Source};
pub use self::exchange::AddressCache;
pub use self::exchange::OnDenied;
pub use self::resolver::Resolver;
pub use self::setup::{Broker, BrokerOptions};
pub use self::sources::process_cache::ProcessCaching;
pub use self::sources::sso::{
    Ending, Flow, Invitation, Lifetime, Portal, SavedSignIn, SsoSession, remove_aws_cli_sessions,
};
pub use self::steps::{Steps, Traced};

pub use self::aws::config::{Ini, PortalHost, SharedFiles, SsoSection, StartUrl};
pub use self::aws::config::{IniLines, LineKind, name_in_header};
pub use self::aws::credentials::{Credentials, ResolvedCredentials};
pub use self::aws::eks::{AccessConfig, Cluster, ClusterAddress, Eks};
pub use self::aws::regions::{RegionChoice, enabled_regions, is_opt_in};
pub use self::aws::replay::{SignedUrl, StsAnswer, replay};
pub use self::aws::sso::Account;
pub use self::aws::sts::AssumeRoleRequest;
pub use self::aws::{AwsClient, ClientOptions, Origin, Service, Settings, SsoFlags};
pub use self::cache::{Cache, EntryId, Label, Renewal};
pub use self::session::SignedToken;
pub use self::session::{Permit, Request, Session, SignedIn, Signer, VerifyMode};
