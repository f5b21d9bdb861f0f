//! Runs the program on small objects.
#![allow(dead_code, unused_imports, reason = "each test program uses a part")]

pub mod plans;
pub mod random;

pub use clearance_testkit::{Dice, Run, assert_balanced, releases};
use serde_json::{Value, json};

/// Runs `clearance` in the project's root.
pub fn clearance(arguments: &[&str], input: &str) -> Run {
    Run::in_project(env!("CARGO_BIN_EXE_clearance"), arguments, input)
}

/// A pod `web` in namespace `shop`, with these fields added to its `spec`.
pub fn pod(fields: Value) -> Value {
    let mut spec = json!({"containers": [{"name": "web", "image": "web"}]});
    spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web", "namespace": "shop"}, "spec": spec})
}

/// A Deployment that makes such pods.
pub fn deployment(fields: Value) -> Value {
    let labels = json!({"app": "web"});
    let spec = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod(fields)["spec"]}});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": "shop"}, "spec": spec})
}

pub fn namespace(metadata: Value) -> Value {
    let mut namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
    namespace["metadata"]["name"] = json!("shop");
    namespace
}

pub fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("{object:#}\n")).collect()
}

/// The JSON report on `objects`.
pub fn report(flags: &str, objects: &[Value]) -> Value {
    let arguments: Vec<_> = "check - -o json".split(' ').chain(flags.split_whitespace()).collect();
    let run = clearance(&arguments, &stream(objects));
    assert!(run.status < 2, "{}", run.stderr);
    run.json()
}

/// The first workload of that report.
pub fn verdict(flags: &str, objects: &[Value]) -> Value {
    report(flags, objects)["workloads"][0].take()
}

pub fn rule_names(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().map(|finding| finding["rule"].as_str().unwrap()).collect()
}

pub fn fix(flags: &str, input: &str) -> Run {
    clearance(&"fix -".split(' ').chain(flags.split_whitespace()).collect::<Vec<_>>(), input)
}

pub fn advice(log: &str) -> String {
    let run = clearance(&["fix", "--from-error", "-"], log);
    assert_eq!(run.status, 0, "{}", run.stderr);
    run.stdout
}
