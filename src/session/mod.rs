//! The road that every signing command takes: request, phase, credentials, guard, permit, token.

use crate::aws::Origin;
use crate::aws::credentials::ResolvedCredentials;
use crate::aws::iam::RoleArn;
use crate::base::error::{Error, Kind, Result};
use crate::base::names::{ClusterName, SessionName};
use crate::broker::{AssumeRoleRequest, Broker, Chain};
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
            evidence(self.request, self.broker.host)
        } else {
            Evidence::default()
        }
    }

    /// Whether exported credentials sign in place of the profile's own.
    pub fn is_profile_shadowed(&self) -> bool {
        let settings = &self.broker.settings;
        self.request.oidc.is_none()
            && Chain::choose(settings).is_ok_and(|chain| chain.shadows_profile(settings))
    }

    pub fn permit(&self, evidence: &Evidence) -> Result<Permit> {
        self.judge_request(evidence)?;
        let mut signer = self.resolve(evidence)?.signer;
        if self.request.policy.needs_identity(evidence.phase()) {
            self.broker.identify(&mut signer)?;
        }
        self.request.policy.admit(signer, evidence)
    }

    /// A role that would be refused is not assumed first. This can only refuse: the verdict is on what STS reports.
    pub fn judge_request(&self, evidence: &Evidence) -> Result<()> {
        self.request.role.as_ref().map_or(Ok(()), |(role, _)| {
            self.request.policy.judge(role.identity(), evidence)
        })
    }

    pub fn mint(&self, permit: &Permit, cluster: &ClusterName) -> Result<SignedToken> {
        let endpoints = &self.broker.endpoints;
        let url = self
            .request
            .token_url
            .clone()
            .unwrap_or_else(|| endpoints.for_token());
        token::mint(
            permit,
            cluster,
            &url,
            &endpoints.region,
            self.broker.host.clock.now(),
        )
    }

    /// Which role signs: the one asked for, else the phase's, else the caller.
    pub fn resolve(&self, evidence: &Evidence) -> Result<Resolved> {
        let (request, broker) = (self.request, &self.broker);
        if let Some((source, origin)) = &request.oidc {
            let session = request
                .session_name
                .clone()
                .or(broker.host.env.parsed("AWS_ROLE_SESSION_NAME")?);
            let assumption = self.assumption(self.oidc_role(evidence.phase())?, session)?;
            return Ok(Resolved {
                caller: None,
                signer: broker.exchange_oidc(
                    source,
                    request.oidc_audience.as_deref(),
                    &assumption,
                    origin.clone(),
                )?,
            });
        }
        let caller = broker.caller()?;
        match (&request.role, request.policy.pair()) {
            (Some((role, origin)), _) => self.assume(caller, role, origin.clone(), true),
            (None, Some(pair)) => self.assume_for_phase(caller, &pair, evidence),
            (None, None) => Ok(Resolved {
                caller: None,
                signer: caller,
            }),
        }
    }

    fn assume_for_phase(
        &self,
        mut caller: ResolvedCredentials,
        pair: &RolePair,
        evidence: &Evidence,
    ) -> Result<Resolved> {
        let identity = self.broker.identify(&mut caller)?;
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
        let origin = Origin::Flag(if role == &pair.apply {
            "the apply role"
        } else {
            "the plan role"
        });
        self.assume(caller, role, origin, false).map_err(|error| {
            match self.request.policy.judge(&identity, evidence) {
                Err(refusal)
                    if error.is_access_denied() && self.request.policy.is_plan_role(&identity) =>
                {
                    Kind::Refused.error(
                        format!("{}, and it may not assume {role}", refusal.cause),
                        "Run the job as the apply role, or as an identity that may assume it",
                    )
                }
                _ => error,
            }
        })
    }

    fn assume(
        &self,
        mut caller: ResolvedCredentials,
        role: &RoleArn,
        origin: Origin,
        or_stay: bool,
    ) -> Result<Resolved> {
        let session = match self.request.forward_session_name {
            // A user has no session, and gets the usual name.
            true => self
                .broker
                .identify(&mut caller)?
                .session_name()
                .and_then(|name| name.parse().ok()),
            false => self.request.session_name.clone(),
        };
        let signer = self.broker.assume(
            &caller,
            &self.assumption(role.clone(), session)?,
            origin,
            or_stay,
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
            session: Some(session),
            external_id: external_id.clone(),
            duration: *duration,
            mfa: None,
        })
    }

    fn oidc_role(&self, phase: Phase) -> Result<RoleArn> {
        match (&self.request.role, self.request.policy.pair()) {
            (Some((role, _)), _) => Ok(role.clone()),
            (None, Some(pair)) => Ok(pair.for_phase(phase).clone()),
            (None, None) => self.broker.host.env.parsed("AWS_ROLE_ARN")?.ok_or_else(|| {
                Kind::Usage.error(
                    "an OIDC sign-in needs a role",
                    "Give --role-arn, or one full ARN each to --plan-role and --apply-role",
                )
            }),
        }
    }
}
