//! The objects that the Operator Lifecycle Manager creates from a ClusterServiceVersion.

use clearance_engine::{
    Text,
    cluster::FactKind,
    model::{Meta, rbac::RBAC_GROUP, workload::WorkloadKind},
};
use compact_str::format_compact;
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::json;

use super::object::Context;
use crate::{Node, tree::ShapeError};

impl<'c> Context<'c> {
    pub(super) fn take_operator(&mut self, csv: Node<'c>) -> Result<(), ShapeError> {
        let mut owner = self.meta(csv, true)?;
        // Bundles carry this name until they are installed somewhere.
        if owner.namespace == "placeholder" {
            (owner.namespace, owner.namespace_defaulted) = (self.decoder.default_namespace.into(), true);
        }
        let listed = |key| csv.at(&["spec", "install", "spec", key]).into_iter().flat_map(Node::items);
        let named = |name: Text| Meta { name, ..owner.clone() };

        let deployment = WorkloadKind::named("Deployment").ok_or_else(|| ShapeError::custom("unknown kind"))?;
        for entry in listed("deployments") {
            self.take_workload(entry, deployment, "", named(required(entry, "name")?))?;
        }
        for (key, role, binding) in
            [("permissions", "Role", "RoleBinding"), ("clusterPermissions", "ClusterRole", "ClusterRoleBinding")]
        {
            for (index, entry) in listed(key).enumerate() {
                let account = required(entry, "serviceAccountName")?;
                let name = format_compact!("{}-{account}-{index}", owner.name);
                let grant = json!({
                    "roleRef": {"apiGroup": RBAC_GROUP, "kind": role, "name": name},
                    "subjects": [{"kind": "ServiceAccount", "namespace": owner.namespace, "name": account}],
                });
                self.push_created((RBAC_GROUP, role), named(name.clone()), entry, entry)?;
                self.push_created((RBAC_GROUP, binding), named(name), entry, &grant).map_err(ShapeError::custom)?;
                self.push_created(("", "ServiceAccount"), named(account), entry, &json!({}))
                    .map_err(ShapeError::custom)?;
            }
        }
        Ok(())
    }

    fn push_created<'de, D: Deserializer<'de>>(
        &mut self,
        (group, kind): (&str, &str),
        mut meta: Meta,
        entry: Node<'c>,
        body: D,
    ) -> Result<(), D::Error> {
        let kind = FactKind::find(group, kind).ok_or_else(|| D::Error::custom("unknown kind"))?;
        // The ClusterServiceVersion's labels are not the role's, and must not aggregate it.
        meta.labels = Default::default();
        if !kind.namespaced {
            meta.namespace = Text::default();
        }
        let origin = self.origin(entry);
        self.harvest.objects.push_fact(kind, meta, origin, body)
    }
}

fn required(entry: Node<'_>, key: &str) -> Result<Text, ShapeError> {
    let missing = || ShapeError { node: Some(entry.index()), message: format!("`{key}` is missing") };
    Text::deserialize(entry.get(key).ok_or_else(missing)?)
}
