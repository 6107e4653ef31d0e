//! The rules on what a provider authenticates with.

use super::unfollowed::not_followed;
use super::{Basis, Breach, ProviderModel, Setting};
use crate::analysis::login::frozen_tokens;
use crate::analysis::run::SECRETS;
use crate::analysis::{Guarding, Method, Source, Value};
use crate::finding::{self as rules, Rule};
use crate::source::ProviderKind;

const CONVERT: &str = "Run `ekstoken terraform convert`";
const USE_EXEC: &str = "Give it an exec that runs ekstoken, as `ekstoken snippet` prints";
pub const UNFREEZE: &str =
    "Take it from the job's environment or an ephemeral variable, which the apply reads again";

/// The ways in which it may authenticate, apart from its `exec`.
pub fn methods(model: &ProviderModel) -> Vec<(Method, Guarding)> {
    let mut methods: Vec<(Method, Guarding)> = Vec::new();
    for token in tokens(model) {
        methods.push((method_of(&token.value), Guarding::Unguarded));
    }
    for (name, method) in [
        ("client_key", Method::ClientKey),
        ("password", Method::Password),
    ] {
        methods.extend(model.setting(name).map(|_| (method, Guarding::Unguarded)));
    }
    if kubeconfig_in_use(model).is_some() {
        methods.push((Method::Kubeconfig, Guarding::Unknown));
    }
    if rival_variable(model).is_some() || has_no_credential(model) {
        methods.push((Method::Environment, Guarding::Unknown));
    }
    methods
}

pub fn frozen_token(model: &ProviderModel) -> Vec<Breach> {
    let mut breaches: Vec<Breach> = Vec::new();
    for token in tokens(model) {
        let verb = if may_be_unset(&token.value) {
            "can take"
        } else {
            "takes"
        };
        for holder in frozen_tokens(&token.value) {
            let fault = format!("{verb} its token from {holder}, which a saved plan freezes");
            breaches.push(Breach {
                holder: Some(holder),
                ..Breach::new(rules::FROZEN_TOKEN, token.place.clone(), fault, CONVERT)
            });
        }
    }
    breaches
}

pub fn token_beside_exec(model: &ProviderModel) -> Vec<Breach> {
    let fault = "has both `token` and `exec`, so the token wins and the command never runs";
    let tokens = tokens(model).filter(|token| is_beside_exec(model, &token.value));
    tokens
        .map(|token| {
            Breach::new(
                rules::TOKEN_BESIDE_EXEC,
                token.place,
                fault,
                "Remove `token`",
            )
        })
        .collect()
}

/// One finding serves for a set of keys.
pub fn frozen_keys(model: &ProviderModel) -> Vec<Breach> {
    let secrets = model.settings_named(&SECRETS, "secret_key");
    first_frozen(model, rules::FROZEN_KEYS, "AWS keys", secrets)
}

/// Without a plan, a module's optional key may well be unset.
pub fn frozen_client_key(model: &ProviderModel) -> Vec<Breach> {
    let (Basis::Plan, Some(key)) = (model.basis, model.setting("client_key")) else {
        return Vec::new();
    };
    let values = key
        .value
        .alternatives()
        .into_iter()
        .filter(|it| !it.is_unset());
    let keys = values.map(|value| Setting {
        value,
        place: key.place.clone(),
    });
    first_frozen(
        model,
        rules::FROZEN_CLIENT_KEY,
        "a client key",
        keys.collect(),
    )
}

pub fn unguarded_provider(model: &ProviderModel) -> Vec<Breach> {
    let mut breaches: Vec<Breach> = Vec::new();
    let mut add = |place, fault: &str, remedy| {
        breaches.push(Breach::new(rules::UNGUARDED_PROVIDER, place, fault, remedy));
    };
    for token in tokens(model).filter(|token| !is_beside_exec(model, &token.value)) {
        let fault = match method_of(&token.value) {
            Method::DataToken => continue,
            Method::EphemeralToken => "has an ephemeral token, which the guard never sees",
            _ => "has a token that the guard never sees, and that a saved plan may freeze",
        };
        add(token.place, fault, USE_EXEC);
    }
    let is_key_frozen = frozen_client_key(model)
        .iter()
        .any(|it| it.rule == rules::FROZEN_CLIENT_KEY);
    if let Some(key) = model.setting("client_key").filter(|_| !is_key_frozen) {
        add(
            key.place,
            "has a `client_key`, which the guard never sees",
            USE_EXEC,
        );
    }
    if let Some(password) = model.setting("password") {
        add(
            password.place,
            "has a `password`, which the guard never sees",
            USE_EXEC,
        );
    }
    if let Some(variable) = rival_variable(model) {
        let fault =
            format!("may never run its exec, since what the job's {variable} gives comes first");
        add(model.place(&["exec"]), &fault, "Unset that variable");
    }
    match kubeconfig_in_use(model) {
        Some(path) if model.login.plugins.is_empty() => {
            add(
                path.place,
                "takes its credentials from a kubeconfig, which was not read",
                USE_EXEC,
            );
        }
        Some(path) => {
            let fault = "may never run its exec, since a token in its kubeconfig comes first";
            add(path.place, fault, "Remove the kubeconfig");
        }
        None => {}
    }
    if has_no_credential(model) {
        let fault = "takes its credentials from its environment, which was not read";
        add(model.provider.place_of(&[]), fault, USE_EXEC);
    }
    breaches
}

pub fn unguarded_command(model: &ProviderModel) -> Vec<Breach> {
    let mut breaches: Vec<Breach> = Vec::new();
    for plugin in &model.login.plugins {
        let (fault, remedy) = match plugin.method {
            Method::AwsCli => ("runs the AWS CLI, which has no guard", CONVERT),
            Method::Authenticator => ("runs aws-iam-authenticator, which has no guard", CONVERT),
            Method::OtherCommand => ("runs a command that is not known to be ekstoken", USE_EXEC),
            _ => continue,
        };
        let place = model.place(&["exec", "command"]);
        breaches.push(Breach::new(rules::UNGUARDED_COMMAND, place, fault, remedy));
    }
    breaches
}

fn tokens(model: &ProviderModel) -> impl Iterator<Item = Setting> {
    model.login.tokens.iter().map(|(name, value)| Setting {
        value: value.clone(),
        place: model.place(&[name]),
    })
}

fn method_of(token: &Value) -> Method {
    if !frozen_tokens(token).is_empty() {
        Method::DataToken
    } else if token.all_sources().iter().any(Source::is_fresh) {
        Method::EphemeralToken
    } else {
        Method::Token
    }
}

fn may_be_unset(value: &Value) -> bool {
    value.alternatives().iter().any(Value::is_unset)
}

/// When both can be switched off, the module means to choose one.
fn is_beside_exec(model: &ProviderModel, token: &Value) -> bool {
    let login = model.login;
    login.always_has_exec || (!login.plugins.is_empty() && !may_be_unset(token))
}

/// With an `exec`, the kubectl provider loads no kubeconfig.
fn loads_kubeconfig(model: &ProviderModel) -> bool {
    model.provider.kind != ProviderKind::Kubectl || !model.login.always_has_exec
}

fn kubeconfig(model: &ProviderModel) -> Option<Setting> {
    model
        .setting("config_path")
        .or(model.setting("config_paths"))
}

/// The kubeconfig that it names, unless that has no say in who signs.
fn kubeconfig_in_use(model: &ProviderModel) -> Option<Setting> {
    let has_say = if model.login.plugins.is_empty() {
        model.login.tokens.is_empty()
    } else {
        loads_kubeconfig(model)
    };
    kubeconfig(model).filter(|_| has_say)
}

/// The job's variable that may come before its `exec`.
fn rival_variable(model: &ProviderModel) -> Option<&'static str> {
    if model.login.plugins.is_empty() {
        return None;
    }
    match model.pipeline.credential_variable() {
        None if loads_kubeconfig(model) => model.pipeline.kubeconfig_variable(),
        variable => variable,
    }
}

fn has_no_credential(model: &ProviderModel) -> bool {
    let login = model.login;
    login.tokens.is_empty()
        && login.plugins.is_empty()
        && login.settings.unknown_rest().is_none()
        && kubeconfig(model).is_none()
        && ["client_key", "password"]
            .iter()
            .all(|name| model.setting(name).is_none())
}

/// The first secret that a plan freezes, or else each one that it may freeze.
fn first_frozen(
    model: &ProviderModel,
    rule: Rule,
    what: &str,
    secrets: Vec<Setting>,
) -> Vec<Breach> {
    let mut doubts: Vec<Breach> = Vec::new();
    for secret in secrets {
        let sources = secret.value.all_sources();
        let is_vague = secret.value.is_vague();
        let is_read_again = is_vague && sources.contains(&Source::ReadAgain);
        let is_unseen = |it: &Source| matches!(it, Source::Unfollowed(_) | Source::Made(_));
        let is_unfollowed = is_vague && sources.iter().any(is_unseen);
        let origin = secret.value.origin();
        if !is_read_again && (origin.is_some() || !is_unfollowed) {
            let origin = origin.as_deref().unwrap_or("the source");
            let fault = format!("would replay {what} from {origin}, which a saved plan freezes");
            return vec![Breach::new(rule, secret.place, fault, UNFREEZE)];
        }
        if is_unfollowed || origin.is_some() {
            doubts.push(not_followed(model, what, secret));
        }
    }
    doubts
}
