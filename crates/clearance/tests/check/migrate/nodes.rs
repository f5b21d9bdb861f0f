use clearance_testkit::test;
use serde_json::{Value, json};

use super::*;

fn event(user: &str, verb: &str, object: Value) -> Value {
    json!({"kind": "Event", "stage": "ResponseComplete", "verb": verb, "objectRef": object,
        "user": {"username": user, "groups": ["system:nodes", "system:authenticated"]}})
}

fn replayed(events: &[Value], objects: &[Value]) -> Value {
    let log = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&log, events.iter().map(|event| format!("master-0 {event}\n")).collect::<String>()).unwrap();
    migrate(&format!("nodes --audit-log {}", log.path().display()), objects)
}

fn legacy() -> Value {
    kubeadm("v1.34.0", json!({"authorization-mode": "RBAC", "enable-admission-plugins": "AlwaysPullImages"}))
}

#[test]
fn the_binding_goes_last() {
    let shared = concat!(env!("CARGO_MANIFEST_DIR"), "/../rules/src/control_plane/kubeconfigs/shared.yaml");
    let plan = migrate(&format!("nodes --with {shared}"), &[legacy(), permissive(), scheduled("a")]);
    assert_breaks(&plan, &[]);
    assert_eq!(step_names(&plan), ["node-authorizer", "kubelet-credentials", "node-restriction", "wait", "tighten"]);
    assert_eq!(actions(&plan, "tighten")[0]["patch"], json!({"subjects": []}));

    let ready = kubeadm("v1.34.0", json!({}));
    assert_eq!(step_names(&migrate("nodes", &[ready.clone(), permissive()])), ["tighten"]);
    assert_eq!(migrate("nodes", &[ready])["steps"], json!([]));
    assert_eq!(step_names(&migrate("nodes", &[permissive()]))[0], "node-authorizer");
}

#[test]
fn an_authorizer_whose_policy_is_not_known_makes_the_proof_unknown() {
    let plan = migrate(
        "nodes",
        &[kubeadm("v1.34.0", json!({"authorization-mode": "Webhook,Node,RBAC"})), permissive(), scheduled("a")],
    );
    assert_breaks(&plan, &["tighten unknown system:node:a: whether it may patch nodes/status"]);
}

#[test]
fn each_logged_request_that_would_be_refused_is_listed_once() {
    let secret = |name: &str| json!({"resource": "secrets", "namespace": "shop", "name": name});
    let (a, own_node) = ("system:node:a", json!({"resource": "nodes", "name": "a"}));
    let watch =
        |stage: &str| with(event(a, "watch", json!({"resource": "secrets"})), json!({"stage": stage, "auditID": "1"}));
    let events = [
        event(a, "get", secret("keys")),
        event(a, "get", secret("other")),
        event(a, "get", secret("other")),
        with(event(a, "get", secret("denied")), json!({"responseStatus": {"code": 403}})),
        watch("RequestReceived"),
        watch("ResponseStarted"),
        watch("ResponseComplete"),
        with(
            event(a, "list", json!({"resource": "pods"})),
            json!({"requestURI": "/api/v1/pods?fieldSelector=spec.nodeName%3Da"}),
        ),
        event("system:node:b", "get", secret("keys")),
        event("kubelet", "get", secret("keys")),
        event(a, "patch", own_node.clone()),
        with(
            event(a, "patch", own_node),
            json!({"requestObject": {"metadata": {"labels": {"node-role.kubernetes.io/db": ""}}}}),
        ),
    ];
    let plan = replayed(&events, &[legacy(), permissive(), scheduled("a")]);
    assert_breaks(
        &plan,
        &[
            r#"node-restriction certain system:node:a: patch nodes "a" (1 request): is not allowed to modify labels"#,
            r#"tighten certain system:node:a: get secrets "other" in namespace shop (2 requests): no relationship"#,
            "tighten certain system:node:a: watch secrets (1 request)",
            r#"tighten unknown system:node:b: get secrets "keys" in namespace shop (1 request): no pod of node `b`"#,
            r#"tighten certain kubelet: get secrets "keys" in namespace shop (1 request): this user is not a node"#,
        ],
    );
    assert!(text(&actions(&plan, "kubelet-credentials")[0]["instruction"]).contains("`kubelet`"));
}

#[test]
fn a_line_that_is_no_event_is_an_error_that_does_not_quote_it() {
    let log = format!("{}\n{{\"user\": \"hunter2\"}}\n", event("a", "get", json!({})));
    let run = clearance(&["migrate", "nodes", "examples/kubeadm/before.yaml", "--audit-log", "-"], &log);
    assert_eq!(run.status, 2);
    assert!(run.stderr.contains("-:2: expected an audit event") && !run.stderr.contains("hunter2"), "{}", run.stderr);
}
