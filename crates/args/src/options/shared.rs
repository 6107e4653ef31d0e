//! The groups of options, put together.

use clap::Args;
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::iam::{ClusterArn, RolePattern};
use ekstoken_base::names::ClusterName;

use super::groups::{
    AuthenticatorOptions, GuardOptions, IdentityOptions, NetworkOptions, VerifyOptions,
};
use super::output::{CompatArgs, OutputFormat, OutputOptions};
use super::{Flag, Store};
use crate::command_line::Dialect;

#[derive(Args, Clone, Debug, Default)]
pub struct Options {
    #[command(flatten)]
    pub identity: IdentityOptions,
    #[command(flatten)]
    pub guard: GuardOptions,
    #[command(flatten)]
    pub verify: VerifyOptions,
    #[command(flatten)]
    pub output: OutputOptions,
    #[command(flatten)]
    pub network: NetworkOptions,
    #[command(flatten)]
    pub authenticator: AuthenticatorOptions,
    #[command(flatten)]
    pub compat: CompatArgs,
    /// The plan roles of the entry that these options were laid over. They are kept apart so that
    /// they are refused too, without spoiling a pair that was typed.
    #[arg(skip)]
    pub entry_plan_roles: Vec<RolePattern>,
}

impl Options {
    pub fn cluster(&self) -> Option<&ClusterName> {
        let by_name = self.identity.cluster_name.as_ref();
        by_name.or(self.identity.cluster_id.as_ref())
    }

    /// `--cluster-name`, if it is a cluster's ARN. `--cluster-id` is always taken as it is written.
    pub fn cluster_arn(&self) -> Option<ClusterArn> {
        self.identity.cluster_name.as_ref()?.as_str().parse().ok()
    }

    /// `--cache-store`, or the store that the authenticator's `--cache=false` stands for.
    pub fn cache_store(&self) -> Option<Store> {
        match (self.network.cache_store, self.compat.cache) {
            (None, Some(false)) => Some(Store::None),
            (store, _) => store,
        }
    }

    /// Lays these options over those of a kubeconfig entry, whose output options do not carry over.
    pub fn over(mut self, mut entry: Self) -> Self {
        if self.cluster().is_some() {
            entry.identity.cluster_name = None;
            entry.identity.cluster_id = None;
        }
        // One source of credentials replaces another.
        if self.identity.sso_session.is_some() {
            entry.identity.profile = None;
            entry.identity.oidc = None;
        } else if self.identity.profile.is_some() || self.identity.oidc.is_some() {
            entry.drop_sso_role();
        }
        // Plan roles and phase signals add up.
        let entry_plan_roles = std::mem::take(&mut entry.guard.plan_role);
        self.guard.phase.append(&mut entry.guard.phase);
        self.compat.no_verify_ssl |= entry.compat.no_verify_ssl;
        Self {
            identity: self.identity.over(entry.identity),
            guard: self.guard.over(entry.guard),
            verify: self.verify.over(entry.verify),
            output: self.output,
            network: self.network.over(entry.network),
            authenticator: self.authenticator.over(entry.authenticator),
            compat: self.compat,
            entry_plan_roles,
        }
    }

    /// As [`Self::over`], for options that will be written back into the entry.
    pub fn added_to(self, entry: Self) -> Self {
        let mut merged = self.over(entry);
        if merged.guard.plan_role.is_empty() {
            merged.guard.plan_role = std::mem::take(&mut merged.entry_plan_roles);
        }
        merged.guard.phase.dedup();
        merged
    }

    /// Whether they name a source of credentials, or a role.
    pub fn names_identity(&self) -> bool {
        let identity = &self.identity;
        identity.profile.is_some()
            || identity.sso_session.is_some()
            || identity.oidc.is_some()
            || identity.role_arn.is_some()
            || self.authenticator.config.is_some()
    }

    /// Without the flags that say whose credentials are used, and which roles they assume.
    pub fn without_identity(mut self) -> Self {
        self.identity = IdentityOptions {
            cluster_name: self.identity.cluster_name,
            cluster_id: self.identity.cluster_id,
            region: self.identity.region,
            auto_login: self.identity.auto_login,
            ..IdentityOptions::default()
        };
        (self.guard.account, self.authenticator.config) = (None, None);
        self.guard.via.clear();
        self
    }

    fn drop_sso_role(&mut self) {
        if self.identity.sso_session.take().is_some() {
            self.identity.sso_role.clear();
            self.guard.account = None;
        }
    }

    /// The arguments of `token` for a kubeconfig entry or a provider block.
    pub fn token_arguments(&self) -> Result<Vec<String>> {
        self.arguments_in(Dialect::Own)
    }

    pub fn arguments_in(&self, dialect: Dialect) -> Result<Vec<String>> {
        let mut args = match dialect {
            Dialect::Own => vec!["token".to_owned()],
            Dialect::AwsCli => vec!["eks".to_owned(), "get-token".to_owned()],
        };
        args.extend(self.flags()?.into_iter().flat_map(Flag::into_arguments));
        Ok(args)
    }

    /// Every flag that decides who signs and how. `--endpoint-url` and `--no-verify-ssl` are left
    /// out, since they should not outlast the command that they were typed on.
    pub fn flags(&self) -> Result<Vec<Flag>> {
        let network = NetworkOptions {
            cache_store: self.cache_store(),
            endpoint_url: None,
            ..self.network.clone()
        };
        let groups = [
            self.identity.flags()?,
            self.guard.flags()?,
            self.verify.flags()?,
            network.flags()?,
            self.authenticator.flags()?,
        ];
        Ok(groups.concat())
    }

    /// For the commands that write an `exec` entry, which would drop these options in silence.
    pub fn refuse_output_options(&self) -> Result<()> {
        let output = &self.output;
        let is_plain = matches!(output.format, None | Some(OutputFormat::Text));
        if is_plain && output.query.is_none() && output.token_only != Some(true) {
            return Ok(());
        }
        Err(Kind::Usage.error(
            "--output, --query and --token-only do not apply to this command",
            "Drop them",
        ))
    }
}

#[cfg(test)]
mod tests {
    use clap::FromArgMatches;

    use super::*;

    fn options(line: &str) -> Options {
        let parser = Options::augment_args(clap::Command::new("token"));
        Options::from_arg_matches(&parser.get_matches_from(shlex::split(line).unwrap())).unwrap()
    }

    #[test]
    fn arguments_come_back_as_they_were_read() {
        let line = "token --cluster-name=-odd --region eu-west-1 --profile 'a b' \
            --role-arn arn:aws:iam::111122223333:role/p/r --external-id id --session-name me \
            --forward-session-name=false --duration 7200 --oidc env:JWT --oidc-audience aud \
            --via arn:aws:iam::111122223333:role/hub \
            --plan-role a --plan-role b* --apply-role c --expect-role d \
            --account 111122223333 --phase plan \
            --verify=true --server https://k --ca-data AA== --tls-server-name k8s \
            --proxy-url socks5://p:1 --insecure-skip-tls-verify=false --namespace a --namespace b \
            --cache-store file --timeout 5 --ca-bundle ca.pem --token-url http://localhost:1 \
            --config c.yaml";
        let dropped = "--no-verify-ssl --debug --endpoint-url http://localhost:2";
        let read = options(&format!("{line} {dropped}"));
        assert_eq!(read.token_arguments().ok(), shlex::split(line));
    }

    #[test]
    fn typed_options_replace_an_entrys() {
        let entry = options("token --cluster-name a --region r --apply-role x --phase apply");
        let merged = options("token -i b --apply-role y --phase plan").over(entry);
        let expected = "token --cluster-id b --region r --apply-role y --phase plan --phase apply";
        assert_eq!(merged.token_arguments().ok(), shlex::split(expected));
    }
}
