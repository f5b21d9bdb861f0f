//! Pods and controllers, with one copy of what several have in common.

use clearance_model::{
    Meta, Object, StringMap,
    stray::Mistake,
    workload::{PodFingerprints, Workload, WorkloadKind},
    written::{PodMeta, WrittenWorkload},
};
use serde::de::Error;

use super::{
    object::PieceContext,
    patch,
    replica::{Model, SharedPod, unname_token_volume},
    security_fields,
};
use crate::{Node, tree::ShapeError};

impl<'c> PieceContext<'c> {
    /// `imposed` are annotations that replace the template's own.
    pub(super) fn take_workload(
        &mut self,
        node: Node<'c>,
        shape: &'static WorkloadKind,
        api_version: &str,
        mut meta: Meta,
        imposed: &StringMap,
    ) -> Result<(), ShapeError> {
        let Some(written) = WrittenWorkload::new(node, shape)? else { return Ok(()) };
        let PodMeta { read_annotations, labels, annotations } = written.reduce(&mut meta, imposed)?;

        let model = self.previous_pod.take().filter(|_| shape.controller.is_none());
        let replica = model.as_ref().zip(written.spec).and_then(|(model, spec)| model.share(spec, &read_annotations));
        let shared = match replica {
            Some(shared) => {
                self.last_pod = model;
                Some(shared)
            }
            None => self.decode_pod(written, read_annotations)?,
        };
        let Some(SharedPod { pod, token_volume, spec }) = shared else { return Ok(()) };
        let fingerprints = PodFingerprints { spec, labels, annotations };
        let (body, origin) =
            (Workload { fingerprints, ..written.workload(api_version, pod, token_volume)? }, self.origin(node));
        self.decoded.objects.workloads.push(Object { kind: shape.name, meta, origin, body });
        Ok(())
    }

    /// The pod of a workload, unless that is only a patch.
    fn decode_pod(
        &mut self,
        written: WrittenWorkload<Node<'c>>,
        annotations: StringMap,
    ) -> Result<Option<SharedPod>, ShapeError> {
        let (WrittenWorkload { shape, object: node, template, .. }, mut spec) = (written, written.pod_spec()?);
        if patch::is_partial(node, shape, &spec, self.patch_sign(node)) {
            let kind_key = node.entry("kind").map_or(node, |(key, _)| key);
            self.push_stray(shape.name, node, kind_key, Mistake::Patch);
            return Ok(None);
        }
        if spec.containers.is_empty() {
            let error = ShapeError::custom("a pod needs at least one entry in `spec.containers`");
            return Err(ShapeError { node: written.spec.or(template).map(Node::index), ..error });
        }
        let strays = self.decoded.objects.strays.len();
        security_fields::inspect(node, shape, &mut |key, mistake| self.push_stray(shape.name, node, key, mistake));

        let is_pod = shape.controller.is_none();
        let (token_volume, renamed) = is_pod.then(|| unname_token_volume(&mut spec)).flatten().unzip();
        let shared = SharedPod {
            pod: self.decoder.pods.share(written.pod(annotations, spec)),
            token_volume,
            spec: written.spec_digest(),
        };
        // Each replica must report its own stray keys.
        let sound_spec = written.spec.filter(|_| is_pod && self.decoded.objects.strays.len() == strays);
        self.last_pod = sound_spec.and_then(|spec| Model::new(&shared, spec, renamed.unwrap_or(0)));
        Ok(Some(shared))
    }
}
