//! SHA-256, for what outlasts a run.

use std::hash::{Hash, Hasher};

use data_encoding::HEXLOWER;
use ring::digest::{Context, SHA256, digest};

pub(crate) fn of_bytes(bytes: &[u8]) -> String {
    HEXLOWER.encode(digest(&SHA256, bytes).as_ref())
}

/// It holds only for one build of `clearance`, since `Hash` promises no more.
pub(crate) fn of_value(value: impl Hash) -> String {
    let mut hasher = Sha256(Context::new(&SHA256));
    value.hash(&mut hasher);
    HEXLOWER.encode(hasher.0.finish().as_ref())
}

struct Sha256(Context);

impl Hasher for Sha256 {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.clone().finish().as_ref().first_chunk().copied().map_or(0, u64::from_le_bytes)
    }
}
