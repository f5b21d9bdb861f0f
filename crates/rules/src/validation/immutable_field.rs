//! An update changes a field that cannot change.

use clearance_api::{Flaw, FlawKind};

use super::flaws;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::{Survey, Traced},
};

pub static RULE: Rule = Rule {
    name: "immutable-field",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "An update changes a field that cannot change",
    explanation: "\
An object is judged as an update if `--with`, the cluster or the commit of `--against` has an object of the same kind
and name. Objects that their installer deletes and creates again are not reported: hooks, and objects under Flux's
`force` or Argo CD's `Replace=true` with `Force=true`. To see the finding, update the good example to the bad one.
",
    flags: &[],
    bad: "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: auditors}
roleRef: {kind: ClusterRole, name: system:discovery}
",
    good: "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: auditors}
roleRef: {kind: ClusterRole, name: view}
",
    check: Check::Update(check),
};

/// How to replace an object of this kind, and what that costs.
fn replacement(kind: &str) -> &'static str {
    match kind {
        "Deployment" | "DaemonSet" | "ReplicaSet" => {
            "delete it first, which stops all its pods at once; or deploy it under a new name"
        }
        "StatefulSet" => {
            "delete it first with `--cascade=orphan`: its pods and claims stay, and a new selector would not adopt them"
        }
        "Job" => "delete it first or give it a new name, and it runs again",
        "Pod" => "delete it first, which stops it",
        "Service" => "delete it first, which changes its addresses and breaks its connections",
        "PersistentVolumeClaim" | "PersistentVolume" => {
            "make a new one and copy the data: deleting this one can delete its data"
        }
        "CustomResourceDefinition" => "migrate its objects first: deleting it deletes them all",
        "RoleBinding" | "ClusterRoleBinding" => "give the binding a new name, and delete the old one afterwards",
        "ConfigMap" | "Secret" => "give it a new name, or delete it first and restart the pods that use it",
        "StorageClass" | "PriorityClass" | "RuntimeClass" | "IngressClass" | "CSIDriver" => {
            "delete it first; what already uses it keeps running"
        }
        _ => "delete it first, with all that it owns",
    }
}

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let finding = |(traced, flaw): (Traced<'_, '_>, &Flaw)| {
        let help = format!("undo the change, or replace the object: {}", replacement(traced.object().kind));
        flaws::finding(&RULE, traced, flaw, format!("{} cannot be updated: {flaw}", traced.title()), &help)
            .label("this has changed")
    };
    flaws::each(survey, |kind| kind == FlawKind::Immutable).map(finding).collect()
}
