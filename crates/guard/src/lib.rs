//! The guard: it reads the phase and the declared roles, and decides who may have a token.

mod account;
mod decision;
mod evidence;
mod hcp;
mod job;
mod mode;
mod pair;
mod phase;
mod policy;
mod provider;
mod rules;
mod terraform_command;
mod verdict;

pub use self::account::TargetAccount;
pub use self::decision::Guard;
pub use self::evidence::{Evidence, Signal};
pub use self::job::{Job, is_under_terraform};
pub use self::mode::Mode;
pub use self::pair::RolePair;
pub use self::phase::{Phase, Stage};
pub use self::policy::{GuardFlags, Policy};
pub use self::terraform_command::{TerraformCommand, is_provider};

pub use self::provider::{
    CallHistory, Provider, ProviderCall, is_under_helm_provider, stop, tell_terraform,
};
pub use self::verdict::Verdict;
