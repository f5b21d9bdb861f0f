//! Takes steps on a rehearsal, and compares what the gates say before and after each.

use clearance_admission::{pod_security, stages};
use clearance_cluster::Cluster;
use clearance_model::{Object, pod::Pod, workload::Workload};
use clearance_rules::survey::Judged;
use itertools::Itertools;
use rayon::prelude::*;

use super::{Breakage, Plan, PlanStep, rehearsal::Rehearsal};

/// A plan in the making.
pub(super) struct Planner {
    /// What is changed here counts as part of the next step.
    pub(crate) rehearsal: Rehearsal,
    /// The cluster after the steps so far.
    pub cluster: Cluster,
    pub plan: Plan,
}

impl Planner {
    pub fn new(rehearsal: Rehearsal, notes: Vec<String>) -> Self {
        Self { cluster: rehearsal.cluster(), rehearsal, plan: Plan { steps: Vec::new(), notes } }
    }

    /// Adds a step that has something to do, with what `prove` finds between the cluster before it and after it.
    pub fn take(&mut self, mut step: PlanStep, prove: impl FnOnce(&Cluster, &Cluster) -> Vec<Breakage>) {
        if step.actions.is_empty() {
            return;
        }
        self.rehearsal.perform(&step.actions);
        let after = self.rehearsal.cluster();
        step.breaks.extend(prove(&self.cluster, &after));
        self.plan.steps.push(step);
        self.cluster = after;
    }
}

/// One workload's admission before and after a step.
pub(super) struct BeforeAndAfter<'a> {
    pub workload: &'a Object<Workload>,
    pub before: &'a Judged<'a>,
    pub after: &'a Judged<'a>,
}

/// What admission does with each workload, in order.
pub(super) fn judge_each(cluster: &Cluster) -> Vec<Judged<'_>> {
    let chain = clearance_policy::chain(cluster);
    cluster.workloads.par_iter().map(|workload| Judged::new(&chain, cluster, workload)).collect()
}

/// The proof that asks `judge` about every workload.
pub(super) fn each_workload<T: Send>(
    judge: impl Fn(&BeforeAndAfter<'_>) -> Option<T> + Sync,
) -> impl FnOnce(&Cluster, &Cluster) -> Vec<T> {
    move |before, after| {
        let chains = [before, after].map(clearance_policy::chain);
        let pairs = before.workloads.par_iter().zip(&after.workloads);
        let judged = pairs.filter_map(|(old, workload)| {
            let (before, after) = (Judged::new(&chains[0], before, old), Judged::new(&chains[1], after, workload));
            judge(&BeforeAndAfter { workload, before: &before, after: &after })
        });
        judged.collect()
    }
}

/// Whether this is a pod that was read from a server, and so has been through admission already.
pub(super) fn is_running(workload: &Object<Workload>) -> bool {
    workload.is_pod() && !workload.meta.uid.is_empty()
}

/// A workload's pod as the server stores it.
pub(super) fn stored<'a>(workload: &'a Object<Workload>, judged: &'a Judged<'_>) -> &'a Pod {
    if is_running(workload) { &workload.body.pod } else { &judged.pod }
}

/// A workload that Pod Security lets in before and not after, or that it judges anew without knowing its pod.
pub(super) fn newly_refused(&BeforeAndAfter { workload, before, after, .. }: &BeforeAndAfter<'_>) -> Option<Breakage> {
    let enforced = |judged: &Judged<'_>| judged.pod_security.policy.modes.enforce;
    let violations = |judged: &Judged<'_>| match judged.pod_security.exemption {
        Some(_) => Vec::new(),
        None => pod_security::evaluate(stored(workload, judged), enforced(judged), judged.view.kube_version),
    };
    if !violations(before).is_empty() {
        return None;
    }
    let is_open = enforced(before) != enforced(after) && !is_running(workload);
    if let Some(undecided) = after.trace.scc.as_ref().filter(|verdict| is_open && verdict.allowed().is_none()) {
        return Some(Breakage::unknown(workload.full_name(), undecided.message()));
    }
    let listed = violations(after).iter().join(", ");
    let reason = format!("`{}` would refuse it: {listed}", enforced(after));
    (!listed.is_empty()).then(|| Breakage::certain(workload.full_name(), reason))
}

/// A workload that any part of admission lets in before and not after.
pub(super) fn no_longer_admitted(outcome: &BeforeAndAfter<'_>) -> Option<Breakage> {
    let [before, after] = [&outcome.before.trace, &outcome.after.trace];
    let (name, obstacle) =
        (outcome.workload.full_name(), after.obstacle().filter(|_| before.admitted() == Some(true))?);
    match after.refusal() {
        Some((stages::pod_security::NAME, _)) => newly_refused(outcome),
        Some(_) => Some(Breakage::certain(name, obstacle)),
        None => Some(Breakage::unknown(name, obstacle)),
    }
}
