//! Lets a pod take the decoded `spec` of the replica before it.

use std::sync::Arc;

use clearance_model::{
    StringMap, Text,
    fields::Fingerprint,
    pod::{Pod, PodSpec, TOKEN_VOLUME, is_token_name},
    volume::VolumeSource,
};

use crate::Node;

/// A pod less the one thing in which replicas differ: the random suffix of the injected token volume.
#[derive(Clone)]
pub(super) struct SharedPod {
    pub pod: Arc<Pod>,
    pub token_volume: Option<Text>,
    pub spec: Fingerprint,
}

/// The pod of the previous piece.
pub(super) struct Model {
    shared: SharedPod,
    spec: u32,
    /// The nodes that name the token volume.
    token_names: Vec<u32>,
}

impl Model {
    /// `renamed` is how many names [`unname_token_volume`] replaced. If other text looks like one, there is no model.
    pub fn new(shared: &SharedPod, spec: Node<'_>, renamed: usize) -> Option<Self> {
        let token_names: Vec<_> =
            spec.descendants().filter(|node| node.as_str().is_some_and(is_token_name)).map(Node::index).collect();
        (token_names.len() == renamed).then(|| Self { shared: shared.clone(), spec: spec.index(), token_names })
    }

    /// The same pod, if `spec` differs from the previous piece's only in its node and its token volume.
    pub fn share(&self, spec: Node<'_>, annotations: &StringMap) -> Option<SharedPod> {
        let node_name = spec.entry("nodeName").map(|(_, value)| value.index());
        let is_harmless = |index: &u32| Some(*index) == node_name || self.token_names.binary_search(index).is_ok();
        let is_replica = spec.index() == self.spec && spec.changed_descendants()?.iter().all(is_harmless);
        let mut names = self.token_names.iter().map(|index| spec.tree().node(*index).and_then(Node::as_str));
        let token_volume = match names.next() {
            Some(first) => Some(first.filter(|name| is_token_name(name) && names.all(|other| other == first))?),
            None => None,
        };
        (is_replica && *annotations == self.shared.pod.annotations)
            .then(|| SharedPod { token_volume: token_volume.map(Text::from), ..self.shared.clone() })
    }
}

/// Takes the suffix off the token volume. Returns its name, and in how many places that stood.
pub(super) fn unname_token_volume(spec: &mut PodSpec) -> Option<(Text, usize)> {
    let volume = (spec.volumes.iter_mut().rev())
        .find(|volume| is_token_name(&volume.name) && matches!(volume.source, VolumeSource::Projected(_)))?;
    let name = std::mem::replace(&mut volume.name, TOKEN_VOLUME.into());
    let mut places = 1;
    for mount in spec.containers_mut().flat_map(|one| &mut one.volume_mounts).filter(|mount| mount.name == name) {
        mount.name = TOKEN_VOLUME.into();
        places += 1;
    }
    Some((name, places))
}
