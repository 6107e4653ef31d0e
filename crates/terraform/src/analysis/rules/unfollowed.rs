//! The warnings about what could not be worked out.

use super::signer::{role_pattern, signing_roles};
use super::{Basis, Breach, ProviderModel, Setting};
use crate::analysis::run::{Run, SECRETS, SOURCES};
use crate::analysis::{Method, Source, Value};
use crate::finding::UNFOLLOWED_EXPRESSION;

pub fn unfollowed_expression(model: &ProviderModel) -> Vec<Breach> {
    let mut breaches = unread_parts(model);
    breaches.extend(unknown_signers(model));
    breaches
}

/// The parts of a login that may hold any setting.
pub fn unread_parts(model: &ProviderModel) -> Vec<Breach> {
    let mut breaches: Vec<Breach> = Vec::new();
    let mut add = |what: &str, path: &[&str], value: Value| {
        let place = model.place(path);
        breaches.push(not_followed(model, what, Setting { value, place }));
    };
    if let Some(value) = model.login.settings.unknown_rest() {
        add("its settings", &[], value);
    }
    for plugin in &model.login.plugins {
        match (plugin.method, plugin.unread.clone()) {
            (Method::Unknown, Some(value)) => {
                add("its command", &["exec", "command"], value);
                continue;
            }
            (_, Some(value)) if !value.is_read_again() => {
                add("its arguments", &["exec", "args"], value)
            }
            (Method::Ekstoken, None) if plugin.call.is_err() => {
                let words = "words that are not a plain request to `ekstoken token`";
                add("its arguments", &["exec", "args"], Value::unfollowed(words));
            }
            _ => {}
        }
        let envs = plugin.env.alternatives();
        for value in envs.iter().filter_map(Value::unknown_rest) {
            if !value.is_read_again() {
                add("its env", &["exec", "env"], value);
            }
        }
    }
    breaches
}

/// The settings that choose the signer, and are not known. Without a plan, that is expected of a
/// variable, a data source or a resource.
fn unknown_signers(model: &ProviderModel) -> Vec<Breach> {
    let inputs = model.runs.iter().flat_map(Run::inputs);
    let inputs = inputs.filter(|input| !input.is_among(&SECRETS) && !input.is_among(&SOURCES));
    let of_exec = inputs.map(|input| model.setting_of(input));
    let of_aws = signing_roles(model).into_iter().flatten().flatten();
    let roles = of_exec
        .chain(of_aws)
        .filter(|it| role_pattern(&it.value).is_none());

    let mut profiles = model.settings_named(&SOURCES, "profile");
    // Those that a plan freezes have a rule of their own.
    profiles.retain(|it| model.basis == Basis::Source || it.value.origin().is_none());

    let is_unexpected = |value: &Value| match model.basis {
        Basis::Source => value.is_vague() && value.all_sources().iter().any(Source::is_obstacle),
        Basis::Plan => value.is_vague() && !value.is_read_again(),
    };
    let roles = roles.map(|setting| ("its role", setting));
    let all = roles.chain(profiles.into_iter().map(|setting| ("its profile", setting)));
    all.filter(|(_, setting)| is_unexpected(&setting.value))
        .map(|(what, setting)| not_followed(model, what, setting))
        .collect()
}

/// Says that `what` could not be followed, and what stood in the way.
pub(super) fn not_followed(model: &ProviderModel, what: &str, setting: Setting) -> Breach {
    let sources = setting.value.all_sources();
    let obstacle = sources.iter().find_map(Source::name);
    let obstacle = obstacle.unwrap_or("a choice that only the apply makes");
    let remedy = match (&setting.place, model.basis) {
        (None, _) => "Scan the saved plan, which holds the source",
        (_, Basis::Source) => {
            "Write its value in place, or check a saved plan with `ekstoken scan`"
        }
        (_, Basis::Plan) => "Check that it does not carry the planner's identity",
    };
    let fault = format!("was not checked in full: {what} could not be followed past {obstacle}");
    Breach::new(UNFOLLOWED_EXPRESSION, setting.place, fault, remedy)
}
