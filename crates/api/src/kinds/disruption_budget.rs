//! PodDisruptionBudget.

use clearance_model::names;

use super::KindRules;
use crate::{common, field::Field};

pub(super) const RULES: KindRules =
    KindRules { name: |_, name| names::path_segment(name), takes_any_finalizer: true, validate, ..KindRules::USUAL };

fn validate(budget: &Field<'_, '_>) {
    let spec = budget.at("spec");
    common::count_or_percent(&spec.at("minAvailable"), 100);
    common::count_or_percent(&spec.at("maxUnavailable"), 100);
    spec.at("maxUnavailable").invalid_if(
        spec.has("minAvailable") && spec.has("maxUnavailable"),
        "minAvailable and maxUnavailable cannot be both set",
    );
    common::label_selector(&spec.at("selector"));
    spec.at("unhealthyPodEvictionPolicy").one_of(&["AlwaysAllow", "IfHealthyBudget"]);
}
