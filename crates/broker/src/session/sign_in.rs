//! Getting the credentials of the role that is to sign.

use ekstoken_args::OidcSource;
use ekstoken_base::error::{Error, Result};
use ekstoken_base::iam::{Identity, RoleArn};
use ekstoken_base::names::SessionName;
use ekstoken_base::os::env::Environment;
use ekstoken_guard::{Forecast, Guard, RoleChoice, RolePair};

use super::request::Request;
use crate::aws::Origin;
use crate::aws::credentials::ResolvedCredentials;
use crate::aws::sts::AssumeRoleRequest;
use crate::{OnDenied, Resolver};

/// The AWS CLI's name for this session. Trust policies and audit rules may depend on it.
const DEFAULT_SESSION_NAME: &str = "EKSGetTokenAuth";

const NOT_FOR_A_PLAN_JOB: &str =
    "A plan job is not meant to assume the apply role: run this in the job that applies";

/// Credentials that the guard has not yet judged.
pub struct SignedIn {
    /// Who assumed the signer's role, when that is someone else.
    pub caller: Option<ResolvedCredentials>,
    pub signer: ResolvedCredentials,
}

pub(super) struct SignInAttempt<'a> {
    pub request: &'a Request,
    pub forecast: &'a Forecast,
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
        if self.request.oidc.is_some() || matches!(self.forecast.choice, RoleChoice::Fixed(..)) {
            self.forecast.verdict.clone()?;
        }
        Ok(())
    }

    pub fn run(&self, resolver: &mut Resolver) -> Result<SignedIn> {
        let outcome = self.reach_signer(resolver);
        outcome.map_err(|error| self.explain_apply_role_denial(error))
    }

    /// A job that is kept from the apply role is the design working, and no trust policy to widen.
    fn explain_apply_role_denial(&self, mut error: Error) -> Error {
        if let Ok((role, Origin::ApplyRole)) = self.final_role()
            && error.is_access_denied()
            && error.cause.contains(role.as_str())
        {
            error.remedy = format!(
                "{NOT_FOR_A_PLAN_JOB}. Only if this is that job: {}",
                error.remedy
            );
        }
        error
    }

    fn reach_signer(&self, resolver: &mut Resolver) -> Result<SignedIn> {
        if let Some((source, origin)) = &self.request.oidc {
            return self.with_oidc(resolver, source, origin);
        }
        let caller = resolver.caller()?;
        match &self.forecast.choice {
            RoleChoice::Fixed(..) => self.assume(resolver, caller, OnDenied::KeepCaller),
            RoleChoice::ByPhase(pair) => self.assume_for_phase(resolver, caller, pair),
            RoleChoice::Caller => Ok(SignedIn::directly(caller)),
        }
    }

    /// The role that is to sign, and what named it.
    fn final_role(&self) -> Result<(RoleArn, Origin)> {
        let named = self.forecast.role.clone();
        let (role, origin) = named.ok_or_else(|| Error::internal("there is no role to assume"))?;
        Ok((role, origin.into()))
    }

    /// The web identity assumes the first role on the way, or else the final one.
    fn with_oidc(
        &self,
        resolver: &mut Resolver,
        source: &OidcSource,
        origin: &Origin,
    ) -> Result<SignedIn> {
        let session_name = self.session_name(self.request.session_name.clone())?;
        let (role, _) = self.final_role()?;
        let hops = hops_to(&role, &self.request.via);
        let request = match hops.first() {
            Some((first, _)) => AssumeRoleRequest::new(first.clone(), Some(session_name)),
            None => self.final_request(role, session_name),
        };
        let audience = self.request.options.identity.oidc_audience.as_deref();
        let signer = resolver.exchange_oidc(source, audience, &request, origin.clone())?;
        if hops.is_empty() {
            return Ok(SignedIn::directly(signer));
        }
        self.assume(resolver, signer, OnDenied::Fail)
    }

    fn assume_for_phase(
        &self,
        resolver: &mut Resolver,
        mut caller: ResolvedCredentials,
        pair: &RolePair,
    ) -> Result<SignedIn> {
        let identity = resolver.identify(&mut caller)?;
        let (role, _) = self.final_role()?;
        let is_that_role = identity.is_same_principal(role.identity());
        if is_that_role || identity.is_same_principal(pair.apply.identity()) {
            return Ok(SignedIn::directly(caller));
        }

        self.forecast.verdict.clone()?;
        match self.assume(resolver, caller.clone(), OnDenied::Fail) {
            Err(denial)
                if denial.is_access_denied() && self.guard.policy().is_plan_role(&identity) =>
            {
                self.stay_as_plan_role(denial, &identity, &role)?;
                Ok(SignedIn::directly(caller))
            }
            outcome => outcome,
        }
    }

    /// A plan role that STS keeps from the apply role is the very mistake that the guard is for.
    /// This succeeds only if the guard would refuse it, and is set to let that pass.
    fn stay_as_plan_role(&self, denial: Error, caller: &Identity, role: &RoleArn) -> Result<()> {
        match self.guard.check(caller) {
            Ok(Some(_withheld)) => Ok(()),
            Ok(None) => Err(denial),
            Err(refusal) => Err(Error {
                cause: format!("{}, and it may not assume {role}", refusal.cause),
                remedy: NOT_FOR_A_PLAN_JOB.to_owned(),
                ..refusal
            }),
        }
    }

    /// Assumes each role on the way that the caller has not yet reached, and then the final one.
    fn assume(
        &self,
        resolver: &mut Resolver,
        mut caller: ResolvedCredentials,
        on_denied: OnDenied,
    ) -> Result<SignedIn> {
        let (role, origin) = self.final_role()?;
        let chosen_name = if self.request.forward_session_name {
            // A user has no session, and gets the default name.
            let identity = resolver.identify(&mut caller)?;
            identity.session_name().and_then(|name| name.parse().ok())
        } else {
            self.request.session_name.clone()
        };
        let session_name = self.session_name(chosen_name)?;

        if !self.request.via.is_empty() {
            let identity = resolver.identify(&mut caller)?;
            // A profile that runs `ekstoken credentials` has come the whole way already.
            if identity.is_same_principal(role.identity()) {
                return Ok(SignedIn::directly(caller));
            }
            for (hop, origin) in hops_after(&identity, &hops_to(&role, &self.request.via)) {
                let request = AssumeRoleRequest::new(hop.clone(), Some(session_name.clone()));
                caller = resolver.assume(&caller, &request, origin.clone(), OnDenied::Fail)?;
            }
        }
        let request = self.final_request(role, session_name);
        Ok(SignedIn {
            signer: resolver.assume(&caller, &request, origin, on_denied)?,
            caller: Some(caller),
        })
    }

    fn session_name(&self, chosen: Option<SessionName>) -> Result<SessionName> {
        let mut name = chosen;
        if self.request.oidc.is_some() {
            name = self.env.unless_given(name, "AWS_ROLE_SESSION_NAME")?;
        }
        match name {
            Some(name) => Ok(name),
            None => DEFAULT_SESSION_NAME.parse().map_err(Error::internal),
        }
    }

    /// The external ID and the duration belong to the final role alone.
    fn final_request(&self, role: RoleArn, session_name: SessionName) -> AssumeRoleRequest {
        AssumeRoleRequest {
            external_id: self.request.external_id.clone(),
            duration: self.request.options.identity.duration,
            ..AssumeRoleRequest::new(role, Some(session_name))
        }
    }
}

/// The roles on the way to `last`, without any that would then have to assume itself.
fn hops_to(last: &RoleArn, via: &[(RoleArn, Origin)]) -> Vec<(RoleArn, Origin)> {
    let mut hops = via.to_vec();
    hops.dedup_by(|(a, _), (b, _)| a.identity().is_same_principal(b.identity()));
    hops.pop_if(|(hop, _)| hop.identity().is_same_principal(last.identity()));
    hops
}

/// The hops that are left, if the caller already is one of them.
fn hops_after<'a>(caller: &Identity, via: &'a [(RoleArn, Origin)]) -> &'a [(RoleArn, Origin)] {
    let reached = via
        .iter()
        .position(|(hop, _)| caller.is_same_principal(hop.identity()));
    match reached {
        Some(index) => &via[index + 1..],
        None => via,
    }
}
