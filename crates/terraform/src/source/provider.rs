//! The provider blocks that reach a cluster, and the AWS provider's.

use serde::Serialize;

use super::section::{Form, Section, Setting};

/// A provider that authenticates to a cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ProviderKind {
    Kubernetes,
    Helm,
    Kubectl,
}

impl ProviderKind {
    /// From the last part of a provider's source address.
    pub fn of_type(name: &str) -> Option<Self> {
        [Self::Kubernetes, Self::Helm, Self::Kubectl]
            .into_iter()
            .find(|kind| name.eq_ignore_ascii_case(kind.as_str()))
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Kubernetes => "kubernetes",
            Self::Helm => "helm",
            Self::Kubectl => "kubectl",
        }
    }
}

/// How a provider writes its nested settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// `exec { ... }`: the kubernetes and kubectl providers, and helm 2.x.
    Blocks,
    /// `kubernetes = { exec = { ... } }`: helm 3.x.
    Attributes,
}

/// A kubernetes, helm or kubectl provider block.
#[derive(Clone)]
pub struct ClusterProvider<'a> {
    pub kind: ProviderKind,
    /// The block's label, which `required_providers` may map to a provider of another name.
    pub name: &'a str,
    pub alias: Option<&'a str>,
    pub syntax: Syntax,
    /// The provider block, with its file and line.
    pub block: Section<'a>,
    /// What holds `host`, `cluster_ca_certificate`, `token`, `exec`, `client_key`, `config_path`
    /// and the like: the block itself, or helm's `kubernetes`, which may be absent or computed.
    pub connection: Option<Section<'a>>,
}

impl<'a> ClusterProvider<'a> {
    pub(super) fn new(kind: ProviderKind, block: Section<'a>) -> Self {
        let connection = match kind {
            ProviderKind::Helm => block.nested("kubernetes").into_iter().next(),
            ProviderKind::Kubernetes | ProviderKind::Kubectl => Some(block.clone()),
        };
        let syntax = match connection.as_ref().map(|section| section.form) {
            Some(Form::Object | Form::Computed) => Syntax::Attributes,
            Some(Form::Block | Form::Dynamic) | None => Syntax::Blocks,
        };
        Self {
            kind,
            name: block.label(0).unwrap_or_default(),
            alias: block.literal("alias"),
            syntax,
            block,
            connection,
        }
    }

    /// Such as `kubernetes` or `helm.east`.
    pub fn address(&self) -> String {
        address(self.name, self.alias)
    }

    /// A setting of the connection, such as `token` or `host`.
    pub fn setting(&self, name: &str) -> Option<&Setting<'a>> {
        self.connection.as_ref()?.get(name)
    }

    /// Its `exec` sections. Dynamic blocks can make more than one.
    pub fn execs(&self) -> Vec<Exec<'a>> {
        let Some(connection) = &self.connection else {
            return Vec::new();
        };
        let sections = connection.nested("exec");
        sections.into_iter().map(Exec::new).collect()
    }
}

/// A provider's `exec`, in any form.
#[derive(Clone)]
pub struct Exec<'a> {
    pub section: Section<'a>,
    pub command: Option<Setting<'a>>,
    pub args: Option<Setting<'a>>,
    pub env: Option<Setting<'a>>,
}

impl<'a> Exec<'a> {
    pub fn new(section: Section<'a>) -> Self {
        Self {
            command: section.get("command").cloned(),
            args: section.get("args").cloned(),
            env: section.get("env").cloned(),
            section,
        }
    }
}

/// An AWS provider block.
#[derive(Clone)]
pub struct AwsProvider<'a> {
    pub name: &'a str,
    pub alias: Option<&'a str>,
    /// It has `region`, `profile` and `access_key`, and `assume_role` nested in it.
    pub block: Section<'a>,
}

impl AwsProvider<'_> {
    /// Such as `aws` or `aws.east`.
    pub fn address(&self) -> String {
        address(self.name, self.alias)
    }
}

fn address(name: &str, alias: Option<&str>) -> String {
    match alias {
        Some(alias) => format!("{name}.{alias}"),
        None => name.to_owned(),
    }
}
