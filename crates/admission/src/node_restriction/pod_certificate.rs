//! Which pod certificates a kubelet may ask for.

use clearance_access::node_authorizer;
use clearance_model::{
    Object,
    data::node_features::{POD_CERTIFICATE_SIGNER, POD_CERTIFICATES},
    pod::MIRROR_ANNOTATION,
    review::Operation,
    volume::VolumeSource,
    workload::Workload,
};

use super::{NodeWrite, NodeWriteResult, all_of, require_uid, text};
use crate::api_error::{ApiError, require};

pub(super) fn admit(request: NodeWrite<'_>) -> NodeWriteResult {
    let NodeWrite { view, node, write } = request;
    require(view.has(POD_CERTIFICATES), || "PodCertificateRequest feature gate is disabled".into())?;
    require(write.operation == Operation::Create, || format!("unexpected operation {}", write.operation))?;
    require(write.subresource.is_empty(), || format!("unexpected subresource {}", write.subresource))?;
    let field = |name: &str| text(&write.object["spec"][name]);
    let (named, account_name) = (field("nodeName"), field("serviceAccountName"));
    require(named == node, || {
        format!("PodCertificateRequest.Spec.NodeName={named:?}, which is not the requesting node {node:?}")
    })?;

    let pod_name = format!("{}/{}", write.namespace, field("podName"));
    let missing = |kind: &str, name: &str| ApiError::NotFound(format!("{kind} {name:?}"));
    let own = view.facts.nodes.get(None, "", node).ok_or_else(|| missing("node", node))?;
    let pod =
        node_authorizer::pod(view, &write.namespace, field("podName")).ok_or_else(|| missing("pod", &pod_name))?;
    let account = view.service_account(&write.namespace, account_name);
    let differs = |key: &str, running: &str| {
        format!(
            "PodCertificateRequest for pod {pod_name:?} contains {key} ({:?}) that differs from running pod ({running:?})",
            field(key)
        )
    };
    all_of([
        require_uid(field("nodeUID"), own, |running| differs("nodeUID", running)),
        require_uid(field("podUID"), pod, |running| differs("podUID", running)),
        require(pod.node_name == node, || {
            format!("pod {pod_name:?} is not running on node {node:?} named in the PodCertificateRequest")
        }),
        require(pod.pod.annotations.get(MIRROR_ANNOTATION).is_none(), || format!("pod {pod_name:?} is a mirror pod")),
        require(account_name == pod.pod.service_account(), || differs("serviceAccountName", pod.pod.service_account())),
        account.ok_or_else(|| missing("serviceaccount", account_name)).and_then(|account| {
            require_uid(field("serviceAccountUID"), account, |running| differs("serviceAccountUID", running))
        }),
        signer(request, pod, field("signerName")),
    ])
}

fn signer(request: NodeWrite<'_>, pod: &Object<Workload>, signer: &str) -> NodeWriteResult {
    let is_mounted = pod.pod.spec.volumes.iter().any(|volume| match &volume.source {
        VolumeSource::Projected(sources) => {
            sources.iter().any(|source| source.pod_certificate.as_ref().is_some_and(|one| one.signer_name == signer))
        }
        _ => false,
    });
    if is_mounted || !request.view.has(POD_CERTIFICATE_SIGNER) {
        return Ok(());
    }
    // In a rule, a slash would start a subresource.
    let (verb, resource) = ("request-serviceaccounts-podcertificate-signer", signer.replace('/', ":"));
    require(request.is_granted(verb, &resource, pod.pod.service_account())?, || {
        let pod = format!("{}/{}", pod.namespace(), pod.name());
        format!("pod {pod:?} does not mount a podCertificate projected volume for signer {signer:?}")
    })
}
