//! The system's keyrings. One holds a random key for each cache folder, without which no entry there can be found or
//! opened. The entries stay in files because keyrings are small: Windows takes 2,560 bytes an item, and Linux
//! 20,000 bytes a user, while one session token can pass 2,000.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use keyring_core::{CredentialStore, Entry};
use ring::rand::SystemRandom;
use secrecy::{ExposeSecret, SecretString};

use super::folder::Folder;
use crate::base::error::Result;
use crate::os::env::Environment;

/// A keyring that takes longer than this is stuck, or is showing a prompt.
const ANSWER_WITHIN: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Keyring {
    Kernel,
    SecretService,
    Keychain,
    CredentialManager,
}

pub struct WrappingKey {
    pub keyring: Keyring,
    secret: SecretString,
    #[cfg(target_os = "linux")]
    name: String,
}

impl WrappingKey {
    pub fn expose(&self) -> &[u8] {
        self.secret.expose_secret().as_bytes()
    }

    /// The kernel gives a user 200 keys, so ours expires: an hour after the longest session that could be stored now.
    pub fn keep(&self) {
        #[cfg(target_os = "linux")]
        if self.keyring == Keyring::Kernel
            && let Some(entry) = self.keyring.entry(&self.name)
            && let Some(item) = entry
                .as_any()
                .downcast_ref::<linux_keyutils_keyring_store::Cred>()
        {
            item.session
                .search(&item.description)
                .and_then(|key| key.set_timeout(13 * 3600))
                .ok();
        }
    }
}

impl Keyring {
    /// The keyrings to try, in order. The kernel's comes first: it answers in microseconds, Secret Service in tens
    /// of milliseconds.
    pub fn candidates(env: &Environment) -> Result<Vec<Self>> {
        let has_bus = || {
            env.get("DBUS_SESSION_BUS_ADDRESS").is_some() || env.path("XDG_RUNTIME_DIR").is_some()
        };
        Ok(
            match (
                std::env::consts::OS,
                env.parsed::<Self>("EKSTOKEN_KEYRING")?,
            ) {
                ("macos", _) => vec![Self::Keychain],
                ("windows", _) => vec![Self::CredentialManager],
                (_, Some(Self::Kernel)) => vec![Self::Kernel],
                (_, chosen) => [
                    chosen.is_none().then_some(Self::Kernel),
                    has_bus().then_some(Self::SecretService),
                ]
                .into_iter()
                .flatten()
                .collect(),
            },
        )
    }

    /// Reads the folder's key, making it if there is none. `None` when this keyring cannot be used without a prompt.
    pub(super) fn wrapping_key(self, folder: &Folder) -> Option<WrappingKey> {
        let name = name(folder);
        let read = || {
            self.ask(&name, |entry| match entry.get_password() {
                Ok(secret) => Some(Some(secret)),
                Err(keyring_core::Error::NoEntry) => Some(None),
                Err(_) => None,
            })
        };
        let secret = read()?.or_else(|| {
            let _lock = folder.lock_named("keyring");
            read()?.or_else(|| {
                let secret = hex::encode(
                    ring::rand::generate::<[u8; 32]>(&SystemRandom::new())
                        .ok()?
                        .expose(),
                );
                self.ask(&name, move |entry| {
                    entry
                        .set_password(&secret)
                        .ok()
                        .and_then(|()| entry.get_password().ok())
                })
            })
        })?;
        Some(WrappingKey {
            keyring: self,
            secret: secret.into(),
            #[cfg(target_os = "linux")]
            name,
        })
    }

    pub(super) fn forget(self, folder: &Folder) {
        self.ask(&name(folder), |entry| entry.delete_credential().ok());
    }

    fn ask<T: Send + 'static>(
        self,
        name: &str,
        question: impl FnOnce(&Entry) -> Option<T> + Send + 'static,
    ) -> Option<T> {
        let name = name.to_owned();
        let ask = move || question(&self.entry(&name)?);
        // A system call cannot hang, and is not worth a thread.
        if self == Self::Kernel {
            ask()
        } else {
            crate::os::deadline::within(ANSWER_WITHIN, ask)?
        }
    }

    fn entry(self, name: &str) -> Option<Entry> {
        Entry::new_in_store(&self.open()?, "ekstoken", name).ok()
    }

    fn open(self) -> Option<Arc<CredentialStore>> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Kernel => {
                // This gives a session keyring to a process with none. The store does it too, but after choosing where
                // to search, and so misses on its first look.
                linux_keyutils::KeyRing::get_persistent(linux_keyutils::KeyRingIdentifier::Session)
                    .ok();
                Some(linux_keyutils_keyring_store::Store::new().ok()?)
            }
            #[cfg(target_os = "linux")]
            Self::SecretService => {
                // The store would ask to unlock or create the collection, so look first.
                let service = secret_service::blocking::SecretService::connect(
                    secret_service::EncryptionType::Plain,
                )
                .ok()?;
                service
                    .get_default_collection()
                    .ok()?
                    .ensure_unlocked()
                    .ok()?;
                Some(zbus_secret_service_keyring_store::Store::new().ok()?)
            }
            #[cfg(target_os = "macos")]
            Self::Keychain => {
                // Prompts stay off for the rest of the run.
                std::mem::forget(
                    security_framework::os::macos::keychain::SecKeychain::disable_user_interaction(
                    )
                    .ok()?,
                );
                Some(apple_native_keyring_store::keychain::Store::new().ok()?)
            }
            #[cfg(windows)]
            Self::CredentialManager => Some(windows_native_keyring_store::Store::new().ok()?),
            _ => None,
        }
    }
}

fn name(folder: &Folder) -> String {
    let digest = ring::digest::digest(
        &ring::digest::SHA256,
        folder.path().as_os_str().as_encoded_bytes(),
    );
    format!("cache-{}", hex::encode(&digest.as_ref()[..8]))
}

impl FromStr for Keyring {
    type Err = String;

    fn from_str(text: &str) -> std::result::Result<Self, String> {
        match &*text.to_ascii_lowercase() {
            "kernel" => Ok(Self::Kernel),
            "secret-service" => Ok(Self::SecretService),
            _ => Err("the keyring is kernel or secret-service".to_owned()),
        }
    }
}

impl fmt::Display for Keyring {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Kernel => "kernel keyring",
            Self::SecretService => "Secret Service",
            Self::Keychain => "Keychain",
            Self::CredentialManager => "Credential Manager",
        })
    }
}
