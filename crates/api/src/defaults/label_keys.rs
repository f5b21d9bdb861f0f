//! The pod's own labels, which the API server merges into the selectors that name their keys.

use clearance_cluster::Cluster;
use clearance_model::{
    data::pod_features::{AFFINITY_LABEL_KEYS, SPREAD_LABEL_KEYS},
    json::{items, text},
    json_edit::{each_mut, push},
};
use serde_json::{Value, json};

pub fn merge_label_keys(cluster: &Cluster, pod: &mut Value) {
    let labels = pod["metadata"]["labels"].clone();
    let Some(spec) = pod.get_mut("spec") else { return };
    for kind in ["/affinity/podAffinity", "/affinity/podAntiAffinity"] {
        let Some(terms) = spec.pointer_mut(kind).filter(|_| cluster.has(AFFINITY_LABEL_KEYS)) else { continue };
        each_mut(terms, "requiredDuringSchedulingIgnoredDuringExecution").for_each(|term| merge(term, &labels));
        let preferred = each_mut(terms, "preferredDuringSchedulingIgnoredDuringExecution");
        preferred.filter_map(|weighted| weighted.get_mut("podAffinityTerm")).for_each(|term| merge(term, &labels));
    }
    if cluster.has(SPREAD_LABEL_KEYS) {
        each_mut(spec, "topologySpreadConstraints").for_each(|constraint| merge(constraint, &labels));
    }
}

fn merge(term: &mut Value, labels: &Value) {
    let listed =
        [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")].into_iter().flat_map(|(field, operator)| {
            let keys = items(&term[field]).iter();
            keys.filter_map(move |key| {
                Some(json!({"key": key, "operator": operator, "values": [labels.get(text(key))?]}))
            })
        });
    let requirements: Vec<_> = listed.collect();
    if let Some(selector) = term.get_mut("labelSelector") {
        requirements.into_iter().for_each(|requirement| push(selector, "matchExpressions", requirement));
    }
}
