//! What the options and their variables tell the guard about the role that is to sign.

use ekstoken_base::error::{Kind, Result};
use ekstoken_base::iam::RoleArn;
use ekstoken_base::os::env::Environment;
use ekstoken_guard::{GuardFlags, RoleOrigin, TargetAccount};

use super::{AccountArg, OidcSource, Options};
use crate::{ConfigFile, Dialect};

impl Options {
    /// `file` is what `--config` names.
    pub fn guard_flags(
        &self,
        dialect: Dialect,
        file: &ConfigFile,
        env: &Environment,
    ) -> Result<GuardFlags> {
        let mut default_role: Option<RoleArn> = None;
        if dialect == Dialect::Own && self.identity.role_arn.is_none() {
            default_role = env.parsed("DEFAULT_ROLE")?;
        }
        let role = match (&self.identity.role_arn, &default_role, &file.role) {
            (Some(role), _, _) => Some((role.clone(), RoleOrigin::Flag("--role-arn"))),
            (None, None, Some(role)) => {
                let path = self.authenticator.config.clone().unwrap_or_default();
                Some((role.clone(), RoleOrigin::File(path)))
            }
            _ => None,
        };
        let (hops, origin) = self.via(env)?;
        Ok(GuardFlags {
            plan_roles: self.guard.plan_role.clone(),
            apply_roles: self.guard.apply_role.clone(),
            expected_roles: self.guard.expect_role.clone(),
            stages: self.guard.phase.clone(),
            account: self.account()?,
            entry_plan_roles: self.entry_plan_roles.clone(),
            role,
            default_role,
            via: (!hops.is_empty()).then_some(origin),
            uses_oidc: self.oidc(env)?.is_some(),
            keeps_caller: false,
        })
    }

    /// The roles to assume on the way to the one that signs, and what names them.
    pub fn via(&self, env: &Environment) -> Result<(Vec<RoleArn>, RoleOrigin)> {
        const VARIABLE: &str = "EKSTOKEN_VIA";
        if self.guard.via.is_empty() {
            return Ok((env.list(VARIABLE)?, RoleOrigin::Variable(VARIABLE)));
        }
        Ok((self.guard.via.clone(), RoleOrigin::Flag("--via")))
    }

    pub fn oidc(&self, env: &Environment) -> Result<Option<(OidcSource, RoleOrigin)>> {
        const VARIABLE: &str = "EKSTOKEN_OIDC";
        let flags = &self.identity;
        if let Some(source) = &flags.oidc {
            return Ok(Some((source.clone(), RoleOrigin::Flag("--oidc"))));
        }
        // These flags turn off every variable that supplies credentials.
        if flags.profile.is_some() || flags.sso_session.is_some() {
            return Ok(None);
        }
        let source: Option<OidcSource> = env.parsed(VARIABLE)?;
        Ok(source.map(|source| (source, RoleOrigin::Variable(VARIABLE))))
    }

    /// `--account`, or else the account in the cluster's ARN. The flag wins, since a cluster can
    /// admit the roles of another account.
    pub fn account(&self) -> Result<Option<TargetAccount>> {
        match self.guard.account.clone() {
            Some(AccountArg::Id(id)) if self.identity.sso_session.is_some() => {
                return Ok(Some(TargetAccount::OfSsoRole(id)));
            }
            Some(AccountArg::Id(id)) => return Ok(Some(TargetAccount::Flag(id))),
            Some(AccountArg::Name(name)) => {
                return Err(Kind::Usage.error(
                    format!(
                        "--account {name} is not an account's ID, and only an SSO session \
                         knows names"
                    ),
                    "Give its 12 digits, or add --sso-session NAME",
                ));
            }
            None => {}
        }
        let Some(arn) = self.cluster_arn() else {
            return Ok(None);
        };
        let id = arn.account.parse().map_err(|problem| {
            let cause = format!("invalid --cluster-name: {problem}");
            Kind::Usage.error(cause, "Correct the ARN")
        })?;
        let partition = arn.partition;
        Ok(Some(TargetAccount::ClusterArn { id, partition }))
    }
}
