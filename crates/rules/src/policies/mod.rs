//! Rules on what the cluster's own policies say: admission policies, Kyverno and Gatekeeper.

mod audit;
pub mod invalid;
pub(crate) mod new_refusal;
mod objection;
pub mod refused;
mod server_differs;
mod unknown;

use crate::finding::Rule;

pub(crate) static RULES: &[&Rule] =
    &[&refused::RULE, &audit::RULE, &unknown::RULE, &invalid::RULE, &new_refusal::RULE, &server_differs::RULE];

/// A policy that wants the label `team` on pods, with this binding, and a pod with this metadata.
macro_rules! example {
    ($binding:literal, $metadata:literal) => {
        concat!(
            "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: team-label}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  validations: [{expression: has(object.metadata.labels.team), message: name the team in a label}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: team-label}
spec:
  policyName: team-label
  ",
            $binding,
            "
---
apiVersion: v1
kind: Pod
metadata: {name: web, ",
            $metadata,
            "}
spec:
  containers: [{name: web, image: web}]
"
        )
    };
}
use example;
