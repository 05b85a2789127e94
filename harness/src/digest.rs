//! Digests: a quick one that tells whether something has changed, and SHA-256 for names and for what is stored.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// Not for storing: another build may give another number.
pub(crate) fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// In hexadecimal.
pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex(ring::digest::digest(&ring::digest::SHA256, bytes).as_ref())
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
