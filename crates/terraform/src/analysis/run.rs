//! The ways in which a plugin can run, and the guard's forecast for each.

use std::ffi::OsString;

use ekstoken_args::{CommandLine, ConfigFile, Dialect, Flag};
use ekstoken_base::error::Result;
use ekstoken_base::iam::RolePattern;
use ekstoken_base::os::env::Environment;
use ekstoken_guard::{Forecast, GuardFlags, Job, Policy, RoleOrigin, Stage, Verdict, forecast};
use serde::Serialize;

use super::pipeline::Pipeline;
use super::plugin::Plugin;
use super::value::{Data, HOLE, Value};
use super::verdict::Method;
use crate::finding::Finding;

/// The flags and variables that declare a role to the guard.
const DECLARING: [&str; 6] = [
    "--plan-role",
    "--apply-role",
    "--expect-role",
    "EKSTOKEN_PLAN_ROLE",
    "EKSTOKEN_APPLY_ROLE",
    "EKSTOKEN_EXPECT_ROLE",
];
/// The others without which there is no forecast.
const CHOOSING: [&str; 11] = [
    "--role-arn",
    "--account",
    "--phase",
    "--via",
    "--oidc",
    "EKSTOKEN_PHASE",
    "EKSTOKEN_GUARD",
    "EKSTOKEN_VIA",
    "EKSTOKEN_OIDC",
    "DEFAULT_ROLE",
    "AWS_ROLE_ARN",
];
/// Those that name a source of credentials, whose identity the source code does not show.
pub const SOURCES: [&str; 9] = [
    "--profile",
    "--sso-session",
    "--sso-role",
    "--config",
    "AWS_PROFILE",
    "AWS_DEFAULT_PROFILE",
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
];
pub const SECRETS: [&str; 4] = [
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SECRET_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_SECURITY_TOKEN",
];
/// Its value counts only if it is an ARN, which names an account.
const CLUSTER: &str = "--cluster-name";

/// Who signs in one stage. Its fields are a public contract.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Signing {
    #[serde(flatten)]
    pub signer: Signer,
    /// What the guard would say of that role. `None` unless that is known.
    pub verdict: Option<Verdict>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(tag = "signer", content = "role", rename_all = "snake_case")]
pub enum Signer {
    /// The role's ARN, in the form that a report may show.
    Role(String),
    /// Whoever the job runs as.
    Job,
    #[default]
    Unknown,
}

impl Signing {
    /// What holds for all of them.
    pub fn shared_by<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut all = all.into_iter();
        let mut shared = all.next().cloned().unwrap_or_default();
        for other in all {
            if other.signer != shared.signer {
                shared.signer = Signer::Unknown;
            }
            if other.verdict != shared.verdict {
                shared.verdict = None;
            }
        }
        shared
    }
}

/// A flag or a variable that bears on who signs.
#[derive(Clone)]
pub struct Input {
    pub name: String,
    pub value: Value,
}

impl Input {
    pub fn is_flag(&self) -> bool {
        self.name.starts_with('-')
    }

    pub fn is_among(&self, names: &[&str]) -> bool {
        names.contains(&self.name.as_str())
    }

    fn is_unknown(&self) -> bool {
        self.value.to_text().as_text().is_none()
    }
}

/// A plugin with one value for each of its inputs.
pub struct Run<'a> {
    plugin: &'a Plugin,
    pipeline: &'a Pipeline,
    /// What its `env` sets, as far as that is known.
    variables: Vec<(String, String)>,
    /// Whether it may have arguments or variables that were not seen.
    is_open: bool,
    all_inputs: Vec<Input>,
    pub plan: Signing,
    pub apply: Signing,
    /// Why the guard would refuse it in an apply.
    pub refusal: Option<String>,
}

impl<'a> Run<'a> {
    pub fn all_of(plugin: &'a Plugin, pipeline: &'a Pipeline) -> Vec<Self> {
        let mut runs: Vec<Self> = Vec::new();
        for env in plugin.env.alternatives() {
            let inputs = inputs_of(plugin, &env);
            let values: Vec<Value> = inputs.iter().map(|it| it.value.clone()).collect();
            let choices = Value::combine(&values, |chosen| Value::list(chosen.to_vec()));
            for choice in choices.alternatives() {
                // Past the limit on alternatives, each input keeps all of its own.
                let chosen = choice.items().unwrap_or_else(|| values.clone());
                let named = inputs.iter().zip(chosen).map(|(input, value)| Input {
                    name: input.name.clone(),
                    value,
                });
                runs.push(Self::new(plugin, pipeline, &env, named.collect()));
            }
        }
        runs
    }

    fn new(
        plugin: &'a Plugin,
        pipeline: &'a Pipeline,
        env: &Value,
        mut inputs: Vec<Input>,
    ) -> Self {
        inputs.retain(|input| input.is_flag() || input.value.data != Data::Null);
        let chosen = inputs.iter().filter(|input| !input.is_flag());
        let mut members = env.known_members();
        members.extend(chosen.map(|input| (input.name.clone(), input.value.clone())));
        let known =
            |(name, value): (String, Value)| Some((name, value.to_text().as_text()?.into()));
        let mut run = Self {
            plugin,
            pipeline,
            variables: members.into_iter().filter_map(known).collect(),
            is_open: plugin.unread.is_some() || env.unknown_rest().is_some(),
            all_inputs: inputs,
            plan: Signing::default(),
            apply: Signing::default(),
            refusal: None,
        };
        let apply = run.forecast(Stage::Apply, &pipeline.env);
        run.plan = run.signing(run.forecast(Stage::Plan, &pipeline.env).as_ref());
        run.apply = run.signing(apply.as_ref());
        if run.apply.verdict == Some(Verdict::Refused) {
            run.refusal = apply
                .and_then(|it| it.verdict.err())
                .map(|error| error.cause);
        }
        run
    }

    /// Its inputs that are set, apart from the cluster's name.
    pub fn inputs(&self) -> impl Iterator<Item = &Input> {
        let inputs = self.all_inputs.iter();
        inputs.filter(|input| input.name != CLUSTER && !input.value.is_unset())
    }

    pub fn input(&self, name: &str) -> Option<&Input> {
        self.inputs().find(|input| input.name == name)
    }

    pub fn method(&self) -> Method {
        self.plugin.method
    }

    /// Whether it is sure to declare a role, whatever the job's variables are. A blank variable
    /// declares none, while a blank flag is an error.
    pub fn declares_role(&self) -> bool {
        let names_role = |input: &Input| {
            let text = input.value.sketch().unwrap_or_default();
            text.contains(|c: char| c != HOLE && c != ',' && !c.is_whitespace())
        };
        let mut declaring = self.inputs().filter(|input| input.is_among(&DECLARING));
        declaring.any(|input| input.is_flag() || names_role(input))
    }

    /// The plan roles that the module itself declares.
    pub fn own_plan_roles(&self) -> Vec<RolePattern> {
        let policy = self.known_policy(&Environment::default());
        policy.map_or(Vec::new(), |policy| policy.plan_roles().to_vec())
    }

    /// The declared roles, with the job's. `None` unless they are all known.
    pub fn policy(&self) -> Option<Policy> {
        if self.has_unknown(&DECLARING) {
            return None;
        }
        self.known_policy(&self.pipeline.env)
    }

    /// Whether an apply would still refuse it in a job that expects no role.
    pub fn is_refused_in_any_job(&self) -> bool {
        let variables = self.pipeline.env.iter();
        let others = variables.filter(|(name, _)| *name != "EKSTOKEN_EXPECT_ROLE");
        let forecast = self.forecast(Stage::Apply, &others.collect());
        forecast.is_some_and(|forecast| forecast.verdict.is_err())
    }

    fn has_unknown(&self, names: &[&str]) -> bool {
        let mut inputs = self.all_inputs.iter();
        self.is_open || inputs.any(|input| input.is_among(names) && input.is_unknown())
    }

    fn known_policy(&self, of_job: &Environment) -> Option<Policy> {
        self.ask_guard(of_job, Policy::new)
    }

    /// `None` if an input is unknown, or the request would fail. The job that applies may have the
    /// variables that it lacks here.
    fn forecast(&self, stage: Stage, of_job: &Environment) -> Option<Forecast> {
        // The authenticator's file may name a role.
        let has_file = self.input("--config").is_some() && self.input("--role-arn").is_none();
        if has_file || self.has_unknown(&DECLARING) || self.has_unknown(&CHOOSING) {
            return None;
        }
        self.ask_guard(of_job, |flags, job| forecast(flags, job, stage))
    }

    /// Reads the known inputs as `token` would under a provider.
    fn ask_guard<T>(
        &self,
        of_job: &Environment,
        ask: impl FnOnce(&GuardFlags, &Job) -> Result<T>,
    ) -> Option<T> {
        let dialect = self.plugin.call.as_ref().ok()?.dialect;
        let mut line = CommandLine::new(vec!["token".into()]);
        for input in self.all_inputs.iter().filter(|input| input.is_flag()) {
            if let Some(text) = input.value.to_text().as_text() {
                let arguments = Flag::new(input.name.clone(), text).into_arguments();
                line.rest.extend(arguments.into_iter().map(OsString::from));
            }
        }
        let is_read = |name: &str| is_read_by(self.plugin, name);
        let of_job = of_job
            .iter()
            .filter(|(name, _)| name.to_str().is_some_and(is_read));
        let of_job: Environment = of_job.collect();
        let of_module = self.variables.iter().filter(|(name, _)| is_read(name));
        let of_module = of_module.map(|(name, value)| (name.as_ref(), value.as_ref()));
        let own: Environment = of_module.chain(of_job.iter()).collect();

        let options = line.token_options().ok()?;
        let flags = options
            .guard_flags(dialect, &ConfigFile::default(), &own)
            .ok()?;
        ask(&flags, &Job::under_provider(&own, &of_job)).ok()
    }

    fn signing(&self, forecast: Option<&Forecast>) -> Signing {
        let without_verdict = |signer: Signer| Signing {
            signer,
            verdict: None,
        };
        let Some(forecast) = forecast else {
            let named = self.input("--role-arn").filter(|_| !self.is_open);
            let role =
                named.and_then(|input| input.value.as_text()?.parse::<RolePattern>().ok()?.role());
            let signer = role.map(|role| Signer::Role(Finding::shown(role.as_str())));
            return without_verdict(signer.unwrap_or_default());
        };
        match &forecast.role {
            // The job that applies has its own value for these variables.
            Some((_, RoleOrigin::Variable("AWS_ROLE_ARN")))
                if self.input("AWS_ROLE_ARN").is_none() =>
            {
                without_verdict(self.caller())
            }
            Some((_, RoleOrigin::Variable(name))) if self.input(name).is_none() => {
                Signing::default()
            }
            Some((role, _)) => {
                let verdict = Verdict::of(forecast.verdict.as_ref().map(Option::as_ref));
                Signing {
                    signer: Signer::Role(Finding::shown(role.as_str())),
                    verdict: (self.method() == Method::Ekstoken).then_some(verdict),
                }
            }
            None => without_verdict(self.caller()),
        }
    }

    /// Who has the credentials that the plugin starts from.
    fn caller(&self) -> Signer {
        let brings_credentials = |input: &Input| {
            input.is_among(&SOURCES) || input.is_among(&SECRETS) || input.name == "AWS_ROLE_ARN"
        };
        if self.plugin.is_wrapped || self.inputs().any(brings_credentials) {
            return Signer::Unknown;
        }
        Signer::Job
    }
}

fn inputs_of(plugin: &Plugin, env: &Value) -> Vec<Input> {
    let lists: [&[&str]; 5] = [&DECLARING, &CHOOSING, &SOURCES, &SECRETS, &[CLUSTER]];
    let variables = env.known_members().into_iter();
    let variables =
        variables.filter(|(name, _)| !name.starts_with('-') && is_read_by(plugin, name));
    let all = plugin.flags.iter().cloned().chain(variables);
    all.map(|(name, value)| Input { name, value })
        .filter(|input| lists.iter().any(|names| input.is_among(names)))
        .collect()
}

/// Whether a plugin heeds a variable. Only ekstoken has a guard, and only the authenticator's
/// command line takes a role from `DEFAULT_ROLE`.
fn is_read_by(plugin: &Plugin, variable: &str) -> bool {
    if variable.starts_with("EKSTOKEN_") {
        return plugin.method == Method::Ekstoken;
    }
    let is_aws_cli = plugin
        .call
        .as_ref()
        .is_ok_and(|call| call.dialect == Dialect::AwsCli);
    variable != "DEFAULT_ROLE" || !is_aws_cli
}
