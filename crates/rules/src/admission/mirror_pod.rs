//! NodeRestriction refuses a mirror pod.

use clearance_admission::stages::node_restriction;

use super::stage_refusal;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "mirror-pod-refused",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "NodeRestriction refuses a node's mirror pod",
    explanation: "\
A kubelet may create a mirror pod only if the pod is bound to the kubelet's own node, is owned by that Node, and
refers to no other API object. If the mirror pod is refused, the static pod is missing from `kubectl get pods`.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: Pod
metadata:
  name: etcd-one
  namespace: kube-system
  annotations: {kubernetes.io/config.mirror: f00d}
  ownerReferences: [{apiVersion: v1, kind: Node, name: one, controller: true}]
spec:
  nodeName: one
  volumes: [{name: settings, configMap: {name: etcd}}]
  containers: [{name: etcd, image: etcd}]
",
    good: "
apiVersion: v1
kind: Pod
metadata:
  name: etcd-one
  namespace: kube-system
  annotations: {kubernetes.io/config.mirror: f00d}
  ownerReferences: [{apiVersion: v1, kind: Node, name: one, controller: true}]
spec:
  nodeName: one
  containers: [{name: etcd, image: etcd}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    stage_refusal::findings(&RULE, survey, node_restriction::NAME, |_, _| {
        "let the static pod use only the node's own files".into()
    })
}
