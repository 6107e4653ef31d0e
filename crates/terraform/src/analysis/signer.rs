//! Judging who would sign a provider's tokens at apply.

use ekstoken_base::iam::RolePattern;

use super::address::Address;
use super::judge::{Judge, Setting};
use super::login::{Login, Provider};
use super::plugin::Plugin;
use super::value::{HOLE, Source, Value};
use crate::finding::{self as rules, Rule};

const SECRET_VARIABLES: [&str; 4] = [
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SECRET_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_SECURITY_TOKEN",
];
const PROFILE_VARIABLES: [&str; 2] = ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"];

/// The variables that name a role to assume. The last is aws-iam-authenticator's.
const ROLE_VARIABLES: [&str; 3] = ["AWS_ROLE_ARN", "EKSTOKEN_APPLY_ROLE", "DEFAULT_ROLE"];

const IDENTITY_FLAGS: [&str; 6] = [
    "--role-arn",
    "--apply-role",
    "--profile",
    "--sso-role",
    "--config",
    "--account",
];

const UNFREEZE: &str =
    "Take it from the job's environment or an ephemeral variable, which the apply reads again";

/// Whether a setting is used in every apply, or only in some.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Always,
    Sometimes,
}

impl Judge<'_, '_> {
    pub(super) fn signers(&mut self, login: &Login, is_only_login: bool) {
        let first_roles = login.plugins.first().map(signing_roles);
        let is_alike = login
            .plugins
            .iter()
            .all(|plugin| Some(signing_roles(plugin)) == first_roles);
        let is_certain = is_only_login && login.always_has_exec && is_alike;
        let used = if is_certain {
            Use::Always
        } else {
            Use::Sometimes
        };
        for plugin in &login.plugins {
            let place = self.place(login, &["exec", "args"]);
            for value in signing_roles(plugin) {
                self.role(
                    &Setting {
                        value,
                        place: place.clone(),
                    },
                    used,
                );
            }
            for value in plugin.flag("--profile") {
                self.profile(&Setting {
                    value,
                    place: place.clone(),
                });
            }
            let variables = |names: &[&str]| -> Vec<Setting> {
                let settings = names.iter().flat_map(|name| {
                    let place = self.place(login, &["exec", "env", name]);
                    plugin.variable(name).into_iter().map(move |value| Setting {
                        value,
                        place: place.clone(),
                    })
                });
                settings.collect()
            };
            let [secrets, roles, profiles] =
                [&SECRET_VARIABLES[..], &ROLE_VARIABLES, &PROFILE_VARIABLES].map(variables);
            let used = if login.plugins.len() + plugin.env.alternatives().len() == 2 {
                used
            } else {
                Use::Sometimes
            };
            roles.iter().for_each(|role| self.role(role, used));
            profiles.iter().for_each(|profile| self.profile(profile));
            // One finding serves for a set of keys.
            secrets
                .iter()
                .find(|key| self.secret(rules::FROZEN_KEYS, "AWS keys", key));
        }
        self.compare_with_aws_provider(login);
    }

    /// An `exec` does not inherit the AWS provider's `assume_role`.
    fn compare_with_aws_provider(&mut self, login: &Login) {
        let Some((key, _)) = &self.provider.declaration else {
            return;
        };
        if login.plugins.is_empty()
            || !login.tokens.is_empty()
            || !login.plugins.iter().all(signs_as_the_job)
        {
            return;
        }
        if self
            .evaluator
            .aws_provider(key, "aws")
            .is_some_and(|aws| !assumed_roles(&aws).is_empty())
        {
            let fault = "signs as the job itself, while the AWS provider assumes a role, which \
             the cluster may \
                expect";
            let remedy = "Give the exec that role with --role-arn";
            self.flag(
                rules::DIFFERENT_SIGNER,
                &self.place(login, &["exec"]),
                fault,
                remedy,
            );
        }
    }

    /// Judges the AWS provider that signs a lookup's token afresh at apply.
    pub(super) fn aws_signer(&mut self, lookup: &Address) {
        let Some(aws) = self.evaluator.signer_of(lookup) else {
            return;
        };
        let roles = assumed_roles(&aws);
        roles.iter().for_each(|role| self.role(role, Use::Always));
        for settings in &aws.settings {
            let setting = |name: &str| {
                Some(Setting {
                    value: settings.setting(name)?,
                    place: aws.place_of(&[name]),
                })
            };
            if let Some(key) = setting("secret_key") {
                self.secret(rules::FROZEN_KEYS, "AWS keys", &key);
            }
            if let Some(profile) = setting("profile") {
                self.profile(&profile);
            }
        }
    }

    /// Says whether a plan freezes the secret.
    pub(super) fn secret(&mut self, rule: Rule, what: &str, secret: &Setting) -> bool {
        for value in secret
            .value
            .alternatives()
            .into_iter()
            .filter(|value| !value.is_unset())
        {
            let sources = value.all_sources();
            let is_read_again = value.is_vague() && sources.contains(&Source::ReadAgain);
            let is_unfollowed = value.is_vague()
                && sources
                    .iter()
                    .any(|it| matches!(it, Source::Unfollowed(_) | Source::Made(_)));
            let origin = value.origin();
            if !is_read_again && (origin.is_some() || !is_unfollowed) {
                let origin = origin.as_deref().unwrap_or("the source");
                let fault =
                    format!("would replay {what} from {origin}, which a saved plan freezes");
                self.flag(rule, &secret.place, &fault, UNFREEZE);
                return true;
            }
            if is_unfollowed || origin.is_some() {
                self.unfollowed(
                    what,
                    &Setting {
                        value,
                        place: secret.place.clone(),
                    },
                );
            }
        }
        false
    }

    fn role(&mut self, setting: &Setting, used: Use) {
        let alternatives = setting.value.alternatives();
        let is_planner = |value: &Value| {
            role_pattern(value)
                .is_some_and(|role| self.plan_roles.iter().any(|plan| plan.covers(&role)))
        };
        let is_certain = used == Use::Always && alternatives.iter().all(is_planner);
        for value in alternatives {
            let origin = value.origin();
            let place = &setting.place;
            let Some(role) = role_pattern(&value) else {
                self.unless_known(
                    "its role",
                    &Setting {
                        value,
                        place: place.clone(),
                    },
                );
                continue;
            };
            let remedy = "Give ekstoken both --plan-role and --apply-role in its place, or pass \
             the role in an \
                ephemeral variable";
            if is_certain {
                let origin = origin.as_deref().unwrap_or("the source");
                let fault = format!("would sign the apply as the plan role {role}, from {origin}");
                self.flag(rules::FROZEN_PLAN_ROLE, place, &fault, remedy);
            } else if self.plan_roles.iter().any(|plan| plan.overlaps(&role)) {
                let fault = format!(
                    "may sign the apply as the plan role {role}, by a choice that was not followed"
                );
                self.flag(rules::UNFOLLOWED_EXPRESSION, place, &fault, remedy);
            } else if let (Some(origin), [], Some(_)) =
                (origin, self.plan_roles, self.evaluator.planned)
            {
                let fault = format!("would sign the apply as {role}, frozen from {origin}");
                let remedy =
                    "Give scan --plan-role, so that it can tell whether that is the planner";
                self.flag(rules::UNCHECKED_SIGNER, place, &fault, remedy);
            }
        }
    }

    /// A plan does not say which role a profile stands for, so no declared role settles this.
    fn profile(&mut self, setting: &Setting) {
        for value in setting
            .value
            .alternatives()
            .into_iter()
            .filter(|value| !value.is_unset())
        {
            if let (Some(origin), Some(_)) = (value.origin(), self.evaluator.planned) {
                let fault = format!("would sign the apply with the profile frozen from {origin}");
                self.flag(rules::UNCHECKED_SIGNER, &setting.place, &fault, UNFREEZE);
            } else {
                self.unless_known(
                    "its profile",
                    &Setting {
                        value,
                        place: setting.place.clone(),
                    },
                );
            }
        }
    }

    /// Without a plan, a signer is expected to be unknown: `scan` is the one to judge it.
    fn unless_known(&mut self, what: &str, setting: &Setting) {
        let value = &setting.value;
        if self.evaluator.planned.is_some() && value.is_vague() && !value.is_read_again() {
            self.unfollowed(what, setting);
        }
    }
}

/// The role that a plugin's arguments have it assume in an apply.
fn signing_roles(plugin: &Plugin) -> Vec<Value> {
    match (plugin.flag("--role-arn"), plugin.flag("--apply-role")) {
        (roles, apply_roles) if roles.is_empty() && apply_roles.len() == 1 => apply_roles,
        (roles, _) => roles,
    }
}

fn signs_as_the_job(plugin: &Plugin) -> bool {
    let variables = [&SECRET_VARIABLES[..], &ROLE_VARIABLES, &PROFILE_VARIABLES].concat();
    let is_read =
        plugin.call.is_ok() && plugin.unread.is_none() && plugin.env.unknown_rest().is_none();
    let has_flag = IDENTITY_FLAGS.iter().any(|flag| plugin.has_flag(flag));
    is_read
        && !plugin.is_wrapped
        && !has_flag
        && variables
            .iter()
            .all(|name| plugin.variable(name).is_empty())
}

/// The roles that an AWS provider can assume.
fn assumed_roles(aws: &Provider) -> Vec<Setting> {
    let mut roles: Vec<Setting> = Vec::new();
    for name in ["assume_role_with_web_identity", "assume_role"] {
        let blocks: Vec<Value> = aws
            .settings
            .iter()
            .flat_map(|settings| settings.blocks(name))
            .collect();
        let arns = blocks
            .iter()
            .map(|block| block.setting("role_arn").or(block.unknown_rest()));
        let value = Value::one_of(arns.map(|arn| arn.unwrap_or(Value::text(""))));
        if !value.is_unset() {
            roles.push(Setting {
                value,
                place: aws.place_of(&[name, "role_arn"]),
            });
        }
    }
    roles
}

/// The roles that an ARN can be, if its name is known.
fn role_pattern(value: &Value) -> Option<RolePattern> {
    let arn = value.sketch()?;
    let (_, name) = arn.rsplit_once('/')?;
    if name.contains([HOLE, '*']) || !arn.contains(':') {
        return None;
    }
    arn.replace(HOLE, "*").parse().ok()
}
