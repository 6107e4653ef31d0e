//! Judging one provider block.

use std::collections::BTreeSet;

use ekstoken_base::redact::redacted;

use super::report::{CheckedSource, Guarding, Method, ProviderRecord, SourcePlace, shown};
use super::rules::{
    FROZEN_KEYS, FROZEN_TOKEN, TOKEN_BESIDE_EXEC, UNFOLLOWED_EXPRESSION, UNGUARDED_COMMAND,
    UNGUARDED_PROVIDER,
};
use super::trace::Tracer;
use super::{exec, tokens};
use crate::diagnostic::Rule;
use crate::source::{ClusterProvider, Exec, Form, Module, Section, Setting};

const CONVERT: &str = "Run `ekstoken terraform convert`";
const USE_EXEC: &str = "Give it an exec that runs ekstoken, as `ekstoken snippet` prints";

/// Adds a provider and its diagnostics to the report. Gives the names of the auth data sources
/// that it was flagged for.
pub fn check<'a>(
    provider: &ClusterProvider<'a>,
    module: &Module<'a>,
    report: &mut CheckedSource,
) -> BTreeSet<String> {
    let mut judge = Judge {
        subject: format!("provider {}", provider.address()),
        report,
        methods: BTreeSet::new(),
        guard: Guarding::Guarded,
        data_sources: BTreeSet::new(),
    };
    let tracer = Tracer::new(module);
    if let Some(connection) = &provider.connection {
        for section in judge.resolve(connection, &tracer) {
            judge.connection(&section, &tracer.inside(&section));
        }
    }
    let block = &provider.block;
    if judge.methods.is_empty() {
        judge.note(Method::Environment, Guarding::Unknown);
        let fault = "takes its credentials from its environment, which was not read";
        let place = (block.file.path.as_path(), block.line());
        judge.flag(UNGUARDED_PROVIDER, place, fault, USE_EXEC);
    }
    judge.report.providers.insert(ProviderRecord {
        file: shown(&block.file.path),
        line: block.line(),
        kind: provider.kind,
        name: redacted(provider.name),
        alias: provider.alias.map(redacted),
        methods: judge.methods,
        guard: judge.guard,
    });
    judge.data_sources
}

struct Judge<'r> {
    /// How messages name the provider.
    subject: String,
    report: &'r mut CheckedSource,
    methods: BTreeSet<Method>,
    /// That of the weakest method.
    guard: Guarding,
    data_sources: BTreeSet<String>,
}

impl Judge<'_> {
    fn note(&mut self, method: Method, guard: Guarding) {
        self.methods.insert(method);
        self.guard = self.guard.min(guard);
    }

    fn flag(&mut self, rule: Rule, place: SourcePlace, fault: &str, remedy: &str) {
        let message = format!("{} {fault}", self.subject);
        self.report.flag(rule, place, &message, remedy);
    }

    fn flag_unfollowed(&mut self, place: SourcePlace, name: &str) {
        self.note(Method::Unknown, Guarding::Unknown);
        let fault = format!("has an expression for `{name}` that could not be followed");
        let remedy = "Write its value in place, or check a saved plan with `ekstoken scan`";
        self.flag(UNFOLLOWED_EXPRESSION, place, &fault, remedy);
    }

    /// The section itself or, if it is computed, the objects that it can be.
    fn resolve<'a>(&mut self, section: &Section<'a>, tracer: &Tracer<'_, 'a>) -> Vec<Section<'a>> {
        let (Form::Computed, Some(source)) = (section.form, &section.source) else {
            return vec![section.clone()];
        };
        let trace = tracer.objects(source);
        if trace.is_open || !trace.sources.is_empty() {
            self.flag_unfollowed(place_of(source), section.name);
        }
        trace.objects.into_iter().map(|it| it.section).collect()
    }

    fn connection<'a>(&mut self, connection: &Section<'a>, tracer: &Tracer<'_, 'a>) {
        let mut execs: Vec<Section> = Vec::new();
        for section in connection.nested("exec") {
            execs.extend(self.resolve(&section, tracer));
        }
        let has_token = match connection.get("token") {
            Some(token) => self.token(token, connection, tracer),
            None => false,
        };
        for section in &execs {
            self.exec(&Exec::new(section.clone()), &tracer.inside(section));
        }

        // A kubeconfig only fills in what the block leaves out.
        let has_own_credential = has_token || !execs.is_empty();
        for (name, method) in [
            ("client_key", Method::ClientKey),
            ("password", Method::Password),
            ("config_path", Method::Kubeconfig),
            ("config_paths", Method::Kubeconfig),
        ] {
            let Some(setting) = connection.get(name) else {
                continue;
            };
            if tracer.text(setting).is_unset() {
                continue;
            }
            if method != Method::Kubeconfig {
                self.note(method, Guarding::Unguarded);
                let fault = format!("has a `{name}`, which the guard never sees");
                self.flag(UNGUARDED_PROVIDER, place_of(setting), &fault, USE_EXEC);
            } else if !has_own_credential {
                self.note(method, Guarding::Unknown);
                let fault = "takes its credentials from a kubeconfig, which was not read";
                self.flag(UNGUARDED_PROVIDER, place_of(setting), fault, USE_EXEC);
            }
        }
    }

    /// Says whether the token can be set at all.
    fn token<'a>(
        &mut self,
        token: &Setting<'a>,
        connection: &Section<'a>,
        tracer: &Tracer<'_, 'a>,
    ) -> bool {
        let trace = tracer.text(token);
        if trace.is_unset() {
            return false;
        }
        let place = place_of(token);
        if trace.is_cut_short {
            self.flag_unfollowed(place, "token");
        }

        let sources = trace.sources.iter();
        let frozen: BTreeSet<&str> = sources.filter_map(tokens::auth_data_source).collect();
        for name in &frozen {
            self.note(Method::DataToken, Guarding::Unguarded);
            self.data_sources.insert((*name).to_owned());
            let takes = if trace.may_be_null {
                "can take"
            } else {
                "takes"
            };
            let address = tokens::address(name);
            let fault = format!("{takes} its token from {address}, which a saved plan freezes");
            self.flag(FROZEN_TOKEN, place, &fault, CONVERT);
        }
        if !frozen.is_empty() {
            return true;
        }

        let (method, fault) = if trace.is_ephemeral(tracer.module) {
            let fault = "has an ephemeral token, which the guard never sees";
            (Method::EphemeralToken, fault)
        } else {
            let fault = "has a token that the guard never sees, and that a saved plan may freeze";
            (Method::Token, fault)
        };
        self.note(method, Guarding::Unguarded);
        // When both can be switched off, the module means to choose one.
        let execs = connection.nested("exec");
        let is_fixed = |exec: &Section| matches!(exec.form, Form::Block | Form::Object);
        if execs.iter().any(is_fixed) || (!execs.is_empty() && !trace.may_be_null) {
            let fault = "has both `token` and `exec`, so the token wins and the command never runs";
            self.flag(TOKEN_BESIDE_EXEC, place, fault, "Remove `token`");
        } else {
            self.flag(UNGUARDED_PROVIDER, place, fault, USE_EXEC);
        }
        true
    }

    fn exec<'a>(&mut self, exec: &Exec<'a>, tracer: &Tracer<'_, 'a>) {
        let place = match &exec.command {
            Some(command) => place_of(command),
            None => (exec.section.file.path.as_path(), exec.section.line()),
        };
        for method in exec::programs(exec, tracer) {
            match method {
                Method::Ekstoken if exec::declares_role(exec, tracer) => {
                    self.note(method, Guarding::Guarded);
                }
                Method::Ekstoken => self.note(method, Guarding::JobVariables),
                Method::Unknown => self.flag_unfollowed(place, "command"),
                _ => {
                    self.note(method, Guarding::Unguarded);
                    let (fault, remedy) = match method {
                        Method::AwsCli => ("runs the AWS CLI, which has no guard", CONVERT),
                        Method::Authenticator => {
                            ("runs aws-iam-authenticator, which has no guard", CONVERT)
                        }
                        _ => ("runs a command that is not known to be ekstoken", USE_EXEC),
                    };
                    self.flag(UNGUARDED_COMMAND, place, fault, remedy);
                }
            }
        }
        if let Some(key) = exec::frozen_key(exec, tracer) {
            let fault = "has AWS keys in its exec's `env`, which a saved plan freezes";
            let remedy = "Let it inherit the job's keys, or pass them in ephemeral variables";
            self.flag(FROZEN_KEYS, place_of(&key), fault, remedy);
        }
    }
}

fn place_of<'a>(setting: &Setting<'a>) -> SourcePlace<'a> {
    (&setting.file.path, setting.line())
}
