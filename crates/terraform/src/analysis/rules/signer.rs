//! The rules on who signs a provider's tokens at apply.

use ekstoken_base::iam::RolePattern;
use ekstoken_guard::Verdict;

use super::credentials::UNFREEZE;
use super::{Basis, Breach, ProviderModel, Setting};
use crate::analysis::run::{Input, Run, SOURCES, Signer};
use crate::analysis::value::HOLE;
use crate::analysis::{Method, Provider, Value};
use crate::finding::{self as rules, Level};

/// The inputs that can name the role that signs an apply, the strongest first.
const ROLE_INPUTS: [&str; 5] = [
    "--role-arn",
    "--apply-role",
    "EKSTOKEN_APPLY_ROLE",
    "DEFAULT_ROLE",
    "AWS_ROLE_ARN",
];

pub fn frozen_plan_role(model: &ProviderModel) -> Vec<Breach> {
    let remedy = "Give ekstoken both --plan-role and --apply-role in its place, or pass the role \
        in an ephemeral variable";
    let mut breaches: Vec<Breach> = Vec::new();
    for choices in signing_roles(model) {
        let is_certain = choices.iter().all(|it| is_plan_role(model, it.as_ref()));
        for Setting { value, place } in choices.into_iter().flatten() {
            let Some(role) = role_pattern(&value) else {
                continue;
            };
            if is_certain {
                let origin = value.origin().unwrap_or("the source".into());
                let fault = format!("would sign the apply as the plan role {role}, from {origin}");
                breaches.push(Breach::new(rules::FROZEN_PLAN_ROLE, place, fault, remedy));
            } else if model.plan_roles.iter().any(|plan| plan.overlaps(&role)) {
                let fault = format!(
                    "may sign the apply as the plan role {role}, by a choice that was not followed"
                );
                breaches.push(Breach::new(
                    rules::UNFOLLOWED_EXPRESSION,
                    place,
                    fault,
                    remedy,
                ));
            }
        }
    }
    breaches
}

/// A plan role that the module names has a rule of its own.
pub fn refused_signer(model: &ProviderModel) -> Vec<Breach> {
    // The job that plans may expect its own role, and the job that applies another.
    let is_sure = |run: &Run| {
        let is_plan_refused = run.plan.verdict == Some(Verdict::Refused);
        run.refusal.is_some() && (is_plan_refused || run.is_refused_in_any_job())
    };
    let is_certain =
        model.is_only_login && model.always_runs_exec() && model.runs.iter().all(is_sure);
    let (rule, verb) = if is_certain {
        (rules::REFUSED_SIGNER, "would")
    } else {
        (rules::REFUSED_SIGNER.at(Level::Warning), "may")
    };
    let mut breaches: Vec<Breach> = Vec::new();
    for run in &model.runs {
        let role = role_input(run).map(|input| model.setting_of(input));
        let Some(refusal) = run
            .refusal
            .as_ref()
            .filter(|_| !is_plan_role(model, role.as_ref()))
        else {
            continue;
        };
        let place = role.map_or(model.place(&["exec", "args"]), |role| role.place);
        let fault = format!("{verb} be {refusal}");
        let remedy = "Correct the role in its exec. If that role is the right one, name it in the \
            exec's own --apply-role or --expect-role";
        breaches.push(Breach::new(rule, place, fault, remedy));
    }
    breaches
}

/// A plan does not say which role a profile stands for, so no declared role settles that.
pub fn unchecked_signer(model: &ProviderModel) -> Vec<Breach> {
    let mut breaches: Vec<Breach> = Vec::new();
    if model.basis == Basis::Source {
        return breaches;
    }
    for Setting { value, place } in model.settings_named(&SOURCES, "profile") {
        if let Some(origin) = value.origin() {
            let fault =
                format!("would sign the apply with the profile or file frozen from {origin}");
            breaches.push(Breach::new(rules::UNCHECKED_SIGNER, place, fault, UNFREEZE));
        }
    }
    for Setting { value, place } in signing_roles(model).into_iter().flatten().flatten() {
        if let (Some(role), Some(origin), []) =
            (role_pattern(&value), value.origin(), model.plan_roles)
        {
            let fault = format!("would sign the apply as {role}, frozen from {origin}");
            let remedy = "Give scan --plan-role, so that it can tell whether that is the planner";
            breaches.push(Breach::new(rules::UNCHECKED_SIGNER, place, fault, remedy));
        }
    }
    breaches
}

/// With a plan, the role that signs is judged instead.
pub fn unrefused_plan_role(model: &ProviderModel) -> Vec<Breach> {
    let mut breaches: Vec<Breach> = Vec::new();
    if model.basis == Basis::Plan {
        return breaches;
    }
    let guarded = model
        .runs
        .iter()
        .filter(|run| run.method() == Method::Ekstoken);
    for policy in guarded.filter_map(Run::policy) {
        let given = model.pipeline.given_roles.iter();
        for role in given.filter(|role| !policy.refuses_in_apply(role)) {
            breaches.push(Breach::new(
                rules::UNREFUSED_PLAN_ROLE,
                model.place(&["exec", "args"]),
                format!("would not refuse the plan role {role} in an apply"),
                "Correct its --plan-role, or add one",
            ));
        }
    }
    breaches
}

/// An `exec` does not inherit the AWS provider's `assume_role`.
pub fn different_signer(model: &ProviderModel) -> Vec<Breach> {
    let signs_as_job = !model.runs.is_empty()
        && model.login.tokens.is_empty()
        && model.runs.iter().all(|run| run.apply.signer == Signer::Job);
    let aws_assumes_role = model
        .aws
        .as_ref()
        .is_some_and(|aws| !assumed_roles(aws).is_empty());
    if !signs_as_job || !aws_assumes_role {
        return Vec::new();
    }
    vec![Breach::new(
        rules::DIFFERENT_SIGNER,
        model.place(&["exec"]),
        "signs as the job itself, while the AWS provider assumes a role, which the cluster may expect",
        "If the cluster expects that role, give it to the exec with --role-arn",
    )]
}

/// For the `exec`, and for each role of an AWS provider that signs a token: the values that the
/// role can have. `None` stands for a case in which the module names no role.
pub(super) fn signing_roles(model: &ProviderModel) -> Vec<Vec<Option<Setting>>> {
    let named = |run: &Run| role_input(run).map(|input| model.setting_of(input));
    let mut of_exec: Vec<Option<Setting>> = model.runs.iter().map(named).collect();
    if !model.is_only_login || !model.login.always_has_exec {
        of_exec.push(None);
    }
    let mut all = vec![of_exec];
    for Setting { value, place } in model.token_signers.iter().flat_map(assumed_roles) {
        let choices = value.alternatives().into_iter();
        let place = || place.clone();
        all.push(
            choices
                .map(|value| {
                    Some(Setting {
                        value,
                        place: place(),
                    })
                })
                .collect(),
        );
    }
    all
}

/// The input that names the role that signs the apply, or the only role that may.
fn role_input<'r>(run: &'r Run) -> Option<&'r Input> {
    let apply_flags = run
        .inputs()
        .filter(|input| input.name == "--apply-role")
        .count();
    let inputs = ROLE_INPUTS.iter().filter_map(|name| run.input(name));
    let mut inputs = inputs.filter(|input| input.name != "--apply-role" || apply_flags == 1);
    let Signer::Role(arn) = &run.apply.signer else {
        return inputs.next();
    };
    let signer: RolePattern = arn.parse().ok()?;
    inputs.find(|input| role_pattern(&input.value).is_some_and(|role| role.covers(&signer)))
}

fn is_plan_role(model: &ProviderModel, role: Option<&Setting>) -> bool {
    let role = role.and_then(|role| role_pattern(&role.value));
    role.is_some_and(|role| model.plan_roles.iter().any(|plan| plan.covers(&role)))
}

/// The roles that an AWS provider can assume.
fn assumed_roles(aws: &Provider) -> Vec<Setting> {
    let mut roles: Vec<Setting> = Vec::new();
    for name in ["assume_role_with_web_identity", "assume_role"] {
        let blocks = aws
            .settings
            .iter()
            .flat_map(|settings| settings.blocks(name));
        let arns = blocks.map(|block| block.setting("role_arn").or(block.unknown_rest()));
        let value = Value::one_of(arns.map(|arn| arn.unwrap_or(Value::text(""))));
        if !value.is_unset() {
            let place = aws.place_of(&[name, "role_arn"]);
            roles.push(Setting { value, place });
        }
    }
    roles
}

/// The roles that an ARN can be, if its name is known.
pub(super) fn role_pattern(value: &Value) -> Option<RolePattern> {
    let arn = value.sketch()?;
    let (_, name) = arn.rsplit_once('/')?;
    if name.contains([HOLE, '*']) || !arn.contains(':') {
        return None;
    }
    arn.replace(HOLE, "*").parse().ok()
}
