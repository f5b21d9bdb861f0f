//! Shares one copy of each distinct pod, so that replicas cost little and are judged once.

use std::{
    hash::{BuildHasher, Hash},
    sync::{Arc, Mutex, PoisonError},
};

use clearance_model::{demands::Demands, launch::Launches, pod::Pod};
use foldhash::{HashMap, fast::RandomState};

#[derive(Debug, Default)]
pub(crate) struct PodPool {
    pods: Pool<Pod>,
    /// Pods that differ often agree in these.
    demands: Pool<Demands>,
    launches: Pool<Launches>,
}

impl PodPool {
    pub fn share(&self, pod: Pod) -> Arc<Pod> {
        let (demands, launches) = (self.demands.share(pod.demands), self.launches.share(pod.launches));
        self.pods.share(Pod { demands, launches, ..pod }.into())
    }
}

#[derive(Debug, Default)]
struct Pool<T> {
    hasher: RandomState,
    by_hash: Mutex<HashMap<u64, Arc<T>>>,
}

impl<T: Hash + Eq> Pool<T> {
    fn share(&self, value: Arc<T>) -> Arc<T> {
        // Hashing and comparing happen outside the lock. Of two values with one hash, the second goes unshared.
        let hash = self.hasher.hash_one(&value);
        let mut known = self.by_hash.lock().unwrap_or_else(PoisonError::into_inner);
        let first = known.entry(hash).or_insert_with(|| value.clone()).clone();
        drop(known);
        if first == value { first } else { value }
    }
}
