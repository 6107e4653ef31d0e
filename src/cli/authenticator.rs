//! aws-iam-authenticator's config file, as far as `token` reads it.

use std::path::Path;
use std::str::FromStr;

use serde_json::{Map, Value};

use crate::aws::iam::RoleArn;
use crate::base::error::{Error, Kind, Result};
use crate::base::names::{ClusterName, ExternalId, Region, SessionName};
use crate::os::files::{self, MIB};

/// `defaultRole` is absent on purpose. The authenticator documents it but never reads it, so honouring it would
/// change who signs.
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

struct Keys<'a> {
    path: &'a Path,
    values: Map<String, Value>,
}

impl ConfigFile {
    pub fn load(path: &Path) -> Result<Self> {
        let values: Option<Map<String, Value>> =
            crate::kube::yaml::parse(&files::read_named(path, MIB, "--config")?, path)?;
        let keys = Keys {
            path,
            values: values.unwrap_or_default(),
        };
        Ok(Self {
            cluster: keys.parsed("clusterID")?,
            role: keys.parsed("role")?,
            external_id: keys.parsed("externalID")?,
            session_name: keys.parsed("sessionName")?,
            region: keys.parsed("region")?,
            forward_session_name: keys.is_on("forwardSessionName")?,
            token_only: keys.is_on("tokenOnly")?,
        })
    }
}

impl Keys<'_> {
    /// The authenticator ignores letter case in keys, and takes an empty value as none.
    fn text(&self, key: &str) -> Result<Option<String>> {
        match self
            .values
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(key))
            .map(|(_, value)| value)
        {
            None | Some(Value::Null) => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.clone()).filter(|text| !text.is_empty())),
            Some(Value::Array(_) | Value::Object(_)) => {
                Err(self.error(key, "it takes a single value"))
            }
            Some(scalar) => Ok(Some(scalar.to_string())),
        }
    }

    fn parsed<T: FromStr<Err = String>>(&self, key: &str) -> Result<Option<T>> {
        self.text(key)?
            .map(|text| {
                text.parse()
                    .map_err(|problem: String| self.error(key, &problem))
            })
            .transpose()
    }

    fn is_on(&self, key: &str) -> Result<bool> {
        self.text(key)?.map_or(Ok(false), |text| {
            text.to_lowercase()
                .parse()
                .map_err(|_| self.error(key, "it is true or false"))
        })
    }

    fn error(&self, key: &str, problem: &str) -> Error {
        Kind::Input.error(
            format!("{}: {key}: {problem}", self.path.display()),
            "Correct that setting",
        )
    }
}
