//! Roles, bindings and audit events, in few words.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{
    Run, clearance,
    plans::{RBAC, list, text},
    stream,
};

pub fn object(api_version: &str, kind: &str, namespace: &str, name: &str, mut fields: Value) -> Value {
    (fields["apiVersion"], fields["kind"], fields["metadata"]["name"]) = (api_version.into(), kind.into(), name.into());
    if !namespace.is_empty() {
        fields["metadata"]["namespace"] = namespace.into();
    }
    fields
}

/// `get,list secrets`, `patch deployments.apps web`.
fn rule(words: &str) -> Value {
    let words: Vec<Vec<_>> = words.split(' ').map(|word| word.split(',').collect()).collect();
    let (resource, group) = words[1][0].split_once('.').unwrap_or((words[1][0], ""));
    json!({"verbs": words[0], "apiGroups": [group], "resources": [resource], "resourceNames": words.get(2).unwrap_or(&vec![])})
}

/// A ClusterRole where `namespace` is empty.
pub fn role(namespace: &str, name: &str, rules: &[&str]) -> Value {
    let rules: Vec<_> = rules.iter().map(|words| rule(words)).collect();
    object(RBAC, if namespace.is_empty() { "ClusterRole" } else { "Role" }, namespace, name, json!({"rules": rules}))
}

/// `role` is `Role/NAME` or a ClusterRole's name. `subject` is `NAMESPACE/NAME`, `@GROUP` or a user's name.
pub fn binding(namespace: &str, role: &str, subject: &str) -> Value {
    let (kind, role) = role.split_once('/').unwrap_or(("ClusterRole", role));
    let named = match (subject.split_once('/'), subject.strip_prefix('@')) {
        (Some((namespace, name)), _) => json!({"kind": "ServiceAccount", "namespace": namespace, "name": name}),
        (_, Some(group)) => json!({"kind": "Group", "name": group}),
        _ => json!({"kind": "User", "name": subject}),
    };
    let fields = json!({"roleRef": {"kind": kind, "name": role}, "subjects": [named]});
    let name = format!("{role}-{}", subject.replace('/', "-"));
    object(RBAC, if namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" }, namespace, &name, fields)
}

/// A role of the subject's own, and its binding.
pub fn grant(namespace: &str, subject: &str, rules: &[&str]) -> Vec<Value> {
    let name = subject.replace('/', "-");
    let reference = if namespace.is_empty() { name.clone() } else { format!("Role/{name}") };
    vec![role(namespace, &name, rules), binding(namespace, &reference, subject)]
}

/// `patch deployments.apps shop web`, where `-` is no namespace.
pub fn event(account: &str, words: &str) -> Value {
    let words: Vec<_> = words.split(' ').chain([""; 2]).collect();
    let (target, subresource) = words[1].split_once('/').unwrap_or((words[1], ""));
    let (resource, group) = target.split_once('.').unwrap_or((target, ""));
    json!({
        "kind": "Event", "apiVersion": "audit.k8s.io/v1", "auditID": "1", "stage": "ResponseComplete", "verb": words[0],
        "user": {"username": format!("system:serviceaccount:{}", account.replace('/', ":")), "groups": ["system:authenticated"]},
        "objectRef": {"apiGroup": group, "resource": resource, "subresource": subresource,
            "namespace": words[2].trim_matches('-'), "name": words[3]},
        "responseStatus": {"code": 200}, "stageTimestamp": "2026-01-05T10:00:00.000000Z",
    })
}

pub fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

/// Files for one test. In a command, `@NAME` is the path of one.
pub struct Files(pub TempDir);

impl Files {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn put(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, content)).unwrap();
        self
    }

    pub fn objects(&self, name: &str, objects: &[Value]) -> &Self {
        self.put(name, json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string())
    }

    /// `input` is on standard input.
    pub fn run(&self, command: &str, input: &[Value]) -> Run {
        let path = |word: &str| {
            word.strip_prefix('@').map_or(word.into(), |name| self.0.path().join(name).display().to_string())
        };
        let words: Vec<String> = command.split_whitespace().map(path).collect();
        clearance(&words.iter().map(String::as_str).collect::<Vec<_>>(), &stream(input))
    }
}

/// One field of each entry.
pub fn column<'v>(entries: &'v Value, key: &str) -> Vec<&'v str> {
    list(entries).iter().map(|entry| text(&entry[key])).collect()
}
