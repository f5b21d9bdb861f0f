//! The NodeRestriction admission plugin: a kubelet writes only its own Node, and its own pods' status.
//!
//! Refusals are the API server's words.

mod node;
mod pod;
mod pod_certificate;
mod token;

use clearance_access::authorization::{Decision, authorize};
use clearance_api::equality::same_except;
use clearance_cluster::View;
use clearance_model::{
    Object,
    access_request::AccessRequest,
    certificate::requested_common_name,
    data::node_features::{EXPANSION_RECOVERY, OWN_CERTIFICATE, RESOURCE_SLICES},
    json::{items, text},
    node::NODE_USER_PREFIX,
    review::{AdmissionRequest, Operation},
};
use serde_json::Value;

use super::api_error::{ApiError, require};
use crate::api_error::required_old;

type NodeWriteResult = Result<(), ApiError>;

/// A write, and the node that makes it.
#[derive(Clone, Copy)]
struct NodeWrite<'w> {
    view: View<'w>,
    node: &'w str,
    write: &'w AdmissionRequest,
}

/// Whether the plugin admits `write`. It restricts nobody but nodes.
pub fn admit(view: View<'_>, write: &AdmissionRequest) -> Result<(), ApiError> {
    let Some(node) = write.user.as_node().filter(|_| write.operation != Operation::Connect) else { return Ok(()) };
    require(!node.is_empty(), || format!("could not determine node from user {:?}", write.user.name))?;
    let request = NodeWrite { view, node, write };
    match (write.resource.group.as_str(), write.resource.resource.as_str()) {
        ("", "pods") => pod::admit(request),
        ("", "nodes") => node::admit(request),
        ("", "serviceaccounts") => token::admit(request),
        ("", "persistentvolumeclaims") => request.claim_status(),
        ("coordination.k8s.io", "leases") => request.lease(),
        ("storage.k8s.io", "csinodes") => request.namesake("CSINode"),
        ("resource.k8s.io", "resourceslices") if view.has(RESOURCE_SLICES) => request.resource_slice(),
        ("certificates.k8s.io", "certificatesigningrequests") if view.has(OWN_CERTIFICATE) => request.certificate(),
        ("certificates.k8s.io", "podcertificaterequests") => pod_certificate::admit(request),
        _ => Ok(()),
    }
}

/// The rest of the verdict on a new mirror pod, where [`admit`] stopped at a Node that the facts lack.
pub(crate) fn admit_past_owner(view: View<'_>, write: &AdmissionRequest) -> Result<(), ApiError> {
    pod::isolated(NodeWrite { view, node: write.user.as_node().unwrap_or_default(), write })
}

impl NodeWrite<'_> {
    fn old(&self) -> Result<&Value, ApiError> {
        required_old(Some(&self.write.old_object))
    }

    fn only(self, operation: Operation) -> NodeWriteResult {
        require(self.write.operation == operation, || self.unexpected_operation())
    }

    fn unexpected_operation(self) -> String {
        format!("unexpected operation \"{}\"", self.write.operation)
    }

    fn claim_status(self) -> NodeWriteResult {
        require(self.write.subresource == "status", || "may only update PVC status".into())?;
        self.only(Operation::Update)?;
        let mut writable = vec!["/apiVersion", "/kind", "/metadata/resourceVersion", "/metadata/managedFields"];
        writable.extend(["/status/capacity", "/status/conditions"]);
        if self.view.has(EXPANSION_RECOVERY) {
            writable.extend(["/status/allocatedResources", "/status/allocatedResourceStatuses"]);
        }
        require(same_except(self.old()?, &self.write.object, &writable), || {
            format!(
                "node {:?} is not allowed to update fields other than status.quantity and status.conditions",
                self.node
            )
        })
    }

    fn lease(self) -> NodeWriteResult {
        require(self.write.namespace == "kube-node-lease", || {
            "can only access leases in the \"kube-node-lease\" system namespace".into()
        })?;
        self.namesake("node lease")
    }

    fn namesake(self, what: &str) -> NodeWriteResult {
        require(self.write.name() == self.node, || {
            format!("can only access {what} with the same name as the requesting node")
        })
    }

    fn resource_slice(self) -> NodeWriteResult {
        let (verb, slice) = match self.write.operation {
            Operation::Create => ("create", &self.write.object),
            Operation::Delete => ("delete", self.old()?),
            _ => return Ok(()),
        };
        require(slice["spec"]["nodeName"] == self.node, || {
            format!("can only {verb} ResourceSlice with the same NodeName as the requesting node")
        })
    }

    fn certificate(self) -> NodeWriteResult {
        let spec = &self.write.object["spec"];
        let signers = ["kubernetes.io/kubelet-serving", "kubernetes.io/kube-apiserver-client-kubelet"];
        if self.write.operation != Operation::Create
            || !signers.contains(&text(&spec["signerName"]))
            || self.view.control_plane.gate("AllowInsecureKubeletCertificateSigningRequests") == Some(true)
        {
            return Ok(());
        }
        let name = requested_common_name(text(&spec["request"]))
            .ok_or_else(|| ApiError::Forbidden("unable to parse csr".into()))?;
        require(name.strip_prefix(NODE_USER_PREFIX) == Some(self.node), || {
            format!("can only create a node CSR with CN={NODE_USER_PREFIX}{}", self.node)
        })
    }

    /// Whether the node has a verb that exists only to lift one of this plugin's limits, for one service account.
    fn is_granted(self, verb: &str, resource: &str, account: &str) -> Result<bool, ApiError> {
        let AdmissionRequest { resource: written, namespace, user, .. } = self.write;
        let request = AccessRequest {
            verb,
            group: &written.group,
            resource,
            namespace,
            name: account,
            ..AccessRequest::default()
        };
        match authorize(self.view, user, &request) {
            Decision::Allowed(_) => Ok(true),
            Decision::Refused(_) => Ok(false),
            Decision::Unknown(authorizer) => Err(ApiError::undecided(&authorizer)),
        }
    }
}

/// The first refusal. One that is certain beats an earlier doubt.
fn all_of(verdicts: impl IntoIterator<Item = NodeWriteResult>) -> NodeWriteResult {
    let refusals = verdicts.into_iter().filter_map(Result::err);
    refusals.min_by_key(|refusal| matches!(refusal, ApiError::Unknown(_))).map_or(Ok(()), Err)
}

/// Requires that a reference has the UID of `object`, which has none when it comes from a manifest.
fn require_uid<T>(claimed: &str, object: &Object<T>, refusal: impl FnOnce(&str) -> String) -> NodeWriteResult {
    match object.meta.uid.as_str() {
        "" => Err(ApiError::Unknown(format!("{} has no `metadata.uid` among the facts", object.full_name()))),
        recorded => require(claimed == recorded, || refusal(recorded)),
    }
}
