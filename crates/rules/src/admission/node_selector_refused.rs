//! A pod's node selector contradicts its namespace's.

use clearance_admission::stages::node_selector;

use super::stage_refusal;
use crate::finding::{Check, Property, Rule, Severity};

macro_rules! example {
    ($zone:literal) => {
        concat!(
            "
apiVersion: v1
kind: Namespace
metadata: {name: shop, annotations: {openshift.io/node-selector: zone=east}}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  nodeSelector: {zone: ",
            $zone,
            "}
  containers: [{name: web, image: web}]
"
        )
    };
}

pub static RULE: Rule = Rule {
    name: "node-selector-refused",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "A pod's node selector contradicts its namespace's",
    explanation: "\
On OpenShift, and where the API server enables the `PodNodeSelector` plugin, the node selector in a namespace's
annotation is added to each of its pods. A pod whose own `nodeSelector` has a different value for one of those labels
is refused.
",
    flags: &["--platform", "openshift"],
    bad: example!("west"),
    good: example!("east"),
    check: Check::Cluster(|survey| {
        stage_refusal::findings(&RULE, survey, node_selector::NAME, |_, _| {
            "remove the label from `nodeSelector`".into()
        })
    }),
};
