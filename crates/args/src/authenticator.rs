//! aws-iam-authenticator's config file, as far as `token` reads it.

use std::path::Path;
use std::str::FromStr;

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::iam::RoleArn;
use ekstoken_base::names::{ClusterName, ExternalId, Region, SessionName};
use ekstoken_base::os::files::{self, MIB};
use serde_json::{Map, Value};

/// The settings of the file that `--config` names.
///
/// `defaultRole` is left out on purpose. The authenticator documents it but never reads it, so
/// honouring it would change who signs.
#[derive(Default)]
pub struct ConfigFile {
    pub cluster: Option<ClusterName>,
    pub role: Option<RoleArn>,
    pub external_id: Option<ExternalId>,
    pub session_name: Option<SessionName>,
    pub region: Option<Region>,
    pub forward_session_name: bool,
    pub token_only: bool,
}

impl ConfigFile {
    pub fn load(path: &Path) -> Result<Self> {
        let text = files::read_named(path, MIB, "--config")?;
        let values: Option<Map<String, Value>> = ekstoken_yaml::parse(&text, path)?;
        let raw = RawSettings {
            path,
            values: values.unwrap_or_default(),
        };
        Ok(Self {
            cluster: raw.parsed("clusterID")?,
            role: raw.parsed("role")?,
            external_id: raw.parsed("externalID")?,
            session_name: raw.parsed("sessionName")?,
            region: raw.parsed("region")?,
            forward_session_name: raw.is_on("forwardSessionName")?,
            token_only: raw.is_on("tokenOnly")?,
        })
    }
}

/// The file's top-level keys and values, before they are checked.
struct RawSettings<'a> {
    path: &'a Path,
    values: Map<String, Value>,
}

impl RawSettings<'_> {
    /// A setting's value. The authenticator ignores the letter case of keys.
    fn get(&self, key: &str) -> Option<&Value> {
        for (name, value) in &self.values {
            if name.eq_ignore_ascii_case(key) {
                return Some(value);
            }
        }
        None
    }

    /// A setting as text. The authenticator takes an empty one as unset.
    fn text(&self, key: &str) -> Result<Option<String>> {
        match self.get(key) {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) if text.is_empty() => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.clone())),
            Some(Value::Array(_) | Value::Object(_)) => {
                Err(self.error(key, "it takes a single value"))
            }
            Some(scalar) => Ok(Some(scalar.to_string())),
        }
    }

    fn parsed<T: FromStr<Err = String>>(&self, key: &str) -> Result<Option<T>> {
        let Some(text) = self.text(key)? else {
            return Ok(None);
        };
        match text.parse() {
            Ok(value) => Ok(Some(value)),
            Err(problem) => Err(self.error(key, &problem)),
        }
    }

    fn is_on(&self, key: &str) -> Result<bool> {
        let Some(text) = self.text(key)? else {
            return Ok(false);
        };
        match text.to_lowercase().as_str() {
            "true" => Ok(true),
            "false" => Ok(false),
            _ => Err(self.error(key, "it is true or false")),
        }
    }

    fn error(&self, key: &str, problem: &str) -> Error {
        Kind::Input.error(
            format!("{}: {key}: {problem}", self.path.display()),
            "Correct that setting",
        )
    }
}
