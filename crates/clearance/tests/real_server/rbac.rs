//! RBAC, aggregation and escalation against a real API server, on seeded random policy.

use std::{thread::sleep, time::Duration};

use clearance_testkit::{Client, ControlPlane, DEFAULT_VERSION, seeds, test, wait_until};
use serde_json::{Value, json};

use crate::{
    reviews::{Case, Identity, assert_agreement},
    support::{Dice, assert_balanced, releases},
};

const RBAC: &str = "rbac.authorization.k8s.io";
const NAMESPACES: [&str; 2] = ["shop", "ops"];
const VERBS: [&str; 7] = ["get", "list", "create", "delete", "bind", "escalate", "*"];
const GROUPS: [&str; 4] = ["", "apps", RBAC, "*"];
const RESOURCES: [&str; 10] = [
    "pods",
    "pods/exec",
    "pods/*",
    "*/scale",
    "deployments",
    "deployments/scale",
    "secrets",
    "roles",
    "clusterroles",
    "*",
];
const NAMES: [&str; 4] = ["role-0", "role-1", "new", "*"];
const URLS: [&str; 5] = ["/healthz", "/logs", "/logs/*", "/logs/a", "*"];
const USERS: [Identity; 4] = [
    ("ana", &["dev", "system:authenticated"]),
    ("dev", &["system:authenticated"]),
    (
        "system:serviceaccount:shop:app",
        &["system:serviceaccounts", "system:serviceaccounts:shop", "system:authenticated"],
    ),
    (
        "system:serviceaccount:ops:app",
        &["system:serviceaccounts", "system:serviceaccounts:ops", "system:authenticated"],
    ),
];

fn object(kind: &str, namespace: &str, name: &str, mut body: Value) -> Value {
    (body["apiVersion"], body["kind"]) = (json!(format!("{RBAC}/v1")), json!(kind));
    body["metadata"]["name"] = json!(name);
    if !kind.starts_with("Cluster") {
        body["metadata"]["namespace"] = json!(namespace);
    }
    body
}

fn rule(dice: &mut Dice, cluster_wide: bool) -> Value {
    let verbs = dice.some(&VERBS, 3);
    if cluster_wide && dice.one_in(5) {
        return json!({"verbs": verbs, "nonResourceURLs": dice.some(&URLS, 2)});
    }
    let names = if dice.one_in(4) { dice.some(&NAMES, 2) } else { Vec::new() };
    json!({"verbs": verbs, "apiGroups": dice.some(&GROUPS, 2), "resources": dice.some(&RESOURCES, 3), "resourceNames": names})
}

fn role(dice: &mut Dice, name: &str) -> Value {
    let cluster_wide = dice.one_in(2);
    let rules: Vec<_> = (0..dice.0.u32(1..=2)).map(|_| rule(dice, cluster_wide)).collect();
    let to_view = format!("{RBAC}/aggregate-to-view");
    let label = dice.one(&[("team", "a"), ("team", "b"), (&to_view, "true"), ("other", "")]);
    let body = json!({"metadata": {"labels": {label.0: label.1}}, "rules": rules});
    object(if cluster_wide { "ClusterRole" } else { "Role" }, dice.one(&NAMESPACES), name, body)
}

fn aggregating_role(dice: &mut Dice, name: &str) -> Value {
    let expression = |operator, values: &[&str]| json!({"key": "team", "operator": operator, "values": values});
    let selector = dice.one(&[
        json!({"matchLabels": {"team": "a"}}),
        json!({"matchLabels": {"team": "nobody"}}),
        json!({"matchExpressions": [expression("In", &["b", "c"])]}),
        json!({"matchExpressions": [expression("Exists", &[]), expression("NotIn", &["a"])]}),
    ]);
    let rules = if dice.one_in(2) { vec![rule(dice, true)] } else { Vec::new() };
    object("ClusterRole", "", name, json!({"aggregationRule": {"clusterRoleSelectors": [selector]}, "rules": rules}))
}

fn binding(dice: &mut Dice, name: &str) -> Value {
    let cluster_wide = dice.one_in(3);
    let roles = ["role-0", "role-1", "role-2", "role-3", "role-4", "team", "team", "view", "admin"];
    let role = dice.one(&roles);
    let kind = if cluster_wide || !role.starts_with("role") || dice.one_in(2) { "ClusterRole" } else { "Role" };
    let subjects = [
        json!({"kind": "User", "name": "ana"}),
        json!({"kind": "Group", "name": "dev"}),
        json!({"kind": "Group", "name": "system:serviceaccounts:shop"}),
        json!({"kind": "User", "name": "system:serviceaccount:ops:app"}),
        json!({"kind": "ServiceAccount", "name": "app", "namespace": "shop"}),
        if cluster_wide {
            json!({"kind": "User", "name": "dev"})
        } else {
            json!({"kind": "ServiceAccount", "name": "app"})
        },
    ];
    let body = json!({"roleRef": {"apiGroup": RBAC, "kind": kind, "name": role}, "subjects": dice.some(&subjects, 3)});
    object(if cluster_wide { "ClusterRoleBinding" } else { "RoleBinding" }, dice.one(&NAMESPACES), name, body)
}

/// A role of `kind` with `rule`, and its binding to `group`.
fn grant(kind: &str, name: &str, group: &str, rule: Value) -> [Value; 2] {
    let binding = json!({"roleRef": {"kind": kind, "name": name}, "subjects": [{"kind": "Group", "name": group}]});
    [object(kind, "shop", name, json!({"rules": [rule]})), object(&format!("{kind}Binding"), "shop", name, binding)]
}

fn policy(dice: &mut Dice) -> Vec<Value> {
    let writes = json!({"apiGroups": [RBAC], "resources": ["*"], "verbs": ["create", "update"]});
    let mut objects = grant("ClusterRole", "writer", "system:authenticated", writes).to_vec();
    objects.extend((0..5).map(|index| role(dice, &format!("role-{index}"))));
    objects.push(aggregating_role(dice, "team"));
    objects.extend((0..10).map(|index| binding(dice, &format!("binding-{index}"))));
    objects
}

/// Waits until aggregation has settled, and the authorizer has seen everything before two new grants. Returns the role
/// that it adds to `view` as a marker.
fn settle(client: &Client, seed: u64) -> Value {
    let roles = || client.get(&format!("/apis/{RBAC}/v1/clusterroles")).body["items"].take();
    let marker = json!({"apiGroups": ["marker"], "resources": [format!("seed-{seed}")], "verbs": ["get"]});
    let labels = json!({"labels": {format!("{RBAC}/aggregate-to-view"): "true"}});
    let marked = object("ClusterRole", "", &format!("marker-{seed}"), json!({"metadata": labels, "rules": [marker]}));
    client.create(&marked).expect_success();
    wait_until("aggregation is done", || {
        let before = roles();
        sleep(Duration::from_millis(200));
        let admin = client.get(&format!("/apis/{RBAC}/v1/clusterroles/admin")).body;
        admin["rules"].as_array().is_some_and(|rules| rules.contains(&marker)) && before == roles()
    });
    for kind in ["Role", "ClusterRole"] {
        let name = format!("seen-{kind}-{seed}");
        let rule = json!({"apiGroups": [""], "resources": [name], "verbs": ["get"]});
        grant(kind, &name, "probe", rule).iter().for_each(|object| drop(client.create(object).expect_success()));
        let asked = json!({"resourceAttributes": {"verb": "get", "resource": name, "namespace": "shop"}});
        wait_until("the authorizer is current", || {
            Case::access(client, ("probe", &["probe"]), asked.clone()).is_allowed()
        });
    }
    marked
}

fn access(client: &Client, dice: &mut Dice) -> Case {
    let (verb, resource) = (dice.one(&VERBS), dice.one(&RESOURCES));
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let attributes = if dice.one_in(8) {
        json!({"nonResourceAttributes": {"verb": verb, "path": dice.one(&URLS)}})
    } else {
        json!({"resourceAttributes": {"verb": verb, "group": dice.one(&GROUPS), "resource": resource,
            "subresource": subresource, "namespace": dice.one(&["", "shop", "ops"]), "name": dice.one(&["", "role-0", "new"])}})
    };
    let mut case = Case::access(client, dice.one(&USERS), attributes);
    // Which of several bindings the server names is up to a hash map.
    case.message = None;
    case
}

fn write(client: &Client, dice: &mut Dice, existing: &[Value]) -> Option<Case> {
    let (mut new, mut old) = (dice.one(&[role, role, binding, binding, aggregating_role])(dice, "new"), Value::Null);
    if dice.one_in(3) {
        old = client.get(&client.path(&dice.one(existing))).expect_success();
        new = old.clone();
        match dice.0.u32(..3) {
            0 => new["metadata"]["finalizers"] = json!(["example.com/hold"]),
            1 if new.get("rules").is_some() => new["rules"] = json!([rule(dice, false)]),
            _ => new["metadata"]["annotations"] = json!({"note": "changed"}),
        }
    }
    let (operation, path) =
        if old.is_null() { ("CREATE", client.collection_path(&new)) } else { ("UPDATE", client.path(&new)) };
    let request = json!({
        "operation": operation, "resource": {"group": RBAC, "resource": format!("{}s", new["kind"].as_str()?.to_lowercase())},
        "namespace": new["metadata"]["namespace"].as_str().unwrap_or(""), "object": new, "oldObject": old,
    });
    let mut case = Case::write(client, dice.one(&USERS), &path, request)?;
    // Missing roles come in no fixed order, nor do the verbs that an aggregating role gathers.
    let is_aggregated = ["team", "view", "admin"].iter().any(|name| new["roleRef"]["name"] == *name);
    case.message.take_if(|message| is_aggregated || message.contains("resolution errors"));
    Some(case)
}

#[test]
fn access_and_escalation_agree_with_a_real_api_server() {
    for release in releases(DEFAULT_VERSION) {
        let cluster = ControlPlane::builder().version(&release).controllers(&["clusterrole-aggregation"]).start();
        let client = cluster.client();
        NAMESPACES.iter().for_each(|name| client.create_namespace(name, &json!({})));
        let mut allowed = [0, 0];
        let mut markers = Vec::new();
        for seed in seeds(0..12) {
            let mut dice = Dice::new(seed);
            let objects = policy(&mut dice);
            objects.iter().for_each(|object| drop(client.create(object).expect_success()));
            markers.push(settle(&client, seed));
            let reads: Vec<_> = (0..150).map(|_| access(&client, &mut dice)).collect();
            let writes: Vec<_> = (0..60).map(|_| write(&client, &mut dice, &objects).unwrap()).collect();
            for (cases, allowed) in [reads, writes].iter().zip(&mut allowed) {
                let facts = [&objects[..], &markers].concat();
                assert_agreement(&format!("{release}, seed {seed}"), &["--kube-version", &release], &facts, cases);
                *allowed += cases.iter().filter(|case| case.is_allowed()).count();
            }
            // The aggregating role goes before its members, or the controller would write it again.
            objects.iter().rev().for_each(|object| drop(client.delete(&client.path(object)).expect_success()));
        }
        assert_balanced(12 * 150, allowed[0]);
        assert_balanced(12 * 60, allowed[1]);
    }
}
