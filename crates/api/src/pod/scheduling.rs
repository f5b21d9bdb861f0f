//! The fields of a pod that say where it runs.

use clearance_model::{
    data::{
        pod_features::{AFFINITY_LABEL_KEYS, COMPARING_TOLERATIONS, SPREAD_LABEL_KEYS},
        validation_features::SPREAD_SELECTOR,
    },
    names,
};
use foldhash::HashSet;

use crate::{common, field::Field};

const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
pub(crate) const PREEMPTION_POLICIES: &[&str] = &["PreemptLowerPriority", "Never"];

pub(super) fn validate(spec: &Field<'_, '_>) {
    spec.at("nodeName").is(names::dns_subdomain);
    spec.at("priorityClassName").is(names::dns_subdomain);
    spec.at("preemptionPolicy").one_of(PREEMPTION_POLICIES);
    common::labels(spec, "nodeSelector");
    spec.each("tolerations", toleration);
    spec.with("affinity", affinity);
    let (mut gates, mut topologies) = (HashSet::default(), HashSet::default());
    spec.each("schedulingGates", |gate| {
        _ = gate.at("name").required().is(names::qualified).unique(&mut gates, gate.at("name").text())
    });
    for constraint in spec.items("topologySpreadConstraints") {
        constraint.at("maxSkew").required().at_least(1);
        let key = constraint.at("topologyKey").required().text();
        let action = constraint.at("whenUnsatisfiable").required().one_of(&["DoNotSchedule", "ScheduleAnyway"]).text();
        constraint.unique(&mut topologies, (key, action));
        constraint
            .at("minDomains")
            .at_least(1)
            .forbidden_if(action != "DoNotSchedule", "can only use minDomains if whenUnsatisfiable=DoNotSchedule");
        constraint.at("nodeAffinityPolicy").one_of(&["Honor", "Ignore"]);
        constraint.at("nodeTaintsPolicy").one_of(&["Honor", "Ignore"]);
        if constraint.cluster_has(SPREAD_SELECTOR) {
            common::label_selector(&constraint.at("labelSelector"));
            label_keys(&constraint, "matchLabelKeys");
            for key in constraint.items("matchLabelKeys").filter(|key| !key.cluster_has(SPREAD_LABEL_KEYS)) {
                key.invalid_if(
                    uses(&constraint, key.text()) != (0, 0),
                    "exists in both matchLabelKeys and labelSelector",
                );
            }
        }
    }
}

pub(crate) fn toleration(toleration: &Field<'_, '_>) {
    let (key, operator, value) = (toleration.at("key"), toleration.at("operator"), toleration.at("value"));
    key.is(names::qualified);
    let effect = toleration.at("effect");
    effect.one_of(&["NoSchedule", "PreferNoSchedule", "NoExecute"]);
    effect.invalid_if(
        toleration.has("tolerationSeconds") && effect.text() != "NoExecute",
        "effect must be 'NoExecute' when `tolerationSeconds` is set",
    );
    let all = ["Equal", "Exists", "Gt", "Lt"];
    match operator.one_of(if operator.cluster_has(COMPARING_TOLERATIONS) { &all } else { &all[..2] }).text() {
        "Exists" => value.invalid_if(value.is_set(), "value must be empty when `operator` is 'Exists'"),
        _ if !key.is_set() => operator.invalid_if(true, "operator must be Exists when `key` is empty"),
        _ => value.is(names::label_value),
    };
}

fn affinity(affinity: &Field<'_, '_>) {
    let weigh = |weighted: &Field<'_, '_>| _ = weighted.at("weight").required().between(1, 100);
    let nodes = affinity.at("nodeAffinity");
    nodes.with(REQUIRED, common::node_selector);
    for weighted in nodes.items(PREFERRED) {
        weigh(&weighted);
        common::node_term(&weighted.at("preference"), false);
    }
    for pods in ["podAffinity", "podAntiAffinity"].into_iter().filter_map(|key| affinity.get(key)) {
        pods.each(REQUIRED, pod_term);
        for weighted in pods.items(PREFERRED) {
            weigh(&weighted);
            pod_term(&weighted.at("podAffinityTerm"));
        }
    }
}

fn pod_term(term: &Field<'_, '_>) {
    term.at("topologyKey").required().is(names::qualified);
    common::label_selector(&term.at("labelSelector"));
    common::label_selector(&term.at("namespaceSelector"));
    term.each("namespaces", |name| _ = name.is(names::dns_label));
    if term.cluster_has(AFFINITY_LABEL_KEYS) {
        label_keys(term, "matchLabelKeys");
        label_keys(term, "mismatchLabelKeys");
        for key in term.items("matchLabelKeys") {
            let is_twice = term.items("mismatchLabelKeys").any(|other| other.text() == key.text());
            key.invalid_if(is_twice, "exists in both matchLabelKeys and mismatchLabelKeys");
        }
    }
}

fn label_keys(term: &Field<'_, '_>, list: &str) {
    term.at(list).forbidden_if(!term.has("labelSelector"), "must not be specified when labelSelector is not set");
    term.each(list, |key| _ = key.is(names::qualified));
}

/// How often a term's selector names `key`, among its labels and its expressions.
fn uses(term: &Field<'_, '_>, key: &str) -> (usize, usize) {
    let expressions = term.items("labelSelector.matchExpressions").filter(|one| one.at("key").text() == key).count();
    (term.entry("labelSelector.matchLabels", key).is_set().into(), expressions)
}
