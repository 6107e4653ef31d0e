//! The road that every signing command takes: request, phase, credentials, guard, permit, token.

use crate::aws::Origin;
use crate::aws::credentials::ResolvedCredentials;
use crate::aws::iam::RoleArn;
use crate::aws::sts::AssumeRoleRequest;
use crate::base::error::{Error, Kind, Result};
use crate::base::names::{ClusterName, SessionName};
use crate::broker::{Broker, Chain, OnDenied, Resolver, Traced};
use crate::cli::request::Request;
use crate::guard::phase::Evidence;
use crate::guard::phase::Phase;
use crate::guard::{Permit, RolePair};
use crate::os::host::Host;
use crate::token::{self, SignedToken};

/// The AWS CLI's name for this session. Trust policies and audit rules may depend on it.
const DEFAULT_SESSION_NAME: &str = "EKSGetTokenAuth";

pub struct Session<'a> {
    pub request: &'a Request,
    pub broker: Broker<'a>,
}

pub struct Resolved {
    /// Who assumed the signer's role, when that is someone else.
    pub caller: Option<ResolvedCredentials>,
    pub signer: ResolvedCredentials,
}

/// Every phase signal that there is.
pub fn evidence(request: &Request, host: &Host) -> Evidence {
    Evidence::collect(
        &request.declared_phase,
        &host.env,
        &host.ancestry,
        host.is_under_provider(),
    )
}

impl<'a> Session<'a> {
    pub fn open(request: &'a Request, host: &'a Host) -> Result<Self> {
        Ok(Self {
            request,
            broker: Broker::new(host, &request.broker)?,
        })
    }

    /// The evidence, unless no declared role makes it matter.
    pub fn relevant_evidence(&self) -> Evidence {
        if self.request.policy.depends_on_phase() {
            evidence(self.request, self.broker.host())
        } else {
            Evidence::default()
        }
    }

    /// Whether exported credentials sign in place of the profile's own.
    pub fn is_profile_shadowed(&self) -> bool {
        let settings = self.broker.settings();
        self.request.oidc.is_none()
            && Chain::choose(settings).is_ok_and(|chain| chain.shadows_profile(settings))
    }

    pub fn permit(&self, evidence: &Evidence) -> Traced<Permit> {
        Resolver::trace(&self.broker, |resolver| {
            self.judge_request(evidence)?;
            let mut signer = self.resolve(resolver, evidence)?.signer;
            if self.request.policy.needs_identity(evidence.phase()) {
                resolver.identify(&mut signer)?;
            }
            self.request.policy.admit(signer, evidence)
        })
    }

    /// A role that would be refused is not assumed first. This can only refuse: the verdict is on what STS reports.
    pub fn judge_request(&self, evidence: &Evidence) -> Result<()> {
        self.request.role.as_ref().map_or(Ok(()), |(role, _)| {
            self.request.policy.judge(role.identity(), evidence)
        })
    }

    pub fn mint(&self, permit: &Permit, cluster: &ClusterName) -> Result<SignedToken> {
        let aws = self.broker.aws();
        let url = self
            .request
            .token_url
            .clone()
            .unwrap_or_else(|| aws.token_endpoint());
        token::mint(
            permit,
            cluster,
            &url,
            aws.signing_region(),
            self.broker.host().clock.now(),
        )
    }

    /// Which role signs: the one asked for, else the phase's, else the caller.
    pub fn resolve(&self, resolver: &mut Resolver, evidence: &Evidence) -> Result<Resolved> {
        let (request, broker) = (self.request, &self.broker);
        if let Some((source, origin)) = &request.oidc {
            let session = request
                .session_name
                .clone()
                .or(broker.host().env.parsed("AWS_ROLE_SESSION_NAME")?);
            let assumption = self.assumption(self.oidc_role(evidence.phase())?, session)?;
            return Ok(Resolved {
                caller: None,
                signer: resolver.exchange_oidc(
                    source,
                    request.oidc_audience.as_deref(),
                    &assumption,
                    origin.clone(),
                )?,
            });
        }
        let caller = resolver.caller()?;
        match (&request.role, request.policy.pair()) {
            (Some((role, origin)), _) => {
                self.assume(resolver, caller, role, origin.clone(), OnDenied::KeepCaller)
            }
            (None, Some(pair)) => self.assume_for_phase(resolver, caller, &pair, evidence),
            (None, None) => Ok(Resolved {
                caller: None,
                signer: caller,
            }),
        }
    }

    fn assume_for_phase(
        &self,
        resolver: &mut Resolver,
        mut caller: ResolvedCredentials,
        pair: &RolePair,
        evidence: &Evidence,
    ) -> Result<Resolved> {
        let identity = resolver.identify(&mut caller)?;
        let role = pair.for_phase(evidence.phase());
        if [role, &pair.apply]
            .iter()
            .any(|role| identity.is_same_principal(role.identity()))
        {
            return Ok(Resolved {
                caller: None,
                signer: caller,
            });
        }
        let origin = if role == &pair.apply {
            Origin::ApplyRole
        } else {
            Origin::PlanRole
        };
        self.assume(resolver, caller, role, origin, OnDenied::Fail)
            .map_err(
                |error| match self.request.policy.judge(&identity, evidence) {
                    Err(refusal)
                        if error.is_access_denied()
                            && self.request.policy.is_plan_role(&identity) =>
                    {
                        Kind::Refused.error(
                            format!("{}, and it may not assume {role}", refusal.cause),
                            "Run the job as the apply role, or as an identity that may assume it",
                        )
                    }
                    _ => error,
                },
            )
    }

    fn assume(
        &self,
        resolver: &mut Resolver,
        mut caller: ResolvedCredentials,
        role: &RoleArn,
        origin: Origin,
        on_denied: OnDenied,
    ) -> Result<Resolved> {
        let session = match self.request.forward_session_name {
            // A user has no session, and gets the usual name.
            true => resolver
                .identify(&mut caller)?
                .session_name()
                .and_then(|name| name.parse().ok()),
            false => self.request.session_name.clone(),
        };
        let signer = resolver.assume(
            &caller,
            &self.assumption(role.clone(), session)?,
            origin,
            on_denied,
        )?;
        Ok(Resolved {
            caller: Some(caller),
            signer,
        })
    }

    fn assumption(&self, role: RoleArn, session: Option<SessionName>) -> Result<AssumeRoleRequest> {
        let session = session
            .map_or_else(|| DEFAULT_SESSION_NAME.parse(), Ok)
            .map_err(Error::internal)?;
        let Request {
            external_id,
            duration,
            ..
        } = self.request;
        Ok(AssumeRoleRequest {
            role,
            session_name: Some(session),
            external_id: external_id.clone(),
            duration: *duration,
            mfa_serial: None,
        })
    }

    fn oidc_role(&self, phase: Phase) -> Result<RoleArn> {
        match (&self.request.role, self.request.policy.pair()) {
            (Some((role, _)), _) => Ok(role.clone()),
            (None, Some(pair)) => Ok(pair.for_phase(phase).clone()),
            (None, None) => self
                .broker
                .host()
                .env
                .parsed("AWS_ROLE_ARN")?
                .ok_or_else(|| {
                    Kind::Usage.error(
                        "an OIDC sign-in needs a role",
                        "Give --role-arn, or one full ARN each to --plan-role and --apply-role",
                    )
                }),
        }
    }
}
