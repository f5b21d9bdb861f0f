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
    summary: "The pod's service account does not exist, or a mirror pod has credentials",
    explanation: "\
Only a live cluster or a snapshot shows that an account does not exist. Elsewhere it is assumed to, and the report says
so. A mirror pod may name no account, Secret or token, since its node writes it.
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
        Some(account) => {
            let [account, namespace] = [account.as_str(), traced.object().namespace()].map(shell_word);
            format!("add it to the manifests, or: kubectl create serviceaccount {account} -n {namespace}")
        }
        None => "remove it: a static pod reads its credentials from the node's files".into(),
    })
}
