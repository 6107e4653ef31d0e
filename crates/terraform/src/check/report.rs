//! The result of a check. It holds names from the source, and never a value.

use std::collections::BTreeSet;
use std::path::Path;

use ekstoken_base::redact::redacted;
use serde::Serialize;

use crate::diagnostic::{Diagnostic, Rule, Unread};
use crate::source::{ProviderKind, Unreadable};

/// The sets drop repeats, since a file can be loaded by both Terraform and OpenTofu.
#[derive(Default)]
pub struct CheckedSource {
    /// How many files with Terraform source were read.
    pub files: usize,
    pub providers: BTreeSet<ProviderRecord>,
    pub diagnostics: BTreeSet<Diagnostic>,
    pub unreadable: Vec<Unreadable>,
}

/// A provider block. Its fields are a public contract.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct ProviderRecord {
    pub file: String,
    pub line: usize,
    pub kind: ProviderKind,
    pub name: String,
    pub alias: Option<String>,
    /// More than one when it has several, or when a condition chooses.
    pub methods: BTreeSet<Method>,
    pub guard: Guarding,
}

/// A way to authenticate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// A token from `data "aws_eks_cluster_auth"`.
    DataToken,
    EphemeralToken,
    /// A token from anywhere else.
    Token,
    Ekstoken,
    AwsCli,
    Authenticator,
    OtherCommand,
    ClientKey,
    Password,
    Kubeconfig,
    /// Nothing is set, so the provider reads its `KUBE_` variables or a pod's service account.
    Environment,
    Unknown,
}

/// Whether the guard judges a provider's identity. The weakest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Guarding {
    Unguarded,
    Unknown,
    /// It runs ekstoken and declares no role, so it is guarded only if the job declares one.
    JobVariables,
    Guarded,
}

impl CheckedSource {
    pub(super) fn flag(&mut self, rule: Rule, place: SourcePlace, message: &str, remedy: &str) {
        self.diagnostics.insert(Diagnostic {
            file: shown(place.0),
            line: Some(place.1),
            rule,
            message: redacted(message),
            remedy: remedy.to_owned(),
        });
    }

    pub fn unread(&self) -> Vec<Unread> {
        let mut unread: Vec<Unread> = Vec::new();
        for file in &self.unreadable {
            unread.push(Unread {
                file: shown(&file.path),
                line: file.line,
                error: redacted(&file.to_error().to_string()),
            });
        }
        unread
    }
}

/// A file and a line in it.
pub(super) type SourcePlace<'a> = (&'a Path, usize);

pub(super) fn shown(path: &Path) -> String {
    redacted(&path.to_string_lossy())
}
