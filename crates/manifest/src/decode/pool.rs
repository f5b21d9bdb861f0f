//! Shares one copy of each distinct pod, so that replicas cost little and are judged once.

use std::{
    hash::BuildHasher,
    sync::{Arc, Mutex, PoisonError},
};

use clearance_model::pod::Pod;
use foldhash::{HashMap, fast::RandomState};

#[derive(Debug, Default)]
pub(crate) struct PodPool {
    hasher: RandomState,
    by_hash: Mutex<HashMap<u64, Arc<Pod>>>,
}

impl PodPool {
    pub fn share(&self, value: Pod) -> Arc<Pod> {
        // Hashing and comparing happen outside the lock. Of two values with one hash, the second goes unshared.
        let (hash, value) = (self.hasher.hash_one(&value), Arc::new(value));
        let mut known = self.by_hash.lock().unwrap_or_else(PoisonError::into_inner);
        let first = known.entry(hash).or_insert_with(|| value.clone()).clone();
        drop(known);
        if first == value { first } else { value }
    }
}
