//! What a kubelet may write to a Node.

use clearance_api::equality::same;
use clearance_model::{
    data::node_features::{NODE_OWNERS, is_reserved_label},
    review::Operation,
};
use itertools::Itertools;
use serde_json::Value;

use super::{NodeWrite, NodeWriteResult};
use crate::api_error::{require, required_old};

pub(super) fn admit(NodeWrite { view, node, write }: NodeWrite<'_>) -> NodeWriteResult {
    let refusal = |what: &str| format!("node {node:?} is not allowed to {what}");
    require(write.name() == node, || refusal(&format!("modify node {:?}", write.name())))?;
    let (new, source) = (&write.object, &write.object["spec"]["configSource"]);
    match write.operation {
        Operation::Create => {
            require(source.is_null(), || refusal("create pods with a non-nil configSource"))?;
            let labels = forbidden_changes(&Value::Null, new);
            require(labels.is_empty(), || refusal(&format!("set the following labels: {labels}")))
        }
        Operation::Update => {
            let old = required_old(Some(&write.old_object))?;
            let kept = |part: &str, field: &str| same(&old[part][field], &new[part][field]);
            require(source.is_null() || kept("spec", "configSource"), || {
                refusal("update configSource to a new non-nil configSource")
            })?;
            require(kept("spec", "taints"), || refusal("modify taints"))?;
            require(!view.has(NODE_OWNERS) || kept("metadata", "ownerReferences"), || {
                refusal("modify ownerReferences")
            })?;
            let labels = forbidden_changes(old, new);
            require(labels.is_empty(), || format!("is not allowed to modify labels: {labels}"))
        }
        Operation::Delete | Operation::Connect => Ok(()),
    }
}

/// The labels that differ and that could steer workloads to the node, separated by commas.
fn forbidden_changes(old: &Value, new: &Value) -> String {
    let [old, new] = [old, new].map(|node| &node["metadata"]["labels"]);
    let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(|labels| labels.keys());
    keys.filter(|key| old[key] != new[key] && is_reserved_label(key)).sorted().dedup().join(", ")
}
