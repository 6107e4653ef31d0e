//! An entry's name and encryption key, both derived from the secret that was presented.
//!
//! A sealed file holds the label, a newline, a random nonce, and the encrypted body with a tag
//! that covers the label too. The secrets are AWS keys and signed tokens, which are too random to
//! guess, so HKDF is enough and no slow hash is needed.

use ekstoken_base::error::{Error, Result};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::error::Unspecified;
use ring::hkdf::{HKDF_SHA256, Prk, Salt};
use ring::rand::{SecureRandom, SystemRandom};

use super::key::CacheKey;

/// An entry's file name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryId(String);

impl EntryId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// What finds, encrypts and decrypts one entry.
pub struct EntryCipher {
    pub id: EntryId,
    key: LessSafeKey,
}

impl EntryCipher {
    /// The keyring's wrapping key, when there is one, is HKDF's salt.
    pub fn derive(cache_key: &CacheKey, wrapping_key: Option<&[u8]>) -> Result<Self> {
        let material = cache_key.to_bytes().map_err(Error::internal)?;
        let salt = Salt::new(HKDF_SHA256, wrapping_key.unwrap_or_default());
        Self::expand(&salt.extract(&material)).map_err(Error::internal)
    }

    fn expand(root: &Prk) -> Result<Self, Unspecified> {
        let mut id = [0_u8; 32];
        root.expand(&[b"ekstoken 1 name"], HKDF_SHA256)?
            .fill(&mut id)?;
        let key = root.expand(&[b"ekstoken 1 key"], &CHACHA20_POLY1305)?;
        Ok(Self {
            id: EntryId(hex::encode(id)),
            key: LessSafeKey::new(UnboundKey::from(key)),
        })
    }

    /// Encrypts the body, and returns the whole file.
    pub fn seal(&self, label: &[u8], mut body: Vec<u8>) -> Result<Vec<u8>, Unspecified> {
        let mut random = [0_u8; NONCE_LEN];
        SystemRandom::new().fill(&mut random)?;
        let nonce = Nonce::assume_unique_for_key(random);
        self.key
            .seal_in_place_append_tag(nonce, Aad::from(label), &mut body)?;
        Ok([label, b"\n", &random, &body].concat())
    }

    /// Decrypts a file in place, and returns its body. `None` if the file was sealed with another
    /// key, or has been changed.
    pub fn open<'a>(&self, file: &'a mut [u8]) -> Option<&'a [u8]> {
        let label_length = label_of(file).len();
        let (label, rest) = file.split_at_mut(label_length);
        let (_newline, rest) = rest.split_first_mut()?;
        let (random, ciphertext) = rest.split_first_chunk_mut::<NONCE_LEN>()?;
        let nonce = Nonce::assume_unique_for_key(*random);
        match self
            .key
            .open_in_place(nonce, Aad::from(&*label), ciphertext)
        {
            Ok(body) => Some(body),
            Err(Unspecified) => None,
        }
    }
}

/// The label of a sealed file, which is its first line.
pub fn label_of(file: &[u8]) -> &[u8] {
    file.split(|&byte| byte == b'\n').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::cache::{Exchange, Presented};

    fn cipher(secret: &str, url: &str, input: &str) -> EntryCipher {
        let key = CacheKey {
            exchange: Exchange::WebIdentity,
            subject: "role".to_owned(),
            presented: Presented::Oidc {
                secret,
                request_url: Some(url),
            },
            inputs: vec![input.to_owned()],
        };
        EntryCipher::derive(&key, None).unwrap()
    }

    #[test]
    fn only_the_same_secrets_and_inputs_find_or_open_an_entry() {
        let ours = cipher("ab", "c", "d");
        let file = ours.seal(b"label", b"body".to_vec()).unwrap();
        assert_eq!(ours.open(&mut file.clone()), Some(&b"body"[..]));
        for other in [
            cipher("a", "bc", "d"),
            cipher("ab", "", "cd"),
            cipher("ab", "c", "e"),
        ] {
            assert_ne!(other.id, ours.id);
            assert_eq!(other.open(&mut file.clone()), None);
        }
    }

    proptest! {
        #![proptest_config(ekstoken_base::testing::seeded())]

        #[test]
        fn a_changed_or_cut_file_never_opens(at in 0..38_usize, flip in 1..=255_u8) {
            let cipher = cipher("secret", "", "");
            let mut file = cipher.seal(b"label", b"body".to_vec()).unwrap();
            prop_assert!(cipher.open(&mut file.clone()[..at]).is_none());
            file[at] ^= flip;
            prop_assert!(cipher.open(&mut file).is_none());
        }
    }
}
