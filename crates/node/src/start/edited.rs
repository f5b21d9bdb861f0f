//! A typed pod after some cures, in the fields that decide how its containers start.

use clearance_model::{
    Object,
    cause::{Cause, Cure},
    edit::Change,
    pod::Pod,
    route::{Route, Step},
    workload::Workload,
};
use itertools::Itertools;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

/// Positions in lists are those of `pod`, so the causes are applied from the last.
pub(super) fn edited<'c>(pod: &Pod, causes: impl IntoIterator<Item = &'c Cause>) -> Pod {
    let (mut pod, mut causes) = (pod.clone(), Vec::from_iter(causes));
    causes.sort_by(|a, b| b.route.cmp(&a.route));
    causes.dedup();
    for cause in causes {
        let (Cure::Edit { change, .. }, spec) = (&cause.cure, &mut pod.spec) else { continue };
        match &cause.route.0[..] {
            [_, Step::Key(key), rest @ ..] if key == "securityContext" => {
                change_in(&mut spec.security_context, rest, change)
            }
            [_, Step::Key(key)] if key == "volumes" => append(&mut spec.volumes, change),
            [_, Step::Key(list), Step::Index(index), Step::Key(key), rest @ ..] => {
                let container = match list.as_str() {
                    "containers" => spec.containers.get_mut(*index),
                    "initContainers" => spec.init_containers.get_mut(*index),
                    _ => None,
                };
                match (container, key.as_str(), rest) {
                    (Some(one), "securityContext", _) => change_in(&mut one.security_context, rest, change),
                    (Some(one), "volumeMounts", []) => append(&mut one.volume_mounts, change),
                    _ => {}
                }
            }
            _ => {}
        }
    }
    pod
}

/// The same for the whole `object`, which is the workload's.
pub fn edit_object(object: &mut Value, workload: &Object<Workload>, causes: &[Cause]) {
    for cause in causes.iter().sorted_by(|a, b| b.route.cmp(&a.route)).dedup() {
        if let Cure::Edit { change, .. } = &cause.cure {
            let template = workload.shape.template.iter().copied().fold(Route::default(), Route::to);
            apply(object, &template.join(&cause.route).0, change);
        }
    }
}

fn append<T: DeserializeOwned>(list: &mut Box<[T]>, change: &Change) {
    if let Change::Append(item) = change {
        *list = std::mem::take(list).into_iter().chain(T::deserialize(item).ok()).collect();
    }
}

fn change_in<T: Serialize + for<'v> Deserialize<'v>>(context: &mut T, route: &[Step], change: &Change) {
    let mut tree = serde_json::to_value(&*context).unwrap_or_default();
    if let Some(changed) = apply(&mut tree, route, change).and_then(|()| T::deserialize(&tree).ok()) {
        *context = changed;
    }
}

fn apply(node: &mut Value, route: &[Step], change: &Change) -> Option<()> {
    match (route, change) {
        ([], Change::Set(value)) => *node = value.clone(),
        ([], Change::Append(item)) => *node = node.as_array().into_iter().flatten().chain([item]).cloned().collect(),
        ([], Change::Remove) => {}
        ([Step::Key(key)], Change::Remove) => _ = node.as_object_mut()?.remove(key.as_str()),
        ([Step::Index(index)], Change::Remove) => {
            _ = node.as_array_mut().filter(|all| *index < all.len())?.remove(*index)
        }
        ([Step::Key(key), rest @ ..], _) if node.is_object() || node.is_null() => {
            apply(&mut node[key.as_str()], rest, change)?
        }
        ([Step::Index(index), rest @ ..], _) => apply(node.get_mut(*index)?, rest, change)?,
        _ => return None,
    }
    Some(())
}
