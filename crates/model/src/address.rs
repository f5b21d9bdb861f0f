//! Identity by address.

use std::hash::{Hash, Hasher};

/// A reference that equals only references to the very same value, however alike others are.
#[derive(Debug)]
pub struct ByAddress<'v, T>(pub &'v T);

impl<T> PartialEq for ByAddress<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl<T> Eq for ByAddress<'_, T> {}

impl<T> Clone for ByAddress<'_, T> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<T> Hash for ByAddress<'_, T> {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        std::ptr::hash(self.0, hasher);
    }
}
