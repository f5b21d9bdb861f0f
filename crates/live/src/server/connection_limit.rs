//! A bound on connections that never shuts a newcomer out.

use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
    time::Instant,
};

use tokio::task::JoinHandle;

/// A quarter of the usual limit of 1,024 descriptors.
const MOST_CONNECTIONS: usize = 256;

/// When a connection last began a request. It lives as long as the connection.
pub(super) struct LastRequest {
    epoch: Instant,
    microseconds: AtomicU64,
}

impl LastRequest {
    pub fn note(&self) {
        self.microseconds.store(self.epoch.elapsed().as_micros() as u64, Ordering::Relaxed);
    }
}

/// The open connections.
pub(super) struct ConnectionLimit {
    epoch: Instant,
    taken: Vec<(Weak<LastRequest>, JoinHandle<()>)>,
}

impl ConnectionLimit {
    pub fn new() -> Self {
        Self { epoch: Instant::now(), taken: Vec::new() }
    }

    /// Runs a connection. If there are too many, the one that has been silent longest is closed, so a probe always gets in.
    pub async fn admit<F: Future<Output = ()> + Send + 'static>(&mut self, serve: impl FnOnce(Arc<LastRequest>) -> F) {
        self.taken.retain(|(_, task)| !task.is_finished());
        let last_heard = |at: &usize| self.taken[*at].0.upgrade().map(|one| one.microseconds.load(Ordering::Relaxed));
        let surplus = if self.taken.len() < MOST_CONNECTIONS { 0 } else { self.taken.len() };
        if let Some(silent) = (0..surplus).min_by_key(last_heard) {
            let (_, task) = self.taken.swap_remove(silent);
            task.abort();
            // Its descriptor is free only once it has ended.
            let _ = task.await;
        }
        let activity = Arc::new(LastRequest { epoch: self.epoch, microseconds: AtomicU64::default() });
        activity.note();
        self.taken.push((Arc::downgrade(&activity), tokio::spawn(serve(activity))));
    }
}
