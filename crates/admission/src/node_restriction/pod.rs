//! What a kubelet may do to a pod: mirror it, report on it, and remove it.

use clearance_access::{
    node_authorizer,
    node_authorizer::{ReferencedKind, references},
};
use clearance_api::equality::{same, same_except};
use clearance_model::{
    Meta,
    data::node_features::{MIRROR_POD_CLAIMS, MIRROR_POD_ISOLATION, MIRROR_POD_OWNER},
    pod::MIRROR_ANNOTATION,
    review::Operation,
    volume::VolumeSource,
    workload::WorkloadKind,
    written,
};
use serde_json::{Value, json};

use super::{NodeWrite, NodeWriteResult, all_of, items, require_uid, text};
use crate::api_error::{ApiError, require};

pub(super) fn admit(request: NodeWrite<'_>) -> NodeWriteResult {
    let node = request.node;
    match (request.write.subresource.as_str(), request.write.operation) {
        ("", Operation::Create) => create(request),
        ("", Operation::Delete) => require(runs_here(request)?, || {
            format!("node {node:?} can only delete pods with spec.nodeName set to itself")
        }),
        ("", _) => Err(ApiError::Forbidden(format!(
            "{}, node {node:?} can only create and delete mirror pods",
            request.unexpected_operation()
        ))),
        ("status", _) => status(request),
        ("eviction", _) => {
            request.only(Operation::Create)?;
            require(runs_here(request)?, || format!("node {node} can only evict pods with spec.nodeName set to itself"))
        }
        (other, _) => Err(ApiError::Forbidden(format!(
            "unexpected pod subresource {other:?}, only 'status' and 'eviction' are allowed"
        ))),
    }
}

fn runs_here(NodeWrite { view, node, write }: NodeWrite<'_>) -> Result<bool, ApiError> {
    match node_authorizer::pod(view, &write.namespace, write.name()) {
        Some(pod) => Ok(pod.node_name == node),
        None if write.old_object.is_object() => Ok(write.old_object["spec"]["nodeName"] == node),
        None => Err(ApiError::NotFound(format!("pod {:?}", write.name()))),
    }
}

fn status(request: NodeWrite<'_>) -> NodeWriteResult {
    request.only(Operation::Update)?;
    let (node, old, new) = (request.node, request.old()?, &request.write.object);
    require(old["spec"]["nodeName"] == node, || {
        format!("node {node:?} can only update pod status for pods with spec.nodeName set to itself")
    })?;
    let labels = |pod: &Value| serde_json::json!({"labels": pod["metadata"]["labels"]});
    require(same_except(&labels(old), &labels(new), &[]), || {
        format!("node {node:?} cannot update labels through pod status")
    })?;
    let claim_statuses = [
        ("resourceClaimStatuses", "resource claim statues"),
        ("extendedResourceClaimStatus", "extended resource claim status"),
        ("nodeAllocatableResourceClaimStatuses", "node allocatable resource claim statuses"),
    ];
    claim_statuses.into_iter().try_for_each(|(field, what)| {
        require(same(&old["status"][field], &new["status"][field]), || format!("node {node:?} cannot update {what}"))
    })
}

fn create(request: NodeWrite<'_>) -> NodeWriteResult {
    let (node, pod) = (request.node, &request.write.object);
    require(pod["metadata"]["annotations"].get(MIRROR_ANNOTATION).is_some(), || {
        format!("pod does not have {MIRROR_ANNOTATION:?} annotation, node {node:?} can only create mirror pods")
    })?;
    require(pod["spec"]["nodeName"] == node, || {
        format!("node {node:?} can only create pods with spec.nodeName set to itself")
    })?;
    let owned = owner(request, items(&pod["metadata"]["ownerReferences"]));
    all_of([owned, isolated(request)])
}

pub(super) fn isolated(request: NodeWrite<'_>) -> NodeWriteResult {
    match referenced(request, &request.write.object["spec"])? {
        Some(what) => {
            Err(ApiError::Forbidden(format!("node {:?} can not create pods that reference {what}", request.node)))
        }
        None => Ok(()),
    }
}

fn owner(NodeWrite { view, node, .. }: NodeWrite<'_>, owners: &[Value]) -> NodeWriteResult {
    let only_with = |what: &str| format!("node {node:?} can only create pods with {what} reference set to itself");
    require(owners.len() <= 1, || only_with("a single owner"))?;
    let Some(owner) = owners.first() else { return require(!view.has(MIRROR_POD_OWNER), || only_with("an owner")) };
    require(owner["apiVersion"] == "v1" && owner["kind"] == "Node" && owner["name"] == node, || only_with("an owner"))?;
    require(owner["controller"] == true, || only_with("a controller owner"))?;
    require(owner["blockOwnerDeletion"] != true, || {
        format!("node {node:?} must not set blockOwnerDeletion on an owner reference")
    })?;
    let object = view.facts.nodes.get(None, "", node).ok_or_else(|| ApiError::NotFound(format!("node {node:?}")))?;
    let claimed = text(&owner["uid"]);
    require_uid(claimed, object, |recorded| format!("node {node} UID mismatch: expected {claimed} got {recorded}"))
}

/// The first kind of API object that a mirror pod refers to.
fn referenced(NodeWrite { view, .. }: NodeWrite<'_>, spec: &Value) -> Result<Option<&'static str>, ApiError> {
    let decoded = written::decode(&json!({"spec": spec}), WorkloadKind::POD, Meta::default())?;
    let pod = decoded.map(|workload| workload.body.pod).unwrap_or_default();
    let mut kinds = Vec::new();
    references::of_pod(&pod, &mut |kind, _, _| kinds.push(kind));
    let strict = view.has(MIRROR_POD_ISOLATION);
    let whole_pod = [
        (references::names_account(&pod), if strict { "serviceaccounts" } else { "a service account" }),
        (kinds.contains(&ReferencedKind::Secret), "secrets"),
        (kinds.contains(&ReferencedKind::ConfigMap), "configmaps"),
        (view.has(MIRROR_POD_CLAIMS) && !pod.spec.resource_claims.is_empty(), "resourceclaims"),
    ];
    let in_volume = |source: &VolumeSource| match source {
        VolumeSource::Claim(_) => Some("persistentvolumeclaims"),
        _ if !strict => None,
        VolumeSource::Projected(sources) if sources.iter().any(|source| source.service_account_token.is_some()) => {
            Some("serviceaccounts (via projected volumes)")
        }
        VolumeSource::Csi(_) => Some("csidrivers (via CSI volumes)"),
        VolumeSource::Ephemeral(_) => Some("persistentvolumeclaims (via ephemeral volumes)"),
        VolumeSource::Plugin("glusterfs", _) => Some("endpoints (via glusterFS volumes)"),
        _ => None,
    };
    let projected = items(&spec["volumes"]).iter().flat_map(|volume| items(&volume["projected"]["sources"]));
    let certificates = [("clusterTrustBundle", "clustertrustbundles"), ("podCertificate", "podcertificates")];
    let is_projected = |(key, _): &(&str, &str)| projected.clone().any(|source| source.get(key).is_some());
    Ok(whole_pod
        .into_iter()
        .find_map(|(found, what)| found.then_some(what))
        .or_else(|| pod.spec.volumes.iter().find_map(|volume| in_volume(&volume.source)))
        .or_else(|| certificates.into_iter().find(is_projected).map(|(_, what)| what)))
}
