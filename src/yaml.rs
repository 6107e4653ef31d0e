//! Reading YAML, and so JSON, into types.

use std::path::Path;

use crate::error::{Kind, Result};

/// The error gives the line and not the parser's words, which quote the file, secrets and all.
pub fn parse<T: serde::de::DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    serde_saphyr::from_str(text).map_err(|error| {
        let line = error.location().map(|location| format!(", line {}", location.line())).unwrap_or_default();
        Kind::Input
            .error(format!("{}{line}: this is not YAML of the expected shape", path.display()), "Correct the file")
    })
}
