//! `check` and `why`, run as users run them.
#![allow(clippy::unwrap_used, reason = "test helpers")]

mod adoption;
mod changes;
mod documentation;
mod fixing;
mod formats;
mod integrations;
mod migrate;
mod pod_security;
mod policies;
mod real_admission;
mod real_chain;
mod repositories;
mod schemas;
mod support;

use serde_json::{Value, json};
use support::clearance;

/// A pod `web` in namespace `shop`, with these fields added to its `spec`.
fn pod(fields: Value) -> Value {
    let mut spec = json!({"containers": [{"name": "web", "image": "web"}]});
    spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}, "spec": spec})
}

/// A Deployment that makes such pods.
fn deployment(fields: Value) -> Value {
    let spec = json!({"selector": {}, "template": {"spec": pod(fields)["spec"]}});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": "shop"}, "spec": spec})
}

fn namespace(metadata: Value) -> Value {
    let mut namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
    namespace["metadata"]["name"] = json!("shop");
    namespace
}

fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("{object:#}\n")).collect()
}

/// The JSON report on `objects`.
fn report(flags: &str, objects: &[Value]) -> Value {
    let arguments: Vec<_> = "check - -o json".split(' ').chain(flags.split_whitespace()).collect();
    let run = clearance(&arguments, &stream(objects));
    assert!(run.status < 2, "{}", run.stderr);
    run.json()
}

/// The first workload of that report.
fn verdict(flags: &str, objects: &[Value]) -> Value {
    report(flags, objects)["workloads"][0].take()
}

fn rule_names(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().map(|finding| finding["rule"].as_str().unwrap()).collect()
}
