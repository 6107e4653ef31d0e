//! Whether kubectl's current context would sign as bare `whoami` does.
//!
//! Only settings are compared. Nothing here runs a program, prompts or makes a call.

use serde::Serialize;

use crate::aws::Origin;
use crate::aws::iam::{Identity, RoleArn};
use crate::base::error::Result;
use crate::broker::{Chain, Source};
use crate::cli::commands::kubeconfig::SignerCheck;
use crate::cli::{exec_entry, request};
use crate::guard::Job;
use crate::guard::Policy;
use crate::kube::config::{Context, Effect, Unwrapped, search_path};
use crate::os::env::Environment;
use crate::session::{Request, RoleChoice};

/// How the current context signs, when that is not how the report's identity does.
#[derive(Serialize)]
pub struct KubectlDifference {
    pub context: String,
    pub difference: String,
}

/// The way from a source of credentials to the signer. It has no `Debug`, as it may name a key.
struct Route {
    /// What tells this source from any other.
    source: String,
    /// The setting that gives the last credentials before the command line's roles.
    origin: Origin,
    /// The roles that are assumed, in order. The last is left out if the phase chooses it.
    roles: Vec<RoleArn>,
    /// The plan role and the apply role, if the phase chooses between them.
    pair: Option<[RoleArn; 2]>,
}

impl KubectlDifference {
    /// `signer` is who STS says that `own` signs as. A kubeconfig that cannot be read, or a current
    /// context with no exec entry, gives `None`.
    pub fn find(own: &Request, signer: Option<&Identity>, env: &Environment) -> Option<Self> {
        let Ok(context) = Context::find(None, &search_path(None, env)) else {
            return None;
        };
        let difference = difference(&context, own, signer, env)?;
        Some(Self {
            context: context.name,
            difference,
        })
    }
}

fn difference(
    context: &Context,
    own: &Request,
    signer: Option<&Identity>,
    env: &Environment,
) -> Option<String> {
    if let Some(setting) = context.other_identity {
        return Some(format!("its user sets {setting}"));
    }
    let entry = match Unwrapped::of(&context.exec) {
        Ok(entry) => entry,
        Err(reason) => return Some(reason),
    };
    let mut wrappers = entry.wrappers.iter();
    if let Some(wrapper) = wrappers.find(|wrapper| !matches!(wrapper.effect, Effect::Visible(_))) {
        return Some(format!("it signs inside {}", wrapper.program));
    }
    let (mut options, dialect) = match exec_entry::options(&entry.inner) {
        Ok(entry) => entry,
        Err(error) => return Some(error.cause),
    };
    // These choose no identity, and would draw warnings about an entry that nobody asked about.
    options.identity.duration = None;
    options.identity.external_id = None;
    options.identity.session_name = None;

    let check = SignerCheck::new(env);
    let entry_env = check.environment(&entry);
    let request = request::build(&options, dialect, &Job::outside_terraform(&entry_env));
    let theirs = request.and_then(|request| Route::new(&request, &entry_env));
    match (theirs, Route::new(own, env)) {
        (Err(theirs), Err(ours)) if theirs == ours => return None,
        (Err(error), _) => return Some(format!("it would fail, since {}", error.cause)),
        (Ok(theirs), Ok(ours)) if theirs.is_same(&ours) => {}
        (Ok(theirs), _) if theirs.ends_at(signer) => {}
        (Ok(theirs), _) => return Some(theirs.describe()),
    }

    let program = entry.inner.program();
    if program != "ekstoken"
        && let Err(reason) = check.check(&context.exec)
    {
        return Some(format!("it runs {program}, and {reason}"));
    }
    None
}

impl Route {
    fn new(request: &Request, env: &Environment) -> Result<Self> {
        let mut route = match &request.oidc {
            Some((source, origin)) => Self::starting_at(source.to_string(), origin.clone()),
            None => Self::of_profile(request, env)?,
        };
        for (role, _) in &request.via {
            route.roles.push(role.clone());
        }
        match RoleChoice::new(
            request,
            &Policy::new(&request.guard_flags, &Job::outside_terraform(env))?,
        )? {
            RoleChoice::Fixed(role, _) => route.roles.push(role),
            RoleChoice::ByPhase(pair) => route.pair = Some([pair.plan, pair.apply]),
            RoleChoice::Caller => {}
        }
        Ok(route)
    }

    fn starting_at(source: String, origin: Origin) -> Self {
        Self {
            source,
            origin,
            roles: Vec::new(),
            pair: None,
        }
    }

    fn of_profile(request: &Request, env: &Environment) -> Result<Self> {
        let chain = Chain::choose(&request.broker.settings(env)?)?;
        let source = match &chain.source {
            Source::Keys(keys) => keys.key_id.clone(),
            Source::Sso(sso) => format!("{}/{}", sso.role.account_id, sso.role.role_name),
            Source::WebIdentity { request, .. } => request.role.to_string(),
            _ => chain.origin.to_string(),
        };
        let mut route = Self::starting_at(source, chain.origin);
        for hop in chain.hops {
            route.roles.push(hop.request.role);
            route.origin = hop.origin;
        }
        Ok(route)
    }

    fn is_same(&self, other: &Self) -> bool {
        self.source == other.source && self.roles == other.roles && self.pair == other.pair
    }

    /// Whether it is known to lead to this identity, by whatever way.
    fn ends_at(&self, signer: Option<&Identity>) -> bool {
        match (self.roles.last(), signer, &self.pair) {
            (Some(role), Some(signer), None) => signer.is_same_principal(role.identity()),
            _ => false,
        }
    }

    fn describe(&self) -> String {
        let start = format!("it uses {}", self.origin);
        match (&self.pair, self.roles.last()) {
            (Some([plan, apply]), _) => format!("{start}, and signs as {plan} or {apply}"),
            (None, Some(role)) => format!("{start}, and signs as {role}"),
            (None, None) => start,
        }
    }
}
