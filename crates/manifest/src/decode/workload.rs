//! Pods and controllers.

use clearance_engine::{
    Text,
    finding::WAIVER_PREFIX,
    model::{
        Meta, Object, StringMap,
        pod::{Pod, PodSpec, TOKEN_VOLUME},
        stray::Mistake,
        volume::VolumeSource,
        workload::{EXTENDED_RESOURCES, Workload, WorkloadKind},
    },
};
use serde::{Deserialize, de::Error};

use super::{object::Context, security_fields};
use crate::{Node, tree::ShapeError};

/// The value behind `keys`, or the default where it is absent. Each step on the way must be a mapping.
fn field<'t, T: Deserialize<'t> + Default>(mut node: Node<'t>, keys: &[&str]) -> Result<T, ShapeError> {
    for key in keys {
        clearance_engine::model::Named::deserialize(node)?;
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
        field::<clearance_engine::model::Named>(node, if is_pod { &[] } else { shape.template })?;
        let template = node.at(shape.template);
        if template.is_none() && node.at(&["spec", "workloadRef"]).is_some() {
            // A Rollout that borrows a Deployment's template, which is judged there.
            return Ok(());
        }
        let spec_node = template.and_then(|template| template.get("spec"));
        let mut spec = spec_node.map_or(Ok(PodSpec::default()), PodSpec::deserialize)?;
        if is_patch(node, shape, &spec) {
            let kind_key = node.entry("kind").map_or(node, |(key, _)| key);
            self.push_stray(shape.name, node, kind_key, Mistake::Patch);
            return Ok(());
        }
        if spec.containers.is_empty() {
            let error = ShapeError::custom("a pod needs at least one entry in `spec.containers`");
            return Err(ShapeError { node: spec_node.or(template).map(Node::index), ..error });
        }
        security_fields::inspect(node, shape, &mut |key, mistake| self.push_stray(shape.name, node, key, mistake));

        let annotations = match template.filter(|_| !is_pod) {
            Some(template) => field(template, &["metadata", "annotations"])?,
            None => std::mem::take(&mut meta.annotations),
        };
        // A dump holds many pods, so each keeps only what gates and rules read.
        let waivers =
            annotations.iter().chain(meta.annotations.iter()).filter(|(key, _)| key.starts_with(WAIVER_PREFIX));
        (meta.annotations, meta.labels) = (waivers.collect(), StringMap::default());
        let annotations = annotations.iter().filter(|(key, _)| Pod::reads_annotation(key)).collect();

        let token_volume = if is_pod { unname_token_volume(&mut spec) } else { None };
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
            pod: self.decoder.pods.share(Pod { annotations, spec }),
        };
        let origin = self.origin(node);
        self.harvest.objects.workloads.push(Object { kind: shape.name, meta, origin, body });
        Ok(())
    }
}

/// Whether a controller lacks both its selector and a part of its containers, as a strategic merge patch does.
fn is_patch(node: Node<'_>, shape: &WorkloadKind, spec: &PodSpec) -> bool {
    let needs_selector = matches!(shape.name, "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet");
    let partial = spec.containers.is_empty() || spec.containers.iter().any(|container| container.image.is_empty());
    needs_selector && partial && node.get("spec").is_some_and(|spec| spec.get("selector").is_none())
}

/// Takes the random suffix off the injected token volume, the one thing in which replicas differ, and returns its name.
fn unname_token_volume(spec: &mut PodSpec) -> Option<Text> {
    let volume = spec.volumes.iter_mut().rev().find(|volume| {
        volume.name.strip_prefix(TOKEN_VOLUME).is_some_and(|suffix| suffix.starts_with('-'))
            && matches!(volume.source, VolumeSource::Projected(_))
    })?;
    let name = std::mem::replace(&mut volume.name, TOKEN_VOLUME.into());
    let containers = spec.init_containers.iter_mut().chain(&mut spec.containers).chain(&mut spec.ephemeral_containers);
    for mount in containers.flat_map(|container| &mut container.volume_mounts).filter(|mount| mount.name == name) {
        mount.name = TOKEN_VOLUME.into();
    }
    Some(name)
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
