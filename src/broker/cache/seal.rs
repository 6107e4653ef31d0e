//! An entry's name and key, both derived from the secret that was presented, and its encryption.
//!
//! The secrets are AWS keys and signed tokens, too random to guess, so HKDF is enough and no slow hash is needed.

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::hkdf::{HKDF_SHA256, Salt};
use ring::rand::SystemRandom;

use super::key::CacheKey;
use crate::base::error::{Error, Result};

/// An entry's file name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryId(String);

impl EntryId {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

pub struct EntryCipher {
    pub id: EntryId,
    key: LessSafeKey,
}

impl EntryCipher {
    pub fn derive(slot: &CacheKey, wrapping: Option<&[u8]>) -> Result<Self> {
        let material = slot.to_bytes().map_err(Error::internal)?;
        let root = Salt::new(HKDF_SHA256, wrapping.unwrap_or_default()).extract(&material);
        let mut id = [0_u8; 32];
        root.expand(&[b"ekstoken 1 name"], HKDF_SHA256)
            .and_then(|okm| okm.fill(&mut id))
            .map_err(Error::internal)?;
        let key: UnboundKey = root
            .expand(&[b"ekstoken 1 key"], &CHACHA20_POLY1305)
            .map_err(Error::internal)?
            .into();
        Ok(Self {
            id: EntryId(hex::encode(id)),
            key: LessSafeKey::new(key),
        })
    }

    /// The label, a newline, a random nonce, then the encrypted body with a tag that covers the label too.
    pub fn close(&self, label: &[u8], mut body: Vec<u8>) -> Option<Vec<u8>> {
        let nonce: [u8; NONCE_LEN] = ring::rand::generate(&SystemRandom::new()).ok()?.expose();
        self.key
            .seal_in_place_append_tag(
                Nonce::assume_unique_for_key(nonce),
                Aad::from(label),
                &mut body,
            )
            .ok()?;
        Some([label, b"\n", &nonce, &body].concat())
    }

    pub fn open<'a>(&self, file: &'a mut [u8]) -> Option<&'a [u8]> {
        let (label, rest) = file.split_at_mut(file.iter().position(|&byte| byte == b'\n')?);
        let (nonce, body) = rest[1..].split_first_chunk_mut::<NONCE_LEN>()?;
        self.key
            .open_in_place(
                Nonce::assume_unique_for_key(*nonce),
                Aad::from(&*label),
                body,
            )
            .ok()
            .map(|body| &*body)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::broker::cache::{Exchange, Presented};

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
        let file = ours.close(b"label", b"body".to_vec()).unwrap();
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
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_changed_or_cut_file_never_opens(at in 0..38_usize, flip in 1..=255_u8) {
            let seal = cipher("secret", "", "");
            let mut file = seal.close(b"label", b"body".to_vec()).unwrap();
            prop_assert!(seal.open(&mut file.clone()[..at]).is_none());
            file[at] ^= flip;
            prop_assert!(seal.open(&mut file).is_none());
        }
    }
}
