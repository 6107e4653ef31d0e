//! The guard decides who may have a token. It makes no call, and sees no credentials.
//!
//! A [`Guard`] holds a [`Policy`], which is the declared roles, and the [`Evidence`] for the
//! [`Phase`]. Both are read through a [`Job`], so that a module cannot undo what its job set.
//! [`Guard::judge`] gives the verdict on an identity. The rules are in `decision.rs`. A
//! [`Forecast`] says which role would sign, for this run or for a stage that has not begun.

mod decision;
mod evidence;
mod forecast;
mod hcp;
mod job;
mod pair;
mod policy;
mod terraform_command;

pub use self::decision::{Guard, Mode, Verdict};
pub use self::evidence::{Evidence, Phase, Signal, Stage, is_phase_variable};
pub use self::forecast::{Forecast, RoleChoice, RoleOrigin, forecast};
pub use self::job::{Job, is_under_terraform};
pub use self::pair::RolePair;
pub use self::pair::TargetAccount;
pub use self::policy::{GuardFlags, Policy};
pub use self::terraform_command::{TerraformCommand, is_provider};
