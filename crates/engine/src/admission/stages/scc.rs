//! SecurityContextConstraints and PodSecurityPolicy: the first usable policy that admits the pod completes it.

use std::borrow::Cow;

use crate::{
    admission::{
        draft::Draft,
        record::{Denial, Ruling, StageName},
        request::Request,
        stage::Stage,
        whole,
    },
    cluster::Cluster,
    gates::{
        scc,
        scc::{Candidate, Holders, SccOutcome, SccVerdict},
    },
    model::{
        pod::{PSP_ANNOTATION, SCC_ANNOTATION},
        security_policy::PolicyKind,
    },
    route,
};

pub const SCC_NAME: StageName = StageName("SecurityContextConstraints");
pub const PSP_NAME: StageName = StageName("PodSecurityPolicy");

pub(in crate::admission) const SCC: Plugin =
    Plugin { name: SCC_NAME, policy_kind: PolicyKind::Scc, annotation: SCC_ANNOTATION };
pub(in crate::admission) const PSP: Plugin =
    Plugin { name: PSP_NAME, policy_kind: PolicyKind::Psp, annotation: PSP_ANNOTATION };

pub(in crate::admission) struct Plugin {
    name: StageName,
    policy_kind: PolicyKind,
    /// Where it records the policy that it chose.
    annotation: &'static str,
}

impl Stage for Plugin {
    fn name(&self) -> StageName {
        self.name
    }

    fn is_active(&self, cluster: &Cluster) -> bool {
        scc::policy_kind(cluster.view()) == Some(self.policy_kind)
    }

    fn mutate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let mut workload = Cow::Borrowed(request.workload);
        if !std::sync::Arc::ptr_eq(&workload.pod, draft.pod()) {
            workload.to_mut().body.pod = draft.pod().clone();
        }
        let judged = scc::judge(request.view, &workload, request.namespace, request.creator.as_ref());
        let Some((mut verdict, pod)) = judged else { return Ruling::Pass };
        let (named, winner) = (workload.pod.annotations.get(self.annotation), verdict.winner());
        let winner = winner.map(|winner| winner.policy.name());
        if workload.is_running_alone() && (winner.is_none() || named.is_some_and(|named| Some(named) != winner)) {
            take_as_admitted(request, named, &mut verdict);
            draft.record.admitted_under = named.map(Into::into);
        } else if let Some(winner) = winner {
            draft.set_pod(pod);
            draft.patch(|pod| whole::set(pod, &route!["metadata", "annotations", self.annotation], winner.into()));
        }
        let ruling = match &verdict.outcome {
            SccOutcome::Admitted(_) => Ruling::Pass,
            SccOutcome::Unknown(missing) => Ruling::Unknown(missing.clone()),
            SccOutcome::Refused | SccOutcome::Failed(_) => Ruling::Refuse(Denial::new(None, verdict.message())),
        };
        draft.policy = Some(verdict);
        ruling
    }
}

/// A running pod got its policy through whoever created it, who is not known.
fn take_as_admitted<'c>(request: &Request<'c, '_>, named: Option<&str>, verdict: &mut SccVerdict<'c>) {
    let (view, workload) = (request.view, request.workload);
    let holders =
        Holders::of_pod(view, verdict.policy_kind, workload.namespace(), &workload.pod, request.creator.as_ref());
    let policy = scc::ordered(view, verdict.policy_kind).into_iter().find(|policy| Some(policy.name()) == named);
    let usable = policy
        .and_then(|policy| Some(Candidate { policy, access: holders.access(policy).ok()??, objections: Vec::new() }));
    (verdict.candidates, verdict.outcome) = (usable.into_iter().collect(), SccOutcome::Admitted(0));
}
