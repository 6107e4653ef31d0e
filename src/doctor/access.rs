//! The checks that need a token, for each identity in turn.

use std::cell::OnceCell;

use super::aws_auth::AwsAuth;
use super::cluster::Found;
use super::credentials::{Part, SignedIn};
use super::lookup::Lookup;
use super::mapping::Mapping;
use super::outcome::{Cause, Check, Outcome};
use super::permissions::{self, Permissions};
use super::report::Report;
use crate::aws::iam::{Identity, RoleArn};
use crate::base::error::Result;
use crate::guard::Permit;
use crate::guard::Stage;
use crate::kube::api::{AuthenticatedClient, ClusterClient, Fault, User};
use crate::session::Request;
use crate::session::{RoleChoice, Session};

pub struct Checks<'a> {
    pub session: &'a Session<'a>,
    pub lookup: &'a Lookup<'a>,
    pub cluster: &'a Found,
    pub api: &'a ClusterClient,
    /// The context's.
    pub namespace: Option<&'a str>,
}

/// For a part that has no player, or no cluster to try.
pub fn skip(part: &Part, report: &mut Report) {
    let reason = if part.player.is_some() {
        "needs the endpoint"
    } else {
        "needs credentials"
    };
    block(
        part.role,
        &[Check::Authentication, Check::Mapping],
        reason,
        report,
    );
    block(part.role, &permissions::CHECKS, reason, report);
}

fn block(role: Option<Stage>, checks: &[Check], reason: &str, report: &mut Report) {
    checks
        .iter()
        .for_each(|&check| report.add_for(role, check, Outcome::blocked(reason)));
}

impl Checks<'_> {
    pub fn run(&self, parts: &[Part], report: &mut Report) {
        let aws_auth: OnceCell<Option<AwsAuth>> = OnceCell::new();
        for part in parts {
            match &part.player {
                Some(player) => self.check(
                    part.role,
                    player,
                    &|| aws_auth.get_or_init(|| self.aws_auth(parts)).clone(),
                    report,
                ),
                None => skip(part, report),
            }
        }
    }

    fn check(
        &self,
        role: Option<Stage>,
        player: &SignedIn,
        aws_auth: &dyn Fn() -> Option<AwsAuth>,
        report: &mut Report,
    ) {
        let SignedIn { identity, permit } = player;
        let answer = self
            .visit(permit)
            .map_err(Fault::Other)
            .and_then(|visit| Ok((visit.user()?, visit)));
        let mapping = Mapping::look_up(
            identity,
            self.given_role(identity),
            self.cluster,
            self.lookup,
        );
        let (authentication, mapped) = match &answer {
            Ok((user, _)) => (accepted(user.as_ref()), mapping.of_accepted()),
            Err(Fault::Other(error)) => (
                error.clone().into(),
                Outcome::blocked("needs the cluster's answer"),
            ),
            Err(_) if self.session.request().token_url.is_some() => (
                Cause::TokenUrl.fails(
                    "the cluster rejects the token, in which --token-url replaces STS",
                    "Drop --token-url",
                ),
                Outcome::blocked("needs a token for STS"),
            ),
            Err(_) => (rejected(identity), mapping.of_rejected(aws_auth().as_ref())),
        };
        report.add_for(role, Check::Authentication, authentication);
        report.add_for(role, Check::Mapping, mapped);
        match &answer {
            Ok((_, visit)) => {
                Permissions {
                    visit,
                    role,
                    namespace: self.namespace,
                    mapping: &mapping,
                }
                .check(report);
            }
            Err(_) => block(
                role,
                &permissions::CHECKS,
                "needs an accepted token",
                report,
            ),
        }

        if let Some(profile) = report
            .identities
            .iter_mut()
            .find(|profile| profile.role == role)
        {
            (profile.username, profile.groups) = answer
                .ok()
                .and_then(|(user, _)| user)
                .map(|user| (user.username, user.groups))
                .unzip();
            profile.access_entry = mapping.entry().cloned();
            profile.access_policies = mapping.policies;
        }
    }

    fn visit(&self, permit: &Permit) -> Result<AuthenticatedClient> {
        Ok(self
            .api
            .visit(self.session.mint(permit, &self.cluster.token_name)?.token))
    }

    /// The role as the user wrote it, which has the path that STS leaves out.
    fn given_role(&self, identity: &Identity) -> Option<RoleArn> {
        let policy = self.session.guard().policy();
        let role = match self.session.role_choice() {
            RoleChoice::Fixed(role, _) => Some(role.clone()),
            _ => None,
        };
        let declared = [
            policy.plan_roles(),
            policy.apply_roles(),
            policy.expected_roles(),
        ]
        .into_iter()
        .flatten()
        .filter_map(|role| role.role());
        role.into_iter()
            .chain(declared)
            .find(|role| role.identity().is_same_principal(identity))
    }

    /// A rejected identity cannot read why. The other role of a pair may, or the caller behind `--role-arn`.
    fn aws_auth(&self, parts: &[Part]) -> Option<AwsAuth> {
        let read = |permit: &Permit| self.visit(permit).ok()?.aws_auth().ok().map(AwsAuth::from);
        let as_caller = || {
            let request = self.session.request();
            if request.oidc.is_some()
                || !matches!(self.session.role_choice(), RoleChoice::Fixed(..))
            {
                return None;
            }
            let request = Request {
                role: None,
                default_role: None,
                ..request.clone()
            };
            read(
                &Session::open(&request, self.session.broker().host())
                    .ok()?
                    .permit()
                    .result
                    .ok()?,
            )
        };
        parts
            .iter()
            .find_map(|part| read(&part.player.as_ref()?.permit))
            .or_else(as_caller)
    }
}

fn accepted(user: Option<&User>) -> Outcome {
    Outcome::ok(match user {
        Some(User { username, groups }) => format!(
            "accepted as {username}, in the groups {}",
            groups.join(", ")
        ),
        None => "accepted, but this cluster does not say as whom".to_owned(),
    })
}

fn rejected(identity: &Identity) -> Outcome {
    Cause::Unauthorized.fails(
        format!("the cluster answers 401 Unauthorized to {}, whose credentials STS accepts", identity.canonical_arn()),
        "If that is the identity that you meant, see the mapping check; if not, run `ekstoken whoami`",
    )
}
