//! Shares one copy of each distinct pod, so that replicas cost little and are judged once.

use std::{
    hash::BuildHasher,
    sync::{Arc, Mutex, PoisonError},
};

use clearance_engine::model::pod::Pod;
use foldhash::{HashMap, fast::RandomState};

#[derive(Debug, Default)]
pub(crate) struct PodPool {
    hasher: RandomState,
    by_hash: Mutex<HashMap<u64, Arc<Pod>>>,
}

impl PodPool {
    pub fn share(&self, pod: Pod) -> Arc<Pod> {
        // Hashing and comparing happen outside the lock. Of two pods with one hash, the second goes unshared.
        let (hash, pod) = (self.hasher.hash_one(&pod), Arc::new(pod));
        let mut known = self.by_hash.lock().unwrap_or_else(PoisonError::into_inner);
        let first = known.entry(hash).or_insert_with(|| pod.clone()).clone();
        drop(known);
        if first == pod { first } else { pod }
    }
}
