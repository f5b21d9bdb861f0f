//! Pods and controllers.

use clearance_engine::{
    Text,
    finding::WAIVER_PREFIX,
    model::{
        Meta, Named, Object, StringMap,
        pod::{Pod, PodSpec},
        stray::Mistake,
        workload::{EXTENDED_RESOURCES, Workload, WorkloadKind},
    },
};
use serde::{Deserialize, de::Error};

use super::{
    object::Context,
    replica::{Model, SharedPod, unname_token_volume},
    security_fields,
};
use crate::{Node, tree::ShapeError};

/// The value behind `keys`, or the default where it is absent. Each step on the way must be a mapping.
fn field<'t, T: Deserialize<'t> + Default>(mut node: Node<'t>, keys: &[&str]) -> Result<T, ShapeError> {
    for key in keys {
        Named::deserialize(node)?;
        match node.get(key) {
            Some(inner) => node = inner,
            None => return Ok(T::default()),
        }
    }
    T::deserialize(node)
}

impl<'c> Context<'c> {
    pub(super) fn take_workload(
        &mut self,
        node: Node<'c>,
        shape: &'static WorkloadKind,
        api_version: &str,
        mut meta: Meta,
    ) -> Result<(), ShapeError> {
        let is_pod = shape.controller.is_none();
        field::<Named>(node, if is_pod { &[] } else { shape.template })?;
        let template = node.at(shape.template);
        if template.is_none() && node.at(&["spec", "workloadRef"]).is_some() {
            // A Rollout that borrows a Deployment's template, which is judged there.
            return Ok(());
        }
        let annotations = match template.filter(|_| !is_pod) {
            Some(template) => field(template, &["metadata", "annotations"])?,
            None => std::mem::take(&mut meta.annotations),
        };
        // A dump holds many pods, so each keeps only what gates and rules read.
        let waivers =
            annotations.iter().chain(meta.annotations.iter()).filter(|(key, _)| key.starts_with(WAIVER_PREFIX));
        (meta.annotations, meta.labels) = (waivers.collect(), StringMap::default());
        let annotations = annotations.iter().filter(|(key, _)| Pod::reads_annotation(key)).collect();

        let spec_node = template.and_then(|template| template.get("spec"));
        let model = self.previous_pod.take().filter(|_| is_pod);
        let shared = match model.as_ref().zip(spec_node).and_then(|(model, spec)| model.share(spec, &annotations)) {
            Some(shared) => {
                self.last_pod = model;
                Some(shared)
            }
            None => self.decode_pod(node, shape, annotations)?,
        };
        let Some(SharedPod { pod, token_volume }) = shared else { return Ok(()) };
        let body = Workload {
            shape,
            api_version: api_version.into(),
            replicas: if is_pod { None } else { field(node, &["spec", "replicas"])? },
            claim_templates: if is_pod { Box::default() } else { field(node, &["spec", "volumeClaimTemplates"])? },
            node_name: spec_node
                .and_then(|spec| spec.get("nodeName"))
                .map_or(Ok(Text::default()), Text::deserialize)?,
            token_volume,
            generated_claims: generated_claims(node),
            pod,
        };
        let origin = self.origin(node);
        self.harvest.objects.workloads.push(Object { kind: shape.name, meta, origin, body });
        Ok(())
    }

    /// The pod of the workload at `node`, unless that is only a patch.
    fn decode_pod(
        &mut self,
        node: Node<'c>,
        shape: &WorkloadKind,
        annotations: StringMap,
    ) -> Result<Option<SharedPod>, ShapeError> {
        let template = node.at(shape.template);
        let spec_node = template.and_then(|template| template.get("spec"));
        let mut spec = spec_node.map_or(Ok(PodSpec::default()), PodSpec::deserialize)?;
        if is_patch(node, shape, &spec) {
            let kind_key = node.entry("kind").map_or(node, |(key, _)| key);
            self.push_stray(shape.name, node, kind_key, Mistake::Patch);
            return Ok(None);
        }
        if spec.containers.is_empty() {
            let error = ShapeError::custom("a pod needs at least one entry in `spec.containers`");
            return Err(ShapeError { node: spec_node.or(template).map(Node::index), ..error });
        }
        let strays = self.harvest.objects.strays.len();
        security_fields::inspect(node, shape, &mut |key, mistake| self.push_stray(shape.name, node, key, mistake));

        let is_pod = shape.controller.is_none();
        let (token_volume, renamed) = is_pod.then(|| unname_token_volume(&mut spec)).flatten().unzip();
        let pod = self.decoder.pods.share(Pod { annotations, spec });
        // Each replica must report its own stray keys.
        let sound_spec = spec_node.filter(|_| is_pod && self.harvest.objects.strays.len() == strays);
        self.last_pod = sound_spec.and_then(|spec| Model::new(&pod, spec, renamed.unwrap_or(0)));
        Ok(Some(SharedPod { pod, token_volume }))
    }
}

/// Whether a controller lacks both its selector and a part of its containers, as a strategic merge patch does.
fn is_patch(node: Node<'_>, shape: &WorkloadKind, spec: &PodSpec) -> bool {
    let needs_selector = matches!(shape.name, "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet");
    let partial = spec.containers.is_empty() || spec.containers.iter().any(|container| container.image.is_empty());
    needs_selector && partial && node.get("spec").is_some_and(|spec| spec.get("selector").is_none())
}

/// The ResourceClaim that a pod's status names for each of its claims, and for its extended resources.
fn generated_claims(pod: Node<'_>) -> StringMap {
    let Some(status) = pod.get("status") else { return StringMap::default() };
    let listed = status.get("resourceClaimStatuses").into_iter().flat_map(Node::items);
    let listed = listed.filter_map(|one| Some((one.get("name")?.as_str()?, one)));
    listed
        .chain(status.get("extendedResourceClaimStatus").map(|one| (EXTENDED_RESOURCES, one)))
        .filter_map(|(key, one)| Some((key, one.get("resourceClaimName")?.as_str()?)))
        .collect()
}
