//! Which role signs: the one asked for, else the phase's, else none.

use super::request::Request;
use crate::aws::Origin;
use crate::aws::iam::RoleArn;
use crate::guard::{Policy, RolePair};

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
    pub fn new(request: &Request, policy: &Policy) -> Self {
        match (&request.role, policy.pair(), &request.default_role) {
            (Some((role, origin)), _, _) => Self::Fixed(role.clone(), origin.clone()),
            (None, Some(pair), _) => Self::ByPhase(pair.clone()),
            (None, None, Some(role)) => Self::Fixed(role.clone(), Origin::Variable("DEFAULT_ROLE")),
            (None, None, None) => Self::Caller,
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
