//! Who would sign, worked out with no call and no prompt, so that two requests can be compared.

use ekstoken_base::error::Result;
use ekstoken_base::iam::RoleArn;
use ekstoken_base::os::env::Environment;
use ekstoken_guard::{Job, RoleChoice, Stage, forecast};

use super::request::Request;
use crate::{Chain, Source};

/// The way from a source of credentials to the signer. It has no `Debug`, as it may name a key.
#[derive(PartialEq)]
pub struct Signer {
    /// What tells this source from any other.
    source: String,
    /// The roles that are assumed, in order. The last is left out if the phase chooses it.
    roles: Vec<RoleArn>,
    /// The plan role and the apply role, if the phase chooses between them.
    pair: Option<[RoleArn; 2]>,
    /// The name of the last role's session, which the cluster may make part of its user's name.
    session_name: Option<String>,
    needs_sign_in: bool,
}

impl Signer {
    pub fn of(request: &Request, env: &Environment) -> Result<Self> {
        let mut signer = match &request.oidc {
            Some((source, _)) => Self::starting_at(source.to_string()),
            None => Self::of_chain(Chain::choose(&request.broker.settings(env)?)?),
        };
        for (role, _) in &request.via {
            signer.roles.push(role.clone());
        }
        let job = Job::outside_terraform(env);
        match forecast(&request.guard_flags, &job, Stage::Plan)?.choice {
            RoleChoice::Fixed(role, _) => signer.roles.push(role),
            RoleChoice::ByPhase(pair) => signer.pair = Some([pair.plan, pair.apply]),
            RoleChoice::Caller => return Ok(signer),
        }
        signer.session_name = match &request.session_name {
            Some(name) => Some(name.to_string()),
            None if request.forward_session_name => Some("the caller's own".to_owned()),
            None => None,
        };
        Ok(signer)
    }

    fn starting_at(source: String) -> Self {
        Self {
            source,
            roles: Vec::new(),
            pair: None,
            session_name: None,
            needs_sign_in: false,
        }
    }

    fn of_chain(chain: Chain) -> Self {
        let source = match &chain.source {
            Source::Keys(keys) => keys.key_id.clone(),
            Source::Sso(sso) => format!("{} at {}", sso.role, sso.portal.start_url()),
            Source::WebIdentity { request, .. } => request.role.to_string(),
            _ => chain.origin.to_string(),
        };
        let mut signer = Self::starting_at(source);
        signer.needs_sign_in = matches!(chain.source, Source::Sso(_)) || chain.needs_mfa();
        for hop in chain.hops {
            signer.roles.push(hop.request.role);
        }
        signer
    }

    /// Whether its credentials come through SSO or MFA.
    pub fn needs_sign_in(&self) -> bool {
        self.needs_sign_in
    }
}
