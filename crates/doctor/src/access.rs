//! The checks that need a token, for each role in turn.

use std::cell::LazyCell;

use ekstoken_base::error::Result;
use ekstoken_base::iam::Identity;
use ekstoken_broker::{Permit, Session};
use ekstoken_guard::RoleChoice;
use ekstoken_guard::Stage;

use crate::access_entry::AccessEntry;
use crate::apply_role;
use crate::aws_auth::AwsAuth;
use crate::check::{Cause, Check, CheckRecord, CheckResult, Status};
use crate::credentials::{AdmittedIdentity, RoleUnderTest};
use crate::lookup::EksLookup;
use crate::mapping::Mapping;
use crate::permissions::{PermissionChecks, Standing};
use crate::rights::RightsScope;
use crate::target::ResolvedCluster;
use ekstoken_helm::api::{ApiError, ApiResult, AuthenticatedClient, ClusterClient, User};

pub struct AccessChecks<'a> {
    pub session: &'a Session<'a>,
    pub lookup: &'a EksLookup<'a>,
    pub cluster: &'a ResolvedCluster,
    pub client: &'a ClusterClient,
}

/// What the checks learned about one role.
#[derive(Default)]
pub struct CheckedAccess {
    pub user: Option<User>,
    pub entry: Option<AccessEntry>,
    pub is_read_only: Option<bool>,
    pub records: Vec<CheckRecord>,
}

/// The records for a role that has no credentials, or no server to try them on.
pub fn skip(role: &RoleUnderTest, scope: &RightsScope) -> CheckedAccess {
    let reason = match role.signer {
        Some(_) => "needs the endpoint",
        None => "needs credentials",
    };
    let mut records = blocked(role.stage, &[Check::Authentication, Check::Mapping], reason);
    records.extend(blocked(role.stage, scope.checks(), reason));
    CheckedAccess {
        records,
        ..CheckedAccess::default()
    }
}

fn blocked(stage: Option<Stage>, checks: &[Check], reason: &str) -> Vec<CheckRecord> {
    let mut records = Vec::new();
    for check in checks {
        records.push(check.record_for(stage, CheckResult::blocked(reason)));
    }
    records
}

impl AccessChecks<'_> {
    /// Returns one item for each role, in their order.
    pub fn run(&self, roles: &[RoleUnderTest], scope: &RightsScope) -> Vec<CheckedAccess> {
        let aws_auth = LazyCell::new(|| self.read_aws_auth(roles));
        let mut checked = Vec::new();
        for role in roles {
            checked.push(match (&role.signer, &role.unassumed) {
                (Some(signer), _) => self.check(role.stage, signer, scope, &aws_auth),
                (None, Some(apply_role)) => {
                    let mapping = self.mapping_of(apply_role.identity());
                    CheckedAccess {
                        records: apply_role::check(&mapping, scope, || aws_auth.as_ref()),
                        entry: mapping.entry().cloned(),
                        ..CheckedAccess::default()
                    }
                }
                (None, None) => skip(role, scope),
            });
        }
        checked
    }

    fn check(
        &self,
        stage: Option<Stage>,
        signer: &AdmittedIdentity,
        scope: &RightsScope,
        aws_auth: &LazyCell<Option<AwsAuth>, impl FnOnce() -> Option<AwsAuth>>,
    ) -> CheckedAccess {
        let answer = self.authenticate(&signer.permit);
        let mapping = self.mapping_of(&signer.identity);
        let (authentication, mapped) = match &answer {
            Ok((_, user)) => (accepted(user.as_ref()), mapping.explain_acceptance()),
            Err(ApiError::Other(error)) => (
                error.clone().into(),
                CheckResult::blocked("needs the cluster's answer"),
            ),
            Err(_) if self.session.request().token_url().is_some() => (
                rejected_for_token_url(),
                CheckResult::blocked("needs a token for STS"),
            ),
            Err(_) => {
                let mapped = mapping.explain_rejection(aws_auth.as_ref());
                (self.rejected(&signer.identity, &mapped), mapped)
            }
        };
        let mut checked = CheckedAccess {
            user: None,
            is_read_only: None,
            entry: mapping.entry().cloned(),
            records: vec![
                Check::Authentication.record_for(stage, authentication),
                Check::Mapping.record_for(stage, mapped),
            ],
        };

        let Ok((client, user)) = answer else {
            let records = blocked(stage, scope.checks(), "needs an accepted token");
            checked.records.extend(records);
            return checked;
        };
        let permissions = PermissionChecks {
            client: &client,
            stage,
            scope,
            mapping: &mapping,
            standing: self.standing(&signer.identity, user.as_ref(), mapping.entry()),
        };
        let rights = permissions.run();
        checked.records.extend(rights.records);
        checked.is_read_only = rights.is_read_only;
        checked.user = user;
        checked
    }

    fn mapping_of<'m>(&'m self, identity: &'m Identity) -> Mapping<'m> {
        Mapping::look_up(identity, self.session, self.cluster, self.lookup)
    }

    fn standing(
        &self,
        identity: &Identity,
        user: Option<&User>,
        entry: Option<&AccessEntry>,
    ) -> Standing {
        let mut groups = user.iter().flat_map(|user| &user.groups);
        if entry.is_some_and(AccessEntry::is_for_nodes) || groups.any(|it| it == "system:nodes") {
            Standing::Node
        } else if self.session.guard().policy().is_plan_role(identity) {
            Standing::PlanRole
        } else {
            Standing::Other
        }
    }

    /// `mapped` is the mapping check's result, which has the cause if EKS could be asked.
    fn rejected(&self, identity: &Identity, mapped: &CheckResult) -> CheckResult {
        let who = identity.canonical_arn();
        let cluster = &self.cluster.name;
        let next = match mapped.status {
            Status::NotRun => format!(
                "send this to an administrator of the cluster: \"Cluster {cluster} answers 401 to \
                 {who}. Does it have an access entry, or a line in aws-auth?\""
            ),
            _ => "see the mapping check".to_owned(),
        };
        Cause::Unauthorized.fails(
            format!("the cluster answers 401 Unauthorized to {who}, whose credentials STS accepts"),
            format!("If you meant another identity, give --profile or --role-arn. If not, {next}"),
        )
    }

    fn authenticate(&self, permit: &Permit) -> ApiResult<(AuthenticatedClient, Option<User>)> {
        let client = self.client_for(permit).map_err(ApiError::Other)?;
        let user = client.user()?;
        Ok((client, user))
    }

    fn client_for(&self, permit: &Permit) -> Result<AuthenticatedClient> {
        let signed = permit.mint_for(&self.cluster.token_name)?;
        Ok(self.client.with_token(signed.token))
    }

    /// Reads aws-auth as the first identity that may. A rejected one cannot, but the other role of
    /// a pair might, or the caller behind `--role-arn`.
    fn read_aws_auth(&self, roles: &[RoleUnderTest]) -> Option<AwsAuth> {
        for role in roles {
            if let Some(signer) = &role.signer
                && let Ok(aws_auth) = self.read_aws_auth_as(&signer.permit)
            {
                return Some(aws_auth);
            }
        }
        let has_fixed_role = matches!(self.session.role_choice(), RoleChoice::Fixed(..));
        if has_fixed_role && self.session.request().oidc.is_none() {
            return self.read_aws_auth_as_caller().ok();
        }
        None
    }

    fn read_aws_auth_as(&self, permit: &Permit) -> ApiResult<AwsAuth> {
        let client = self.client_for(permit).map_err(ApiError::Other)?;
        Ok(client.aws_auth()?.into())
    }

    /// Reads it with the guard's permit for the same request with no `--role-arn`.
    fn read_aws_auth_as_caller(&self) -> ApiResult<AwsAuth> {
        let mut request = self.session.request().clone();
        request.guard_flags.role = None;
        request.guard_flags.default_role = None;
        let session =
            Session::open(&request, self.session.broker().host()).map_err(ApiError::Other)?;
        let permit = session.permit().result.map_err(ApiError::Other)?;
        self.read_aws_auth_as(&permit)
    }
}

fn accepted(user: Option<&User>) -> CheckResult {
    let Some(user) = user else {
        return CheckResult::ok("accepted, but this cluster does not say as whom");
    };
    let groups = user.groups.join(", ");
    CheckResult::ok(format!(
        "accepted as {}, in the groups {groups}",
        user.username
    ))
}

fn rejected_for_token_url() -> CheckResult {
    Cause::TokenUrl.fails(
        "the cluster rejects the token, in which --token-url replaces STS",
        "Drop --token-url",
    )
}
