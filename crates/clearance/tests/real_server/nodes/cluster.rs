//! Random pods and volumes that refer to each other in every way that the Node authorizer follows.

use clearance_testkit::Client;
use serde_json::{Value, json};

use super::{NAMES, NAMESPACES, NODES};
use crate::support::Dice;

pub fn object(api_version: &str, kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

/// Nodes, accounts, a driver, and the roles that let a write reach admission.
pub fn fixed() -> Vec<Value> {
    let taints = json!({"taints": [{"key": "dedicated", "effect": "NoSchedule"}]});
    let mut objects: Vec<_> = NODES.iter().map(|name| object("v1", "Node", "", name, taints.clone())).collect();
    objects[0]["metadata"]["labels"] = json!({"node-role.kubernetes.io/worker": "", "team": "a"});
    for namespace in NAMESPACES {
        objects.extend(NAMES.map(|name| object("v1", "ServiceAccount", namespace, name, json!({}))));
    }
    let rules = [
        ("writers", json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["create", "update", "delete"]})),
        (
            "system:nodes",
            json!({"apiGroups": [""], "resources": ["granted"], "resourceNames": ["a", "b", "c"],
            "verbs": ["request-serviceaccounts-token-audience"]}),
        ),
    ];
    for (index, (group, rule)) in rules.into_iter().enumerate() {
        let (version, metadata) = ("rbac.authorization.k8s.io/v1", json!({"name": format!("test-{index}")}));
        objects.push(json!({"apiVersion": version, "kind": "ClusterRole", "metadata": metadata, "rules": [rule]}));
        objects.push(json!({"apiVersion": version, "kind": "ClusterRoleBinding", "metadata": metadata,
            "roleRef": {"kind": "ClusterRole", "name": metadata["name"]}, "subjects": [{"kind": "Group", "name": group}]}));
    }
    objects
}

pub fn random(dice: &mut Dice, minor: u32) -> Vec<Value> {
    let mut objects = Vec::new();
    if minor >= 21 {
        let requests = json!({"tokenRequests": [{"audience": "driver"}]});
        objects.push(object(
            "storage.k8s.io/v1",
            "CSIDriver",
            "",
            dice.one(&["csi.example", "file.csi.azure.com"]),
            requests,
        ));
    }
    for name in NAMES {
        objects.push(attachment(name, dice.one(&NODES)));
        let claim = json!({"namespace": dice.one(&NAMESPACES), "name": dice.one(&[&NAMES[..], &["a-v0"]].concat())});
        let (key, source) = persistent_source(dice);
        objects.push(volume(name, &if dice.one_in(6) { Value::Null } else { claim }, key, source));
        let mut spec = claim_spec();
        spec["volumeName"] = json!(dice.one(&NAMES));
        objects.push(object("v1", "PersistentVolumeClaim", dice.one(&NAMESPACES), name, spec));
        if minor >= 34 {
            let spec = json!({"nodeName": dice.one(&NODES), "driver": "gpu.example", "pool": {"name": "p", "resourceSliceCount": 1}});
            objects.push(object("resource.k8s.io/v1", "ResourceSlice", "", name, spec));
        }
    }
    // The pods come last, so that the caches of the other kinds are current when the last pod is seen.
    for name in NAMES {
        let mut spec = pod_spec(dice, 3, minor);
        spec["nodeName"] = json!(dice.one(&["n1", "n1", "n2", "n2", ""]));
        spec["serviceAccountName"] = json!(dice.one(&NAMES));
        // Before 1.21 the token is a Secret, which only a controller creates.
        spec["automountServiceAccountToken"] = json!(minor >= 21);
        objects.push(object("v1", "Pod", dice.one(&NAMESPACES), name, spec));
    }
    objects
}

/// Names the claim that a pod's template became, as a controller would.
pub fn with_status(client: &Client, object: Value) -> Value {
    if object["spec"]["resourceClaims"][0].get("resourceClaimTemplateName").is_none() {
        return object;
    }
    let status = json!({"status": {"resourceClaimStatuses": [{"name": "gpu", "resourceClaimName": "e"}]}});
    client.patch(&format!("{}/status", client.path(&object)), &status).expect_success()
}

pub fn attachment(name: &str, node: &str) -> Value {
    let spec = json!({"attacher": "csi.example", "nodeName": node, "source": {"persistentVolumeName": name}});
    object("storage.k8s.io/v1", "VolumeAttachment", "", name, spec)
}

pub fn volume(name: &str, claim: &Value, key: &str, source: Value) -> Value {
    let spec =
        json!({"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "claimRef": claim, key: source});
    object("v1", "PersistentVolume", "", name, spec)
}

fn claim_spec() -> Value {
    json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}})
}

fn persistent_source(dice: &mut Dice) -> (&'static str, Value) {
    let (name, namespace) = (dice.one(&NAMES), dice.one(&NAMESPACES));
    let (local, anywhere) = (json!({"name": name}), json!({"name": name, "namespace": namespace}));
    let role =
        dice.one(&["nodePublishSecretRef", "nodeStageSecretRef", "nodeExpandSecretRef", "controllerPublishSecretRef"]);
    dice.one(&[
        ("csi", json!({"driver": "csi.example", "volumeHandle": "h", role: anywhere})),
        ("csi", json!({"driver": "other.example", "volumeHandle": "h", role: anywhere})),
        ("azureFile", json!({"shareName": "s", "secretName": name})),
        ("azureFile", json!({"shareName": "s", "secretName": name, "secretNamespace": namespace})),
        ("cephfs", json!({"monitors": ["m"], "secretRef": local})),
        ("flexVolume", json!({"driver": "a/b", "secretRef": anywhere})),
        ("cinder", json!({"volumeID": "v", "secretRef": anywhere})),
    ])
}

/// A pod with up to `most` volumes, and other references that are the rarer the fewer those are.
pub fn pod_spec(dice: &mut Dice, most: u32, minor: u32) -> Value {
    let rarity = 12 / most;
    let mut container = |name: &str| {
        let (kind, reference) = (dice.one(&["secret", "configMap"]), json!({"name": dice.one(&NAMES), "key": "k"}));
        let mut container = json!({"name": name, "image": "app"});
        match dice.0.u32(..rarity) {
            0 => container["env"] = json!([{"name": "X", "valueFrom": {format!("{kind}KeyRef"): reference}}]),
            1 => container["envFrom"] = json!([{format!("{kind}Ref"): {"name": reference["name"]}}]),
            _ => {}
        }
        container
    };
    let mut spec = json!({"initContainers": [container("i")], "containers": [container("c")]});
    spec["volumes"] = (0..dice.0.u32(..=most)).map(|index| pod_volume(dice, &format!("v{index}"), minor)).collect();
    if dice.one_in(rarity) {
        spec["imagePullSecrets"] = json!([{"name": dice.one(&NAMES)}]);
    }
    if minor >= 33 && dice.one_in(rarity) {
        let key = dice.one(&["resourceClaimName", "resourceClaimTemplateName"]);
        spec["resourceClaims"] = json!([{"name": "gpu", key: dice.one(&NAMES)}]);
    }
    spec
}

fn pod_volume(dice: &mut Dice, name: &str, minor: u32) -> Value {
    let target = dice.one(&NAMES);
    let reference = json!({"name": target});
    let (key, source) = dice.one(&[
        ("emptyDir", json!({})),
        ("secret", json!({"secretName": target})),
        ("configMap", reference.clone()),
        ("persistentVolumeClaim", json!({"claimName": target})),
        ("persistentVolumeClaim", json!({"claimName": target})),
        ("persistentVolumeClaim", json!({"claimName": target})),
        if minor >= 21 {
            ("ephemeral", json!({"volumeClaimTemplate": {"spec": claim_spec()}}))
        } else {
            ("emptyDir", json!({}))
        },
        ("projected", json!({"sources": [{"secret": reference}, {"configMap": {"name": "f"}}]})),
        ("projected", json!({"sources": [{"serviceAccountToken": {"path": "t", "audience": "vault"}}]})),
        ("csi", json!({"driver": "csi.example", "nodePublishSecretRef": reference})),
        ("csi", json!({"driver": "csi.example"})),
        ("azureFile", json!({"shareName": "s", "secretName": target})),
        ("rbd", json!({"monitors": ["m"], "image": "i", "secretRef": reference})),
        ("glusterfs", json!({"endpoints": "e", "path": "p"})),
    ]);
    json!({"name": name, key: source})
}
