//! What admission does with a workload, for programs that use the library.

use clearance_admission::{Denial, StageName, Trace};
use clearance_rules::survey::Judged;
use serde::Serialize;

/// The verdict on one workload.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Verdict<'r> {
    pub kind: &'r str,
    pub namespace: &'r str,
    pub name: &'r str,
    /// Whether its pod is created. `None` where the facts cannot decide it.
    pub admitted: Option<bool>,
    pub refusal: Option<Refusal<'r>>,
    /// The webhooks that would be called, which the verdict does not cover.
    pub unmodelled: &'r [&'r str],
}

/// The first refusal, which is the one that the API server reports.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct Refusal<'r> {
    /// The admission plugin, such as `PodSecurity` or `ResourceQuota`.
    pub stage: &'static str,
    /// The object or standard that refuses, where there is one.
    pub policy: Option<&'r str>,
    pub message: &'r str,
}

impl<'r> Verdict<'r> {
    pub fn new(judged: &'r Judged<'_>) -> Self {
        let (workload, trace) = (judged.workload, &judged.trace);
        Self {
            kind: workload.reported_as().0,
            namespace: workload.namespace(),
            name: workload.reported_as().1,
            admitted: trace.admitted(),
            refusal: Refusal::of(trace),
            unmodelled: &trace.unmodelled,
        }
    }
}

impl<'r> Refusal<'r> {
    pub fn of(trace: &'r Trace<'_>) -> Option<Self> {
        trace.refusal().map(|(stage, denial)| Self::new(stage, denial))
    }

    pub(crate) fn new(stage: StageName, denial: &'r Denial) -> Self {
        Self { stage: stage.0, policy: denial.policy.as_deref(), message: &denial.message }
    }
}
