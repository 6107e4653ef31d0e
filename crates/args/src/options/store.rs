//! The user's choice of how the cache is kept.

use std::fmt;
use std::str::FromStr;

/// The value of `--cache-store` or `EKSTOKEN_CACHE`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Store {
    /// `Keyring` if a keyring answers without a prompt, and otherwise `File`.
    #[default]
    Auto,
    /// Files whose encryption also depends on a key in the system's keyring.
    Keyring,
    /// Files alone.
    File,
    /// Nothing is cached.
    None,
}

impl Store {
    pub const ALL: [Self; 4] = [Self::Auto, Self::Keyring, Self::File, Self::None];

    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Keyring => "keyring",
            Self::File => "file",
            Self::None => "none",
        }
    }
}

impl FromStr for Store {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|store| store.name().eq_ignore_ascii_case(text))
            .ok_or_else(|| "the store is auto, keyring, file or none".to_owned())
    }
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
