//! Judging what one provider would authenticate with. No message holds a setting's value, apart
//! from a role's ARN and a program's name.

use std::collections::BTreeSet;

use ekstoken_base::iam::{RoleArn, RolePattern};

use super::exec::PlannedExec;
use super::provider::{ClusterLogin, PlannedProvider};
use super::signer::is_plan_role;
use crate::diagnostic::Rule;
use crate::scan::rules;
use crate::scan::scanned::{Note, Place};
use crate::scan::value::{Gap, Value};

const SECRET_VARIABLES: [&str; 4] = [
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SECRET_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_SECURITY_TOKEN",
];
const PROFILE_VARIABLES: [&str; 2] = ["AWS_PROFILE", "AWS_DEFAULT_PROFILE"];
/// The variables that name a role to assume. The last is aws-iam-authenticator's.
const ROLE_VARIABLES: [&str; 3] = ["AWS_ROLE_ARN", "EKSTOKEN_APPLY_ROLE", "DEFAULT_ROLE"];

const UNFREEZE: &str = "Take it from the job's environment or an ephemeral variable, which the \
                        apply reads again";

/// A setting, with where it is written.
struct Located {
    value: Value,
    place: Place,
}

pub(super) struct PlanJudge<'a> {
    plan_roles: &'a [RolePattern],
    /// The findings and the warnings so far.
    pub notes: BTreeSet<Note>,
}

impl<'a> PlanJudge<'a> {
    pub fn new(plan_roles: &'a [RolePattern]) -> Self {
        Self {
            plan_roles,
            notes: BTreeSet::new(),
        }
    }

    /// Judges a provider. `has_frozen_token` says that a finding already covers its `token`.
    pub fn client(&mut self, client: &ClusterLogin, execs: &[PlannedExec], has_frozen_token: bool) {
        let provider = &client.provider;
        if let Some(gap) = provider.settings.gap() {
            return self.gap(&provider.place(&[]), "its settings", gap);
        }
        if let Some(key) = located(provider, &provider.settings, &["client_key"]) {
            self.secret(rules::FROZEN_CLIENT_KEY, "a client key", &key);
        }
        for aws in &client.signers {
            self.aws_provider(provider, aws);
        }
        for exec in execs {
            self.exec(provider, exec);
        }
        if let Some(token) = located(provider, &provider.settings, &["token"]) {
            self.token(&token, !execs.is_empty(), has_frozen_token);
        } else if execs.is_empty() {
            self.kubeconfig(provider);
        }
    }

    fn token(&mut self, token: &Located, has_exec: bool, is_frozen: bool) {
        let gap = token.value.gap();
        let is_surely_set = is_frozen || matches!(gap, None | Some(Gap::FreshToken(_)));
        if has_exec && is_surely_set {
            self.note(
                rules::TOKEN_BESIDE_EXEC,
                &token.place,
                "has both token and exec: the token wins, and the plugin never runs",
                "Remove token",
            );
        } else if has_exec && gap == Some(&Gap::ReadAgain) {
            let obstacle = "a token that wins over exec if the apply sets it";
            self.unfollowed(&token.place, "its login", obstacle);
        } else if !is_frozen && let Some(gap) = gap {
            self.gap(&token.place, "its token", gap);
        }
    }

    fn kubeconfig(&mut self, provider: &PlannedProvider) {
        for name in ["config_path", "config_paths"] {
            if !provider.settings.blocks(name).is_empty() {
                let obstacle = "a kubeconfig, which the plan does not hold";
                self.unfollowed(&provider.place(&[name]), "its login", obstacle);
            }
        }
    }

    fn exec(&mut self, provider: &PlannedProvider, exec: &PlannedExec) {
        self.command(&provider.place(&["exec", "command"]), exec);
        let place = provider.place(&["exec", "args"]);
        for gap in &exec.gaps {
            self.gap(&place, "its arguments", gap);
        }
        let argument = |text: &str| Located {
            value: exec.argument(text),
            place: place.clone(),
        };
        if let Some(request) = &exec.request {
            if let Some(role) = &request.identity.role_arn {
                self.role(&argument(role.as_str()));
            } else if let [apply] = request.guard.apply_role.as_slice()
                && let Some(role) = apply.role()
            {
                self.role(&argument(role.as_str()));
            }
            if let Some(profile) = &request.identity.profile {
                self.profile(&argument(profile.as_str()));
            }
        } else if exec.program.as_deref() == Some("ekstoken") && exec.gaps.is_empty() {
            let obstacle = "words that `ekstoken token` does not accept";
            self.unfollowed(&place, "its arguments", obstacle);
        }
        self.environment(provider, &exec.env);
    }

    fn command(&mut self, place: &Place, exec: &PlannedExec) {
        let Some(program) = &exec.program else {
            let obstacle = exec.command.gap().and_then(Gap::obstacle);
            let obstacle = obstacle.unwrap_or("a value that only the apply knows");
            return self.unfollowed(place, "its command", obstacle);
        };
        if program == "ekstoken" {
            return;
        }
        // A command line written where a program belongs may hold a secret.
        let is_plain_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let is_shown = exec.command.origin.is_none() && program.chars().all(is_plain_name);
        let name = if is_shown { program } else { "a program" };
        let unread = match exec.request {
            Some(_) => "",
            None => " and whose arguments were not read",
        };
        self.note(
            rules::UNGUARDED_COMMAND,
            place,
            &format!("runs {name}, which has no guard{unread}"),
            "Run ekstoken, with --plan-role",
        );
    }

    fn environment(&mut self, provider: &PlannedProvider, env: &Value) {
        if let Some(gap) = env.gap() {
            return self.gap(&provider.place(&["exec", "env"]), "its env", gap);
        }
        let variable = |name: &str| located(provider, env, &["exec", "env", name]);
        // One finding serves for a set of keys.
        if let Some(key) = SECRET_VARIABLES.into_iter().find_map(variable) {
            self.secret(rules::FROZEN_AWS_KEYS, "AWS keys", &key);
        }
        for role in ROLE_VARIABLES.into_iter().filter_map(variable) {
            self.role(&role);
        }
        for profile in PROFILE_VARIABLES.into_iter().filter_map(variable) {
            self.profile(&profile);
        }
    }

    /// Judges the AWS provider that signs a fresh token for `client` at apply.
    fn aws_provider(&mut self, client: &PlannedProvider, aws: &PlannedProvider) {
        let setting = |block: &Value, path: &[&str]| {
            let mut setting = located(aws, block, path)?;
            setting.place.provider = client.place(&[]).provider;
            Some(setting)
        };
        if let Some(key) = setting(&aws.settings, &["secret_key"]) {
            self.secret(rules::FROZEN_AWS_KEYS, "AWS keys", &key);
        }
        if let Some(profile) = setting(&aws.settings, &["profile"]) {
            self.profile(&profile);
        }
        for name in ["assume_role_with_web_identity", "assume_role"] {
            for block in aws.settings.blocks(name) {
                if let Some(role) = setting(&block, &[name, "role_arn"]) {
                    self.role(&role);
                }
            }
        }
    }

    fn secret(&mut self, rule: Rule, what: &str, Located { value, place }: &Located) {
        match value.gap() {
            None | Some(Gap::Fixed(_)) => {
                let origin = value.origin.as_deref().unwrap_or("the source");
                let fact = format!("would replay {what} from {origin}, which the plan holds");
                self.note(rule, place, &fact, UNFREEZE);
            }
            Some(gap) => self.gap(place, what, gap),
        }
    }

    fn role(&mut self, Located { value, place }: &Located) {
        if let Some(gap) = value.gap() {
            return self.gap(place, "its role", gap);
        }
        let Some(Ok(role)) = value.as_text().map(str::parse::<RoleArn>) else {
            return;
        };
        if is_plan_role(&role, self.plan_roles) {
            let origin = value.origin.as_deref().unwrap_or("the source");
            self.note(
                rules::FROZEN_PLAN_ROLE,
                place,
                &format!("would sign the apply as the plan role {role}, from {origin}"),
                "Give ekstoken both --plan-role and --apply-role in its place, or pass the role in \
                 an ephemeral variable",
            );
        } else if self.plan_roles.is_empty()
            && let Some(origin) = &value.origin
        {
            self.note(
                rules::UNCHECKED_SIGNER,
                place,
                &format!("would sign the apply as {role}, frozen from {origin}"),
                "Give scan --plan-role, so that it can tell whether that is the planner",
            );
        }
    }

    /// A plan does not say which role a profile stands for, so no declared role settles this.
    fn profile(&mut self, Located { value, place }: &Located) {
        if let Some(gap) = value.gap() {
            self.gap(place, "its profile", gap);
        } else if let Some(origin) = &value.origin {
            let fact = format!("would sign the apply with the profile frozen from {origin}");
            self.note(rules::UNCHECKED_SIGNER, place, &fact, UNFREEZE);
        }
    }

    /// Warns of an unknown value, unless the apply reads it again.
    fn gap(&mut self, place: &Place, what: &str, gap: &Gap) {
        if let Some(obstacle) = gap.obstacle() {
            self.unfollowed(place, what, obstacle);
        }
    }

    fn unfollowed(&mut self, place: &Place, what: &str, obstacle: &str) {
        let fact = format!("was not checked in full: {what} could not be followed past {obstacle}");
        let remedy = match place.file {
            Some(_) => "Check that it does not carry the planner's identity",
            None => "Scan the saved plan, which holds the source",
        };
        self.note(rules::UNFOLLOWED_EXPRESSION, place, &fact, remedy);
    }

    /// `fact` is the rest of a sentence that starts with the provider's address.
    fn note(&mut self, rule: Rule, place: &Place, fact: &str, remedy: &'static str) {
        let address = place.provider.as_deref().unwrap_or_default();
        let message = format!("{address} {fact}");
        let note = Note::new(rule, address, place.clone(), &message, remedy);
        self.notes.insert(note);
    }
}

/// The setting at the end of `path`, which is in `block`, unless it is left out.
fn located(provider: &PlannedProvider, block: &Value, path: &[&str]) -> Option<Located> {
    Some(Located {
        value: block.setting(path.last()?)?,
        place: provider.place(path),
    })
}
