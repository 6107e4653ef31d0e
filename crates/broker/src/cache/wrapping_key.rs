//! The random key that a keyring holds for one cache folder. Without it, no entry that was stored
//! with it can be found or opened.
//!
//! The entries themselves stay in files because keyrings are small: Windows takes 2,560 bytes an
//! item, and Linux 20,000 bytes a user, while one session token can pass 2,000.

use std::{fs, io};

use ring::digest::{SHA256, digest};
use ring::rand::{SecureRandom, SystemRandom};
use secrecy::{ExposeSecret, SecretString};

use super::folder::CacheFolder;
use super::keyring::{ItemContents, Keyring, Unavailable};

pub struct WrappingKey {
    keyring: Keyring,
    item_name: String,
    secret: SecretString,
}

impl WrappingKey {
    /// Reads the folder's key, and creates it if there is none. `None` when this keyring cannot be
    /// used without a prompt.
    pub fn read_or_create(keyring: Keyring, folder: &CacheFolder) -> Option<Self> {
        let Ok((item_name, contents)) = find_item(folder, |name| keyring.read(name)) else {
            return None;
        };
        let secret = match contents {
            ItemContents::Secret(secret) => secret,
            ItemContents::Nothing => match create_secret(keyring, folder, &item_name) {
                Ok(secret) => secret,
                Err(Unavailable) => return None,
            },
            ItemContents::Withheld => return None,
        };
        Some(Self {
            keyring,
            item_name,
            secret,
        })
    }

    pub fn delete(keyring: Keyring, folder: &CacheFolder) {
        keyring.delete(&item_name(folder));
        if keyring == Keyring::Keychain
            && let Ok(name) = item_name_for_this_binary(folder)
        {
            keyring.delete(&name);
        }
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

/// The name of the item to use, and what the keyring has under it.
///
/// A Keychain item belongs to the binary that made it, which an upgrade replaces. We then use an
/// item of our own and leave the first alone: it may be merely locked, or its maker still in use.
fn find_item(
    folder: &CacheFolder,
    read: impl Fn(&str) -> Result<ItemContents, Unavailable>,
) -> Result<(String, ItemContents), Unavailable> {
    let mut name = item_name(folder);
    let mut contents = read(&name)?;
    if matches!(contents, ItemContents::Withheld) {
        name = item_name_for_this_binary(folder)?;
        contents = read(&name)?;
    }
    Ok((name, contents))
}

fn create_secret(
    keyring: Keyring,
    folder: &CacheFolder,
    item_name: &str,
) -> Result<SecretString, Unavailable> {
    if !keyring.has_room() {
        return Err(Unavailable);
    }
    // Another process may be creating the key, so look again once it has had its turn.
    let _lock = folder.lock_named("keyring");
    if let ItemContents::Secret(secret) = keyring.read(item_name)? {
        return Ok(secret);
    }
    let mut random = [0_u8; 32];
    SystemRandom::new()
        .fill(&mut random)
        .map_err(|_| Unavailable)?;
    keyring.write(item_name, hex::encode(random).into())
}

fn item_name(folder: &CacheFolder) -> String {
    let path = folder.path().as_os_str().as_encoded_bytes();
    format!("cache-{}", short_hash(path))
}

/// A name that changes whenever the program's file is replaced.
fn item_name_for_this_binary(folder: &CacheFolder) -> io::Result<String> {
    let path = fs::canonicalize(std::env::current_exe()?)?;
    let metadata = fs::metadata(&path)?;
    let binary = format!("{path:?} {} {:?}", metadata.len(), metadata.modified()?);
    let suffix = short_hash(binary.as_bytes());
    Ok(format!("{}-{suffix}", item_name(folder)))
}

fn short_hash(bytes: &[u8]) -> String {
    hex::encode(&digest(&SHA256, bytes).as_ref()[..8])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen_name(withheld: &str) -> String {
        let read = |name: &str| {
            if name == withheld {
                return Ok(ItemContents::Withheld);
            }
            Ok(ItemContents::Nothing)
        };
        match find_item(&CacheFolder::under("/cache".into()), read) {
            Ok((name, ItemContents::Nothing)) => name,
            _ => panic!("there is no name to write under"),
        }
    }

    #[test]
    fn an_item_that_another_binary_made_is_sidestepped() {
        let shared = chosen_name("");
        let own = chosen_name(&shared);
        assert!(own.starts_with(&format!("{shared}-")), "{own}");
        assert_eq!(chosen_name(&shared), own);
    }
}
