//! Passwords, which are kept only as digests.

use sha2::{Digest, Sha256};
use subtle::{Choice, ConstantTimeEq};

use super::rules::RuleError;

/// A password's SHA-256, in lower-case hexadecimal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct PasswordHash(pub [u8; 64]);

impl PasswordHash {
    pub fn of(password: &[u8]) -> Self {
        let mut digits = [0; 64];
        digits.copy_from_slice(hex(&Sha256::digest(password)).as_bytes());
        Self(digits)
    }

    pub fn parse(text: &[u8]) -> Result<Self, RuleError> {
        let is_hex = text.iter().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        text.try_into().ok().filter(|_| is_hex).map(Self).ok_or(RuleError::BadHash)
    }

    /// Takes the same time whichever matches, and however nearly.
    pub fn is_among(&self, known: &[Self]) -> bool {
        known.iter().fold(Choice::from(0), |found, hash| found | hash.0.ct_eq(&self.0)).into()
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
