//! PodSecurity: the level that the namespace enforces.

use clearance_cluster::{Cluster, View};
use clearance_model::{StringMap, snapshot::Forbidden};
use itertools::Itertools;
use serde::Deserialize;

use crate::{
    Denial, Draft, Request, Ruling, Stage, StageName, api_error::ApiError, pod_security, pod_security::invalid_labels,
    scc::label_sync,
};

pub const NAME: StageName = StageName("PodSecurity");

const OWN_LABELS: &str =
    "a person set the stored namespace's Pod Security labels; if OpenShift's synchronisation did, it will change them";

pub struct PodSecurity;

impl Stage for PodSecurity {
    fn name(&self) -> StageName {
        NAME
    }

    /// A plugin that is off counts as an exemption, so that the level which a pod needs is still reported.
    fn is_active(&self, _: &Cluster) -> bool {
        true
    }

    fn handles(&self, request: &Request<'_, '_>) -> bool {
        request.is_new_pod() || (request.resource.is("", "namespaces") && !request.is_stored())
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
        let Some(workload) = request.workload else { return labels(request) };
        let standards = label_sync::policy(request.view, workload, request.namespace_object);
        if standards.keeps_stored_label {
            draft.assume(OWN_LABELS);
        }
        let verdict =
            pod_security::judge(request.view, standards, request.namespace, request.user.as_ref(), draft.pod());
        draft.trace.unread_namespace = unread_namespace(request);
        let is_decided = draft.trace.passes_scc() && draft.trace.unread_namespace.is_none();
        let verdict = draft.trace.pod_security.insert(verdict.into());
        if verdict.allowed() || !is_decided {
            return Ruling::Pass;
        }
        let standard = verdict.policy.modes.enforce.to_string();
        let message = format!("violates PodSecurity \"{standard}\": {}", verdict.violations.iter().join(", "));
        Ruling::Refuse(Denial::new(Some(&standard), message))
    }
}

/// A Namespace's labels must name levels and versions.
fn labels(request: &Request<'_, '_>) -> Ruling {
    let own = request
        .with_tree(|object| StringMap::deserialize(object.at(&["metadata", "labels"])?).ok())
        .flatten()
        .unwrap_or_default();
    let is_kept =
        |key: &str, value: &str| request.old_object.is_some_and(|old| old["metadata"]["labels"][key] == value);
    let invalid = invalid_labels(&own).find(|(_, key, value, _)| !is_kept(key, value));
    match invalid
        .filter(|_| request.view.control_plane.plugin(NAME.0) != Some(false) && request.view.kube_version.0 >= 23)
    {
        Some((_, key, value, reason)) => {
            let message = format!("metadata.labels[{key}]: Invalid value: {value:?}: {reason}");
            Ruling::Refuse(Denial { failure: ApiError::Invalid, ..Denial::new(None, message) })
        }
        None => Ruling::Pass,
    }
}

/// Why the Namespace, whose labels and annotations decide, could not be read.
fn unread_namespace<'c>(request: &Request<'c, '_>) -> Option<&'c Forbidden> {
    let view = request.view;
    let is_needed = request.workload.is_some()
        && request.namespace_object.is_none()
        && (view.settings.level.is_none() || view.settings.openshift().is_some());
    view.cluster.forbidden(&["Namespace"], request.namespace).filter(|_| is_needed)
}
