//! SecurityContextConstraints and PodSecurityPolicy: the first usable policy that admits the pod completes it.

use std::borrow::Cow;

use clearance_cluster::Cluster;
use clearance_model::{
    Object,
    json_edit::set,
    operated::Leeway,
    pod::{PSP_ANNOTATION, SCC_ANNOTATION},
    route,
    security_policy::PolicyKind,
    workload::Workload,
};

use crate::{
    Denial, Draft, Request, Ruling, Stage, StageName, scc,
    scc::{Candidate, Holders, SccOutcome, SccVerdict},
};

pub const SCC_NAME: StageName = StageName("SecurityContextConstraints");
pub const PSP_NAME: StageName = StageName("PodSecurityPolicy");

pub const SCC: Plugin = Plugin { name: SCC_NAME, policy_kind: PolicyKind::Scc, annotation: SCC_ANNOTATION };
pub const PSP: Plugin = Plugin { name: PSP_NAME, policy_kind: PolicyKind::Psp, annotation: PSP_ANNOTATION };

pub struct Plugin {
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
        let Some(mut workload) = request.workload.map(Cow::Borrowed) else { return Ruling::Pass };
        if !std::sync::Arc::ptr_eq(&workload.pod, draft.pod()) {
            workload.to_mut().body.pod = draft.pod().clone();
        }
        let judged = scc::judge(request.view, &workload, request.namespace_object, request.user.as_ref());
        let Some((mut verdict, pod)) = judged else { return Ruling::Pass };
        let (named, winner) = (workload.pod.annotations.get(self.annotation), verdict.winner());
        let winner = winner.map(|winner| winner.policy.name());
        if workload.is_running_alone() && (winner.is_none() || named.is_some_and(|named| Some(named) != winner)) {
            take_as_admitted(request, &workload, named, &mut verdict);
            draft.trace.admitted_under = named.map(Into::into);
        } else if let Some(winner) = winner {
            draft.set_pod(pod);
            draft.patch(|pod| set(pod, &route!["metadata", "annotations", self.annotation], winner.into()));
        }
        let account = request.built().and_then(|built| built.open_to(Leeway::ChooseAccount));
        if let Some(account) = account.filter(|_| matches!(verdict.outcome, SccOutcome::Refused)) {
            verdict.outcome = SccOutcome::Unknown(account.into());
        }
        let ruling = match &verdict.outcome {
            SccOutcome::Admitted(_) => Ruling::Pass,
            SccOutcome::Unknown(missing) => Ruling::Unknown(missing.clone()),
            SccOutcome::Refused | SccOutcome::Failed(_) => Ruling::Refuse(Denial::new(None, verdict.message())),
        };
        draft.trace.scc = Some(verdict);
        ruling
    }
}

/// A running pod got its policy through whoever created it, who is not known.
fn take_as_admitted<'c>(
    request: &Request<'c, '_>,
    workload: &Object<Workload>,
    named: Option<&str>,
    verdict: &mut SccVerdict<'c>,
) {
    let view = request.view;
    let holders =
        Holders::of_pod(view, verdict.policy_kind, workload.namespace(), &workload.pod, request.user.as_ref());
    let policy = scc::ordered(view, verdict.policy_kind).into_iter().find(|policy| Some(policy.name()) == named);
    let usable = policy
        .and_then(|policy| Some(Candidate { policy, access: holders.access(policy).ok()??, objections: Vec::new() }));
    (verdict.candidates, verdict.outcome) = (usable.into_iter().collect(), SccOutcome::Admitted(0));
}
