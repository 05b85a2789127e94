//! Tells whether something has changed since this process last saw it.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

/// Not for storing: another build may give another number.
pub(crate) fn digest(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}
