//! The variables of one `exec`: setting the outer ones aside, and getting them back.
//!
//! They stay in the environment under other names, because a file must hold no secret.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use ekstoken_args::{ConfigFile, Dialect, Options};
use ekstoken_base::error::{Error, Result};
use ekstoken_base::os::env::{self, Environment, SET_ASIDE_PREFIX};
use ekstoken_base::os::host::Host;
use ekstoken_guard::{Job, Stage, forecast};
use serde::{Deserialize, Serialize};

use super::aws_config::profile_name;
use super::identity::Identity;
use crate::args::{Command, EksCommand};
use crate::commands::target::{hand_over, this_program};

/// Holds the innermost [`Scope`] as JSON.
const VARIABLE: &str = "EKSTOKEN_EXEC";

/// The variables whose credentials beat the profile that `AWS_PROFILE` names.
pub const EXPORTED_CREDENTIALS: [&str; 10] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_SECURITY_TOKEN",
    "AWS_ACCESS_KEY",
    "AWS_SECRET_KEY",
    "AWS_CREDENTIAL_EXPIRATION",
    "AWS_ACCOUNT_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_ROLE_ARN",
];
/// The others that would lead a client past the temporary profile.
const OTHER_CHOICES: [&str; 4] = [
    "AWS_DEFAULT_PROFILE",
    "EKSTOKEN_OIDC",
    "EKSTOKEN_VIA",
    "DEFAULT_ROLE",
];
pub const CONTAINER_VARIABLES: [&str; 2] = [
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
];

/// What a renewal needs to know of the `exec` that it serves.
#[derive(Serialize, Deserialize)]
pub struct Scope {
    id: String,
    /// The arguments for `credentials`, and the folder from which their paths start.
    pub arguments: Vec<String>,
    pub folder: Option<PathBuf>,
    /// The profiles that the temporary config file leaves to ekstoken.
    pub forwarded: Vec<String>,
    pub hides_exported: bool,
    is_the_jobs: bool,
    /// The names of the variables that it sets or unsets.
    changed: Vec<String>,
}

/// The variables to set. `None` unsets one.
pub struct Changes(BTreeMap<&'static str, Option<OsString>>);

impl Changes {
    pub fn hiding_credentials() -> Self {
        let mut changes = Self(BTreeMap::new());
        changes.unset(&EXPORTED_CREDENTIALS);
        changes.unset(&OTHER_CHOICES);
        changes
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.0.insert(name, Some(value.into()));
    }

    pub fn unset(&mut self, names: &[&'static str]) {
        self.0.extend(names.iter().map(|name| (*name, None)));
    }
}

impl Scope {
    pub fn new(id: &str, identity: &Identity, forwarded: Vec<String>) -> Self {
        Self {
            id: id.to_owned(),
            arguments: identity.arguments.clone(),
            folder: env::working_folder().filter(|folder| folder.to_str().is_some()),
            forwarded,
            hides_exported: identity.hides_exported,
            is_the_jobs: identity.is_the_jobs,
            changed: Vec::new(),
        }
    }

    /// The scope with this ID among those that `env` is inside, and the variables outside it.
    pub fn find(id: &str, env: &Environment) -> Option<(Self, Environment)> {
        let scope = Self::innermost(env)?;
        let outer = scope.leave(env);
        if scope.id == id {
            return Some((scope, outer));
        }
        Self::find(id, &outer)
    }

    /// The variables inside it.
    pub fn enter(mut self, outer: &Environment, changes: &Changes) -> Result<Environment> {
        self.changed = changes
            .0
            .keys()
            .chain([&VARIABLE])
            .map(|name| name.to_string())
            .collect();
        let mut env = outer.clone();
        for name in &self.changed {
            env.set(&self.aside(name), outer.raw(name));
        }
        for (name, value) in &changes.0 {
            env.set(name, value.as_deref());
        }
        let record = serde_json::to_string(&self).map_err(Error::internal)?;
        env.set(VARIABLE, Some(record.as_ref()));
        Ok(env)
    }

    fn innermost(env: &Environment) -> Option<Self> {
        serde_json::from_str(env.get(VARIABLE)?).ok()
    }

    fn leave(&self, inner: &Environment) -> Environment {
        let mut env = inner.clone();
        env.set(VARIABLE, None);
        for name in &self.changed {
            env.set(name, inner.raw(&self.aside(name)));
            env.set(&self.aside(name), None);
        }
        env
    }

    fn aside(&self, name: &str) -> String {
        format!("{SET_ASIDE_PREFIX}{}_{name}", self.id)
    }

    /// The outer variables, if `token` must start from the job's own credentials to reach the role
    /// that it chooses. A module that brings credentials of its own keeps them.
    fn outside_for_token(
        &self,
        options: &Options,
        dialect: Dialect,
        env: &Environment,
    ) -> Option<Environment> {
        let is_untouched = env.get("AWS_PROFILE") == Some(&profile_name(&self.id))
            && env.first(&EXPORTED_CREDENTIALS).is_none()
            && env.first(&OTHER_CHOICES).is_none();
        if !self.is_the_jobs || !is_untouched {
            return None;
        }
        let outer = self.leave(env);
        let flags = options
            .guard_flags(dialect, &ConfigFile::default(), &outer)
            .ok()?;
        let forecast = forecast(&flags, &Job::outside_terraform(&outer), Stage::Plan).ok()?;
        forecast.role.map(|_| outer)
    }
}

/// The variables outside every `exec`.
pub fn outermost(env: &Environment) -> Environment {
    match Scope::innermost(env) {
        Some(scope) => outermost(&scope.leave(env)),
        None => env.clone(),
    }
}

pub fn hide_exported(env: &mut Environment) {
    for name in EXPORTED_CREDENTIALS {
        env.set(name, None);
    }
}

/// Inside `exec`, some commands run with the outer variables, and then this does not return. Those
/// that write the user's files must not write the temporary ones, or pin the temporary profile.
pub fn leave_if_needed(command: &Command, host: &Host) -> Result<()> {
    let Some(scope) = Scope::innermost(&host.env) else {
        return Ok(());
    };
    let outer = match command {
        Command::Token(options) => scope.outside_for_token(options, Dialect::Own, &host.env),
        Command::Eks(EksCommand::GetToken(options)) => {
            scope.outside_for_token(options, Dialect::AwsCli, &host.env)
        }
        Command::Kubeconfig(_)
        | Command::Eks(EksCommand::UpdateKubeconfig(_))
        | Command::Logout(_) => Some(outermost(&host.env)),
        Command::Login(_) => {
            // With no option, it signs in to the context that is current here.
            let mut outer = outermost(&host.env);
            outer.set("KUBECONFIG", host.env.raw("KUBECONFIG"));
            Some(outer)
        }
        _ => None,
    };
    match outer {
        Some(outer) => Err(hand_over(this_program(&outer)?.args(env::arguments()))),
        None => Ok(()),
    }
}
