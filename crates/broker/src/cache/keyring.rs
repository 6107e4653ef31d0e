//! The system's keyrings, used only in ways that never show a prompt.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use ekstoken_base::os::env::Environment;
use ekstoken_base::os::subprocess;
use keyring_core::{CredentialStore, Entry as Item};
use secrecy::{ExposeSecret, SecretString};

#[cfg(target_os = "linux")]
use super::kernel_quota::room as room_in_kernel;
#[cfg(target_os = "linux")]
use super::secret_item::SecretItem;

/// The name under which every keyring files our items.
const SERVICE: &str = "ekstoken";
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

/// The keyring is absent, locked, failing or too slow. The cache treats all of these alike.
pub struct Unavailable;

impl<E: std::error::Error> From<E> for Unavailable {
    fn from(_: E) -> Self {
        Self
    }
}

/// What a keyring that answers has under a name.
pub enum ItemContents {
    Secret(SecretString),
    Nothing,
    /// An item that the Keychain gives out only after a prompt: another binary made it, or the
    /// keychain is locked.
    Withheld,
}

impl Keyring {
    /// The keyrings to try, in order. On Linux the kernel's comes first: it answers in
    /// microseconds, and Secret Service in tens of milliseconds.
    pub(super) fn candidates(env: &Environment) -> ekstoken_base::error::Result<Vec<Self>> {
        let chosen: Option<Self> = env.parsed("EKSTOKEN_KEYRING")?;
        if cfg!(target_os = "macos") {
            return Ok(vec![Self::Keychain]);
        }
        if cfg!(windows) {
            return Ok(vec![Self::CredentialManager]);
        }
        let mut keyrings = Vec::new();
        if chosen != Some(Self::SecretService) {
            keyrings.push(Self::Kernel);
        }
        if chosen != Some(Self::Kernel) && has_session_bus(env) {
            keyrings.push(Self::SecretService);
        }
        Ok(keyrings)
    }

    pub(super) fn read(self, name: &str) -> Result<ItemContents, Unavailable> {
        self.with_item(name, move |item| match item.get_password() {
            Ok(secret) => Ok(ItemContents::Secret(secret.into())),
            Err(keyring_core::Error::NoEntry) => Ok(ItemContents::Nothing),
            // The store files errSecAuthFailed and errSecInteractionNotAllowed under this variant.
            Err(keyring_core::Error::PlatformFailure(_)) if self == Self::Keychain => {
                Ok(ItemContents::Withheld)
            }
            Err(_) => Err(Unavailable),
        })
    }

    /// Whether one more item would stay within our share of the keyring.
    pub(super) fn has_room(self) -> bool {
        self != Self::Kernel || room_in_kernel() > 0
    }

    /// Stores a secret, and returns what the keyring holds afterwards.
    pub(super) fn write(
        self,
        name: &str,
        secret: SecretString,
    ) -> Result<SecretString, Unavailable> {
        self.with_item(name, move |item| {
            let stored = item.set_password(secret.expose_secret());
            // A failed write can leave a key behind, and other folders may have taken the room.
            if self == Self::Kernel
                && (stored.is_err() || set_kernel_timeout(item).is_err() || room_in_kernel() < 0)
            {
                item.delete_credential()?;
                return Err(Unavailable);
            }
            stored?;
            Ok(item.get_password()?.into())
        })
    }

    pub(super) fn delete(self, name: &str) {
        let _ = self.with_item(name, |item| Ok(item.delete_credential()?));
    }

    /// Restarts the item's expiry, in the one keyring whose items have one.
    pub(super) fn extend_life(self, name: &str) {
        if self == Self::Kernel {
            let _ = self.with_item(name, set_kernel_timeout);
        }
    }

    fn with_item<T: Send + 'static>(
        self,
        name: &str,
        work: impl FnOnce(&Item) -> Result<T, Unavailable> + Send + 'static,
    ) -> Result<T, Unavailable> {
        let name = name.to_owned();
        let open_and_work = move || work(&self.open(&name)?);
        // The kernel's system calls cannot hang, so they are not worth a thread.
        if self == Self::Kernel {
            return open_and_work();
        }
        subprocess::within(ANSWER_WITHIN, open_and_work).unwrap_or(Err(Unavailable))
    }

    fn open(self, name: &str) -> Result<Item, Unavailable> {
        let store: Arc<CredentialStore> = match self {
            #[cfg(target_os = "linux")]
            Self::Kernel => {
                use linux_keyutils::{KeyRing, KeyRingIdentifier};
                // This gives a session keyring to a process that has none. The store does so too,
                // but only after it has chosen where to search, so its first search would miss.
                let _ = KeyRing::get_persistent(KeyRingIdentifier::Session);
                linux_keyutils_keyring_store::Store::new()?
            }
            #[cfg(target_os = "linux")]
            Self::SecretService => {
                let item = SecretItem::connect(SERVICE, name)?;
                return Ok(Item::new_with_credential(Arc::new(item)));
            }
            #[cfg(target_os = "macos")]
            Self::Keychain => {
                use security_framework::os::macos::keychain::SecKeychain;
                // Dropping this guard would turn prompts back on, so it is kept for the whole run.
                let no_prompts = SecKeychain::disable_user_interaction()?;
                std::mem::forget(no_prompts);
                apple_native_keyring_store::keychain::Store::new()?
            }
            #[cfg(windows)]
            Self::CredentialManager => windows_native_keyring_store::Store::new()?,
            _ => return Err(Unavailable),
        };
        Ok(Item::new_in_store(&store, SERVICE, name)?)
    }
}

fn has_session_bus(env: &Environment) -> bool {
    env.get("DBUS_SESSION_BUS_ADDRESS").is_some() || env.path("XDG_RUNTIME_DIR").is_some()
}

/// The kernel allows a user 200 keys, so ours expires: an hour after the longest possible session.
#[cfg(target_os = "linux")]
fn set_kernel_timeout(item: &Item) -> Result<(), Unavailable> {
    const LIFETIME_SECONDS: usize = 13 * 3600;
    let stored: &linux_keyutils_keyring_store::Cred =
        item.as_any().downcast_ref().ok_or(Unavailable)?;
    let key = stored
        .session
        .search(&stored.description)
        .map_err(|_| Unavailable)?;
    key.set_timeout(LIFETIME_SECONDS).map_err(|_| Unavailable)
}

#[cfg(not(target_os = "linux"))]
fn set_kernel_timeout(_: &Item) -> Result<(), Unavailable> {
    Err(Unavailable)
}

#[cfg(not(target_os = "linux"))]
fn room_in_kernel() -> isize {
    0
}

impl FromStr for Keyring {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_ascii_lowercase().as_str() {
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
