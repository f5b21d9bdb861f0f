//! PriorityClass.

use clearance_model::json_edit::fill;
use serde_json::json;

use super::KindRules;
use crate::{field::Field, pod::scheduling::PREEMPTION_POLICIES, update::change::Changes};

pub(super) const RULES: KindRules = KindRules {
    defaults: |_, class| fill(class, json!({"preemptionPolicy": "PreemptLowerPriority"})),
    validate,
    update,
    ..KindRules::USUAL
};

const OF_THE_SYSTEM: [(&str, i64); 2] =
    [("system-node-critical", 2_000_001_000), ("system-cluster-critical", 2_000_000_000)];

fn validate(class: &Field<'_, '_>) {
    let (name, value) = (class.at("metadata.name"), class.at("value"));
    let is_built_in =
        OF_THE_SYSTEM.contains(&(name.text(), value.number().unwrap_or(0))) && !class.at("globalDefault").is_true();
    name.forbidden_if(
        name.text().starts_with("system-") && !is_built_in,
        "priority class names with 'system-' prefix are reserved for system use only",
    );
    value.forbidden_if(
        value.number() > Some(1_000_000_000) && !is_built_in,
        "maximum allowed value of a user defined priority is 1000000000",
    );
    class.at("preemptionPolicy").one_of(PREEMPTION_POLICIES);
}

fn update(class: &Changes<'_>) {
    class.fixed("value", &[], "Forbidden: may not be changed in an update.");
    class.immutable(&["preemptionPolicy"]);
}
