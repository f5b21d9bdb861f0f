//! IngressClass.

use clearance_model::{json_edit::fill, names};
use serde_json::json;

use super::{KindRules, ingress};
use crate::field::Field;

pub(super) const RULES: KindRules = KindRules {
    defaults: |_, class| {
        class.pointer_mut("/spec/parameters").into_iter().for_each(|own| fill(own, json!({"scope": "Cluster"})))
    },
    validate,
    update: |class| class.immutable(&["spec.controller"]),
    ..KindRules::USUAL
};

fn validate(class: &Field<'_, '_>) {
    let controller = class.at("spec.controller");
    controller.required().is(names::domain_prefixed_path).at_most_bytes(controller.text().len(), 250);
    let Some(parameters) = class.get("spec.parameters") else { return };
    ingress::reference(&parameters);
    let is_namespaced = parameters.at("scope").one_of(&["Cluster", "Namespace"]).text() == "Namespace";
    (parameters.at("namespace").is(names::dns_label))
        .required_if(is_namespaced, "`parameters.scope` is set to 'Namespace'")
        .forbidden_if(!is_namespaced, "`parameters.scope` is set to 'Cluster'");
}
