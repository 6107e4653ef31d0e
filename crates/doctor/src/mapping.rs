//! How a cluster turns an IAM identity into a Kubernetes user, and why it does not.

use ekstoken_base::error::Result;
use ekstoken_base::iam::{Identity, RoleArn};
use ekstoken_broker::{Chain, Session, Source};
use ekstoken_guard::RoleChoice;

use crate::access_entry::{self, AccessEntry, AccessPolicy, AuthenticationMode, EntrySearch};
use crate::aws_auth::{AwsAuth, AwsAuthListing};
use crate::check::{Cause, CheckResult, Status};
use crate::lookup::EksLookup;
use crate::remedies::{AccessRemedies, PolicyGrant};
use crate::target::ResolvedCluster;

/// What EKS says about one identity's access to a cluster.
pub struct Mapping<'a> {
    identity: &'a Identity,
    /// The identity's role as the user wrote it, which has the path that STS leaves out.
    given_role: Option<RoleArn>,
    cluster: &'a ResolvedCluster,
    mode: Option<AuthenticationMode>,
    search: EntrySearch,
    remedies: AccessRemedies<'a>,
}

impl<'a> Mapping<'a> {
    pub fn look_up(
        identity: &'a Identity,
        session: &Session,
        cluster: &'a ResolvedCluster,
        lookup: &'a EksLookup,
    ) -> Self {
        Self {
            identity,
            given_role: given_role(identity, session),
            cluster,
            mode: AuthenticationMode::of(cluster),
            search: access_entry::search(identity, cluster, lookup),
            remedies: AccessRemedies {
                cluster,
                region: lookup.region(),
                sso_region: match Chain::choose(session.broker().settings())
                    .map(|chain| chain.source)
                {
                    Ok(Source::Sso(profile)) => Some(profile.portal.region().clone()),
                    _ => None,
                },
            },
        }
    }

    pub fn entry(&self) -> Option<&AccessEntry> {
        match &self.search {
            EntrySearch::Exists(entry) => Some(entry),
            EntrySearch::Absent | EntrySearch::Unknown(_) => None,
        }
    }

    /// The access policies that the identity is known to have.
    pub fn policies(&self) -> &[AccessPolicy] {
        let policies = self.entry().and_then(|entry| entry.policies.as_deref());
        policies.unwrap_or_default()
    }

    /// How to let the identity in.
    pub fn how_to_admit(&self) -> String {
        self.remedies.admit(self.identity, self.given_role.as_ref())
    }

    /// How to give the identity the rights of an access policy.
    pub fn how_to_grant(&self, grant: &PolicyGrant) -> String {
        self.remedies.grant(grant, self.entry())
    }

    /// Says what lets in an identity that the cluster accepts.
    pub fn explain_acceptance(&self) -> CheckResult {
        let entry = match &self.search {
            EntrySearch::Exists(entry) => entry,
            EntrySearch::Unknown(result) => return result.clone(),
            EntrySearch::Absent => {
                let detail = "no access entry: aws-auth lists it, or it created the cluster";
                return CheckResult::ok(detail);
            }
        };
        let result = CheckResult::ok(format!("the access entry for {}", entry.principal));
        match entry.policies.as_deref() {
            None => result.with_note(
                "its policies were not read, which takes eks:ListAssociatedAccessPolicies",
            ),
            Some([]) => result.with_note("it has no access policy, so only RBAC gives it rights"),
            Some(policies) => result.with_notes(policies.iter().map(AccessPolicy::describe)),
        }
    }

    /// Says why the cluster rejects the identity. `aws_auth` is `None` if nobody could read it.
    pub fn explain_rejection(&self, aws_auth: Option<&AwsAuth>) -> CheckResult {
        let listing = aws_auth.map(|aws_auth| aws_auth.listing(self.identity));
        let result = match &self.search {
            EntrySearch::Exists(entry) => stale_entry(entry),
            _ if self.mode == Some(AuthenticationMode::Api) => self.rejection_in_api_mode(listing),
            _ => self.rejection_with_aws_auth(listing),
        };
        result.with_notes(self.mode.map(AuthenticationMode::explanation))
    }

    /// Says what would let in an identity whose token the cluster has not been shown.
    pub fn predict<'c>(&self, aws_auth: impl FnOnce() -> Option<&'c AwsAuth>) -> CheckResult {
        let who = self.identity.canonical_arn();
        match &self.search {
            EntrySearch::Exists(_) => return self.explain_acceptance(),
            EntrySearch::Unknown(result) => {
                let detail = format!("its access entry could not be read: {}", result.detail);
                return CheckResult {
                    detail,
                    ..result.clone()
                };
            }
            EntrySearch::Absent if self.mode == Some(AuthenticationMode::Api) => {
                let detail = format!("{who} has no access entry, so an apply would get a 401");
                return Cause::NoAccessEntry.fails(detail, self.how_to_admit());
            }
            EntrySearch::Absent => {}
        }
        match aws_auth().map(|aws_auth| aws_auth.listing(self.identity)) {
            Some(Ok(AwsAuthListing::Exact)) => CheckResult::ok(format!("aws-auth lists {who}")),
            // In these modes the cluster's creator gets in without being listed anywhere.
            Some(listing) => self
                .rejection_with_aws_auth(Some(listing))
                .with_status(Status::Warning),
            None => Cause::NoPermission.excludes(format!(
                "{who} has no access entry, and aws-auth could not be read"
            )),
        }
    }

    /// What to suspect when the entries cannot be listed.
    pub fn usual_cause(&self) -> String {
        let who = self.identity.canonical_arn();
        format!("the usual cause is that neither an access entry nor aws-auth has {who}")
    }

    fn rejection_in_api_mode(&self, listing: Option<Result<AwsAuthListing>>) -> CheckResult {
        if let EntrySearch::Unknown(result) = &self.search {
            return self.with_guesses(result);
        }
        let who = self.identity.canonical_arn();
        if let Some(Ok(AwsAuthListing::Exact | AwsAuthListing::Misspelled(_))) = listing {
            return Cause::AwsAuthIgnored.fails(
                format!(
                    "{who} is in aws-auth, which this cluster ignores, and has no access entry"
                ),
                self.how_to_admit(),
            );
        }
        Cause::NoAccessEntry
            .fails(format!("{who} has no access entry"), self.how_to_admit())
            .with_note(self.note_on_creator())
    }

    fn rejection_with_aws_auth(&self, listing: Option<Result<AwsAuthListing>>) -> CheckResult {
        let who = self.identity.canonical_arn();
        let subject = match self.mode {
            Some(AuthenticationMode::ApiAndConfigMap) => format!("{who} has no access entry, and"),
            _ => who.clone(),
        };
        match (listing, &self.search) {
            (Some(Ok(AwsAuthListing::Misspelled(listed))), _) => Cause::AwsAuthPath.fails(
                format!(
                    "aws-auth lists {listed}, but the cluster looks up {who}: STS leaves out a \
                     role's path"
                ),
                format!("In aws-auth, write it as {who}"),
            ),
            (Some(Err(error)), _) => Cause::AwsAuthBroken.fails(
                error.cause,
                "Correct it with `kubectl -n kube-system edit configmap aws-auth`",
            ),
            (_, EntrySearch::Unknown(result)) => {
                self.with_guesses(result).with_notes(self.note_on_path())
            }
            (Some(Ok(AwsAuthListing::Exact)), _) => Cause::Unauthorized.fails(
                format!("aws-auth lists {who}, and yet it is rejected"),
                "Turn on the cluster's authenticator log, which gives the reason for each \
                 rejection",
            ),
            (Some(Ok(AwsAuthListing::Absent)), _) => Cause::NotInAwsAuth
                .fails(format!("{subject} is not in aws-auth"), self.how_to_admit())
                .with_note(self.note_on_creator()),
            (None, _) => {
                let detail = format!(
                    "{subject} seems not to be in aws-auth, which no identity here can read"
                );
                Cause::NotMapped
                    .fails(detail, self.how_to_admit())
                    .with_notes(self.note_on_path())
                    .with_note(self.note_on_creator())
            }
        }
    }

    fn with_guesses(&self, result: &CheckResult) -> CheckResult {
        let result = result.clone().with_note(self.usual_cause());
        result.with_note(self.note_on_creator())
    }

    /// `None` for a user, whose path STS keeps.
    fn note_on_path(&self) -> Option<String> {
        let pathless = self.identity.role_arn()?;
        Some(match &self.given_role {
            Some(given) if has_path(given) => format!(
                "this role has a path, and aws-auth must list it as {pathless}, not as {given}"
            ),
            _ => "aws-auth must list a role without its path, and SSO roles always have one"
                .to_owned(),
        })
    }

    fn note_on_creator(&self) -> &'static str {
        if let Some(config) = self.cluster.access_config()
            && config.bootstrap_cluster_creator_admin_permissions == Some(false)
        {
            return "this cluster did not make its creator an admin: \
                    bootstrapClusterCreatorAdminPermissions is off";
        }
        "creating a cluster does not always make its creator an admin, and never anyone else in \
         the account"
    }
}

fn given_role(identity: &Identity, session: &Session) -> Option<RoleArn> {
    let mut roles: Vec<RoleArn> = Vec::new();
    if let RoleChoice::Fixed(role, _) = session.role_choice() {
        roles.push(role.clone());
    }
    let policy = session.guard().policy();
    for patterns in [
        policy.plan_roles(),
        policy.apply_roles(),
        policy.expected_roles(),
    ] {
        roles.extend(patterns.iter().filter_map(|pattern| pattern.role()));
    }
    roles
        .into_iter()
        .find(|role| role.identity().is_same_principal(identity))
}

fn has_path(role: &RoleArn) -> bool {
    role.as_str().matches('/').count() > 1
}

fn stale_entry(entry: &AccessEntry) -> CheckResult {
    Cause::StaleAccessEntry.fails(
        format!(
            "{} has an access entry, but one stops working when its role or user is created again",
            entry.principal
        ),
        "A new entry and a fault at STS both pass, so run doctor again in a minute. Only if the \
         role or user was created again, have an administrator create the entry again, with the \
         policies and groups that it has now",
    )
}
