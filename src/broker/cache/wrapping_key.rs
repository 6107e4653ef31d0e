//! The random key that a keyring holds for one cache folder. Without it, no entry that was stored
//! with it can be found or opened.
//!
//! The entries themselves stay in files because keyrings are small: Windows takes 2,560 bytes an
//! item, and Linux 20,000 bytes a user, while one session token can pass 2,000.

use ring::digest::{SHA256, digest};
use ring::rand::{SecureRandom, SystemRandom};
use secrecy::{ExposeSecret, SecretString};

use super::folder::Folder;
use super::keyring::{Keyring, Unavailable};

pub struct WrappingKey {
    keyring: Keyring,
    item_name: String,
    secret: SecretString,
}

impl WrappingKey {
    /// Reads the folder's key, and creates it if there is none. `None` when this keyring cannot be
    /// used without a prompt.
    pub fn read_or_create(keyring: Keyring, folder: &Folder) -> Option<Self> {
        let item_name = item_name(folder);
        let secret = read_or_create_secret(keyring, folder, &item_name).ok()?;
        Some(Self {
            keyring,
            item_name,
            secret,
        })
    }

    pub fn delete(keyring: Keyring, folder: &Folder) {
        keyring.delete(&item_name(folder));
    }

    pub fn keyring(&self) -> Keyring {
        self.keyring
    }

    pub fn expose(&self) -> &[u8] {
        self.secret.expose_secret().as_bytes()
    }

    /// Makes the key outlive any session that is stored now.
    pub fn extend_life(&self) {
        self.keyring.extend_life(&self.item_name);
    }
}

fn read_or_create_secret(
    keyring: Keyring,
    folder: &Folder,
    item_name: &str,
) -> Result<SecretString, Unavailable> {
    if let Some(secret) = keyring.read(item_name)? {
        return Ok(secret);
    }
    // Another process may be creating the key, so look again once it has had its turn.
    let _lock = folder.lock_named("keyring");
    if let Some(secret) = keyring.read(item_name)? {
        return Ok(secret);
    }
    let mut random = [0_u8; 32];
    SystemRandom::new()
        .fill(&mut random)
        .map_err(|_| Unavailable)?;
    keyring.write(item_name, hex::encode(random).into())
}

fn item_name(folder: &Folder) -> String {
    let hash = digest(&SHA256, folder.path().as_os_str().as_encoded_bytes());
    format!("cache-{}", hex::encode(&hash.as_ref()[..8]))
}
