//! The objects that the Operator Lifecycle Manager creates from a ClusterServiceVersion.

use clearance_model::{
    Meta, Object, Text, fact_kinds::FactKind, operators::OperatorPermission, rbac::RBAC_GROUP, workload::WorkloadKind,
};
use compact_str::format_compact;
use serde::{Deserialize, de::Error};
use serde_json::json;

use super::object::PieceContext;
use crate::{Node, Value, tree::ShapeError};

impl<'c> PieceContext<'c> {
    pub(super) fn take_operator(&mut self, csv: Node<'c>) -> Result<(), ShapeError> {
        let mut owner = self.meta(csv, true)?;
        // Bundles carry this name until they are installed somewhere.
        if owner.namespace == "placeholder" {
            (owner.namespace, owner.namespace_defaulted) = (self.decoder.default_namespace.into(), true);
        }
        let listed = |key| csv.at(&["spec", "install", "spec", key]).into_iter().flat_map(Node::items);
        // What OLM creates is new, even where the ClusterServiceVersion is stored.
        let named = |name: Text| Meta { name, uid: Text::default(), ..owner.clone() };

        let deployment = WorkloadKind::named("Deployment").ok_or_else(|| ShapeError::custom("unknown kind"))?;
        // OLM copies its annotations to the pods, over their own.
        for entry in listed("deployments") {
            self.take_workload(entry, deployment, "", named(required(entry, "name")?), &owner.annotations)?;
        }
        let modes = csv.at(&["spec", "installModes"]).into_iter().flat_map(Node::items);
        let modes = modes.filter(|mode| mode.get("supported").is_some_and(|flag| flag.value() == Value::Bool(true)));
        let is_only_global = modes.map(|mode| mode.get("type").and_then(Node::as_str)).eq([Some("AllNamespaces")]);
        for (key, role, binding) in
            [("permissions", "Role", "RoleBinding"), ("clusterPermissions", "ClusterRole", "ClusterRoleBinding")]
        {
            for (index, entry) in listed(key).enumerate() {
                let account = required(entry, "serviceAccountName")?;
                let name = format_compact!("{}-{account}-{index}", owner.name);

                let subject = json!({"kind": "ServiceAccount", "namespace": owner.namespace, "name": account});
                let grant = json!({"roleRef": {"kind": role, "name": name}, "subjects": [subject]});
                if key == "permissions" {
                    let (meta, origin) = (named(name.clone()), self.origin(entry));
                    let body = OperatorPermission { is_only_global };
                    self.decoded.objects.operator_permissions.push(Object { kind: role, meta, origin, body });
                }
                self.push_created((RBAC_GROUP, role), named(name.clone()), entry, None)?;
                self.push_created((RBAC_GROUP, binding), named(name), entry, Some(&grant))?;
                self.push_created(("", "ServiceAccount"), named(account), entry, Some(&json!({})))?;
            }
        }
        Ok(())
    }

    /// Without a `body`, the entry is the body.
    fn push_created(
        &mut self,
        (group, kind): (&str, &str),
        mut meta: Meta,
        entry: Node<'c>,
        body: Option<&serde_json::Value>,
    ) -> Result<(), ShapeError> {
        let kind = FactKind::find(group, kind).ok_or_else(|| ShapeError::custom("unknown kind"))?;
        // The ClusterServiceVersion's labels are not the role's, and must not aggregate it.
        meta.labels = Default::default();
        if !kind.namespaced {
            meta.namespace = Text::default();
        }
        let origin = self.origin(entry);
        match body {
            Some(body) => self.decoded.objects.push_json_fact(kind, meta, origin, body),
            None => self.decoded.objects.push_fact(kind, meta, origin, entry),
        }
    }
}

fn required(entry: Node<'_>, key: &str) -> Result<Text, ShapeError> {
    let missing = || ShapeError { node: Some(entry.index()), message: format!("`{key}` is missing") };
    Text::deserialize(entry.get(key).ok_or_else(missing)?)
}
