//! Actions on roles and bindings.

use clearance_access::rbac::is_stock;
use clearance_model::{
    Object,
    edit::{Change, Edit},
    rbac::{Binding, RBAC_GROUP, Subject},
    route,
};
use serde_json::{Value, json};

use super::{PlanAction, PlanStep, PlanTarget};

/// A role or binding, as an action names it.
pub(super) fn target<T>(object: &Object<T>) -> PlanTarget {
    PlanTarget::of(&format!("{RBAC_GROUP}/v1"), object)
}

impl PlanStep {
    /// Takes the subjects at these positions out of a binding, and deletes one that has none left.
    pub(super) fn unbind(&mut self, binding: &Object<Binding>, is_removed: impl Fn(usize) -> bool) {
        let kept = binding.subjects.iter().enumerate().filter(|(position, _)| !is_removed(*position));
        let subjects: Vec<_> = kept.map(|(_, subject)| written(subject)).collect();
        // The API server brings its own bindings back.
        self.actions.push(if subjects.is_empty() && !is_stock(binding) && binding.name() != "system:node" {
            PlanAction::Delete { target: target(binding) }
        } else {
            PlanAction::merge(target(binding), json!({"subjects": subjects}))
        });
        self.edits.push(Edit { place: binding.place(route!["subjects"]), change: Change::Set(subjects.into()) });
    }
}

fn written(Subject { kind, namespace, name }: &Subject) -> Value {
    match (kind.as_str(), namespace.as_str()) {
        ("ServiceAccount", "") => json!({"kind": kind, "name": name}),
        ("ServiceAccount", _) => json!({"kind": kind, "name": name, "namespace": namespace}),
        _ => json!({"apiGroup": RBAC_GROUP, "kind": kind, "name": name}),
    }
}
