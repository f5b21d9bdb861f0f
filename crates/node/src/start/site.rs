//! What the containers of a pod have in common.

use std::sync::OnceLock;

use clearance_cluster::{Runtime, View};
use clearance_model::{Object, Text, launch::ARCHITECTURE_LABEL, operated::Evidence, pod::Pod, workload::Workload};
use itertools::Itertools;

#[derive(Clone, Copy, Debug)]
pub(super) struct PodOnNode<'a> {
    pub view: View<'a>,
    pub workload: &'a Object<Workload>,
    pub pod: &'a Pod,
    pub runtime: Runtime,
    /// The lowest port that takes no capability.
    pub first_open_port: i32,
}

impl<'a> PodOnNode<'a> {
    pub fn new(view: View<'a>, workload: &'a Object<Workload>, pod: &'a Pod) -> Self {
        let runtime = view.runtime();
        Self { view, workload, pod, runtime, first_open_port: super::bounds::first_open_port(pod, runtime) }
    }

    /// The position of a volume in the manifest.
    pub fn written_volume(&self, name: &str) -> Option<usize> {
        self.workload.pod.spec.volumes.iter().position(|volume| volume.name == name)
    }

    /// Whether an operator builds the pod, and may add variables or fill in fields that are not known.
    pub fn is_partial(&self) -> bool {
        self.workload.built().is_some_and(|built| built.evidence != Evidence::Recipe || !built.unknown.is_empty())
    }

    /// Whether a failure of this runtime alone counts. What a cluster has stored may well run on another.
    pub fn runs_on(&self, runtimes: &[Runtime]) -> bool {
        runtimes.contains(&self.runtime) && !(self.workload.is_stored() && self.view.runtime_assumption().is_some())
    }
}

struct NodeArchitectures(Vec<Text>);

/// Those of the Nodes among the facts.
pub(super) fn node_architectures<'a>(view: View<'a>) -> &'a [Text] {
    let nodes = view.cluster.facts.nodes.iter(None);
    let read = || {
        NodeArchitectures(
            nodes.filter_map(|node| node.meta.labels.get(ARCHITECTURE_LABEL)).unique().map(Text::from).collect(),
        )
    };
    &view.cluster.derived::<OnceLock<NodeArchitectures>>().get_or_init(read).0
}

/// The one that the pod selects, or that every Node has.
pub fn architecture<'a>(view: View<'a>, pod: &'a Pod) -> Option<&'a str> {
    pod.launches
        .architecture
        .as_deref()
        .or_else(|| node_architectures(view).iter().exactly_one().ok().map(Text::as_str))
}
