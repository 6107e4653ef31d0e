//! The steps that every signing command takes, in their order.
//!
//! The job may be running as the right role while a saved plan replays the planner's credentials.

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::iam::Identity;
use ekstoken_base::os::host::Host;
use ekstoken_guard::{Forecast, Guard, Job, RoleChoice};

use super::Permit;
use super::request::Request;
use super::sign_in::{SignInAttempt, SignedIn};
use crate::aws::Origin;
use crate::aws::credentials::ResolvedCredentials;
use crate::{Broker, Chain, Resolver, Source, Steps, Traced};

/// One request, with the guard and the broker that serve it.
pub struct Session<'a> {
    request: &'a Request,
    guard: Guard<'a>,
    forecast: Forecast,
    broker: Broker<'a>,
}

impl<'a> Session<'a> {
    pub fn open(request: &'a Request, host: &'a Host) -> Result<Self> {
        let guard = request.guard(host)?;
        Ok(Self {
            request,
            forecast: guard.forecast(&request.guard_flags)?,
            guard,
            broker: Broker::new(host, &request.broker)?,
        })
    }

    pub fn request(&self) -> &'a Request {
        self.request
    }

    pub fn guard(&self) -> &Guard<'a> {
        &self.guard
    }

    pub fn role_choice(&self) -> &RoleChoice {
        &self.forecast.choice
    }

    pub fn broker(&self) -> &Broker<'a> {
        &self.broker
    }

    /// The credentials that assumed the signer's role, if the last sign-in had any.
    pub fn role_assumer(&self) -> Option<ResolvedCredentials> {
        if matches!(self.role_choice(), RoleChoice::Caller) || self.request.oidc.is_some() {
            return None;
        }
        self.broker.last_caller()
    }

    /// Whether exported credentials sign in place of the profile's own.
    pub fn is_profile_shadowed(&self) -> bool {
        let settings = self.broker.settings();
        self.request.oidc.is_none()
            && Chain::choose(settings).is_ok_and(|chain| chain.shadows_profile(settings))
    }

    /// Gets the signer's credentials and the guard's verdict on them.
    pub fn permit(&self) -> Traced<Permit<'_>> {
        self.trace(|resolver| {
            self.attempt().check_role()?;
            let signer = self.attempt().run(resolver)?.signer;
            Permit::issue(self, signer, |signer| resolver.identify(signer))
        })
    }

    /// Runs `attempt`, and again after an SSO sign-in if one is needed and a person is there.
    pub fn with_auto_login<T>(&self, attempt: impl Fn() -> Traced<T>) -> Traced<T> {
        let first = attempt();
        let Err(error) = &first.result else {
            return first;
        };
        // After the source's own step, it is an MFA code or a role's session that is wanting.
        let needs_sign_in = error.kind == Kind::SignIn && first.steps.iter().next().is_none();
        if !needs_sign_in || self.request.oidc.is_some() {
            return first;
        }
        let source = Chain::choose(self.broker.settings()).map(|chain| chain.source);
        let Ok(Source::Sso(profile)) = source else {
            return first;
        };
        let source = self.broker.sso(&profile);
        let is_signed_in = || source.is_signed_in();
        match self
            .broker
            .auto_login(source.session(), is_signed_in, error.clone())
        {
            Ok(()) => attempt(),
            Err(error) => Traced {
                result: Err(error),
                steps: first.steps,
            },
        }
    }

    /// The guard's verdict on credentials that [`Self::sign_in`] gave.
    pub fn permit_for(&self, signer: ResolvedCredentials) -> Result<Permit<'_>> {
        let mut resolver = Resolver::new(&self.broker);
        Permit::issue(self, signer, |signer| resolver.identify(signer))
    }

    /// Gets the signer's credentials without a verdict, for a command that signs no token. Like
    /// `permit`, it assumes no role that the guard would refuse.
    pub fn sign_in(&self) -> Traced<SignedIn> {
        let sign_in = self.attempt();
        self.trace(|resolver| {
            sign_in.check_role()?;
            sign_in.run(resolver)
        })
    }

    /// Runs `attempt`, and runs it once more if STS rejected a session that came from the cache.
    pub fn replacing_rejected<T>(&self, mut attempt: impl FnMut() -> Traced<T>) -> Traced<T> {
        let first = attempt();
        match &first.result {
            Err(error) if self.evict_if_rejected(error, &first.steps) => {
                let mut second = attempt();
                second.steps.is_second_attempt = true;
                second
            }
            _ => first,
        }
    }

    /// Removes the cached sessions that these steps used, if `error` is AWS's rejection of them.
    pub fn evict_if_rejected(&self, error: &Error, steps: &Steps) -> bool {
        // With a wrong clock, STS rejects good credentials too.
        let is_rejected = error.may_be_bad_credentials() && self.broker.aws().skew().is_none();
        if !is_rejected || !steps.used_cache() {
            return false;
        }
        self.broker.evict(steps);
        true
    }

    /// Fails if the role that was asked for would be refused. It makes no call.
    pub fn check_role(&self) -> Result<()> {
        let sign_in = self.attempt();
        self.trace(|_| sign_in.check_role()).result
    }

    /// Fails as `permit` would for an identity that these steps led to. A guard that only warns
    /// returns its refusal instead.
    pub fn check(&self, identity: &Identity, steps: &Steps) -> Result<Option<Error>> {
        match self.guard.check(identity) {
            Ok(withheld) => Ok(withheld.map(|refusal| self.explain(refusal, steps))),
            Err(refusal) => Err(self.explain(refusal, steps)),
        }
    }

    /// The refusal that the guard held back when it gave this permit, because it only warns.
    pub fn withheld_refusal(&self, permit: &Permit, steps: &Steps) -> Option<Error> {
        let refusal = permit.withheld_refusal()?;
        Some(self.explain(refusal.clone(), steps))
    }

    /// The credentials for looking a cluster up. They are the caller's, unless the request says
    /// that it starts elsewhere: with OIDC, through other roles, or in a chosen account.
    pub fn caller(&self, resolver: &mut Resolver) -> Result<ResolvedCredentials> {
        let request = self.request;
        // An SSO role is in the chosen account already.
        let has_account = request.guard_flags.account.is_some() && request.broker.sso.is_none();
        if request.oidc.is_none() && request.via.is_empty() && !has_account {
            return resolver.caller();
        }
        Ok(self.attempt().run(resolver)?.signer)
    }

    fn attempt(&self) -> SignInAttempt<'_> {
        SignInAttempt {
            request: self.request,
            forecast: &self.forecast,
            guard: &self.guard,
            env: &self.broker.host().env,
        }
    }

    fn trace<T>(&self, work: impl FnOnce(&mut Resolver) -> Result<T>) -> Traced<T> {
        let Traced { result, steps } = Resolver::trace(&self.broker, work);
        let result = result.map_err(|error| self.explain(steps.with_source(error), &steps));
        Traced { result, steps }
    }

    /// Adds to a refusal where the credentials came from. Other errors pass unchanged.
    fn explain(&self, error: Error, steps: &Steps) -> Error {
        if error.kind != Kind::Refused {
            return error;
        }
        let mut origins: Vec<Origin> = steps.iter().map(|step| step.origin.clone()).collect();
        // A role that is refused in advance has no steps.
        if origins.is_empty() {
            origins.extend(self.request.oidc.clone().map(|(_, origin)| origin));
            if let RoleChoice::Fixed(_, origin) = self.role_choice() {
                origins.push(origin.clone().into());
            }
        }
        with_origins(error, &origins, &self.broker, self.guard.job())
    }
}

/// `origins` lead from the source of the credentials to the role that would sign.
pub fn with_origins(mut refusal: Error, origins: &[Origin], broker: &Broker, job: &Job) -> Error {
    let mut names: Vec<String> = origins.iter().map(ToString::to_string).collect();
    names.dedup();
    refusal.cause += &format!("; its credentials come from {}", names.join(", then "));

    let mut variables = origins
        .iter()
        .filter_map(|origin| variable_behind(origin, broker));
    if let Some(variable) = variables.find(|name| job.is_set_by_module(name)) {
        refusal.cause += &format!(", and it is the module that sets {variable}, not the job");
        refusal.remedy =
            format!("Take {variable} out of the module, since a saved plan replays it");
    }
    refusal
}

fn variable_behind(origin: &Origin, broker: &Broker) -> Option<&'static str> {
    match (origin, &broker.settings().chosen_by) {
        (Origin::Variable(name), _) | (Origin::Profile { .. }, Origin::Variable(name)) => {
            Some(name)
        }
        _ => None,
    }
}
