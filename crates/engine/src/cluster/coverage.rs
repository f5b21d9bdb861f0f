//! How much of a live cluster the facts hold.

use super::Cluster;
use crate::model::snapshot::{Forbidden, Snapshot};

/// The kinds that RBAC reads.
pub const RBAC_KINDS: [&str; 4] = ["ClusterRoleBinding", "ClusterRole", "RoleBinding", "Role"];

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
        self.snapshot().is_some() && self.forbidden(&[kind], namespace).is_none()
    }
}
