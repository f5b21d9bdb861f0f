//! A pod has a toleration that its namespace does not allow.

use clearance_admission::stages::toleration_restriction;

use super::stage_refusal;
use crate::finding::{Check, Property, Rule, Severity};

macro_rules! example {
    ($effect:literal) => {
        concat!(
            r#"
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  annotations:
    scheduler.alpha.kubernetes.io/tolerationsWhitelist: '[{"operator": "Exists", "effect": "NoExecute"}]'
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  tolerations: [{key: gpu, operator: Exists, effect: "#,
            $effect,
            "}]
  containers: [{name: web, image: web}]
"
        )
    };
}

pub static RULE: Rule = Rule {
    name: "toleration-refused",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "A pod has a toleration that its namespace does not allow",
    explanation: "\
On OpenShift, and where the API server's flags turn on `PodTolerationRestriction`, a namespace's annotation can list the
tolerations that its pods may have. The list must also cover those that the cluster adds: `not-ready` and `unreachable`
for every pod, `memory-pressure` for a pod with requests or limits, and several more for the pod of a DaemonSet.
",
    flags: &["--platform", "openshift"],
    bad: example!("NoSchedule"),
    good: example!("NoExecute"),
    check: Check::Cluster(|survey| {
        stage_refusal::findings(&RULE, survey, toleration_restriction::NAME, |_, _| {
            "make the namespace's annotation a JSON list that covers each toleration, those that the cluster adds too"
                .into()
        })
    }),
};
