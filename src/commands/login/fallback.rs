//! What `login` signs in to when nothing is named, besides the shell's own profile or in its place.

use ekstoken_args::Options;
use ekstoken_base::error::Result;
use ekstoken_base::names::SsoSessionName;
use ekstoken_base::os::env::Environment;
use ekstoken_broker::{Chain, Origin, Request, Settings, Signer, Source};
use ekstoken_entry::Unwrapped;
use ekstoken_kubeconfig::Context;

use crate::args::Target;

pub enum Fallback {
    /// kubectl's current context.
    Context {
        name: String,
        default: DefaultProfile,
    },
    /// The only one in the AWS config.
    SsoSession(SsoSessionName),
}

/// Whether the shell's own credentials are worth signing in to.
#[derive(PartialEq, Eq)]
pub enum DefaultProfile {
    InUse,
    Idle,
}

impl Fallback {
    pub fn find(target: &Target, request: &Request, env: &Environment) -> Result<Option<Self>> {
        let names_context = target.context.is_some() || target.kubeconfig.is_some();
        let names_source = request.broker.sso.is_some() || request.oidc.is_some();
        let names_role = request.guard_flags.role.is_some() || names_a_role(&target.options);
        if names_context || names_source || names_role || request.broker.profile.is_some() {
            return Ok(None);
        }
        let settings = Settings::load(env, request.broker.profile.as_ref())?;
        let is_idle = settings.chosen_by == Origin::Default && is_idle(&Chain::choose(&settings)?);
        if let Some(context) = Context::current_if_eks(env)
            && let Ok(entry) = Unwrapped::of(&context.exec)
            && let Ok(signer) = ekstoken_kubeconfig::signer_of_entry(&entry, env)
            && signer.needs_sign_in()
            && (is_idle || Signer::of(request, env)? != signer)
        {
            let default = if is_idle {
                DefaultProfile::Idle
            } else {
                DefaultProfile::InUse
            };
            return Ok(Some(Self::Context {
                name: context.name,
                default,
            }));
        }
        Ok(settings
            .files
            .only_sso_session()
            .filter(|_| is_idle)
            .map(Self::SsoSession))
    }
}

/// Whether an option asks for more than a sign-in: a role to assume, or an identity to check.
pub fn names_a_role(options: &Options) -> bool {
    let guard = &options.guard;
    let patterns = [&guard.plan_role, &guard.apply_role, &guard.expect_role];
    options.identity.role_arn.is_some()
        || guard.account.is_some()
        || !guard.via.is_empty()
        || patterns.iter().any(|roles| !roles.is_empty())
}

/// Whether the default profile has no credentials, or plain keys. Exported credentials are a choice
/// that the user has made, and a helper program may have a prompt of its own.
fn is_idle(chain: &Chain) -> bool {
    let is_plain = matches!(chain.source, Source::Keys(_) | Source::InstanceAsLastResort);
    is_plain && !chain.is_from_variables() && !chain.needs_mfa()
}
