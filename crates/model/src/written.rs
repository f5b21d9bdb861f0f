//! The one way from an object's tree to a workload, for files, reviews and the webhook.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::{
    Meta, Named, Object, StringMap, WAIVER_PREFIX,
    fields::{Fields, Fingerprint},
    pod::{Pod, PodSpec, TOKEN_VOLUME, is_token_name},
    workload::{EXTENDED_RESOURCES, Workload, WorkloadKind},
};
use crate::{Text, demands::Demands, launch::Launches, route::Origin, workload::PodFingerprints};

/// A pod or controller as it is written. A reader that shares pods takes its parts one by one.
#[derive(Clone, Copy, Debug)]
pub struct WrittenWorkload<N> {
    pub shape: &'static WorkloadKind,
    pub object: N,
    /// The pod template, or a pod itself.
    pub template: Option<N>,
    pub spec: Option<N>,
}

/// What is kept of a pod's labels and annotations.
#[derive(Debug)]
pub struct PodMeta {
    /// Those for which [`Pod::reads_annotation`] holds.
    pub read_annotations: StringMap,
    pub labels: Fingerprint,
    pub annotations: Fingerprint,
}

/// The workload in `object`, whose own metadata is `meta`. Callers share this one copy of a large decoder.
pub fn decode(
    object: &Value,
    shape: &'static WorkloadKind,
    meta: Meta,
) -> serde_json::Result<Option<Object<Workload>>> {
    WrittenWorkload::new(object, shape)?.map(|written| written.decode(meta)).transpose()
}

/// The same, with the metadata that it has.
pub fn decode_whole(object: &Value, shape: &'static WorkloadKind) -> serde_json::Result<Option<Object<Workload>>> {
    decode(object, shape, Meta::of(object)?)
}

/// The value behind `keys`, or the default where it is absent. Each step on the way must be a mapping.
fn typed<'t, N: Fields<'t>, T: Deserialize<'t> + Default>(mut node: N, keys: &[&str]) -> Result<T, N::Error> {
    for key in keys {
        Named::deserialize(node)?;
        match node.field(key) {
            Some(inner) => node = inner,
            None => return Ok(T::default()),
        }
    }
    T::deserialize(node)
}

impl<'t, N: Fields<'t>> WrittenWorkload<N> {
    /// `None` for a Rollout that borrows a Deployment's template, which is judged there.
    pub fn new(object: N, shape: &'static WorkloadKind) -> Result<Option<Self>, N::Error> {
        if shape.controller.is_some() {
            typed::<N, Named>(object, shape.template)?;
        }
        let template = object.follow(shape.template);
        let borrows = template.is_none() && object.follow(&["spec", "workloadRef"]).is_some();
        Ok((!borrows).then(|| Self { shape, object, template, spec: template.and_then(|pod| pod.field("spec")) }))
    }

    /// The whole workload. `meta` is the object's own.
    pub fn decode(self, mut meta: Meta) -> Result<Object<Workload>, N::Error> {
        let annotations = self.reduce(&mut meta, &StringMap::default())?.read_annotations;
        let pod = Arc::new(self.pod(annotations, self.pod_spec()?));
        let body = self.workload(self.shape.api_version, pod, None)?;
        Ok(Object { kind: self.shape.name, meta, origin: Origin::default(), body })
    }

    /// Leaves only the waivers in `meta`, since a dump holds many pods. `imposed` replace a template's annotations.
    pub fn reduce(self, meta: &mut Meta, imposed: &StringMap) -> Result<PodMeta, N::Error> {
        let annotations: StringMap = match self.template.filter(|_| self.shape.controller.is_some()) {
            Some(template) => {
                let own: StringMap = typed(template, &["metadata", "annotations"])?;
                if imposed.is_empty() { own } else { own.iter().chain(imposed.iter()).collect() }
            }
            None => std::mem::take(&mut meta.annotations),
        };
        let waivers =
            annotations.iter().chain(meta.annotations.iter()).filter(|(key, _)| key.starts_with(WAIVER_PREFIX));
        meta.annotations = waivers.collect();
        Ok(PodMeta {
            read_annotations: annotations.iter().filter(|(key, _)| Pod::reads_annotation(key)).collect(),
            labels: Fingerprint::of(std::mem::take(&mut meta.labels)),
            annotations: Fingerprint::of(annotations),
        })
    }

    pub fn pod_spec(self) -> Result<PodSpec, N::Error> {
        self.spec.map_or(Ok(PodSpec::default()), PodSpec::deserialize)
    }

    /// The whole pod around the result of [`Self::pod_spec`].
    pub fn pod(self, annotations: StringMap, spec: PodSpec) -> Pod {
        let demands = self.spec.map(Demands::read).unwrap_or_default().into();
        Pod { annotations, spec, demands, launches: self.spec.map(Launches::read).unwrap_or_default().into() }
    }

    /// All of the pod's `spec`, less what differs between replicas: the node, and the token volume's suffix.
    pub fn spec_digest(self) -> Fingerprint {
        let fields = self.spec.into_iter().flat_map(N::fields).filter(|(key, _)| *key != "nodeName");
        Fingerprint::of_fields(fields, |text| if is_token_name(text) { TOKEN_VOLUME } else { text })
    }

    /// The workload around `pod`.
    pub fn workload(self, api_version: &str, pod: Arc<Pod>, token_volume: Option<Text>) -> Result<Workload, N::Error> {
        let (object, is_pod) = (self.object, self.shape.controller.is_none());
        Ok(Workload {
            shape: self.shape,
            api_version: api_version.into(),
            replicas: if is_pod { None } else { typed(object, &["spec", "replicas"])? },
            claim_templates: if is_pod { Box::default() } else { typed(object, &["spec", "volumeClaimTemplates"])? },
            node_name: self
                .spec
                .and_then(|spec| spec.field("nodeName"))
                .map_or(Ok(Text::default()), Text::deserialize)?,
            token_volume,
            generated_claims: generated_claims(object),
            fingerprints: PodFingerprints::default(),
            operated: None,
            pod,
        })
    }
}

/// The ResourceClaim that a pod's status names for each of its claims, and for its extended resources.
fn generated_claims<'t>(pod: impl Fields<'t>) -> StringMap {
    let Some(status) = pod.field("status") else { return StringMap::default() };
    let listed = status.each("resourceClaimStatuses").map(|one| (one.text("name"), one));
    listed
        .chain(status.field("extendedResourceClaimStatus").map(|one| (EXTENDED_RESOURCES, one)))
        .map(|(key, one)| (key, one.text("resourceClaimName")))
        .filter(|(key, claim)| !key.is_empty() && !claim.is_empty())
        .collect()
}
