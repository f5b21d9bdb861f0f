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
From OpenShift 4.13, a CSIDriver's label `security.openshift.io/csi-ephemeral-volume-profile` says how safe its inline
volumes are, as a Pod Security level. The default is `privileged`. A pod may mount such a volume only if its
namespace's `enforce` label is that level or a looser one: a `baseline` driver works in `baseline` and `privileged`
namespaces. A namespace without the label counts as `restricted` here, whatever Pod Security enforces. The Deployment
or other controller is refused too, and not only its pods.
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
        let command = format!("oc label --overwrite csidriver {driver} {}=restricted", inline_volumes::PROFILE_LABEL);
        stage_refusal::Help { words: "use a claim; or, if any pod may mount it".into(), command: Some(command) }
    })
}
