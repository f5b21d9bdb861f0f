//! PodNodeSelector, and OpenShift's like: a namespace's annotation chooses the nodes of its pods.

use clearance_cluster::Cluster;
use clearance_model::{
    cause::{Cause, risk},
    json_edit::set,
    route,
};

use crate::{Draft, Request, Ruling, Stage, StageName};

pub const NAME: StageName = StageName("PodNodeSelector");

/// Each annotation, and the plugin's word for a namespace.
const ANNOTATIONS: [(&str, &str); 2] =
    [("scheduler.alpha.kubernetes.io/node-selector", "namespace"), ("openshift.io/node-selector", "project")];

pub struct NodeSelector;

impl Stage for NodeSelector {
    fn name(&self) -> StageName {
        NAME
    }

    fn is_active(&self, cluster: &Cluster) -> bool {
        cluster.settings.openshift().is_some() || cluster.control_plane.plugin(NAME.0) == Some(true)
    }

    fn mutate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let Some(namespace) = request.namespace_object.filter(|_| !request.is_stored()) else { return Ruling::Pass };
        for (annotation, word) in &ANNOTATIONS[..1 + usize::from(request.view.settings.openshift().is_some())] {
            let pairs = namespace
                .meta
                .annotations
                .get(annotation)
                .unwrap_or_default()
                .split(',')
                .filter_map(|pair| pair.split_once('='));
            for (key, value) in pairs.map(|(key, value)| (key.trim(), value.trim())) {
                let field = route!["spec", "nodeSelector", key];
                match draft.demands().node_selector.get(key) {
                    Some(own) if own == value => {}
                    Some(_) => {
                        let text = format!("pod node label selector conflicts with its {word} node label selector");
                        let set_by = namespace.place(route!["metadata", "annotations", *annotation]);
                        return Ruling::refuse(
                            Some(namespace.name()),
                            Cause::remove(field, risk::OTHER_NODES),
                            text,
                            Some(set_by),
                        );
                    }
                    None => {
                        draft.demands_mut().node_selector.insert(key, value);
                        draft.patch(|pod| set(pod, &field, value.into()));
                    }
                }
            }
        }
        Ruling::Pass
    }
}
