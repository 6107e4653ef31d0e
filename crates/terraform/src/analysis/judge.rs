//! Judging how one provider authenticates. `signer.rs` judges who signs its tokens.

use ekstoken_base::iam::RolePattern;

use super::address::Address;
use super::evaluator::Evaluator;
use super::login::{Login, Provider, fresh_tokens, frozen_tokens};
use super::plugin::Plugin;
use super::value::{Source, Value};
use super::verdict::{Guarding, Method, Pipeline, Verdict};
use crate::finding::{self as rules, Finding, Location, Rule};
use crate::hcl::Place;
use crate::source::ProviderKind;

const CONVERT: &str = "Run `ekstoken terraform convert`";
const USE_EXEC: &str = "Give it an exec that runs ekstoken, as `ekstoken snippet` prints";

pub(super) struct Judge<'j, 'a> {
    pub evaluator: &'j mut Evaluator<'a>,
    pub pipeline: &'j Pipeline,
    /// The pipeline's, and those that any provider declares.
    pub plan_roles: &'j [RolePattern],
    pub provider: &'j Provider,
    pub verdict: Verdict,
}

/// A setting of a login, or of the AWS provider that signs for it.
pub(super) struct Setting {
    pub value: Value,
    pub place: Option<Place>,
}

impl<'j, 'a> Judge<'j, 'a> {
    pub fn verdict(mut self, logins: &[Login]) -> Verdict {
        for login in logins {
            let earlier = self.verdict.findings.len();
            let guard = self.verdict.guard;
            self.login(login, logins.len() == 1);
            if login.is_for_another_cluster() {
                self.verdict.findings.truncate(earlier);
                self.verdict.guard = guard;
            }
        }
        self.verdict
    }

    /// Where a setting of a login is.
    pub fn place(&self, login: &Login, path: &[&str]) -> Option<Place> {
        let nesting: Vec<&str> = login.nesting.iter().map(String::as_str).collect();
        self.provider.place_of(&[&nesting, path].concat())
    }

    fn setting(&self, login: &Login, name: &str) -> Option<Setting> {
        let value = login
            .settings
            .setting(name)
            .filter(|it| it.items().is_none_or(|it| !it.is_empty()))?;
        Some(Setting {
            value,
            place: self.place(login, &[name]),
        })
    }

    fn note(&mut self, method: Method, guard: Guarding) {
        self.verdict.methods.insert(method);
        self.verdict.guard = self.verdict.guard.min(guard);
    }

    /// `fault` is the rest of a sentence that starts with the provider's address.
    pub fn flag(
        &mut self,
        rule: Rule,
        place: &Option<Place>,
        fault: &str,
        remedy: &'static str,
    ) -> &mut Finding {
        let provider = self.provider;
        let mut places: Vec<Place> = place
            .iter()
            .cloned()
            .chain(provider.place_of(&[]))
            .collect();
        if let Some((key, _)) = &provider.declaration {
            places.extend(self.evaluator.configuration.calls_above(key));
        }
        let address = &provider.address;
        let mut finding = Finding::at(
            rule,
            &places,
            address,
            &format!("{address} {fault}"),
            remedy,
        );
        finding.location.provider = Some(finding.address.clone());
        self.verdict.findings.push_mut(finding)
    }

    /// Warns that `what` could not be followed, and says what stood in the way.
    pub fn unfollowed(&mut self, what: &str, Setting { value, place }: &Setting) {
        let sources = value.all_sources();
        let obstacle = sources
            .iter()
            .find_map(Source::name)
            .unwrap_or("a choice that only the apply makes");
        let remedy = match (place, self.evaluator.planned) {
            (None, _) => "Scan the saved plan, which holds the source",
            (_, None) => "Write its value in place, or check a saved plan with `ekstoken scan`",
            (_, Some(_)) => "Check that it does not carry the planner's identity",
        };
        let fault =
            format!("was not checked in full: {what} could not be followed past {obstacle}");
        self.flag(rules::UNFOLLOWED_EXPRESSION, place, &fault, remedy);
        self.verdict.guard = self.verdict.guard.min(Guarding::Unknown);
    }

    fn login(&mut self, login: &Login, is_only_login: bool) {
        let unknown_settings = login.settings.unknown_rest();
        if let Some(value) = unknown_settings.clone() {
            self.note(Method::Unknown, Guarding::Unknown);
            self.unfollowed(
                "its settings",
                &Setting {
                    value,
                    place: self.place(login, &[]),
                },
            );
        }
        for (name, value) in &login.tokens {
            self.token(
                login,
                &Setting {
                    value: value.clone(),
                    place: self.place(login, &[name]),
                },
            );
        }
        for plugin in &login.plugins {
            self.plugin(login, plugin);
        }
        self.signers(login, is_only_login);
        if self.provider.is_helm_3() {
            self.cluster_address(login);
            self.server_to_ask(login);
        }
        let has_password = self.other_credentials(login);
        let has_credential = has_password || !login.tokens.is_empty() || !login.plugins.is_empty();
        let has_kubeconfig = self.kubeconfig(login);
        if !has_credential && !has_kubeconfig && unknown_settings.is_none() {
            self.note(Method::Environment, Guarding::Unknown);
            let fault = "takes its credentials from its environment, which was not read";
            self.flag(
                rules::UNGUARDED_PROVIDER,
                &self.provider.place_of(&[]),
                fault,
                USE_EXEC,
            );
        }
    }

    fn token(&mut self, login: &Login, token: &Setting) {
        let holders = frozen_tokens(&token.value);
        let may_be_unset = token.value.alternatives().iter().any(Value::is_unset);
        for holder in &holders {
            self.frozen_token(
                token,
                holder,
                if may_be_unset { "can take" } else { "takes" },
            );
        }
        for lookup in fresh_tokens(&token.value) {
            self.aws_signer(&lookup);
        }
        let is_fresh = token
            .value
            .all_sources()
            .iter()
            .any(|it| it.name().is_none());
        let (method, fault) = if !holders.is_empty() {
            (Method::DataToken, None)
        } else if is_fresh {
            (
                Method::EphemeralToken,
                Some("has an ephemeral token, which the guard never sees"),
            )
        } else {
            (
                Method::Token,
                Some("has a token that the guard never sees, and that a saved plan may freeze"),
            )
        };
        self.note(method, Guarding::Unguarded);
        // When both can be switched off, the module means to choose one.
        if login.always_has_exec || (!login.plugins.is_empty() && !may_be_unset) {
            let fault = "has both `token` and `exec`, so the token wins and the command never runs";
            self.flag(
                rules::TOKEN_BESIDE_EXEC,
                &token.place,
                fault,
                "Remove `token`",
            );
        } else if let Some(fault) = fault {
            self.flag(rules::UNGUARDED_PROVIDER, &token.place, fault, USE_EXEC);
        }
    }

    fn frozen_token(&mut self, token: &Setting, holder: &str, verb: &str) {
        let lookup = self
            .evaluator
            .configuration
            .declaration(&Address::parse(holder));
        self.verdict
            .lookups
            .extend(lookup.first().map(Location::of));
        let fault = format!("{verb} its token from {holder}, which a saved plan freezes");
        let finding = self.flag(rules::FROZEN_TOKEN, &token.place, &fault, CONVERT);
        finding.address = Finding::shown(holder);
        finding.is_waived |= lookup
            .iter()
            .any(|place| place.waives(rules::FROZEN_TOKEN.name));
    }

    /// Says whether the login has a client key or a password.
    fn other_credentials(&mut self, login: &Login) -> bool {
        let mut has_any = false;
        for (name, method) in [
            ("client_key", Method::ClientKey),
            ("password", Method::Password),
        ] {
            let Some(credential) = self.setting(login, name) else {
                continue;
            };
            has_any = true;
            self.note(method, Guarding::Unguarded);
            // Without a plan, a module's optional key may well be unset.
            let is_planned_key = method == Method::ClientKey && self.evaluator.planned.is_some();
            if !is_planned_key
                || !self.secret(rules::FROZEN_CLIENT_KEY, "a client key", &credential)
            {
                let fault = format!("has a `{name}`, which the guard never sees");
                self.flag(
                    rules::UNGUARDED_PROVIDER,
                    &credential.place,
                    &fault,
                    USE_EXEC,
                );
            }
        }
        has_any
    }

    /// Warns of what the login takes from outside the source, and says whether it names a
    /// kubeconfig.
    fn kubeconfig(&mut self, login: &Login) -> bool {
        let has_exec = !login.plugins.is_empty();
        // With an `exec`, the kubectl provider loads no kubeconfig.
        let loads_kubeconfig =
            self.provider.kind != ProviderKind::Kubectl || !login.always_has_exec;
        let pipeline = self.pipeline;
        let variable = pipeline
            .credential_variable
            .or(pipeline.kubeconfig_variable.filter(|_| loads_kubeconfig));
        if let Some(variable) = variable.filter(|_| has_exec) {
            self.note(Method::Environment, Guarding::Unknown);
            let fault = format!(
                "may never run its exec, since what the job's {variable} gives comes first"
            );
            self.flag(
                rules::UNGUARDED_PROVIDER,
                &self.place(login, &["exec"]),
                &fault,
                "Unset that variable",
            );
        }
        let Some(path) = self
            .setting(login, "config_path")
            .or(self.setting(login, "config_paths"))
        else {
            return false;
        };
        let (fault, remedy) = match (has_exec, login.tokens.is_empty()) {
            (true, _) if loads_kubeconfig => (
                "may never run its exec, since a token in its kubeconfig comes first",
                "Remove the kubeconfig",
            ),
            (false, true) => (
                "takes its credentials from a kubeconfig, which was not read",
                USE_EXEC,
            ),
            _ => return true,
        };
        self.note(Method::Kubeconfig, Guarding::Unknown);
        self.flag(rules::UNGUARDED_PROVIDER, &path.place, fault, remedy);
        true
    }

    fn plugin(&mut self, login: &Login, plugin: &Plugin) {
        let command = self.place(login, &["exec", "command"]);
        let args = self.place(login, &["exec", "args"]);
        let (fault, remedy) = match plugin.method {
            Method::AwsCli => ("runs the AWS CLI, which has no guard", CONVERT),
            Method::Authenticator => ("runs aws-iam-authenticator, which has no guard", CONVERT),
            _ => ("runs a command that is not known to be ekstoken", USE_EXEC),
        };
        match (plugin.method, &plugin.unread) {
            (Method::Unknown, Some(value)) => {
                self.note(Method::Unknown, Guarding::Unknown);
                return self.unfollowed(
                    "its command",
                    &Setting {
                        value: value.clone(),
                        place: command,
                    },
                );
            }
            (Method::Ekstoken, _) => self.guard(plugin, &args),
            _ => {
                self.note(plugin.method, Guarding::Unguarded);
                self.flag(rules::UNGUARDED_COMMAND, &command, fault, remedy);
            }
        }
        if let Some(value) = plugin.unread.clone().filter(|it| !it.is_read_again()) {
            self.unfollowed("its arguments", &Setting { value, place: args });
        }
        for value in plugin
            .env
            .alternatives()
            .iter()
            .filter_map(Value::unknown_rest)
        {
            if !value.is_read_again() {
                self.unfollowed(
                    "its env",
                    &Setting {
                        value,
                        place: self.place(login, &["exec", "env"]),
                    },
                );
            }
        }
    }

    fn guard(&mut self, plugin: &Plugin, place: &Option<Place>) {
        let [plan, apply, expected] =
            ["--plan-role", "--apply-role", "--expect-role"].map(|it| plugin.declared(it));
        let declares_role = [&plan, &apply, &expected]
            .iter()
            .any(|roles| !roles.is_empty());
        self.note(
            Method::Ekstoken,
            if declares_role {
                Guarding::Guarded
            } else {
                Guarding::JobVariables
            },
        );
        if plugin.call.is_err() && plugin.unread.is_none() {
            let value = Value::unfollowed("words that are not a plain request to `ekstoken token`");
            return self.unfollowed(
                "its arguments",
                &Setting {
                    value,
                    place: place.clone(),
                },
            );
        }
        // With a plan, `scan` judges the role that signs.
        if self.evaluator.planned.is_some() || plugin.call.is_err() {
            return;
        }
        let pipeline = self.pipeline;
        for role in &pipeline.given_roles {
            let names_it = |declared: &Value| may_name(declared, role) != Some(false);
            let admits_only_others = |roles: &[Value]| {
                !roles.is_empty()
                    && roles
                        .iter()
                        .all(|declared| may_name(declared, role) != Some(true))
            };
            let is_refused = plan.iter().any(names_it)
                || self
                    .pipeline
                    .job_roles
                    .iter()
                    .any(|declared| declared.overlaps(role))
                || admits_only_others(&apply)
                || admits_only_others(&expected);
            if !is_refused {
                let fault = format!("would not refuse the plan role {role} in an apply");
                self.flag(
                    rules::UNREFUSED_PLAN_ROLE,
                    place,
                    &fault,
                    "Correct its --plan-role, or add one",
                );
            }
        }
    }

    /// Without `--server`, ekstoken asks the cluster that EKS names, if it may ask EKS at all.
    fn server_to_ask(&mut self, login: &Login) {
        let lacks_server = |plugin: &Plugin| {
            let is_read = plugin.call.is_ok() && plugin.unread.is_none();
            plugin.method == Method::Ekstoken
                && is_read
                && !plugin.has_flag("--server")
                && !plugin.turns_check_off()
        };
        if login.plugins.iter().any(lacks_server) {
            self.flag(
                rules::NO_SERVER,
                &self.place(login, &["exec", "args"]),
                "gives ekstoken no --server, so a cluster that is down or denies access may go \
                 unnoticed, and its releases drop from the state",
                "Run `ekstoken terraform convert`, or add --server and --ca-data",
            );
        }
    }

    /// While its cluster's address or name is unknown, helm 3.x takes its releases for deleted.
    fn cluster_address(&mut self, login: &Login) {
        let names = login
            .plugins
            .iter()
            .flat_map(|it| [it.flag("--cluster-name"), it.flag("--cluster-id")].concat());
        let sources = login
            .settings
            .setting("host")
            .into_iter()
            .chain(names)
            .flat_map(|it| it.all_sources());
        if let Some(Source::Made(maker)) =
            sources.into_iter().find(|it| matches!(it, Source::Made(_)))
        {
            let fault = format!(
                "takes its cluster from {maker} in the same root, so a plan that changes the \
                 cluster can drop \
                 its releases from the state"
            );
            let remedy =
                "Move the releases to a root of their own, or gate each apply with `ekstoken scan`";
            self.flag(
                rules::CLUSTER_IN_SAME_ROOT,
                &self.place(login, &["host"]),
                &fault,
                remedy,
            );
        }
    }
}

/// Whether a declared role takes in `role`. `None` if it is not known.
fn may_name(declared: &Value, role: &RolePattern) -> Option<bool> {
    let pattern: RolePattern = declared.as_text()?.parse().ok()?;
    Some(pattern.overlaps(role))
}
