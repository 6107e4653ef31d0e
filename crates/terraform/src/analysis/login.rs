//! The ways in which a provider can sign in to a cluster.

use std::collections::BTreeSet;

use ekstoken_base::token::PREFIX;

use super::address::Address;
use super::other_clusters::{is_from_other_cluster, is_other_command};
use super::plugin::Plugin;
use super::value::{Source, Value};
use super::verdict::Method;
use crate::hcl::Place;
use crate::source::{ProviderBlock, ProviderKind};

/// A provider's configuration as an apply would see it.
#[derive(Clone)]
pub struct Provider {
    /// Such as `module.a.provider.helm.east`.
    pub address: String,
    pub kind: ProviderKind,
    /// The maps of settings that it can have.
    pub settings: Vec<Value>,
    /// Its module's key, and its block. Plan JSON has no source.
    pub declaration: Option<(String, ProviderBlock)>,
}

/// The settings that say how to reach one cluster.
pub struct Login {
    /// The setting that holds them, unless the provider's block does.
    pub nesting: Option<String>,
    pub settings: Value,
    /// The name and the value of each setting that holds a token.
    pub tokens: Vec<(String, Value)>,
    pub plugins: Vec<Plugin>,
    pub always_has_exec: bool,
}

impl Provider {
    /// Where the setting at `path` is written, or else the nearest thing around it.
    pub fn place_of(&self, path: &[&str]) -> Option<Place> {
        let (_, provider) = self.declaration.as_ref()?;
        Some(provider.block.place_of(path))
    }

    /// Whether it is the helm provider from version 3, which has `kubernetes` as an attribute.
    pub fn is_helm_3(&self) -> bool {
        let mut blocks = self.declaration.iter().map(|(_, provider)| &provider.block);
        self.kind == ProviderKind::Helm && blocks.any(|block| block.get("kubernetes").is_some())
    }

    /// A provider of another kind has only the logins that are plainly for EKS, and the one in its
    /// `kubernetes` block.
    pub fn logins(&self) -> Vec<Login> {
        let mut logins: Vec<Login> = Vec::new();
        for settings in &self.settings {
            let nested = |name: &str| -> Vec<Login> {
                let blocks = settings
                    .unknown_rest()
                    .map_or_else(|| settings.blocks(name), |rest| vec![rest]);
                blocks
                    .into_iter()
                    .map(|block| Login::new(Some(name), block))
                    .collect()
            };
            match self.kind {
                ProviderKind::Aws => {}
                ProviderKind::Kubernetes | ProviderKind::Kubectl => {
                    logins.push(Login::new(None, settings.clone()))
                }
                ProviderKind::Helm => logins.extend(nested("kubernetes")),
                ProviderKind::Other(_) => {
                    let names = settings
                        .known_members()
                        .into_keys()
                        .filter(|name| name != "exec");
                    let all = names
                        .flat_map(|name| nested(&name))
                        .chain([Login::new(None, settings.clone())]);
                    let found: Vec<Login> = all.filter_map(Login::if_for_eks).collect();
                    if found.is_empty() {
                        logins.extend(Login::at_any_depth(settings));
                    }
                    logins.extend(found);
                }
            }
        }
        logins
    }
}

impl Login {
    fn new(nesting: Option<&str>, settings: Value) -> Self {
        let mut execs = settings.blocks("exec");
        let always_has_exec = !execs.iter().any(Value::is_unset);
        execs.retain(|exec| !exec.is_unset());
        Self {
            nesting: nesting.map(str::to_owned),
            tokens: settings
                .setting("token")
                .map(|token| ("token".to_owned(), token))
                .into_iter()
                .collect(),
            plugins: execs.iter().flat_map(Plugin::all_of).collect(),
            always_has_exec,
            settings,
        }
    }

    /// A token or a plugin may be in a setting of any name, such as a whole kubeconfig.
    fn if_for_eks(mut self) -> Option<Self> {
        for (name, value) in self.settings.known_members() {
            let texts: Vec<Value> = value
                .alternatives()
                .into_iter()
                .filter(|it| it.is_vague() || it.sketch().is_some())
                .collect();
            self.plugins.extend(
                texts
                    .iter()
                    .filter_map(|text| Plugin::named_in(text.sketch()?)),
            );
            if name != "token" && texts.iter().any(is_eks_token) {
                self.tokens.push((name, value));
            }
        }
        let may_be_eks = self
            .plugins
            .iter()
            .any(|it| it.method != Method::OtherCommand);
        let has_credential = !self.tokens.is_empty()
            || !self.plugins.is_empty()
            || self.settings.unknown_rest().is_some();
        let is_like_kubernetes = self.nesting.as_deref() == Some("kubernetes") && has_credential;
        (may_be_eks || is_like_kubernetes || self.has_eks_token()).then_some(self)
    }

    /// The login of a provider whose token or plugin is in a block of no known shape.
    fn at_any_depth(settings: &Value) -> Option<Self> {
        let mut login = Self::new(None, Value::map([]));
        for (name, setting) in settings.known_members() {
            let mut words = String::new();
            let mut parts: Vec<Value> = Vec::new();
            setting.walk(&mut |part| {
                words.extend(part.sketch().into_iter().flat_map(|text| [text, " "]));
                parts.extend(Some(part).filter(|it| is_eks_token(it)).cloned());
            });
            login.plugins.extend(Plugin::named_in(&words));
            login.tokens.extend(parts.pop().map(|token| (name, token)));
        }
        (!login.plugins.is_empty() || !login.tokens.is_empty()).then_some(login)
    }

    fn has_eks_token(&self) -> bool {
        self.tokens.iter().any(|(_, token)| is_eks_token(token))
    }

    pub fn is_for_another_cluster(&self) -> bool {
        let is_eks =
            |plugin: &Plugin| !matches!(plugin.method, Method::OtherCommand | Method::Unknown);
        if self.has_eks_token() || self.plugins.iter().any(is_eks) {
            return false;
        }
        let execs = self.settings.blocks("exec");
        let runs_other = |exec: &Value| {
            exec.setting("command")
                .is_some_and(|it| is_other_command(&it))
        };
        let mut settings = ["host", "token", "client_key", "password", "config_path"]
            .into_iter()
            .filter_map(|name| self.settings.setting(name));
        execs.iter().all(runs_other) || settings.any(|it| is_from_other_cluster(&it))
    }
}

fn is_eks_token(value: &Value) -> bool {
    !frozen_tokens(value).is_empty() || !fresh_tokens(value).is_empty()
}

/// The addresses of what holds each EKS token that a plan freezes into a setting.
pub fn frozen_tokens(setting: &Value) -> BTreeSet<String> {
    let mut holders: BTreeSet<String> = BTreeSet::new();
    for value in setting.outcomes() {
        let is_token = value.sketch().is_some_and(|text| text.contains(PREFIX));
        let mut lookups: Vec<String> = Vec::new();
        for source in value.all_sources() {
            if let Source::Frozen(address) = source
                && Address::parse(&address).is_auth()
                && (is_token || value.is_vague())
            {
                lookups.push(address.to_string());
            }
        }
        if lookups.is_empty() && is_token {
            lookups.push(value.origin().as_deref().unwrap_or("the source").to_owned());
        }
        holders.extend(lookups);
    }
    holders
}

/// The lookups whose tokens the apply makes afresh for a setting.
pub fn fresh_tokens(setting: &Value) -> Vec<Address> {
    let lookup = |source: Source| match source {
        Source::FreshToken(address) => Some(Address::parse(&address)),
        _ => None,
    };
    setting
        .all_sources()
        .into_iter()
        .filter_map(lookup)
        .collect()
}
