//! The providers of `show -json`. It gives a setting's value only if that is a constant. Otherwise
//! it gives what the setting refers to, which does not say what is done with it.

use std::collections::BTreeMap;

use super::provider::{ClusterLogin, PlannedProvider};
use crate::scan::facts::Address;
use crate::scan::value::{Data, Value};
use crate::source::ProviderKind;

const NO_SOURCE: &str = "an expression that plan JSON leaves out";

/// The kubernetes, helm and kubectl providers in a `provider_config`.
pub(super) fn clients(config: &Value) -> Vec<ClusterLogin<'static>> {
    let mut clients: Vec<ClusterLogin> = Vec::new();
    for (type_name, provider) in providers(config) {
        let Some(kind) = ProviderKind::of_type(&type_name) else {
            continue;
        };
        let mut connections = provider.clone().connections(kind);
        if connections.is_empty() {
            connections.push(provider);
        }
        for mut provider in connections {
            // Dynamic blocks are left out too, so a provider that shows no login may have one.
            let logins = ["token", "exec", "client_key", "config_path", "config_paths"];
            let is_absent = |name: &&str| provider.settings.setting(name).is_none();
            if logins.iter().all(is_absent) {
                provider.settings = Value::unfollowed("any dynamic block, as plan JSON has none");
            }
            let signers = Vec::new();
            clients.push(ClusterLogin { provider, signers });
        }
    }
    clients
}

/// The AWS providers in a `provider_config`.
pub(super) fn aws_providers(config: &Value) -> Vec<PlannedProvider<'static>> {
    let mut providers = providers(config);
    providers.retain(|(type_name, _)| type_name == "aws");
    providers.into_iter().map(|(_, aws)| aws).collect()
}

/// Each provider with its type, apart from those that a child module only requires.
fn providers(config: &Value) -> Vec<(String, PlannedProvider<'static>)> {
    let mut providers: Vec<(String, PlannedProvider)> = Vec::new();
    for (_, entry) in config.entries() {
        let text = |name: &str| entry.get(name).as_text().map(str::to_owned);
        let name = text("name").unwrap_or_default();
        let expressions = entry.setting("expressions");
        let is_inherited = text("module_address").is_some() && text("alias").is_none();
        if expressions.is_none() && is_inherited {
            continue;
        }
        let expressions = expressions.unwrap_or_else(|| Data::Null.into());
        let full_name = text("full_name").unwrap_or_else(|| name.clone());
        let type_name = full_name.rsplit('/').next().unwrap_or_default();
        let module = text("module_address").map(|module| format!("{module}."));
        let module = module.unwrap_or_default();
        let alias = text("alias").map(|alias| format!(".{alias}"));
        let provider = PlannedProvider {
            address: format!("{module}provider.{name}{}", alias.unwrap_or_default()),
            settings: block(&expressions, &module),
            source: None,
        };
        providers.push((type_name.to_owned(), provider));
    }
    providers
}

/// The settings of a block in the module whose addresses start with `module`.
fn block(expressions: &Value, module: &str) -> Value {
    if expressions.gap().is_some() {
        return expressions.clone();
    }
    let mut settings: BTreeMap<String, Value> = BTreeMap::new();
    for (name, expression) in expressions.entries() {
        let value = match &expression.data {
            Data::List(blocks) => {
                Data::List(blocks.iter().map(|inner| block(inner, module)).collect()).into()
            }
            Data::Map(members) if members.contains_key("constant_value") => {
                expression.get("constant_value")
            }
            _ => reference(&expression, module),
        };
        settings.insert(name, value);
    }
    Data::Map(settings).into()
}

/// A setting that is not a constant. Its origin is the first data source that it refers to.
fn reference(expression: &Value, module: &str) -> Value {
    let mut value = Value::unfollowed(NO_SOURCE);
    for reference in expression.blocks("references") {
        if let Some(address) = reference.as_text()
            && Address::parse(address).is_data_source
        {
            value.origin = Some(format!("{module}{address}").into());
            break;
        }
    }
    value
}
