//! An object is created in a namespace that is being deleted.

use clearance_admission::stages::namespace_lifecycle;

use super::stage_refusal;
use crate::finding::{Check, Property, Rule, Severity};

macro_rules! example {
    ($phase:literal) => {
        concat!(
            "
apiVersion: v1
kind: Namespace
metadata: {name: shop, uid: 5c1f}
status: {phase: ",
            $phase,
            "}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  containers: [{name: web, image: web}]
"
        )
    };
}

pub static RULE: Rule = Rule {
    name: "namespace-terminating",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "An object is created in a namespace that is being deleted",
    explanation: "\
The API server creates nothing in a namespace whose phase is `Terminating`. Applying the Namespace again does not stop
the deletion. The phase is read from a live cluster, a snapshot or `--with`.
",
    flags: &[],
    bad: example!("Terminating"),
    good: example!("Active"),
    check: Check::Cluster(|survey| {
        stage_refusal::findings(&RULE, survey, namespace_lifecycle::NAME, |_, _| {
            "wait until the namespace is gone, and create it again; its `status.conditions` say what holds it up".into()
        })
    }),
};
