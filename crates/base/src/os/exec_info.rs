//! What a Kubernetes client tells its exec plugin.

use super::env::Environment;

pub const EXEC_INFO_VARIABLE: &str = "KUBERNETES_EXEC_INFO";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ApiVersion {
    V1,
    /// Clients that send no exec info, such as the Java and JavaScript ones, expect this.
    #[default]
    V1Beta1,
    V1Alpha1,
}

impl ApiVersion {
    pub fn named(name: &serde_json::Value) -> Option<Self> {
        [Self::V1, Self::V1Beta1, Self::V1Alpha1]
            .into_iter()
            .find(|version| name == version.as_str())
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::V1 => "client.authentication.k8s.io/v1",
            Self::V1Beta1 => "client.authentication.k8s.io/v1beta1",
            Self::V1Alpha1 => "client.authentication.k8s.io/v1alpha1",
        }
    }
}

/// The part of `KUBERNETES_EXEC_INFO` that matters here.
#[derive(Clone, Copy, Debug)]
pub struct ExecInfo {
    /// `None` when the variable is malformed or names an unknown version.
    pub version: Option<ApiVersion>,
    pub interactive: bool,
}

impl ExecInfo {
    pub fn from_env(env: &Environment) -> Option<Self> {
        let json = read(env)?;
        Some(Self {
            version: ApiVersion::named(&json["apiVersion"]),
            interactive: json["spec"]["interactive"] != false,
        })
    }
}

/// The whole exec info, if the variable is set. Malformed JSON reads as null.
pub fn read(env: &Environment) -> Option<serde_json::Value> {
    let text = env.get(EXEC_INFO_VARIABLE)?;
    Some(serde_json::from_str(text).unwrap_or_default())
}
