//! The rules for providers. Each is a function from a [`ProviderModel`] to its [`Breach`]es.

mod credentials;
mod helm;
mod signer;
mod unfollowed;

use ekstoken_base::iam::RolePattern;

use super::evaluator::Evaluator;
use super::login::{Login, Provider, fresh_tokens};
use super::pipeline::Pipeline;
use super::run::{Input, Run, Signing};
use super::value::Value;
use super::verdict::{Guarding, Method};
use crate::finding::Rule;
use crate::hcl::Place;

const RULES: [fn(&ProviderModel) -> Vec<Breach>; 14] = [
    credentials::frozen_token,
    credentials::token_beside_exec,
    credentials::frozen_keys,
    credentials::frozen_client_key,
    credentials::unguarded_provider,
    credentials::unguarded_command,
    signer::frozen_plan_role,
    signer::refused_signer,
    signer::unchecked_signer,
    signer::unrefused_plan_role,
    signer::different_signer,
    helm::cluster_in_same_root,
    helm::no_server,
    unfollowed::unfollowed_expression,
];

/// Where the values come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Basis {
    /// Variables and data sources are unknown.
    Source,
    Plan,
}

/// One way in which a provider reaches a cluster, with all that the rules ask about it.
pub struct ProviderModel<'a> {
    pub provider: &'a Provider,
    pub login: &'a Login,
    pub runs: Vec<Run<'a>>,
    pub pipeline: &'a Pipeline,
    pub basis: Basis,
    /// The pipeline's, and those that any provider declares.
    pub plan_roles: &'a [RolePattern],
    /// Whether the provider has no other login.
    is_only_login: bool,
    /// The AWS providers that sign its tokens afresh at apply.
    token_signers: Vec<Provider>,
    /// The default AWS provider of its module.
    aws: Option<Provider>,
}

/// A setting of a login, or of the AWS provider that signs for it.
struct Setting {
    value: Value,
    place: Option<Place>,
}

/// One place at which a provider breaks a rule.
pub struct Breach {
    pub rule: Rule,
    pub place: Option<Place>,
    /// The rest of a sentence that starts with the provider's address.
    pub fault: String,
    pub remedy: &'static str,
    /// The address of what holds a frozen token.
    pub holder: Option<String>,
}

impl Breach {
    fn new(
        rule: Rule,
        place: Option<Place>,
        fault: impl Into<String>,
        remedy: &'static str,
    ) -> Self {
        Self {
            rule,
            place,
            fault: fault.into(),
            remedy,
            holder: None,
        }
    }
}

impl<'a> ProviderModel<'a> {
    /// One for each of a provider's logins. Their plan roles are set once all are known.
    pub fn all_of(
        provider: &'a Provider,
        logins: &'a [Login],
        pipeline: &'a Pipeline,
        evaluator: &mut Evaluator,
    ) -> Vec<Self> {
        let mut models: Vec<Self> = Vec::new();
        for login in logins {
            let lookups = login
                .tokens
                .iter()
                .flat_map(|(_, token)| fresh_tokens(token));
            let module = provider.declaration.as_ref().map(|(key, _)| key);
            models.push(Self {
                provider,
                login,
                runs: login
                    .plugins
                    .iter()
                    .flat_map(|it| Run::all_of(it, pipeline))
                    .collect(),
                pipeline,
                basis: evaluator.planned.map_or(Basis::Source, |_| Basis::Plan),
                plan_roles: &[],
                is_only_login: logins.len() == 1,
                token_signers: lookups.filter_map(|it| evaluator.signer_of(&it)).collect(),
                aws: module.and_then(|key| evaluator.aws_provider(key, "aws")),
            });
        }
        models
    }

    pub fn breaches(&self) -> Vec<Breach> {
        RULES.iter().flat_map(|rule| rule(self)).collect()
    }

    /// Each way in which it may authenticate, and whether the guard judges that way.
    pub fn methods(&self) -> Vec<(Method, Guarding)> {
        let mut methods = credentials::methods(self);
        for run in &self.runs {
            let guard = match run.method() {
                Method::Ekstoken if run.declares_role() => Guarding::Guarded,
                Method::Ekstoken => Guarding::JobVariables,
                Method::Unknown => Guarding::Unknown,
                _ => Guarding::Unguarded,
            };
            methods.push((run.method(), guard));
        }
        if self.login.settings.unknown_rest().is_some() {
            methods.push((Method::Unknown, Guarding::Unknown));
        }
        if !unfollowed::unread_parts(self).is_empty() {
            for (_, guard) in &mut methods {
                *guard = Guarding::Unknown.min(*guard);
            }
        }
        methods
    }

    /// Who signs in the plan, and who in the apply. Only an `exec` shows that.
    pub fn signers(&self) -> [Signing; 2] {
        if !self.always_runs_exec() {
            return Default::default();
        }
        [
            Signing::shared_by(self.runs.iter().map(|run| &run.plan)),
            Signing::shared_by(self.runs.iter().map(|run| &run.apply)),
        ]
    }

    /// Whether it has an `exec`, and no credential that would come first.
    fn always_runs_exec(&self) -> bool {
        self.login.always_has_exec
            && self.login.settings.unknown_rest().is_none()
            && credentials::methods(self).is_empty()
    }

    /// Where a setting of the login is.
    fn place(&self, path: &[&str]) -> Option<Place> {
        let nesting: Vec<&str> = self.login.nesting.iter().map(String::as_str).collect();
        self.provider.place_of(&[&nesting, path].concat())
    }

    fn setting(&self, name: &str) -> Option<Setting> {
        let value = self.login.settings.setting(name)?;
        if value.items().is_some_and(|items| items.is_empty()) {
            return None;
        }
        let place = self.place(&[name]);
        Some(Setting { value, place })
    }

    fn setting_of(&self, input: &Input) -> Setting {
        let place = if input.is_flag() {
            self.place(&["exec", "args"])
        } else {
            self.place(&["exec", "env", &input.name])
        };
        let value = input.value.clone();
        Setting { value, place }
    }

    /// The values that its runs give these flags and variables, and that the AWS providers behind
    /// its tokens give their setting `of_aws`.
    fn settings_named(&self, of_exec: &[&str], of_aws: &str) -> Vec<Setting> {
        let inputs = self.runs.iter().flat_map(Run::inputs);
        let named = inputs.filter(|input| input.is_among(of_exec));
        let mut settings: Vec<Setting> = named.map(|input| self.setting_of(input)).collect();
        for aws in &self.token_signers {
            let values = aws.settings.iter().filter_map(|it| it.setting(of_aws));
            for value in values.flat_map(|value| value.alternatives()) {
                let place = aws.place_of(&[of_aws]);
                settings.push(Setting { value, place });
            }
        }
        settings.retain(|setting| !setting.value.is_unset());
        settings
    }
}
