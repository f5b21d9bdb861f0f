//! Edits, applied to a document as data.

use clearance_model::{
    edit::{Change, Edit},
    route::Step,
};
use foldhash::HashMap;
use serde_json::{Value, json};

use crate::{Node, Tree};

/// The fields that mean the same when empty as when absent, and go with their last entry.
const PRUNED: [&str; 6] =
    ["securityContext", "seLinuxOptions", "capabilities", "supplementalGroups", "annotations", "metadata"];

/// Applies `edits` to `roots`, the values of `tree`. Every route refers to the document as it was.
pub(super) fn apply(tree: &Tree<'_>, roots: &mut [Value], edits: &[&Edit]) -> Option<()> {
    let root_nodes: Vec<Node<'_>> = tree.roots().collect();
    let mut objects = HashMap::default();
    let mut removals = Vec::new();
    for edit in edits {
        let index = edit.place.origin.node;
        let root = root_nodes.partition_point(|root| root.index() <= index).checked_sub(1)?;
        let object = tree.node(index)?;
        let route =
            objects.entry(index).or_insert_with(|| root_nodes[root].route_to(object)).clone().join(&edit.place.route);
        match &edit.change {
            Change::Set(value) => *reach(&mut roots[root], &route.0)? = value.clone(),
            Change::Append(value) => {
                let list = reach(&mut roots[root], &route.0)?;
                let items = or_empty(list, json!([])).as_array_mut()?;
                items.extend((!items.contains(value)).then(|| value.clone()));
            }
            Change::Remove => removals.push((root, route)),
        }
    }
    // From the end, so that no removal shifts the position that another names.
    removals.sort();
    removals.dedup();
    for (root, route) in removals.into_iter().rev() {
        remove(&mut roots[root], &route.0);
    }
    Some(())
}

fn or_empty(value: &mut Value, empty: Value) -> &mut Value {
    if value.is_null() {
        *value = empty;
    }
    value
}

/// The value at the end of `steps`, with the mappings on the way created.
fn reach<'v>(value: &'v mut Value, steps: &[Step]) -> Option<&'v mut Value> {
    steps.iter().try_fold(value, |value, step| match step {
        Step::Key(key) => Some(or_empty(value, json!({})).as_object_mut()?.entry(key.as_str()).or_insert(Value::Null)),
        Step::Index(index) => value.get_mut(index),
    })
}

/// Returns whether the removal left `value` empty.
fn remove(value: &mut Value, steps: &[Step]) -> bool {
    match (value, steps) {
        (Value::Object(fields), [Step::Key(key), rest @ ..]) => {
            let Some(inner) = fields.get_mut(key.as_str()) else { return fields.is_empty() };
            if rest.is_empty() || (remove(inner, rest) && PRUNED.contains(&key.as_str())) {
                fields.shift_remove(key.as_str());
            }
            fields.is_empty()
        }
        (Value::Array(items), [Step::Index(index), rest @ ..]) if *index < items.len() => {
            if rest.is_empty() {
                items.remove(*index);
            } else {
                remove(&mut items[*index], rest);
            }
            items.is_empty()
        }
        _ => false,
    }
}
