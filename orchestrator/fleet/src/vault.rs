//! The server's key, which seals what it stores and signs what it hands out.

use aws_lc_rs::{
    aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey},
    constant_time::verify_slices_are_equal,
    hmac,
};
use deskbox_proto::{Error, Result};

pub const SIGNATURE_BYTES: usize = 16;

pub struct Vault {
    signing: hmac::Key,
    sealing: RandomizedNonceKey,
}

impl Vault {
    pub fn new(key: &str) -> Self {
        let derive = |purpose: &str| {
            hmac::sign(
                &hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()),
                purpose.as_bytes(),
            )
        };
        Self {
            signing: hmac::Key::new(hmac::HMAC_SHA256, derive("signing").as_ref()),
            sealing: RandomizedNonceKey::new(&AES_256_GCM, derive("sealing").as_ref())
                .expect("it has 256 bits"),
        }
    }

    pub fn sign(&self, parts: &[&[u8]]) -> [u8; SIGNATURE_BYTES] {
        let mut context = hmac::Context::with_key(&self.signing);
        for part in parts {
            context.update(&(part.len() as u64).to_be_bytes());
            context.update(part);
        }
        *context
            .sign()
            .as_ref()
            .first_chunk()
            .expect("SHA-256 is longer")
    }

    pub fn has_signed(&self, parts: &[&[u8]], signature: &[u8]) -> bool {
        verify_slices_are_equal(&self.sign(parts), signature).is_ok()
    }

    /// It opens only under the same `label`, so that one record cannot be put in another's place.
    pub fn seal(&self, label: &[u8], plain: impl AsRef<[u8]>) -> Result<Vec<u8>> {
        let mut sealed = plain.as_ref().to_vec();
        let nonce = self
            .sealing
            .seal_in_place_append_tag(Aad::from(label), &mut sealed)
            .map_err(|_| Error::internal("cannot encrypt"))?;
        Ok([&nonce.as_ref()[..], &sealed].concat())
    }

    pub fn open(&self, label: &[u8], sealed: &[u8]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.open_bytes(label, sealed)?).into_owned())
    }

    pub fn open_bytes(&self, label: &[u8], sealed: &[u8]) -> Result<Vec<u8>> {
        let opened = sealed
            .split_first_chunk::<NONCE_LEN>()
            .and_then(|(nonce, rest)| {
                let mut rest = rest.to_vec();
                let text = self
                    .sealing
                    .open_in_place(
                        Nonce::assume_unique_for_key(*nonce),
                        Aad::from(label),
                        &mut rest,
                    )
                    .ok()?;
                Some(text.to_vec())
            });
        opened.ok_or_else(|| {
            Error::precondition("it was stored under another key than the server has now")
                .with_hint("bring back the file `key` or DESKBOX_KEY, or store it again")
        })
    }
}
