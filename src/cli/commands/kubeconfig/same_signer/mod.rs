//! Checking that ekstoken would sign an entry's tokens as its present program does. Nothing here
//! runs a program or makes a call.

mod environment;
mod ours;

use std::cell::RefCell;
use std::collections::HashMap;

use self::environment::{InheritedKeys, entry_environment};
use crate::aws::Settings;
use crate::aws::config::go_sdk;
use crate::base::error::Kind;
use crate::base::names::ProfileName;
use crate::broker::Chain;
use crate::cli::args::{Dialect, Options};
use crate::cli::{exec_entry, request};
use crate::guard::Job;
use crate::kube::config::{ExecEntry, Unwrapped, VariableChanges};
use crate::os::env::Environment;
use crate::session::Request;

/// The outcome of a check. The error is the reason for leaving the entry alone.
type Verdict = Result<(), String>;

/// What an entry's source of credentials depends on: its program, `--profile` and variables.
type Setup = (String, Option<String>, VariableChanges);

/// Checks entries against our own environment, as each entry's `env` and wrappers change it.
pub struct SignerCheck<'a> {
    env: &'a Environment,
    /// Thousands of entries may have one set-up, and each check reads the AWS files.
    verdicts: RefCell<HashMap<Setup, Verdict>>,
}

impl<'a> SignerCheck<'a> {
    pub fn new(env: &'a Environment) -> Self {
        Self {
            env,
            verdicts: RefCell::default(),
        }
    }

    /// The variables that the entry's inner command gets, as far as they decide who signs.
    pub fn environment(&self, entry: &Unwrapped) -> Environment {
        let changes = entry.expected_variables();
        entry_environment(&changes, self.env, InheritedKeys::Kept)
    }

    pub fn check(&self, entry: &ExecEntry) -> Verdict {
        let entry = Unwrapped::of(entry)?;
        let (options, dialect) = exec_entry::options(&entry.inner).map_err(|error| error.cause)?;
        self.check_request(&entry, &options, dialect)
    }

    /// As [`Self::check`], for an entry whose arguments have been read.
    ///
    /// Whatever AWS variables a wrapper sets, ekstoken reads them in the AWS CLI's order. It agrees
    /// with the authenticator only for some, such as a whole set of keys.
    pub fn check_request(&self, entry: &Unwrapped, options: &Options, dialect: Dialect) -> Verdict {
        if dialect == Dialect::Own
            && let Some(wrapper) = entry.unknown_wrapper()
        {
            return Err(format!(
                "the authenticator and ekstoken may read the variables that {} sets differently",
                wrapper.program
            ));
        }
        let changes = entry.expected_variables();
        let env = entry_environment(&changes, self.env, InheritedKeys::Kept);
        let request = request::build(options, dialect, &Job::outside_terraform(&env))
            .map_err(|error| error.cause)?;
        check_own_variables(&request, &env)?;

        let profile = request.broker.profile.as_ref();
        let setup = (
            entry.inner.program(),
            profile.map(ProfileName::to_string),
            changes.clone(),
        );
        let mut verdicts = self.verdicts.borrow_mut();
        let verdict = verdicts.entry(setup).or_insert_with(|| match dialect {
            Dialect::AwsCli => compare_with_aws_cli(&env, profile),
            Dialect::Own => self.compare_with_authenticator(&changes, &env),
        });
        verdict.clone()
    }

    /// Keys that are exported today hide the profile, which signs in the next shell. So the two
    /// programs must agree without them too.
    fn compare_with_authenticator(&self, changes: &VariableChanges, env: &Environment) -> Verdict {
        compare_with_go_sdk(env)?;
        let without_keys = entry_environment(changes, self.env, InheritedKeys::Dropped);
        compare_with_go_sdk(&without_keys)
            .map_err(|reason| format!("with no keys exported, {reason}"))
    }
}

/// Refuses the variables that choose who signs for ekstoken, and that other programs ignore.
fn check_own_variables(request: &Request, env: &Environment) -> Verdict {
    if request.oidc.is_some() {
        return Err("EKSTOKEN_OIDC is set, and would choose who signs".to_owned());
    }
    if let Some((name, _)) = env.first(&["EKSTOKEN_VIA", "EKSTOKEN_SESSION_NAME"]) {
        return Err(format!("{name} is set, and would change the role session"));
    }
    let names_an_arn = |name: &str| env.get(name).is_some_and(|roles| roles.contains("arn:"));
    if request.role.is_none()
        && names_an_arn("EKSTOKEN_PLAN_ROLE")
        && names_an_arn("EKSTOKEN_APPLY_ROLE")
    {
        let names = "EKSTOKEN_PLAN_ROLE and EKSTOKEN_APPLY_ROLE";
        return Err(format!("{names} are set, and would choose who signs"));
    }
    Ok(())
}

/// ekstoken chooses in the AWS CLI's order, but stops at a partly configured source that the CLI
/// passes over. A missing profile or source stops both, and so is no difference.
fn compare_with_aws_cli(env: &Environment, profile: Option<&ProfileName>) -> Verdict {
    for variable in ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"] {
        let path = env.expand(env.get(variable).unwrap_or_default());
        if path.to_string_lossy().starts_with('~') {
            return Err(format!(
                "aws expands the ~NAME in {variable}, and ekstoken does not"
            ));
        }
    }
    let Ok(settings) = Settings::load(env, profile) else {
        return Ok(());
    };
    match Chain::choose(&settings) {
        Err(error) if error.kind != Kind::NoCredentials => {
            Err(format!("ekstoken would not sign: {}", error.cause))
        }
        _ => Ok(()),
    }
}

fn compare_with_go_sdk(env: &Environment) -> Verdict {
    let (theirs, ours) = match (go_sdk::choose(env), ours::choose(env)) {
        (Ok(theirs), Ok(ours)) if theirs.is_same(&ours) => return Ok(()),
        (Err(_), Err(_)) => return Ok(()),
        (Ok(theirs), Ok(ours)) => (theirs.to_string(), ours.to_string()),
        (Ok(theirs), Err(error)) => {
            let cause = error.cause;
            return Err(format!(
                "the authenticator signs with {theirs}, and ekstoken would not sign: {cause}"
            ));
        }
        (Err(cause), Ok(ours)) => {
            return Err(format!(
                "the authenticator fails since {cause}, and ekstoken would sign with {ours}"
            ));
        }
    };
    if theirs == ours {
        return Err(format!(
            "the authenticator and ekstoken read different values for {ours}"
        ));
    }
    Err(format!(
        "the authenticator signs with {theirs}, and ekstoken would sign with {ours}"
    ))
}
