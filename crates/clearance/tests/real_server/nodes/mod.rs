//! The Node authorizer and NodeRestriction against a real API server, on seeded random clusters.

mod certificates;
mod cluster;
mod writes;

use clearance_testkit::{Client, ControlPlane, seeds, test, wait_until};
use serde_json::{Value, json};

use crate::{
    reviews::{Case, Identity, assert_agreement},
    support::{Dice, assert_balanced, releases},
};

const NODES: [&str; 2] = ["n1", "n2"];
const NAMESPACES: [&str; 2] = ["shop", "ops"];
const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];
const USERS: [Identity; 8] = [
    ("system:node:n1", &["system:nodes", "system:authenticated"]),
    ("system:node:n1", &["system:nodes", "system:authenticated"]),
    ("system:node:n1", &["system:nodes", "system:authenticated"]),
    ("system:node:n2", &["system:nodes", "system:authenticated"]),
    ("system:node:n2", &["system:nodes", "system:authenticated"]),
    ("system:node:", &["system:nodes", "system:authenticated"]),
    ("system:node:n1", &["system:authenticated"]),
    ("system:Node:n1", &["system:nodes", "system:authenticated"]),
];

/// Group, resource, the verb that a kubelet uses, and whether it has a namespace.
const RESOURCES: [(&str, &str, &str, bool); 22] = [
    ("", "secrets", "get", true),
    ("", "secrets", "watch", true),
    ("", "secrets", "get", true),
    ("", "configmaps", "list", true),
    ("", "persistentvolumeclaims", "get", true),
    ("", "persistentvolumeclaims/status", "patch", true),
    ("", "persistentvolumes", "get", false),
    ("", "serviceaccounts", "get", true),
    ("", "serviceaccounts/token", "create", true),
    ("", "pods", "get", true),
    ("", "pods", "list", false),
    ("", "pods/eviction", "create", true),
    ("", "nodes", "get", false),
    ("", "nodes/status", "patch", false),
    ("", "services", "list", false),
    ("", "events", "create", true),
    ("coordination.k8s.io", "leases", "update", true),
    ("storage.k8s.io", "csinodes", "get", false),
    ("storage.k8s.io", "volumeattachments", "get", false),
    ("resource.k8s.io", "resourceclaims", "get", true),
    ("resource.k8s.io", "resourceslices", "get", false),
    ("resource.k8s.io", "resourceslices", "list", false),
];

fn access(client: &Client, dice: &mut Dice, minor: u32) -> Case {
    let (group, resource, usual, namespaced) = dice.one(&RESOURCES);
    let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let verbs = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];
    let namespace = match resource {
        _ if dice.one_in(12) => dice.one(&["", "shop"]),
        "leases" => "kube-node-lease",
        _ if namespaced => dice.one(&NAMESPACES),
        _ => "",
    };
    let is_per_node = ["nodes", "leases", "csinodes"].contains(&resource);
    let name = if is_per_node { dice.one(&NODES) } else { dice.one(&[&NAMES[..], &["a-v0", "b-v1"]].concat()) };
    let mut attributes = json!({
        "group": group, "resource": resource, "namespace": namespace,
        "verb": if dice.one_in(4) { dice.one(&verbs) } else { usual },
        "subresource": if dice.one_in(12) { dice.one(&["status", "exec", "token"]) } else { subresource },
        "name": if dice.one_in(if usual == "list" { 2 } else { 10 }) { "" } else { name },
    });
    if minor >= 31 && dice.one_in(2) {
        let (values, operator) = (dice.some(&NODES, 2), dice.one(&["In", "In", "NotIn"]));
        let raw =
            dice.one(&["spec.nodeName=n1", "spec.nodeName==n2", "spec.nodeName!=n1", "a=b,spec.nodeName=n1", "a=b"]);
        attributes["fieldSelector"] = dice.one(&[
            json!({"requirements": [{"key": "spec.nodeName", "operator": operator, "values": values}]}),
            json!({"rawSelector": raw}),
        ]);
    }
    Case::access(client, dice.one(&USERS), json!({"resourceAttributes": attributes}))
}

/// Waits until the server's graph has seen a new pod and a new volume, and with them all that came before.
fn settle(client: &Client, seed: u64) {
    let name = format!("marker-{seed}");
    let metadata = json!({"name": name, "namespace": "marker"});
    let volumes = json!([{"name": "v", "persistentVolumeClaim": {"claimName": name}}]);
    let spec = json!({"nodeName": "marker", "containers": [{"name": "c", "image": "app"}], "volumes": volumes,
        "automountServiceAccountToken": false});
    client.create(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})).expect_success();
    client.create(&cluster::volume(&name, &metadata, "nfs", json!({"server": "s", "path": "/"}))).expect_success();
    client.create(&cluster::attachment(&name, "marker")).expect_success();
    for (group, resource) in [("", "persistentvolumes"), ("storage.k8s.io", "volumeattachments")] {
        let asked = json!({"resourceAttributes": {"verb": "get", "group": group, "resource": resource, "name": name}});
        let marker = ("system:node:marker", &["system:nodes"][..]);
        wait_until("the graph is current", || Case::access(client, marker, asked.clone()).is_allowed());
    }
}

fn remove(client: &Client, object: &Value) {
    let path = client.path(object);
    client.patch(&path, &json!({"metadata": {"finalizers": null}})).expect_success();
    client.delete(&path).expect_success();
}

#[test]
fn node_access_and_writes_agree_with_a_real_api_server() {
    for release in releases("1.34.3,1.24.3") {
        let minor = release.split('.').nth(1).unwrap().parse().unwrap();
        let cluster =
            ControlPlane::builder().version(&release).flag("--enable-admission-plugins=NodeRestriction").start();
        let client = cluster.client();
        ["shop", "ops", "marker"].iter().for_each(|name| client.create_namespace(name, &json!({})));
        let create = |object: &Value| client.create(object).expect_success();
        let fixed: Vec<_> = cluster::fixed().iter().map(create).collect();
        let (mut cases, mut allowed) = ([0, 0], [0, 0]);
        for seed in seeds(0..8) {
            let mut dice = Dice::new(seed);
            let random = cluster::random(&mut dice, minor);
            let objects: Vec<_> = random.iter().map(|object| cluster::with_status(&client, create(object))).collect();
            settle(&client, seed);
            let facts = [&fixed[..], &objects].concat();
            let reads: Vec<_> = (0..300).map(|_| access(&client, &mut dice, minor)).collect();
            let writes: Vec<_> = (0..150).filter_map(|_| writes::random(&client, &mut dice, &facts, minor)).collect();
            assert!(writes.len() > 120, "most writes should be valid, and {} are", writes.len());
            for (index, batch) in [reads, writes].iter_mut().enumerate() {
                if minor < 34 {
                    // The wording is that of 1.34.
                    batch.iter_mut().for_each(|case| case.message = None);
                }
                assert_agreement(&format!("{release}, seed {seed}"), &["--kube-version", &release], &facts, batch);
                cases[index] += batch.len();
                allowed[index] += batch.iter().filter(|case| case.is_allowed()).count();
            }
            objects.iter().for_each(|object| remove(&client, object));
        }
        assert_balanced(cases[0], allowed[0]);
        assert_balanced(cases[1], allowed[1]);
    }
}
