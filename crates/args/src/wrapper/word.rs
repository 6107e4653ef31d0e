//! The words of a wrapper's command line, and which of them may be shown.

/// Variables whose values are shown: names, regions and paths.
const PUBLIC_VARIABLES: &[&str] = &[
    "AWS_PROFILE",
    "AWS_DEFAULT_PROFILE",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_STS_REGIONAL_ENDPOINTS",
    "AWS_CONFIG_FILE",
    "AWS_SHARED_CREDENTIALS_FILE",
    "AWS_VAULT_BACKEND",
    "AWS_VAULT_KEYCHAIN_NAME",
    "AWS_VAULT_PROMPT",
    "HOME",
    "PATH",
];

/// Whether a variable is known to hold no secret.
pub fn is_public_variable(name: &str) -> bool {
    PUBLIC_VARIABLES.contains(&name)
}

pub enum Word {
    Public(String),
    /// A word whose end may be a secret. Only what comes before is kept, such as `--password=`.
    Secret {
        prefix: String,
    },
}

impl Word {
    pub fn public(text: &str) -> Self {
        Self::Public(text.to_owned())
    }

    pub fn secret_after(prefix: &str) -> Self {
        Self::Secret {
            prefix: prefix.to_owned(),
        }
    }

    /// The word `NAME=VALUE`.
    pub fn assignment(name: &str, value: &str) -> Self {
        if value.is_empty() || is_public_variable(name) {
            Self::Public(format!("{name}={value}"))
        } else {
            Self::secret_after(&format!("{name}="))
        }
    }
}

/// An option's name, and the value that is joined to it in `--name=value` or `-nvalue`.
pub fn split_option(option: &str) -> (&str, Option<&str>) {
    if option.starts_with("--") {
        return match option.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (option, None),
        };
    }
    match option.char_indices().nth(2) {
        Some((offset, _)) => (&option[..offset], Some(&option[offset..])),
        None => (option, None),
    }
}
