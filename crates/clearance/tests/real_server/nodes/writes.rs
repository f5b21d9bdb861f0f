//! Random writes of the kinds that NodeRestriction looks at.

use clearance_testkit::Client;
use serde_json::{Value, json};

use super::{
    NAMESPACES, NODES,
    cluster::{object, pod_spec},
};
use crate::{
    reviews::{Case, Identity},
    support::Dice,
};

const WRITERS: [Identity; 2] = [
    ("system:node:n1", &["system:nodes", "writers", "system:authenticated"]),
    ("system:node:n2", &["system:nodes", "writers", "system:authenticated"]),
];

const LABELS: [&str; 12] = [
    "team",
    "kubernetes.io/hostname",
    "kubernetes.io/role",
    "topology.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region",
    "node.kubernetes.io/pool",
    "a.kubelet.kubernetes.io/b",
    "node-role.kubernetes.io/worker",
    "a.node-restriction.kubernetes.io/pci",
    "a.k8s.io/b",
    "notkubernetes.io/a",
    "akubelet.kubernetes.io/b",
];

struct Write {
    operation: &'static str,
    /// The object that the path names.
    target: Value,
    subresource: &'static str,
    body: Value,
}

impl Write {
    fn create(body: Value) -> Self {
        Self { operation: "CREATE", target: body.clone(), subresource: "", body }
    }

    fn on(operation: &'static str, target: Value, subresource: &'static str, body: Value) -> Self {
        Self { operation, target, subresource, body }
    }
}

pub fn random(client: &Client, dice: &mut Dice, facts: &[Value], minor: u32) -> Option<Case> {
    let mut existing =
        |kind: &str| dice.one(&facts.iter().filter(|fact| fact["kind"] == kind).collect::<Vec<_>>()).clone();
    let (pod, node, claim) = (existing("Pod"), existing("Node"), existing("PersistentVolumeClaim"));
    let eviction =
        json!({"apiVersion": "policy/v1beta1", "kind": "Eviction", "metadata": {"name": pod["metadata"]["name"]}});
    let name = dice.one(&NODES);
    let write = match dice.0.u32(..16) {
        0..=3 => Write::create(mirror_pod(dice, &node, minor)),
        4..=6 => Write::on("UPDATE", node.clone(), dice.one(&["", "status"]), changed_node(dice, node, minor)),
        7..=9 => token(dice, &pod),
        10 => Write::on("UPDATE", pod.clone(), dice.one(&["status", "status", ""]), changed_pod(dice, pod, minor)),
        11 if dice.one_in(2) => Write::on("DELETE", pod, "", Value::Null),
        11 => Write::on("CREATE", pod, "eviction", eviction),
        12 => Write::on("UPDATE", claim.clone(), dice.one(&["status", "status", ""]), changed_claim(dice, claim)),
        13 => Write::create(object(
            "coordination.k8s.io/v1",
            "Lease",
            dice.one(&["kube-node-lease", "shop"]),
            name,
            json!({}),
        )),
        14 if minor >= 19 => Write::create(certificate_request(dice, name)),
        _ => Write::create(object("storage.k8s.io/v1", "CSINode", "", name, json!({"drivers": []}))),
    };
    let Write { operation, target, subresource, body } = write;
    let collection = client.collection_path(&target);
    let path = match (operation, subresource) {
        ("CREATE", "") => collection.clone(),
        (_, "") => client.path(&target),
        _ => format!("{}/{subresource}", client.path(&target)),
    };
    let group = target["apiVersion"].as_str()?.rsplit_once('/').map_or("", |(group, _)| group);
    let request = json!({
        "operation": operation, "resource": {"group": group, "resource": collection.rsplit('/').next()},
        "subResource": subresource, "name": target["metadata"]["name"],
        "namespace": target["metadata"]["namespace"].as_str().unwrap_or(""),
        "object": body, "oldObject": if operation == "CREATE" { &Value::Null } else { &target },
    });
    let mut case = Case::write(client, dice.one(&WRITERS), &path, request)?;
    // The server appends a diff.
    case.message.take_if(|message| message.contains("fields other than"));
    Some(case)
}

fn mirror_pod(dice: &mut Dice, node: &Value, minor: u32) -> Value {
    let mut pod = object("v1", "Pod", dice.one(&NAMESPACES), "static", pod_spec(dice, 1, minor));
    let name = &node["metadata"]["name"];
    let owner =
        json!({"apiVersion": "v1", "kind": "Node", "name": name, "uid": node["metadata"]["uid"], "controller": true});
    pod["spec"]["nodeName"] = name.clone();
    pod["metadata"]["annotations"] = json!({"kubernetes.io/config.mirror": "x"});
    pod["metadata"]["ownerReferences"] = json!([owner]);
    let owners = &mut pod["metadata"]["ownerReferences"];
    match dice.0.u32(..16) {
        0 => *owners = json!([]),
        1 => owners[0]["uid"] = json!("another"),
        2 => owners[0]["controller"] = json!(false),
        3 => owners[0]["blockOwnerDeletion"] = json!(true),
        4 => owners[0]["kind"] = json!("ConfigMap"),
        5 => pod["spec"]["serviceAccountName"] = json!("a"),
        6 => pod["metadata"]["annotations"] = json!({}),
        _ => {}
    }
    pod
}

fn changed_node(dice: &mut Dice, mut node: Value, minor: u32) -> Value {
    match dice.0.u32(..8) {
        0 => node["spec"]["taints"] = json!([]),
        1 => node["spec"]["unschedulable"] = json!(true),
        2 => node["metadata"]["labels"] = json!({}),
        // Only the latest patches of 1.31 and 1.32 refuse this.
        3 if ![31, 32].contains(&minor) => {
            node["metadata"]["ownerReferences"] =
                json!([{"apiVersion": "v1", "kind": "Node", "name": "x", "uid": "x"}]);
        }
        _ => dice.some(&LABELS, 2).into_iter().for_each(|label| node["metadata"]["labels"][label] = json!("x")),
    }
    node
}

fn changed_pod(dice: &mut Dice, mut pod: Value, minor: u32) -> Value {
    match dice.0.u32(..4) {
        0 => pod["metadata"]["labels"] = json!({"app": ""}),
        1 if minor >= 34 => pod["status"]["resourceClaimStatuses"] = json!([{"name": "gpu", "resourceClaimName": "a"}]),
        _ => pod["status"]["message"] = json!("running"),
    }
    pod
}

fn changed_claim(dice: &mut Dice, mut claim: Value) -> Value {
    match dice.0.u32(..4) {
        0 => claim["status"]["phase"] = json!("Lost"),
        1 => claim["metadata"]["labels"] = json!({"app": ""}),
        _ => claim["status"]["capacity"] = json!({"storage": "2Gi"}),
    }
    claim
}

fn token(dice: &mut Dice, pod: &Value) -> Write {
    let metadata = &pod["metadata"];
    let mut bound = json!({"apiVersion": "v1", "kind": "Pod", "name": metadata["name"], "uid": metadata["uid"]});
    match dice.0.u32(..16) {
        0 => bound = Value::Null,
        1 => bound["uid"] = json!(""),
        2 => bound["uid"] = json!("another"),
        3 => bound["name"] = json!("gone"),
        _ => {}
    }
    let audiences = dice.one(&[&[][..], &["vault"], &["driver"], &["granted"], &["other"], &["vault", "driver"]]);
    let spec = json!({"audiences": audiences, "boundObjectRef": bound});
    let account = json!({"name": pod["spec"]["serviceAccountName"], "namespace": metadata["namespace"]});
    let target = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account});
    Write::on(
        "CREATE",
        target,
        "token",
        json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": spec}),
    )
}

fn certificate_request(dice: &mut Dice, node: &str) -> Value {
    let mut parameters = rcgen::CertificateParams::default();
    parameters.distinguished_name.push(rcgen::DnType::CommonName, format!("system:node:{node}"));
    let pem = parameters.serialize_request(&rcgen::KeyPair::generate().unwrap()).unwrap().pem().unwrap();
    let signer =
        dice.one(&["kubernetes.io/kube-apiserver-client-kubelet", "kubernetes.io/kubelet-serving", "example.com/a"]);
    let spec = json!({"signerName": signer, "usages": ["client auth"], "request": data_encoding::BASE64.encode(pem.as_bytes())});
    object("certificates.k8s.io/v1", "CertificateSigningRequest", "", "request", spec)
}
