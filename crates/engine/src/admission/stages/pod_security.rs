//! PodSecurity: the level that the namespace enforces.

use itertools::Itertools;

use crate::{
    admission::{
        draft::Draft,
        record::{Denial, Ruling, StageName},
        request::Request,
        stage::Stage,
    },
    cluster::{Cluster, View},
    gates::{pod_security, pod_security::PodSecurityVerdict},
    model::snapshot::Forbidden,
};

pub const NAME: StageName = StageName("PodSecurity");

pub(in crate::admission) struct PodSecurity;

impl Stage for PodSecurity {
    fn name(&self) -> StageName {
        NAME
    }

    /// A plugin that is off counts as an exemption, so that the level which a pod needs is still reported.
    fn is_active(&self, _: &Cluster) -> bool {
        true
    }

    /// Whoever names a level asks what it would refuse.
    fn judges_running(&self, view: View<'_>) -> bool {
        view.settings.level.is_some()
    }

    fn mutate<'c>(&self, request: &Request<'c, '_>, _: &mut Draft<'c>) -> Ruling {
        // On OpenShift the Namespace also decides what an SCC fills in.
        match unread_namespace(request) {
            Some(forbidden) if request.view.settings.openshift().is_some() => {
                Ruling::UnknownChange(forbidden.to_string())
            }
            Some(forbidden) => Ruling::Unknown(forbidden.to_string()),
            None => Ruling::Pass,
        }
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let is_decided = draft.is_complete() && unread_namespace(request).is_none();
        let verdict = draft.pod_security.insert(verdict(request, draft));
        if verdict.allowed() || !is_decided {
            return Ruling::Pass;
        }
        let standard = verdict.policy.modes.enforce.to_string();
        let message = format!("violates PodSecurity \"{standard}\": {}", verdict.violations.iter().join(", "));
        Ruling::Refuse(Denial::new(Some(&standard), message))
    }
}

pub(in crate::admission) fn verdict<'c>(request: &Request<'c, '_>, draft: &Draft<'c>) -> PodSecurityVerdict<'c> {
    pod_security::judge(
        request.view,
        draft.standards,
        request.workload.namespace(),
        request.creator.as_ref(),
        draft.pod(),
    )
}

/// Why the Namespace, whose labels and annotations decide, could not be read.
pub(in crate::admission) fn unread_namespace<'c>(request: &Request<'c, '_>) -> Option<&'c Forbidden> {
    let view = request.view;
    let is_needed =
        request.namespace.is_none() && (view.settings.level.is_none() || view.settings.openshift().is_some());
    view.cluster.forbidden(&["Namespace"], request.workload.namespace()).filter(|_| is_needed)
}
