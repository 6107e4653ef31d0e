//! Who would sign, and whether that is allowed. It is worked out with no call and no credentials,
//! so that `token` and the commands that predict it cannot disagree.

use std::fmt;
use std::path::PathBuf;

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::iam::RoleArn;
use ekstoken_base::os::env::Environment;

use crate::decision::Guard;
use crate::evidence::Stage;
use crate::job::Job;
use crate::pair::RolePair;
use crate::policy::{GuardFlags, Policy};

/// What is known of a request before any credentials are read.
pub struct Forecast {
    pub choice: RoleChoice,
    /// The role that signs in this phase, unless the caller's own credentials do. A caller that
    /// already is the apply role of a pair stays in that role.
    pub role: Option<(RoleArn, RoleOrigin)>,
    /// The guard's verdict on that role, in the form of [`Guard::check`].
    pub verdict: Result<Option<Error>>,
}

#[derive(Clone, Debug)]
pub enum RoleChoice {
    /// This role signs in every phase.
    Fixed(RoleArn, RoleOrigin),
    /// The phase chooses between two roles.
    ByPhase(RolePair),
    /// The caller's own credentials sign.
    Caller,
}

/// What named a role.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RoleOrigin {
    Flag(&'static str),
    Variable(&'static str),
    File(PathBuf),
    /// The phase chose it from a pair.
    Pair(Stage),
}

/// The forecast for a request that a provider would make in one stage of a job.
pub fn forecast(flags: &GuardFlags, job: &Job, stage: Stage) -> Result<Forecast> {
    Guard::foreseen(flags, job, stage)?.forecast(flags)
}

impl Guard<'_> {
    /// The forecast for the flags that this guard was made from.
    pub fn forecast(&self, flags: &GuardFlags) -> Result<Forecast> {
        let choice = RoleChoice::new(flags, self.policy(), self.job().own())?;
        let role = match &choice {
            RoleChoice::Fixed(role, origin) => Some((role.clone(), origin.clone())),
            RoleChoice::ByPhase(pair) => {
                let stage = RolePair::stage_for(self.phase());
                Some((pair.role_of(stage).clone(), RoleOrigin::Pair(stage)))
            }
            RoleChoice::Caller => None,
        };
        let verdict = match &role {
            Some((role, _)) => self.check(role.identity()),
            None => Ok(None),
        };
        Ok(Forecast {
            choice,
            role,
            verdict,
        })
    }
}

impl RoleChoice {
    fn new(flags: &GuardFlags, policy: &Policy, env: &Environment) -> Result<Self> {
        if flags.keeps_caller {
            return Ok(Self::Caller);
        }
        if let Some((role, origin)) = &flags.role {
            return Ok(Self::Fixed(role.clone(), origin.clone()));
        }
        policy.require_pair_for_account()?;
        if let Some(pair) = policy.pair() {
            return Ok(Self::ByPhase(pair.clone()));
        }
        if let Some(role) = &flags.default_role {
            return Ok(Self::Fixed(
                role.clone(),
                RoleOrigin::Variable("DEFAULT_ROLE"),
            ));
        }
        let lacks_role = |cause: String| {
            let remedy = format!("Give --role-arn, or else {}", policy.how_to_pair());
            Err(Kind::Usage.error(cause, remedy))
        };
        if flags.uses_oidc {
            return match env.parsed("AWS_ROLE_ARN")? {
                Some(role) => Ok(Self::Fixed(role, RoleOrigin::Variable("AWS_ROLE_ARN"))),
                None => lacks_role("an OIDC sign-in needs a role".to_owned()),
            };
        }
        match &flags.via {
            Some(origin) => lacks_role(format!(
                "{origin} names roles to pass through, but there is none to end at"
            )),
            None => Ok(Self::Caller),
        }
    }

    /// Why the phase chooses no role, although a plan or an apply role is declared.
    pub fn why_not_by_phase(&self, policy: &Policy) -> Option<String> {
        match self {
            Self::Fixed(_, origin) if policy.depends_on_phase() => {
                Some(format!("{origin} names the role for every phase"))
            }
            _ => policy.why_no_pair().map(|reason| reason.to_string()),
        }
    }
}

impl fmt::Display for RoleOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(name) | Self::Variable(name) => f.write_str(name),
            Self::File(path) => path.display().fmt(f),
            Self::Pair(stage) => write!(f, "the {stage} role"),
        }
    }
}
