//! Whole objects, which are loaded only when a stage asks for one.

use std::{
    fmt::Debug,
    panic::{RefUnwindSafe, UnwindSafe},
};

use serde_json::Value;

use crate::{Text, route::Origin};

/// Gives back the objects that were read.
pub trait Originals: Debug + Send + Sync + UnwindSafe + RefUnwindSafe {
    /// The object at `origin` as it is written. `None` if its text is gone.
    fn load(&self, origin: Origin) -> Option<Value>;
}

/// An object of any kind but a workload's.
#[derive(Clone, Debug)]
pub struct Listed {
    pub api_version: Text,
    pub kind: Text,
    /// As written, or as its release gives it. Empty where neither names one.
    pub namespace: Text,
    pub name: Text,
    pub origin: Origin,
}
