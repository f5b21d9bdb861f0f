//! StorageClass.

use clearance_model::{json_edit::fill, names};
use foldhash::HashSet;
use serde_json::json;

use super::KindRules;
use crate::{field::Field, update::change::Changes};

pub(super) const RULES: KindRules = KindRules {
    defaults: |_, class| fill(class, json!({"reclaimPolicy": "Delete", "volumeBindingMode": "Immediate"})),
    validate,
    update,
    ..KindRules::USUAL
};

fn validate(class: &Field<'_, '_>) {
    class.at("provisioner").required().is(names::qualified_in_any_case);
    class
        .at("parameters")
        .at_most_items(512)
        .invalid_if(class.entry("parameters", "").node.is_some(), "field can not be empty");
    if !class.at("reclaimPolicy").text().is_empty() {
        class.at("reclaimPolicy").one_of(&["Delete", "Retain"]);
    }
    class.at("volumeBindingMode").one_of(&["Immediate", "WaitForFirstConsumer"]);
    // The server takes an empty term for a repeated one.
    let mut terms = HashSet::from_iter([Vec::new()]);
    for term in class.items("allowedTopologies") {
        let (mut keys, mut pairs) = (HashSet::default(), Vec::new());
        for requirement in term.items("matchLabelExpressions") {
            let (key, mut values) = (requirement.at("key"), HashSet::default());
            key.required().is(names::qualified).unique(&mut keys, key.text());
            requirement.at("values").required();
            requirement.each("values", |value| _ = value.unique(&mut values, value.text()));
            pairs.extend(values.into_iter().map(|value| (key.text(), value)));
        }
        pairs.sort_unstable();
        term.unique(&mut terms, pairs);
    }
}

fn update(class: &Changes<'_>) {
    for key in ["parameters", "provisioner", "reclaimPolicy"] {
        class.fixed(key, &[], &format!("Forbidden: updates to {key} are forbidden."));
    }
    class.immutable(&["volumeBindingMode"]);
}
