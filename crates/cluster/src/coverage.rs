//! How much of a live cluster the facts hold.

use clearance_model::{
    snapshot::{Forbidden, Snapshot},
    workload::WorkloadKind,
};

use super::Cluster;

/// The kinds that RBAC reads.
pub const RBAC_KINDS: [&str; 4] = ["ClusterRoleBinding", "ClusterRole", "RoleBinding", "Role"];

/// The annotation of a snapshot's head that names the kinds which were asked for, with commas between them. A snapshot
/// without it has those of [`IN_EVERY_SNAPSHOT`].
pub const LISTED_ANNOTATION: &str = "clearance.dev/listed";

/// The annotation of a snapshot's head that names the API versions which the cluster serves, with commas between them.
pub const API_VERSIONS_ANNOTATION: &str = "clearance.dev/api-versions";

/// Among the kinds that a snapshot names, this stands for those of all policy engines.
pub const LISTED_POLICIES: &str = "policies";

/// Beside the workloads, the kinds that a snapshot has even if it does not name them.
const IN_EVERY_SNAPSHOT: [&str; 19] = [
    "Snapshot",
    "Namespace",
    "ServiceAccount",
    "PodSecurityConfiguration",
    "SecurityContextConstraints",
    "PodSecurityPolicy",
    "Role",
    "ClusterRole",
    "RoleBinding",
    "ClusterRoleBinding",
    "CustomResourceDefinition",
    "Node",
    "VolumeAttachment",
    "ResourceSlice",
    "PodCertificateRequest",
    "PersistentVolumeClaim",
    "PersistentVolume",
    "StorageClass",
    "CSIDriver",
];

impl Cluster {
    /// What the live cluster said about itself, if the facts come from one.
    pub fn snapshot(&self) -> Option<&Snapshot> {
        self.facts.snapshots.definitions().last().map(|object| &object.body)
    }

    /// The first of `kinds` that could not be listed in `namespace`, or across the cluster if that is empty.
    pub fn forbidden(&self, kinds: &[&str], namespace: &str) -> Option<&Forbidden> {
        let lacks = |entry: &&Forbidden| kinds.contains(&&*entry.kind) && entry.except.as_deref() != Some(namespace);
        self.snapshot()?.forbidden.iter().find(lacks)
    }

    /// The first kind that RBAC reads for a request in `namespace` and that could not be listed.
    pub fn forbidden_rbac(&self, namespace: &str) -> Option<&Forbidden> {
        self.forbidden(if namespace.is_empty() { &RBAC_KINDS[..2] } else { &RBAC_KINDS }, namespace)
    }

    /// Whether the facts hold every object of `kind` in `namespace`, so that no built-in one is assumed.
    pub fn has_listed(&self, kind: &str, namespace: &str) -> bool {
        self.has_asked_for(kind) && self.forbidden(&[kind], namespace).is_none()
    }

    /// Whether the facts come from a listing that asked for `kind`.
    pub fn has_asked_for(&self, kind: &str) -> bool {
        self.facts.snapshots.definitions().last().is_some_and(|head| {
            let mut listed = head.meta.annotations.get(LISTED_ANNOTATION).unwrap_or_default().split(',');
            IN_EVERY_SNAPSHOT.contains(&kind) || WorkloadKind::named(kind).is_some() || listed.any(|name| name == kind)
        })
    }
}
