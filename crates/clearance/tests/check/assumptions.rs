//! What is not modelled is said where the input holds it, and nowhere else.

use clearance_testkit::test;
use serde_json::{Value, json};

use crate::{clearance, deployment, namespace, pod, report, stream, verdict};

fn object(api_version: &str, kind: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "own"}, "spec": spec})
}

/// Whether a run on `objects` and a pod has an assumption with these words. The text must show it too.
fn assumes(objects: &[Value], words: &str) -> bool {
    let objects = [objects, &[pod(json!({}))]].concat();
    let in_json = report("", &objects)["summary"]["assumptions"].to_string().contains(words);
    let text = clearance(&["check", "-"], &stream(&objects)).stdout;
    assert_eq!(text.lines().any(|line| line.starts_with("assumed: ") && line.contains(words)), in_json, "{text}");
    in_json
}

#[test]
fn plain_input_has_no_assumption_of_the_run() {
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "web"}});
    let objects = [namespace(json!({})), account, deployment(json!({})), object("example.com/v1", "Cache", json!({}))];
    assert_eq!(report("", &objects)["summary"]["assumptions"], json!([]));
}

#[test]
fn a_kind_without_the_server_s_rules_is_named_unless_it_is_stored_or_refused() {
    let lease = |spec| object("coordination.k8s.io/v1", "Lease", spec);
    let mut stored = lease(json!({}));
    stored["metadata"]["uid"] = json!("1");
    let words = "only their fields and types are checked: Lease";
    assert!(assumes(&[lease(json!({"leaseDurationSeconds": -1}))], words));
    assert!(!assumes(&[stored], words));
    assert!(!assumes(&[lease(json!({"holder": "web"}))], words));
}

#[test]
fn a_definition_is_named_if_it_has_rules() {
    let definition = |schema: Value| {
        let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
        let names = json!({"kind": "Cache", "plural": "caches"});
        let spec = json!({"group": "example.com", "scope": "Cluster", "names": names, "versions": [version]});
        let mut definition = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", spec);
        definition["metadata"]["name"] = json!("caches.example.com");
        [definition]
    };
    let words = "CEL rules in these definitions: caches.example.com";
    assert!(assumes(&definition(json!({"type": "object", "x-kubernetes-validations": [{"rule": "true"}]})), words));
    assert!(!assumes(&definition(json!({"type": "object"})), words));
}

#[test]
fn only_the_flags_that_are_not_modelled_are_named() {
    let server = |flags: Value| {
        let head = json!({"extraArgs": flags});
        [json!({"apiVersion": "kubeadm.k8s.io/v1beta3", "kind": "ClusterConfiguration", "apiServer": head})]
    };
    let modelled = server(json!({"feature-gates": "ImageVolume=false", "enable-admission-plugins": "NodeRestriction"}));
    assert!(!assumes(&modelled, "not modelled"));
    let others = server(json!({
        "feature-gates": "ImageVolume=false,Novel=true",
        "enable-admission-plugins": "ImagePolicyWebhook,PodTolerationRestriction",
        "admission-control-config-file": "/etc/admission.yaml",
    }));
    for words in ["change no verdict: Novel", "change nothing: ImagePolicyWebhook", "whitelist for the whole cluster"] {
        assert!(assumes(&others, words), "{words}");
    }
}

#[test]
fn kyverno_s_work_on_other_objects_is_named() {
    let policy = |key: &str, work: Value| {
        let rule = json!({"name": "own", "match": {"any": [{"resources": {"kinds": ["Namespace"]}}]}, key: work});
        [object("kyverno.io/v1", "ClusterPolicy", json!({"rules": [rule]}))]
    };
    let words = "change later or delete: Cluster";
    assert!(assumes(&policy("generate", json!({"kind": "ResourceQuota"})), words));
    assert!(assumes(&policy("mutate", json!({"targets": [{"kind": "Secret"}]})), words));
    assert!(assumes(&[object("kyverno.io/v2", "ClusterCleanupPolicy", json!({}))], words));
    let validating = policy("validate", json!({"pattern": {"kind": "?*"}}));
    assert!(!assumes(&validating, words));
    assert!(assumes(&validating, "not checked as fully: ClusterPolicy/own"));
}

#[test]
fn flux_s_order_and_a_kubelet_s_labels_are_named_where_they_are_set() {
    let release = |spec| [object("helm.toolkit.fluxcd.io/v2", "HelmRelease", spec)];
    assert!(assumes(&release(json!({"dependsOn": [{"name": "database"}]})), "`dependsOn`"));
    assert!(!assumes(&release(json!({})), "`dependsOn`"));
    let node = |flags| [object("bootstrap.cluster.x-k8s.io/v1beta2", "EKSConfig", json!({"kubeletExtraArgs": flags}))];
    assert!(assumes(&node(json!({"node-labels": "team=shop"})), "these objects set: EKSConfig/own"));
    assert!(!assumes(&node(json!({"max-pods": "50"})), "kubelet"));
}

#[test]
fn a_stored_label_that_synchronisation_would_change_is_assumed_to_be_a_person_s() {
    let is_assumed = |flags: &str, uid: Option<&str>, level: &str| {
        let own = namespace(json!({"uid": uid, "labels": {"pod-security.kubernetes.io/warn": level}}));
        verdict(flags, &[own, pod(json!({}))])["assumptions"].to_string().contains("synchronisation")
    };
    assert!(is_assumed("--openshift-version 4.20", Some("1"), "privileged"));
    assert!(!is_assumed("--openshift-version 4.20", Some("1"), "restricted"));
    assert!(!is_assumed("--openshift-version 4.20", None, "privileged"));
    assert!(!is_assumed("", Some("1"), "privileged"));
}
