//! A cache of what can be worked out from a cluster's objects, such as an index.

use std::{any::Any, sync::OnceLock};

/// One value of each type. It only grows, so reading takes no lock.
#[derive(Debug, Default)]
pub(super) struct Derived(OnceLock<Box<(Box<dyn Any + Send + Sync>, Derived)>>);

// A value is stored only once it is whole, so a panic leaves none half made.
impl std::panic::UnwindSafe for Derived {}
impl std::panic::RefUnwindSafe for Derived {}

impl Derived {
    pub fn get<T: Any + Default + Send + Sync>(&self) -> &T {
        let (value, rest) = &**self.0.get_or_init(|| Box::new((Box::new(T::default()), Self::default())));
        value.downcast_ref().unwrap_or_else(|| rest.get())
    }
}
