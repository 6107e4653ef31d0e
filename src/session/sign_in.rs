//! Getting the credentials of whoever is to sign.

use super::request::Request;
use super::role_choice::RoleChoice;
use crate::aws::Origin;
use crate::aws::credentials::ResolvedCredentials;
use crate::aws::iam::{Identity, RoleArn};
use crate::aws::sts::AssumeRoleRequest;
use crate::base::error::{Error, Kind, Result};
use crate::base::names::SessionName;
use crate::broker::{OidcSource, OnDenied, Resolver};
use crate::guard::{Guard, RolePair, Stage};
use crate::os::env::Environment;

/// The AWS CLI's name for this session. Trust policies and audit rules may depend on it.
const DEFAULT_SESSION_NAME: &str = "EKSGetTokenAuth";

/// Credentials that the guard has not yet judged.
pub struct SignedIn {
    /// Who assumed the signer's role, when that is someone else.
    pub caller: Option<ResolvedCredentials>,
    pub signer: ResolvedCredentials,
}

pub(super) struct SignInAttempt<'a> {
    pub request: &'a Request,
    pub choice: &'a RoleChoice,
    pub guard: &'a Guard<'a>,
    pub env: &'a Environment,
}

impl SignedIn {
    fn directly(signer: ResolvedCredentials) -> Self {
        Self {
            caller: None,
            signer,
        }
    }
}

impl SignInAttempt<'_> {
    /// Refuses a role that is known in advance, so that it is not assumed first. The verdict itself
    /// comes later, and is on the identity that STS reports.
    pub fn check_role(&self) -> Result<()> {
        if self.request.oidc.is_some() {
            return self.guard.check(self.oidc_role()?.identity());
        }
        match self.choice {
            RoleChoice::Fixed(role, _) => self.guard.check(role.identity()),
            RoleChoice::ByPhase(_) | RoleChoice::Caller => Ok(()),
        }
    }

    pub fn run(&self, resolver: &mut Resolver) -> Result<SignedIn> {
        if let Some((source, origin)) = &self.request.oidc {
            return self.with_oidc(resolver, source, origin);
        }
        let caller = resolver.caller()?;
        match self.choice {
            RoleChoice::Fixed(role, origin) => {
                self.assume(resolver, caller, role, origin.clone(), OnDenied::KeepCaller)
            }
            RoleChoice::ByPhase(pair) => self.assume_for_phase(resolver, caller, pair),
            RoleChoice::Caller => Ok(SignedIn::directly(caller)),
        }
    }

    fn with_oidc(
        &self,
        resolver: &mut Resolver,
        source: &OidcSource,
        origin: &Origin,
    ) -> Result<SignedIn> {
        let from_variable = self.env.parsed("AWS_ROLE_SESSION_NAME")?;
        let session_name = self.request.session_name.clone().or(from_variable);
        let request = self.assume_role_request(self.oidc_role()?, session_name)?;
        let audience = self.request.oidc_audience.as_deref();
        let signer = resolver.exchange_oidc(source, audience, &request, origin.clone())?;
        Ok(SignedIn::directly(signer))
    }

    fn oidc_role(&self) -> Result<RoleArn> {
        match self.choice {
            RoleChoice::Fixed(role, _) => Ok(role.clone()),
            RoleChoice::ByPhase(pair) => Ok(pair.role(self.stage()).clone()),
            RoleChoice::Caller => self.env.parsed("AWS_ROLE_ARN")?.ok_or_else(|| {
                Kind::Usage.error(
                    "an OIDC sign-in needs a role",
                    "Give --role-arn, or one full ARN each to --plan-role and --apply-role",
                )
            }),
        }
    }

    fn stage(&self) -> Stage {
        RolePair::stage_for(self.guard.phase())
    }

    fn assume_for_phase(
        &self,
        resolver: &mut Resolver,
        mut caller: ResolvedCredentials,
        pair: &RolePair,
    ) -> Result<SignedIn> {
        let identity = resolver.identify(&mut caller)?;
        let stage = self.stage();
        let role = pair.role(stage);
        let is_that_role = identity.is_same_principal(role.identity());
        if is_that_role || identity.is_same_principal(pair.apply.identity()) {
            return Ok(SignedIn::directly(caller));
        }

        self.guard.check(role.identity())?;
        let origin = match stage {
            Stage::Plan => Origin::PlanRole,
            Stage::Apply => Origin::ApplyRole,
        };
        self.assume(resolver, caller, role, origin, OnDenied::Fail)
            .map_err(|error| self.explain_denial(error, &identity, role))
    }

    /// A plan role that STS keeps from the apply role is the very mistake that the guard is for.
    fn explain_denial(&self, error: Error, caller: &Identity, role: &RoleArn) -> Error {
        if error.is_access_denied()
            && self.guard.policy().is_plan_role(caller)
            && let Err(refusal) = self.guard.check(caller)
        {
            return Kind::Refused.error(
                format!("{}, and it may not assume {role}", refusal.cause),
                "Run the job as the apply role, or as an identity that may assume it",
            );
        }
        error
    }

    fn assume(
        &self,
        resolver: &mut Resolver,
        mut caller: ResolvedCredentials,
        role: &RoleArn,
        origin: Origin,
        on_denied: OnDenied,
    ) -> Result<SignedIn> {
        let session_name = if self.request.forward_session_name {
            // A user has no session, and gets the default name.
            let identity = resolver.identify(&mut caller)?;
            identity.session_name().and_then(|name| name.parse().ok())
        } else {
            self.request.session_name.clone()
        };
        let request = self.assume_role_request(role.clone(), session_name)?;
        Ok(SignedIn {
            signer: resolver.assume(&caller, &request, origin, on_denied)?,
            caller: Some(caller),
        })
    }

    fn assume_role_request(
        &self,
        role: RoleArn,
        session_name: Option<SessionName>,
    ) -> Result<AssumeRoleRequest> {
        let session_name = match session_name {
            Some(name) => name,
            None => DEFAULT_SESSION_NAME.parse().map_err(Error::internal)?,
        };
        Ok(AssumeRoleRequest {
            role,
            session_name: Some(session_name),
            external_id: self.request.external_id.clone(),
            duration: self.request.duration,
            mfa_serial: None,
        })
    }
}
