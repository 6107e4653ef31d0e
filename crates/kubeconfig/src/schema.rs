//! The parts of a kubeconfig that we read. Every other field is ignored.
//!
//! None of these types has `Debug`, since they may hold secrets.

use ekstoken_args::ExecEntry;
use serde::Deserialize;

/// The lists of a kubeconfig, each with the key under which its items keep their settings.
pub const LISTS: [(&str, &str); 3] = [
    ("clusters", "cluster"),
    ("contexts", "context"),
    ("users", "user"),
];

/// An item of one of the lists. It has the settings of its own list only.
#[derive(Default, Deserialize)]
pub struct NamedItem {
    pub cluster: Option<ClusterSettings>,
    pub context: Option<ContextSettings>,
    pub user: Option<UserSettings>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct ClusterSettings {
    pub server: Option<String>,
    pub certificate_authority: Option<String>,
    pub certificate_authority_data: Option<String>,
    pub insecure_skip_tls_verify: Option<bool>,
    pub proxy_url: Option<String>,
    pub tls_server_name: Option<String>,
}

#[derive(Deserialize)]
pub struct ContextSettings {
    pub cluster: Option<String>,
    pub namespace: Option<String>,
    pub user: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct UserSettings {
    pub exec: Option<ExecEntry>,
    token: Option<String>,
    #[serde(rename = "tokenFile")]
    token_file: Option<String>,
    client_certificate: Option<String>,
    client_certificate_data: Option<String>,
    #[serde(rename = "as")]
    impersonate: Option<String>,
}

impl UserSettings {
    /// The first setting that makes kubectl act as someone other than the exec entry's identity.
    pub fn other_identity(&self) -> Option<&'static str> {
        let settings = [
            ("token", &self.token),
            ("tokenFile", &self.token_file),
            ("client-certificate", &self.client_certificate),
            ("client-certificate-data", &self.client_certificate_data),
            ("as", &self.impersonate),
        ];
        for (name, value) in settings {
            if non_empty(value).is_some() {
                return Some(name);
            }
        }
        None
    }
}

/// A setting's value. kubectl takes an empty one as unset.
pub fn non_empty(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().filter(|text| !text.is_empty())
}
