//! The providers of `show -json`. It gives a setting's value only if that is a constant. Otherwise
//! it gives what the setting refers to, which does not say what is done with it.

use crate::analysis::{Address, Data, Provider, Source, Value};
use crate::source::ProviderKind;

const LOGIN_SETTINGS: [&str; 5] = ["token", "exec", "client_key", "config_path", "config_paths"];

/// Those in a `provider_config`, apart from the ones that a child module only requires.
pub(super) fn providers(config: &Value) -> Vec<Provider> {
    let mut providers: Vec<Provider> = Vec::new();
    for entry in config.known_members().values() {
        let text = |name: &str| entry.get(name).as_text().map(str::to_owned);
        let name = text("name").unwrap_or_default();
        let expressions = entry.setting("expressions");
        if expressions.is_none() && text("module_address").is_some() && text("alias").is_none() {
            continue;
        }
        let module = text("module_address").map_or(String::new(), |module| format!("{module}."));
        let alias = text("alias").map_or(String::new(), |alias| format!(".{alias}"));
        let mut provider = Provider {
            address: format!("{module}provider.{name}{alias}"),
            kind: ProviderKind::of_source(&text("full_name").unwrap_or(name)),
            settings: vec![block(&expressions.unwrap_or(Data::Null.into()), &module)],
            declaration: None,
        };
        // Dynamic blocks are left out too, so a provider that shows no login may have one.
        let logins = provider.logins();
        let shows_login = logins.iter().any(|login| {
            LOGIN_SETTINGS
                .iter()
                .any(|it| login.settings.setting(it).is_some())
        });
        if provider.kind.is_cluster_client() && !shows_login {
            provider.settings = vec![Value::unfollowed(
                "an expression or a dynamic block that plan JSON leaves out",
            )];
        }
        providers.push(provider);
    }
    providers
}

/// The settings of a block in the module whose addresses start with `module`.
fn block(expressions: &Value, module: &str) -> Value {
    if let Some(unknown) = expressions.unknown_rest() {
        return unknown;
    }
    let setting = |expression: Value| match &expression.data {
        Data::List(_, blocks) => Value::list(blocks.iter().map(|inner| block(inner, module))),
        Data::Map(members) if members.contains_key("constant_value") => {
            expression.get("constant_value")
        }
        _ => reference(&expression, module),
    };
    Value::map(
        expressions
            .known_members()
            .into_iter()
            .map(|(name, it)| (name, setting(it))),
    )
}

/// A setting that is not a constant. It is known only which tokens it refers to.
fn reference(expression: &Value, module: &str) -> Value {
    let references = expression.get("references").known_items();
    let addresses = references
        .iter()
        .filter_map(|it| Some(Address::parse(&format!("{module}{}", it.as_text()?))));
    let tokens = addresses.filter(|address| address.is_auth() && address.is_data_source());
    let value = Value::unfollowed("an expression that plan JSON leaves out");
    value.with(tokens.map(|address| Source::Frozen(address.to_string().into())))
}
