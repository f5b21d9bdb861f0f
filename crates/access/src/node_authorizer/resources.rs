//! The resources for which the Node authorizer tells one node from another. Refusals are the API server's words.

use clearance_cluster::{Table, View};
use clearance_model::{
    access_request::AccessRequest,
    data::node_features::{
        ACCOUNT_READS, CONFIG_SOURCE, POD_CERTIFICATES, RESOURCE_CLAIMS, RESOURCE_SLICES, SELECTORS, SLICE_CLEANUP,
    },
    node::OnNode,
    route,
};

use super::{NodeAccess, NodeDecision, NodePath, ReferencedKind, graph};

const READS: [&str; 3] = ["get", "list", "watch"];
const SINGLE_OBJECT_VERBS: [&str; 5] = ["get", "create", "update", "patch", "delete"];

/// The verdict, or `None` for a resource that the fixed rules decide.
pub(super) fn decide<'c>(view: View<'c>, node: &str, request: &AccessRequest<'_>) -> Option<NodeDecision<'c>> {
    let ask = Ask { view, node, request };
    Some(match (request.group, request.resource) {
        _ if request.url.is_some() => return None,
        ("", "secrets") => ask.read(ReferencedKind::Secret),
        ("", "configmaps") => ask.read(ReferencedKind::ConfigMap),
        ("", "persistentvolumeclaims") if request.subresource == "status" => ask.claim_status(),
        ("", "persistentvolumeclaims") => ask.get(|| ask.through_pods(ReferencedKind::PersistentVolumeClaim)),
        ("", "persistentvolumes") => ask.get(|| ask.through_pods(ReferencedKind::PersistentVolume)),
        ("", "serviceaccounts") => ask.service_account(),
        ("", "nodes") if view.has(SELECTORS) => ask.node(),
        ("", "pods") if view.has(SELECTORS) => ask.pod(),
        ("coordination.k8s.io", "leases") => ask.lease(),
        ("storage.k8s.io", "csinodes") => ask.csi_node(),
        ("storage.k8s.io", "volumeattachments") => ask.get(|| ask.tied(&view.cluster.facts.volume_attachments)),
        ("resource.k8s.io", "resourceclaims") if view.has(RESOURCE_SLICES) || view.has(RESOURCE_CLAIMS) => {
            ask.get(|| ask.through_pods(ReferencedKind::ResourceClaim))
        }
        ("resource.k8s.io", "resourceslices") if view.has(RESOURCE_SLICES) => ask.resource_slice(),
        ("certificates.k8s.io", "podcertificaterequests") if view.has(POD_CERTIFICATES) => ask.pod_certificate(),
        _ => return None,
    })
}

/// The kinds whose objects can tie what `request` is for to a node.
pub(crate) fn deciding_kinds(request: &AccessRequest<'_>) -> &'static [&'static str] {
    match request.resource {
        "secrets" | "persistentvolumes" => &["Pod", "PersistentVolume"],
        "configmaps" => &["Pod", "Node"],
        "pods" | "persistentvolumeclaims" | "serviceaccounts" | "resourceclaims" => &["Pod"],
        "volumeattachments" => &["VolumeAttachment"],
        "resourceslices" => &["ResourceSlice"],
        "podcertificaterequests" => &["PodCertificateRequest"],
        _ => &[],
    }
}

struct Ask<'c, 'r> {
    view: View<'c>,
    node: &'r str,
    request: &'r AccessRequest<'r>,
}

fn require(condition: bool, refusal: &'static str) -> Result<(), &'static str> {
    if condition { Ok(()) } else { Err(refusal) }
}

impl<'c> Ask<'c, '_> {
    fn read(&self, kind: ReferencedKind) -> NodeDecision<'c> {
        require(READS.contains(&self.request.verb), "can only read resources of this type")?;
        require(self.request.subresource.is_empty(), "cannot read subresource")?;
        require(!self.request.namespace.is_empty(), "can only read namespaced object of this type")?;
        self.related(|| {
            self.through_pods(kind).or_else(|| self.config_source().filter(|_| kind == ReferencedKind::ConfigMap))
        })
    }

    fn get(&self, find: impl FnOnce() -> Option<NodeAccess<'c>>) -> NodeDecision<'c> {
        require(self.request.verb == "get", "can only get individual resources of this type")?;
        require(self.request.subresource.is_empty(), "cannot get subresource")?;
        self.related(find)
    }

    fn claim_status(&self) -> NodeDecision<'c> {
        require(matches!(self.request.verb, "update" | "patch"), "can only get/update/patch this type")?;
        self.related(|| self.through_pods(ReferencedKind::PersistentVolumeClaim))
    }

    fn service_account(&self) -> NodeDecision<'c> {
        let AccessRequest { verb, subresource, name, .. } = *self.request;
        if verb == "get" && subresource.is_empty() && (self.view.has(ACCOUNT_READS) || self.view.has(POD_CERTIFICATES))
        {
            return self.read(ReferencedKind::ServiceAccount);
        }
        require(verb == "create" && !name.is_empty(), "can only create tokens for individual service accounts")?;
        require(subresource == "token", "can only create token subresource of serviceaccount")?;
        self.related(|| self.through_pods(ReferencedKind::ServiceAccount))
    }

    fn node(&self) -> NodeDecision<'c> {
        let (node, name) = (self.node, self.request.name);
        match (self.request.subresource, self.request.verb) {
            ("", "create") | ("" | "status", "update" | "patch") => Ok(NodeAccess::EveryNode),
            ("", "get" | "list" | "watch") => match name {
                _ if name == node => Ok(NodeAccess::OwnName),
                "" => Err(format!("node '{node}' cannot read all nodes, only its own Node object").into()),
                _ => Err(format!("node '{node}' cannot read '{name}', only its own Node object").into()),
            },
            _ => Err("".into()),
        }
    }

    fn pod(&self) -> NodeDecision<'c> {
        let own_pod = || {
            let pod = graph::pod(self.view, self.request.namespace, self.request.name)?;
            (pod.node_name == self.node).then_some(NodeAccess::Through(NodePath { pod, field: None, volume: None }))
        };
        match (self.request.subresource, self.request.verb) {
            ("", "list" | "watch") if self.selects_own_node() => Ok(NodeAccess::OwnName),
            ("", "list" | "watch") if self.request.name.is_empty() => {
                Err("can only list/watch pods with spec.nodeName field selector".into())
            }
            ("", "get" | "list" | "watch") => self.related(own_pod),
            ("", "create" | "delete") | ("status", "update" | "patch") | ("eviction", "create") => {
                Ok(NodeAccess::EveryNode)
            }
            _ => Err("".into()),
        }
    }

    fn lease(&self) -> NodeDecision<'c> {
        let AccessRequest { verb, namespace, .. } = *self.request;
        require(SINGLE_OBJECT_VERBS.contains(&verb), "can only get, create, update, patch, or delete a node lease")?;
        require(namespace == "kube-node-lease", "can only access leases in the \"kube-node-lease\" system namespace")?;
        self.namesake("can only access node lease with the same name as the requesting node")
    }

    fn csi_node(&self) -> NodeDecision<'c> {
        let AccessRequest { verb, subresource, .. } = *self.request;
        require(SINGLE_OBJECT_VERBS.contains(&verb), "can only get, create, update, patch, or delete a CSINode")?;
        require(subresource.is_empty(), "cannot authorize CSINode subresources")?;
        self.namesake("can only access CSINode with the same name as the requesting node")
    }

    fn resource_slice(&self) -> NodeDecision<'c> {
        require(self.request.subresource.is_empty(), "cannot authorize ResourceSlice subresources")?;
        match self.request.verb {
            "create" => Ok(NodeAccess::EveryNode),
            "get" | "update" | "patch" | "delete" => {
                self.related(|| self.tied(&self.view.cluster.facts.resource_slices))
            }
            "deletecollection" if !self.view.has(SLICE_CLEANUP) => Err("".into()),
            "list" | "watch" | "deletecollection" if !self.view.has(SELECTORS) => Ok(NodeAccess::EveryNode),
            "list" | "watch" | "deletecollection" if self.selects_own_node() => Ok(NodeAccess::OwnName),
            "list" | "watch" | "deletecollection" => {
                Err("can only list/watch/deletecollection resourceslices with nodeName field selector".into())
            }
            _ => Err("only the following verbs are allowed for a ResourceSlice: \
                      get, watch, list, create, update, patch, delete, deletecollection"
                .into()),
        }
    }

    fn pod_certificate(&self) -> NodeDecision<'c> {
        let AccessRequest { verb, subresource, .. } = *self.request;
        require(subresource.is_empty(), "nodes may not access the status subresource of PodCertificateRequests")?;
        match verb {
            "create" => Ok(NodeAccess::EveryNode),
            "get" => self.related(|| self.tied(&self.view.cluster.facts.pod_certificate_requests)),
            "list" | "watch" if self.selects_own_node() => Ok(NodeAccess::OwnName),
            "list" | "watch" => Err("can only list/watch podcertificaterequests with nodeName field selector".into()),
            _ => Err(format!("nodes may not {verb} podcertificaterequests").into()),
        }
    }

    /// A create request has no name yet, so NodeRestriction checks that one.
    fn namesake(&self, refusal: &'static str) -> NodeDecision<'c> {
        if self.request.verb == "create" {
            return Ok(NodeAccess::EveryNode);
        }
        require(self.request.name == self.node, refusal)?;
        Ok(NodeAccess::OwnName)
    }

    fn related(&self, find: impl FnOnce() -> Option<NodeAccess<'c>>) -> NodeDecision<'c> {
        require(!self.request.name.is_empty(), "No Object name found")?;
        find().ok_or_else(|| format!("no relationship found between node '{}' and this object", self.node).into())
    }

    fn through_pods(&self, kind: ReferencedKind) -> Option<NodeAccess<'c>> {
        graph::path(self.view, self.node, kind, self.request.namespace, self.request.name).map(NodeAccess::Through)
    }

    fn tied(&self, table: &Table<OnNode>) -> Option<NodeAccess<'c>> {
        let object = table.get(None, self.request.namespace, self.request.name)?;
        let tie = || NodeAccess::Tied(Box::new((object.full_name(), object.place(route!["spec", "nodeName"]))));
        (object.spec.node_name == self.node).then(tie)
    }

    fn config_source(&self) -> Option<NodeAccess<'c>> {
        let node = self.view.has(CONFIG_SOURCE).then(|| self.view.facts.nodes.get(None, "", self.node))??;
        let source = node.spec.config_source.config_map.as_ref()?;
        let tie = || NodeAccess::Tied(Box::new((node.full_name(), node.place(route!["spec", "configSource"]))));
        (source.namespace == self.request.namespace && source.name == self.request.name).then(tie)
    }

    fn selects_own_node(&self) -> bool {
        self.request.selected_nodes.iter().any(|selected| selected == self.node)
    }
}
