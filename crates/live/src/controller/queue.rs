//! Decides which namespace is reconciled when.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, stream};
use kube::runtime::watcher::Event;
use tokio::{task::JoinSet, time::Instant};

use super::{
    Metrics,
    grant::{BINDINGS, GRANTS, ROLES, managed},
    problem::Problem,
    reconcile::{Pass, Reconciler},
};
use crate::watch::watch;

/// How many namespaces are reconciled at once. Each has at most one pass.
const WORKERS: usize = 8;
/// Changes that come together share a pass.
const DEBOUNCE: Duration = Duration::from_millis(50);
const FIRST_RETRY: Duration = Duration::from_millis(250);
/// No watch tells of a permission that was added, so this is how long recovery can take.
const LAST_RETRY: Duration = Duration::from_secs(15);

#[derive(Default)]
struct Queue {
    order: BTreeSet<(Instant, String)>,
    due: HashMap<String, Instant>,
    running: HashSet<String>,
    /// The pause after the last pass, in the namespaces where that failed.
    pauses: HashMap<String, Duration>,
}

impl Queue {
    /// The earlier of two times counts.
    fn schedule(&mut self, namespace: String, after: Duration) {
        let time = Instant::now() + after;
        if self.due.get(&namespace).is_none_or(|due| time < *due) {
            if let Some(later) = self.due.insert(namespace.clone(), time) {
                self.order.remove(&(later, namespace.clone()));
            }
            self.order.insert((time, namespace));
        }
    }

    fn next(&self) -> Option<(Instant, String)> {
        self.order
            .iter()
            .find(|(_, name)| !self.running.contains(name))
            .filter(|_| self.running.len() < WORKERS)
            .cloned()
    }

    fn start(&mut self, entry: &(Instant, String)) {
        self.order.remove(entry);
        self.due.remove(&entry.1);
        self.running.insert(entry.1.clone());
    }

    fn finish(&mut self, namespace: String, pass: &Pass) {
        self.running.remove(&namespace);
        let last = self.pauses.remove(&namespace);
        let retry = (!pass.problems.is_empty()).then(|| last.map_or(FIRST_RETRY, |last| LAST_RETRY.min(last * 2)));
        self.pauses.extend(retry.map(|pause| (namespace.clone(), pause)));
        retry.into_iter().chain(pass.again).for_each(|after| self.schedule(namespace.clone(), after));
    }
}

/// Reconciles for as long as it is polled. Dropping it stops every pass.
pub(super) async fn run(reconciler: Arc<Reconciler>, metrics: &Metrics) {
    let watched = [(&GRANTS, String::new()), (&ROLES, managed()), (&BINDINGS, managed())];
    let mut events =
        stream::select_all(watched.map(|(resource, labels)| watch(&reconciler.api, resource, &labels).boxed()));
    let (mut queue, mut passes) = (Queue::default(), JoinSet::new());
    loop {
        let next = queue.next();
        let wake = tokio::time::sleep_until(next.as_ref().map_or_else(Instant::now, |(time, _)| *time));
        tokio::select! {
            Some(event) = events.next() => match event {
                Event::Apply(object) | Event::InitApply(object) | Event::Delete(object) => {
                    queue.schedule(object.metadata.namespace.unwrap_or_default(), DEBOUNCE);
                }
                // A new list does not tell what was deleted during the gap.
                Event::InitDone => {
                    let known: Vec<_> = queue.due.keys().chain(&queue.running).cloned().collect();
                    known.into_iter().for_each(|namespace| queue.schedule(namespace, DEBOUNCE));
                }
                Event::Init => {}
            },
            Some(ended) = passes.join_next() => {
                let (namespace, pass): (String, Pass) = ended.unwrap_or_else(|e| std::panic::resume_unwind(e.into_panic()));
                let problem = pass.problems.iter().find(|problem| !matches!(problem, Problem::Conflict(_)));
                if let Some(problem) = problem {
                    tracing::warn!(namespace, %problem, "cannot reconcile");
                }
                metrics.passes.get_or_create(&[("result", pass.problems.first().map_or("Reconciled", Problem::reason))]).inc();
                queue.finish(namespace, &pass);
                metrics.failing.set(queue.pauses.len().try_into().unwrap_or(i64::MAX));
            }
            () = wake, if next.is_some() => {
                let Some(entry) = next else { continue };
                queue.start(&entry);
                let (reconciler, namespace) = (reconciler.clone(), entry.1);
                passes.spawn(async move {
                    let pass = reconciler.reconcile(&namespace).await;
                    (namespace, pass)
                });
            }
        }
    }
}
