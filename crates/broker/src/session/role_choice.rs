//! Which role signs: the one asked for, else the phase's, else none.

use ekstoken_base::error::{Kind, Result};
use ekstoken_base::iam::RoleArn;
use ekstoken_guard::{Policy, RolePair};

use super::request::Request;
use crate::aws::Origin;

#[derive(Clone, Debug)]
pub enum RoleChoice {
    /// This role signs in every phase.
    Fixed(RoleArn, Origin),
    /// The phase chooses between two roles.
    ByPhase(RolePair),
    /// The caller's own credentials sign.
    Caller,
}

impl RoleChoice {
    pub fn new(request: &Request, policy: &Policy) -> Result<Self> {
        if let Some((role, origin)) = &request.role {
            return Ok(Self::Fixed(role.clone(), origin.clone()));
        }
        policy.require_pair_for_account()?;
        if let Some(pair) = policy.pair() {
            return Ok(Self::ByPhase(pair.clone()));
        }
        if let Some(role) = &request.default_role {
            return Ok(Self::Fixed(role.clone(), Origin::Variable("DEFAULT_ROLE")));
        }
        // With OIDC, a variable may still name the role.
        if let Some((_, origin)) = request.via.first()
            && request.oidc.is_none()
        {
            return Err(Kind::Usage.error(
                format!("{origin} names roles to pass through, but there is none to end at"),
                "Give --role-arn, or a plan and an apply role for the phase to choose between",
            ));
        }
        Ok(Self::Caller)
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
