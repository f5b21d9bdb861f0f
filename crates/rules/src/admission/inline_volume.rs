//! OpenShift refuses an inline CSI volume.

use clearance_admission::stages::inline_volumes;
use clearance_model::wording::shell_word;

use super::stage_refusal;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "inline-volume-refused",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "OpenShift refuses an inline CSI volume in this namespace",
    explanation: "\
From 4.13 on, a CSIDriver's label `security.openshift.io/csi-ephemeral-volume-profile` names the strictest level at
which pods may mount its inline volumes. With no label that is `privileged`. The namespace's `enforce` label must be as
loose, and without one it counts as `restricted`, whatever Pod Security enforces. Controllers are refused too.
",
    flags: &["--platform", "openshift"],
    bad: "
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: secrets.example
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  volumes: [{name: keys, csi: {driver: secrets.example}}]
  containers: [{name: web, image: web}]
",
    good: "
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata:
  name: secrets.example
  labels: {security.openshift.io/csi-ephemeral-volume-profile: restricted}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  volumes: [{name: keys, csi: {driver: secrets.example}}]
  containers: [{name: web, image: web}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    stage_refusal::findings(&RULE, survey, inline_volumes::NAME, |_, denial| {
        let driver = shell_word(denial.policy.as_deref().unwrap_or_default());
        format!(
            "use a claim; or, if any pod may mount it: oc label --overwrite csidriver {driver} {}=restricted",
            inline_volumes::PROFILE_LABEL
        )
    })
}
