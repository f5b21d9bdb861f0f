//! Decides which namespace is reconciled when.

use std::{
    collections::{HashMap, HashSet},
    pin::pin,
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, channel::mpsc, stream};
use kube::runtime::{
    scheduler::{ScheduleRequest, scheduler},
    watcher::Event,
};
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

/// Reconciles for as long as it is polled. Dropping it stops every pass.
pub(super) async fn run(reconciler: Arc<Reconciler>, metrics: &Metrics) {
    let watched = [(&GRANTS, String::new()), (&ROLES, managed()), (&BINDINGS, managed())];
    let mut events =
        stream::select_all(watched.map(|(resource, labels)| watch(&reconciler.api, resource, &labels).boxed()));
    let (requests, requested) = mpsc::unbounded();
    let schedule = |message: String, after: Duration| {
        requests.unbounded_send(ScheduleRequest { message, run_at: Instant::now() + after }).ok();
    };
    // Of two times for one namespace, the earlier counts.
    let mut due = pin!(scheduler(requested));
    let (mut waiting, mut running, mut passes) = (HashSet::new(), HashSet::new(), JoinSet::new());
    // The pause after the last pass, in the namespaces where that failed.
    let mut pauses = HashMap::<String, Duration>::new();
    loop {
        let next = async {
            due.as_mut().hold_unless(|namespace| running.len() < WORKERS && !running.contains(namespace)).next().await
        };
        tokio::select! {
            Some(event) = events.next() => match event {
                Event::Apply(object) | Event::InitApply(object) | Event::Delete(object) => {
                    schedule(object.metadata.namespace.unwrap_or_default(), DEBOUNCE);
                }
                // A new list does not tell what was deleted during the gap.
                Event::InitDone => waiting.union(&running).for_each(|name| schedule(String::clone(name), DEBOUNCE)),
                Event::Init => {}
            },
            Some(ended) = passes.join_next() => {
                let (namespace, pass): (String, Pass) = ended.unwrap_or_else(|e| std::panic::resume_unwind(e.into_panic()));
                let problem = pass.problems.iter().find(|problem| !matches!(problem, Problem::Conflict(_)));
                if let Some(problem) = problem {
                    tracing::warn!(namespace, %problem, "cannot reconcile");
                }
                metrics.passes.get_or_create(&[("result", pass.problems.first().map_or("Reconciled", Problem::reason))]).inc();
                running.remove(&namespace);
                let last = pauses.remove(&namespace);
                let retry = (!pass.problems.is_empty()).then(|| last.map_or(FIRST_RETRY, |last| LAST_RETRY.min(last * 2)));
                pauses.extend(retry.map(|pause| (namespace.clone(), pause)));
                metrics.failing.set(pauses.len().try_into().unwrap_or(i64::MAX));
                if let Some(after) = retry.into_iter().chain(pass.again).min() {
                    waiting.insert(namespace.clone());
                    schedule(namespace, after);
                }
            }
            Some(namespace) = next => {
                waiting.remove(&namespace);
                running.insert(namespace.clone());
                let reconciler = reconciler.clone();
                passes.spawn(async move {
                    let pass = reconciler.reconcile(&namespace).await;
                    (namespace, pass)
                });
            }
        }
    }
}
