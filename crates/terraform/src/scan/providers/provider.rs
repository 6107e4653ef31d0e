//! A provider's configuration as an apply would see it, from a saved plan or from `show -json`.

use ekstoken_base::redact::redacted;

use crate::scan::scanned::Place;
use crate::scan::value::Value;
use crate::source::{ProviderKind, Section, SourceFile};

/// A provider block, or the part of it that says how to reach the cluster.
#[derive(Clone)]
pub(super) struct PlannedProvider<'a> {
    /// Such as `module.a.provider.helm.east`.
    pub address: String,
    pub settings: Value,
    /// Where the settings are written. `show -json` does not say.
    pub source: Option<Section<'a>>,
}

/// A kubernetes, helm or kubectl provider.
pub(super) struct ClusterLogin<'a> {
    pub provider: PlannedProvider<'a>,
    /// The AWS providers that would sign its `token` afresh at apply.
    pub signers: Vec<PlannedProvider<'a>>,
}

impl PlannedProvider<'_> {
    /// The part of a cluster's provider that holds `token` and `exec`, which helm nests.
    pub fn connections(self, kind: ProviderKind) -> Vec<Self> {
        if kind != ProviderKind::Helm {
            return vec![self];
        }
        let mut connections: Vec<Self> = Vec::new();
        for settings in self.settings.blocks("kubernetes") {
            let nested = self.source.as_ref().map(|block| block.nested("kubernetes"));
            connections.push(Self {
                address: self.address.clone(),
                settings,
                source: nested.unwrap_or_default().into_iter().next(),
            });
        }
        connections
    }

    /// Where the setting at `path` is written, or else the nearest thing around it.
    pub fn place(&self, path: &[&str]) -> Place {
        let provider = Some(redacted(&self.address));
        let Some(mut section) = self.source.clone() else {
            return Place {
                provider,
                ..Place::default()
            };
        };
        for name in path {
            match section.nested(name).into_iter().next() {
                Some(inner) => section = inner,
                None => break,
            }
        }
        Place {
            provider,
            ..place_in(section.file, section.span.start)
        }
    }
}

/// The place of a byte in a source file.
pub(super) fn place_in(file: &SourceFile, offset: usize) -> Place {
    Place {
        provider: None,
        file: Some(redacted(&file.path.to_string_lossy())),
        line: Some(file.line_at(offset)),
    }
}
