//! Keys that a cluster will not read as their author meant.

use crate::{Text, route::Origin};

/// Such a key. Its object's origin is the key's own place.
#[derive(Clone, Debug)]
pub struct Stray {
    pub key: Text,
    pub mistake: Mistake,
}

/// What is wrong with a stray key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mistake {
    /// A later key of the same name replaces this one.
    Repeated { winner: Origin },
    /// A security field that is spelt wrongly, stands in the wrong place, or both.
    NotHere { field: &'static str, belongs_in: Option<&'static str> },
    /// A key of a security context that is like no known field.
    Unknown { scope: &'static str },
    /// The object is only a part of a workload. The key is its `kind`.
    Patch,
}
