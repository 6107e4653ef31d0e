//! Checking, with no program run and no call, that ekstoken would sign an entry as its program
//! does.
//!
//! The authenticator uses the AWS SDK for Go, which departs from the AWS CLI in many corners.
//! None of those corners is modelled: a set-up is plain, or its entry is left alone.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

use ekstoken_args::Dialect;
use ekstoken_base::error::{Error, Kind};
use ekstoken_base::names::ProfileName;
use ekstoken_base::os::env::Environment;
use ekstoken_broker::{Chain, Origin, Request, Settings, Source};
use ekstoken_entry::{ExecEntry, TokenCall, TokenProgram, Unwrapped, VariableChanges};
use ekstoken_guard::{Job, RoleChoice, Stage, forecast};

/// The variables in which a shell exports keys.
const KEY_VARIABLES: [&str; 5] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_SECURITY_TOKEN",
    "AWS_CREDENTIAL_EXPIRATION",
];

/// The outcome of a check. The error is the reason for leaving the entry alone.
type Comparison = Result<(), String>;

/// What an entry's source of credentials depends on: its program, `--profile` and variables.
type Setup = (TokenProgram, Option<String>, VariableChanges);

/// Checks entries against our own environment, as each entry's `env` and wrappers change it.
pub struct SignerCheck<'a> {
    env: &'a Environment,
    /// Thousands of entries may have one set-up, and each check reads the AWS files.
    compared: RefCell<HashMap<Setup, Comparison>>,
}

impl<'a> SignerCheck<'a> {
    pub fn new(env: &'a Environment) -> Self {
        Self {
            env,
            compared: RefCell::default(),
        }
    }

    pub fn check_entry(&self, entry: &ExecEntry) -> Comparison {
        let entry = Unwrapped::of(entry)?;
        let call = TokenCall::of(&entry.inner).map_err(|error| error.cause)?;
        self.check(&entry, &call)
    }

    /// Whatever AWS variables a wrapper sets, ekstoken reads them in the AWS CLI's order. It agrees
    /// with the authenticator only for some, such as a whole set of keys.
    pub fn check(&self, entry: &Unwrapped, call: &TokenCall) -> Comparison {
        if call.dialect == Dialect::Own
            && let Some(wrapper) = entry.unknown_wrapper()
        {
            return Err(format!(
                "the authenticator and ekstoken may read the variables that {} sets differently",
                wrapper.program
            ));
        }
        let changes = entry.expected_variables();
        let env = changes.applied_to(self.env);
        let request = Request::new(&call.options, call.dialect, &Job::outside_terraform(&env));
        check_own_variables(&request.map_err(|error| error.cause)?, &env)?;

        let profile = call.options.identity.profile.as_ref();
        let setup = (
            call.program,
            profile.map(ProfileName::to_string),
            changes.clone(),
        );
        let mut compared = self.compared.borrow_mut();
        let comparison = compared.entry(setup).or_insert_with(|| match call.dialect {
            Dialect::AwsCli => compare_with_aws_cli(&env, profile),
            Dialect::Own => self.compare_with_authenticator(&changes),
        });
        comparison.clone()
    }

    /// Keys that are exported today hide the profile, which signs in the next shell. So the set-up
    /// must be plain without them too.
    fn compare_with_authenticator(&self, changes: &VariableChanges) -> Comparison {
        check_is_plain(&changes.applied_to(self.env))?;
        let variables = self.env.iter();
        let without_keys =
            variables.filter(|(name, _)| KEY_VARIABLES.iter().all(|key| name != key));
        check_is_plain(&changes.applied_to(&without_keys.collect()))
            .map_err(|reason| format!("with no keys exported, {reason}"))
    }
}

/// Refuses the variables that choose who signs for ekstoken, and that other programs ignore.
fn check_own_variables(request: &Request, env: &Environment) -> Comparison {
    if request.oidc.is_some() {
        return Err("EKSTOKEN_OIDC is set, and would choose who signs".to_owned());
    }
    if let Some((name, _)) = env.first(&["EKSTOKEN_VIA", "EKSTOKEN_SESSION_NAME"]) {
        return Err(format!("{name} is set, and would change the role session"));
    }
    let job = Job::outside_terraform(env);
    let forecast = forecast(&request.guard_flags, &job, Stage::Plan);
    match forecast.map_err(would_not_sign)?.choice {
        RoleChoice::ByPhase(_) => {
            let names = "EKSTOKEN_PLAN_ROLE and EKSTOKEN_APPLY_ROLE";
            Err(format!("{names} are set, and would choose who signs"))
        }
        RoleChoice::Fixed(..) | RoleChoice::Caller => Ok(()),
    }
}

/// ekstoken chooses in the AWS CLI's order, but stops at a partly configured source that the CLI
/// passes over. A missing profile or source stops both, and so is no difference.
fn compare_with_aws_cli(env: &Environment, profile: Option<&ProfileName>) -> Comparison {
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

/// The reason why a set-up is not plain.
type NotPlain = String;

fn check_is_plain(env: &Environment) -> Result<(), NotPlain> {
    let settings = Settings::load(env, None).map_err(would_not_sign)?;
    let chain = Chain::choose(&settings).map_err(would_not_sign)?;
    check_variables(env)
        .and_then(|()| check_sources(&chain, &settings))
        .map_err(|corner| format!("the authenticator may sign otherwise, since {corner}"))
}

fn would_not_sign(error: Error) -> NotPlain {
    format!("ekstoken would not sign: {}", error.cause)
}

fn check_variables(env: &Environment) -> Result<(), NotPlain> {
    if let Some((name, _)) = env.first(&["AWS_ACCESS_KEY", "AWS_SECRET_KEY"]) {
        return Err(format!("{name} is set"));
    }
    if let Some(token) = env.get("AWS_SECURITY_TOKEN")
        && env.get("AWS_SESSION_TOKEN") != Some(token)
    {
        return Err("AWS_SECURITY_TOKEN is set".to_owned());
    }
    for name in ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"] {
        let path = env.get(name).unwrap_or_default();
        if env.raw(name).is_some() && (path.is_empty() || env.expand(path) != Path::new(path)) {
            return Err(format!("{name} is not a plain path"));
        }
    }
    Ok(())
}

fn check_sources(chain: &Chain, settings: &Settings) -> Result<(), NotPlain> {
    if chain.is_from_variables() && matches!(chain.source, Source::Keys(_)) {
        return Ok(());
    }
    if let Origin::File(path) = &chain.origin {
        return Err(format!("the keys are in {}", path.display()));
    }
    let has_web_identity = settings.env.get("AWS_WEB_IDENTITY_TOKEN_FILE").is_some();
    if has_web_identity && settings.profile.has_credential_settings() {
        return Err("AWS_WEB_IDENTITY_TOKEN_FILE is set beside a profile's credentials".to_owned());
    }
    if !has_web_identity
        && let Some((name, _)) = settings
            .env
            .first(&["AWS_ROLE_ARN", "AWS_ROLE_SESSION_NAME"])
    {
        return Err(format!("{name} is set"));
    }
    settings.files.check_is_plain(&settings.profile)
}
