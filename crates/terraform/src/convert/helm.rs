//! What helm 3.x gains, so that ekstoken can keep it from losing its releases.
//!
//! The other providers must not get the cluster's address: if it is unknown at plan time, they pass
//! no arguments at all.

use std::collections::BTreeSet;

use ekstoken_base::lines::{Splice, line_end};

use super::draft::{ProviderContext, ProviderDraft};
use super::layout::margin_at;
use crate::analysis::{Configuration, Evaluator, Plugin};
use crate::hcl::{Code, Dialect, Expression, presence_check};

const NO_SERVER_NOTE: &str = "A helm 3.x provider has no host, or none that could be copied, so \
    ekstoken asks the server that EKS names. Behind a tunnel, add --server and --ca-data, with \
    --tls-server-name or --proxy-url";
const INIT_NOTE: &str = "Run `terraform init`. A new data source of the external provider fails \
    the plan where ekstoken is missing";

/// What the rest of a root module says about one of its helm providers. The default holds for any
/// root.
#[derive(Default)]
pub struct Surroundings {
    /// Those of its releases, if they can all be named.
    pub namespaces: BTreeSet<String>,
    /// Whether another provider runs ekstoken in every plan, and fails it if ekstoken is missing.
    pub has_other_client: bool,
}

impl Surroundings {
    /// `other_clients` are the addresses of the root's other providers that will run ekstoken.
    pub fn of(helm: &str, other_clients: &[String], tree: &Configuration) -> Self {
        let mut evaluator = Evaluator::new(tree, None);
        Self {
            namespaces: evaluator.release_namespaces(helm).unwrap_or_default(),
            has_other_client: other_clients.iter().any(|it| evaluator.always_uses(it)),
        }
    }
}

/// The arguments and variables that the check needs, and that an `exec` lacks.
#[derive(Default)]
pub struct CheckSettings {
    pub arguments: Vec<Code>,
    pub variables: Vec<(&'static str, Code)>,
}

impl CheckSettings {
    /// `present` are the command lines that the `exec` has now. A new one has none.
    pub fn of(context: ProviderContext, present: &[Plugin], draft: &mut ProviderDraft) -> Self {
        let given = &context.options.helm_flags;
        let is_given = |name: &str| given.iter().any(|flag| flag.name == name);
        let is_off = is_given("--verify") || present.iter().any(Plugin::turns_check_off);
        if !context.is_helm_3() || is_off {
            return Self::default();
        }
        let has_flag = |name: &str| present.iter().any(|plugin| plugin.has_flag(name));

        let mut settings = Self::default();
        if !has_flag("--server") {
            match Self::route(context) {
                Some(route) => settings = route,
                None => draft.notes.push(NO_SERVER_NOTE),
            }
        }
        if !has_flag("--namespace") && !is_given("--namespace") {
            for name in &context.surroundings.namespaces {
                settings.add("--namespace", Code::text(name));
            }
        }
        if let Some(driver) = context.setting_of(&context.provider.block, "helm_driver")
            && let Ok(driver) = context.copy(driver)
        {
            settings.variables.push(("HELM_DRIVER", driver));
        }
        let has_variable = |name: &str| present.iter().any(|it| !it.variable(name).is_empty());
        settings.variables.retain(|(name, _)| !has_variable(name));
        settings
    }

    pub fn is_empty(&self) -> bool {
        self.arguments.is_empty() && self.variables.is_empty()
    }

    /// The provider's own way to its server. `None` unless all of it can be copied.
    fn route(context: ProviderContext) -> Option<Self> {
        let copy = |value: &Expression| context.copy(value).ok();
        let mut route = Self::default();
        route.add("--server", copy(context.setting("host")?)?);
        if let Some(certificate) = context.setting("cluster_ca_certificate") {
            route.add("--ca-data", base64_of(context, certificate)?);
        }
        if let Some(name) = context.setting("tls_server_name") {
            route.add("--tls-server-name", copy(name)?);
        }
        // A value that may be null goes in a variable. So does one that may hold a password, since
        // other users can read a process's arguments.
        if let Some(url) = context.setting("proxy_url") {
            match context.module.resolve(url).as_literal() {
                Some(text) if !text.contains('@') => route.add("--proxy-url", copy(url)?),
                _ => route.variables.push(("KUBE_PROXY_URL", copy(url)?)),
            }
        }
        match context.setting("insecure") {
            Some(value) if value.is(true) => {
                route
                    .arguments
                    .push(Code::text("--insecure-skip-tls-verify"));
            }
            Some(value) => route.variables.push(("KUBE_INSECURE", copy(value)?)),
            None => {}
        }
        Some(route)
    }

    fn add(&mut self, flag: &str, value: Code) {
        self.arguments.extend([Code::text(flag), value]);
    }
}

fn base64_of<'a>(context: ProviderContext<'a>, certificate: &'a Expression) -> Option<Code> {
    let resolved = context.module.resolve(certificate);
    if let Some(encoded) = resolved.argument_of("base64decode") {
        return context.copy(encoded).ok();
    }
    // `base64encode` fails on null, which the provider takes as unset.
    let copy = context.copy(certificate).ok();
    copy.map(|pem| Code::source(format!("try(base64encode({pem}), \"\")")))
}

/// Puts a data source that runs `command` after the provider's block, unless something else fails
/// the plan when ekstoken is missing. It is only for an `exec` that is always there.
pub fn add_presence_check(context: ProviderContext, command: Code, draft: &mut ProviderDraft) {
    let name = match context.provider.alias() {
        Some(alias) => format!("ekstoken_{alias}"),
        None => "ekstoken".to_owned(),
    };
    let is_there = context
        .module
        .lookups
        .contains_key(&format!("data.external.{name}"));
    let file = context.file();
    let is_needed = context.is_helm_3() && !context.surroundings.has_other_client && !is_there;
    // A stack's files hold no data sources.
    if !is_needed || file.dialect == Dialect::Stacks {
        return;
    }
    let span = &context.provider.block.place.span;
    let margin = margin_at(&file.text, span.start).unwrap_or_default();
    let newline = line_end(&file.text);
    let mut text = newline.to_owned();
    for line in presence_check(&name, command).lines() {
        text += &format!("{newline}{margin}{line}");
    }
    draft.splices.push(Splice::new(span.end..span.end, text));
    draft.changes.push(format!("with data.external.{name}"));
    draft.notes.push(INIT_NOTE);
}
