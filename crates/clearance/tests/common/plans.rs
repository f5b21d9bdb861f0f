//! Runs `migrate`, and reads its plans.

use serde_json::{Value, json};

use super::{clearance, pod, stream};

pub const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// The JSON of `migrate ARGUMENTS` on `objects`. The exit status must say whether anything breaks.
pub fn migrate(arguments: &str, objects: &[Value]) -> Value {
    let arguments: Vec<_> = ["migrate"].into_iter().chain(arguments.split(' ')).chain(["-", "-o", "json"]).collect();
    let run = clearance(&arguments, &stream(objects));
    let plan = run.json();
    assert_eq!(run.status, i32::from(!breaks(&plan).is_empty()), "{}", run.stderr);
    plan
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub fn step_names(plan: &Value) -> Vec<&str> {
    list(&plan["steps"]).iter().map(|step| text(&step["name"])).collect()
}

pub fn actions<'p>(plan: &'p Value, step: &str) -> &'p [Value] {
    list(&plan["steps"]).iter().find(|one| one["name"] == step).map_or(&[], |one| list(&one["actions"]))
}

/// Each as `STEP CERTAINTY SUBJECT: REASON`.
pub fn breaks(plan: &Value) -> Vec<String> {
    let of_step = |step: &Value| {
        let line = |one: &Value| {
            let [certainty, subject, reason] = ["certainty", "subject", "reason"].map(|key| text(&one[key]));
            format!("{} {certainty} {subject}: {reason}", text(&step["name"]))
        };
        list(&step["breaks"]).iter().map(line).collect::<Vec<_>>()
    };
    list(&plan["steps"]).iter().flat_map(of_step).collect()
}

#[track_caller]
pub fn assert_breaks(plan: &Value, starts: &[&str]) {
    let found = breaks(plan);
    assert!(
        found.len() == starts.len() && found.iter().zip(starts).all(|(one, start)| one.starts_with(start)),
        "{found:#?}"
    );
}

pub fn with(mut object: Value, patch: Value) -> Value {
    json_patch::merge(&mut object, &patch);
    object
}

pub fn named(object: Value, name: &str) -> Value {
    with(object, json!({"metadata": {"name": name}}))
}

pub fn cluster_binding(name: &str, role: &str, subjects: Value) -> Value {
    json!({"apiVersion": RBAC, "kind": "ClusterRoleBinding", "metadata": {"name": name},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role}, "subjects": subjects})
}

pub fn kubeadm(version: &str, flags: Value) -> Value {
    json!({"apiVersion": "kubeadm.k8s.io/v1beta3", "kind": "ClusterConfiguration", "kubernetesVersion": version,
        "apiServer": {"extraArgs": flags}})
}

pub fn permissive() -> Value {
    cluster_binding("system:node", "system:node", json!([{"kind": "Group", "name": "system:nodes"}]))
}

pub fn scheduled(node: &str) -> Value {
    pod(json!({"nodeName": node, "volumes": [{"name": "keys", "secret": {"secretName": "keys"}}]}))
}

/// A policy with these fields, which every service account may use.
pub fn policy(name: &str, fields: Value) -> Vec<Value> {
    let any = json!({"rule": "RunAsAny"});
    let spec = json!({"runAsUser": any, "seLinux": any, "fsGroup": any, "supplementalGroups": any, "volumes": ["*"]});
    let rule = json!({"apiGroups": ["policy"], "resources": ["podsecuritypolicies"], "resourceNames": [name], "verbs": ["use"]});
    vec![
        json!({"apiVersion": "policy/v1beta1", "kind": "PodSecurityPolicy", "metadata": {"name": name}, "spec": with(spec, fields)}),
        json!({"apiVersion": RBAC, "kind": "ClusterRole", "metadata": {"name": name}, "rules": [rule]}),
        cluster_binding(name, name, json!([{"kind": "Group", "name": "system:serviceaccounts"}])),
    ]
}
