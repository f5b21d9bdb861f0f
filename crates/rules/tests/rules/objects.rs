//! Admission of objects that are no pods, and what a namespace asks of pods.

use clearance_rules::survey::Survey;
use serde_json::{Value, json};

use crate::support::{load, pod, stream, with};

fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    with(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "shop"}}), rest)
}

/// Each refusal as `NAME STAGE: MESSAGE`.
fn refusals(flags: &[&str], objects: &[Value]) -> Vec<String> {
    let cluster = load(flags, &stream(objects)).0;
    let survey = Survey::new(&cluster, None);
    let refused = survey.traces().filter_map(|traced| Some((traced.object(), traced.trace.refusal()?)));
    refused.map(|(object, (stage, denial))| format!("{} {stage}: {}", object.name(), denial.message)).collect()
}

fn claim(size: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}});
    object("v1", "PersistentVolumeClaim", "data", json!({"spec": spec}))
}

#[track_caller]
fn assert_one(refusals: &[String], parts: [&str; 2]) {
    assert!(refusals.len() == 1 && parts.iter().all(|part| refusals[0].contains(part)), "{refusals:?}");
}

#[test]
fn a_claim_must_fit_its_limit_range_and_its_quota() {
    let limits = json!({"spec": {"limits": [{"type": "PersistentVolumeClaim", "max": {"storage": "2Gi"}}]}});
    let quota = json!({"spec": {"hard": {"requests.storage": "2Gi"}}});
    for (fact, stage) in [
        (object("v1", "LimitRange", "l", limits), "LimitRanger"),
        (object("v1", "ResourceQuota", "q", quota), "ResourceQuota"),
    ] {
        assert_one(&refusals(&[], &[fact.clone(), claim("3Gi")]), ["data", stage]);
        assert_eq!(refusals(&[], &[fact, claim("2Gi")]), [""; 0]);
    }
}

#[test]
fn a_quota_counts_objects_of_any_kind() {
    let quota = |hard: &str| object("v1", "ResourceQuota", "q", json!({"spec": {"hard": {"count/configmaps": hard}}}));
    let map = object("v1", "ConfigMap", "settings", json!({}));
    assert_one(&refusals(&[], &[quota("0"), map.clone()]), ["settings ResourceQuota", "count/configmaps"]);
    assert_eq!(refusals(&[], &[quota("1"), map]), [""; 0]);
}

#[test]
fn a_projects_node_selector_counts_only_on_openshift() {
    let metadata = json!({"name": "shop", "annotations": {"openshift.io/node-selector": "zone=a"}});
    let project = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
    let objects = |zone: &str| [project.clone(), pod(json!({"nodeSelector": {"zone": zone}}))];
    assert_one(&refusals(&["--platform", "openshift"], &objects("b")), ["web PodNodeSelector", "conflicts"]);
    assert_eq!(refusals(&["--platform", "openshift"], &objects("a")), [""; 0]);
    assert_eq!(refusals(&[], &objects("b")), [""; 0]);
}

#[test]
fn a_webhook_is_named_only_where_its_conditions_hold() {
    let named = |condition: &str| {
        let rule = json!({"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]});
        let webhook = json!({
            "name": "mesh.example.com", "rules": [rule], "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "clientConfig": {"url": "https://mesh.example.com"}, "matchConditions": [{"name": "own", "expression": condition}],
        });
        let kind = "MutatingWebhookConfiguration";
        let registration = json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "mesh"}, "webhooks": [webhook]});
        let cluster = load(&[], &stream(&[registration, pod(json!({}))])).0;
        Survey::new(&cluster, None).judged[0].trace.unmodelled.len()
    };
    assert_eq!([named("object.metadata.name == 'web'"), named("object.metadata.name == 'other'")], [1, 0]);
}
