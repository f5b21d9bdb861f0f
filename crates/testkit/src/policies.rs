//! Policies and workloads as JSON.
#![allow(clippy::unwrap_used, reason = "test helpers")]

use clearance_manifest::objects_in;
use serde_json::{Value, json};

pub fn yaml(text: &str) -> Value {
    objects_in(&format!("{{apiVersion: v1, kind: Holder, value: {text}}}")).remove(0)["value"].take()
}

pub fn with(mut base: Value, patch: &str) -> Value {
    json_patch::merge(&mut base, &yaml(patch));
    base
}

pub fn object(api_version: &str, kind: &str, name: &str, rest: &str) -> Value {
    with(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}), rest)
}

/// A pod `web` in namespace `shop`.
pub fn pod(patch: &str) -> Value {
    let base = "{metadata: {namespace: shop}, spec: {containers: [{name: web, image: 'web:1'}]}}";
    with(object("v1", "Pod", "web", base), patch)
}

/// A Deployment that makes such pods.
pub fn deployment(patch: &str) -> Value {
    let mut deployment = object("apps/v1", "Deployment", "web", "{metadata: {namespace: shop}}");
    let template = with(json!({"metadata": {"labels": {"app": "web"}}, "spec": pod("{}")["spec"]}), patch);
    deployment["spec"] = json!({"selector": {"matchLabels": {"app": "web"}}, "template": template});
    deployment
}

/// An admission policy `own` of this kind for pods, and its binding.
pub fn bound(kind: &str, spec: &str, binding: &str) -> [Value; 2] {
    let rules = "[{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}]";
    let named = |kind: &str, base: &str, spec: &str| {
        let object = object("admissionregistration.k8s.io/v1", kind, "own", &format!("{{spec: {base}}}"));
        with(object, &format!("{{spec: {spec}}}"))
    };
    [
        named(kind, &format!("{{matchConstraints: {{resourceRules: {rules}}}}}"), spec),
        named(&format!("{kind}Binding"), "{policyName: own, validationActions: [Deny]}", binding),
    ]
}

pub fn validating(expression: &str) -> [Value; 2] {
    bound("ValidatingAdmissionPolicy", &json!({"validations": [{"expression": expression}]}).to_string(), "{}")
}

/// An enforced ClusterPolicy `own` with one rule for pods.
pub fn cluster_policy(rule: &str) -> Value {
    let mut policy = object("kyverno.io/v1", "ClusterPolicy", "own", "{spec: {validationFailureAction: Enforce}}");
    policy["spec"]["rules"] = json!([with(yaml("{name: first, match: {any: [{resources: {kinds: [Pod]}}]}}"), rule)]);
    policy
}

/// A template whose `violation` has this body, and a constraint `own` on pods.
pub fn rego(body: &str, constraint: &str) -> [Value; 2] {
    let mut template = object("templates.gatekeeper.sh/v1", "ConstraintTemplate", "own", "{}");
    let code = format!("package own\nviolation[{{\"msg\": msg}}] {{\n{body}\n}}");
    template["spec"] = json!({"crd": {"spec": {"names": {"kind": "Own"}}}, "targets": [{"rego": code}]});
    let base = "{spec: {match: {kinds: [{apiGroups: [''], kinds: [Pod]}]}}}";
    [template, with(object("constraints.gatekeeper.sh/v1beta1", "Own", "own", base), constraint)]
}

pub fn stream(objects: &[Value]) -> String {
    objects.iter().map(|object| format!("---\n{}", clearance_manifest::to_yaml(object))).collect()
}
