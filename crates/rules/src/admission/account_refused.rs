//! The ServiceAccount plugin refuses the pod.

use clearance_admission::stages::service_account;
use clearance_model::wording::shell_word;

use super::stage_refusal;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "service-account-refused",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "The pod's service account does not exist or does not list a Secret, or a mirror pod has credentials",
    explanation: "\
The API server refuses a pod whose service account does not exist. Only a live cluster or a snapshot can show that;
with plain files the account is assumed to exist, and the report says so.
A mirror pod (the API's copy of a static pod) may not refer to a service account, a Secret or a token, since a kubelet
creates it.

An account with the annotation `kubernetes.io/enforce-mountable-secrets` limits its pods to the Secrets in its `secrets`
and `imagePullSecrets`.
",
    flags: &[],
    bad: "
apiVersion: clearance.dev/v1alpha1
kind: Snapshot
version: 1
release: v1.34.3
openshift: false
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  serviceAccountName: web
  containers: [{name: web, image: web}]
",
    good: "
apiVersion: clearance.dev/v1alpha1
kind: Snapshot
version: 1
release: v1.34.3
openshift: false
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: web, namespace: shop}
---
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  serviceAccountName: web
  containers: [{name: web, image: web}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    stage_refusal::findings(&RULE, survey, service_account::NAME, |traced, denial| match &denial.policy {
        Some(account) if denial.grounds.iter().any(|ground| ground.set_by.is_some()) => format!(
            "list the Secret in `secrets` of ServiceAccount `{account}`, or a pull secret in `imagePullSecrets`"
        )
        .into(),
        Some(account) => {
            let [account, namespace] = [account.as_str(), traced.object().namespace()].map(shell_word);
            let command = Some(format!("kubectl create serviceaccount {account} -n {namespace}"));
            stage_refusal::Help { words: "add it to the manifests, or".into(), command }
        }
        None => "remove it: a static pod reads its credentials from the node's files".into(),
    })
}
