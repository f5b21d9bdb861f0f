//! The objects that a controller makes of its own.

use clearance_cluster::Cluster;
use clearance_model::{
    json::{items, text},
    json_edit::{each_mut, entry, fill, push},
    workload::WorkloadKind,
};
use serde_json::{Value, json};

use super::{CHANCE, complete, template};

/// The taints that every pod of a DaemonSet tolerates, less their `node.kubernetes.io/`.
const DAEMON_TAINTS: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];

/// The first pod that comes of `controller`, as it is asked for.
pub fn pod_of(cluster: &Cluster, shape: &WorkloadKind, controller: &Value) -> Value {
    let made = made_by(cluster, shape, controller);
    match shape.child() {
        Some(child) if child.controller.is_some() => made_by(cluster, child, &made),
        _ => made,
    }
}

/// The first object that `controller` itself asks for: a ReplicaSet, a ReplicationController, a Job or a pod.
pub fn made_by(cluster: &Cluster, shape: &WorkloadKind, controller: &Value) -> Value {
    let (own, child) = (text(&controller["metadata"]["name"]), shape.child().unwrap_or(WorkloadKind::POD));
    let suffix = match shape.name {
        "StatefulSet" => "0",
        "DeploymentConfig" => "1",
        _ => CHANCE,
    };
    let name = format!("{own}-{suffix}");
    let source = if shape.name == "CronJob" { &controller["spec"]["jobTemplate"] } else { template(shape, controller) };
    let added_labels = match shape.name {
        "Deployment" => json!({"pod-template-hash": CHANCE}),
        "Rollout" => json!({"rollouts-pod-template-hash": CHANCE}),
        "DeploymentConfig" => json!({"deploymentconfig": own, "deployment": name}),
        "DaemonSet" => json!({"controller-revision-hash": CHANCE, "pod-template-generation": "1"}),
        "StatefulSet" => json!({
            "controller-revision-hash": format!("{own}-{CHANCE}"),
            "statefulset.kubernetes.io/pod-name": name,
            "apps.kubernetes.io/pod-index": "0",
        }),
        "Job" => json!({
            "batch.kubernetes.io/controller-uid": CHANCE,
            "batch.kubernetes.io/job-name": own,
            "controller-uid": CHANCE,
            "job-name": own,
        }),
        _ => json!({}),
    };
    let mut labels = source["metadata"].get("labels").cloned().unwrap_or_else(|| json!({}));
    fill(&mut labels, added_labels.clone());
    let reference = json!({
        "apiVersion": shape.api_version, "kind": shape.name, "name": own, "uid": CHANCE,
        "controller": true, "blockOwnerDeletion": true,
    });
    let is_set = child.name.starts_with("Replica");
    let metadata = json!({
        "name": name,
        "generateName": child.controller.is_none().then(|| format!("{own}-")),
        "namespace": controller["metadata"]["namespace"],
        "labels": labels,
        "annotations": if is_set { controller } else { source }["metadata"]["annotations"],
        "ownerReferences": [reference],
    });
    let mut spec = source["spec"].clone();
    if is_set {
        let (own, mut template) = (&controller["spec"], json!({"metadata": source["metadata"], "spec": spec}));
        *entry(entry(&mut template, "metadata"), "labels") = labels;
        spec = json!({"replicas": own["replicas"], "minReadySeconds": own["minReadySeconds"], "selector": own["selector"], "template": template});
        fill(
            if child.name == "ReplicaSet" {
                entry(entry(&mut spec, "selector"), "matchLabels")
            } else {
                &mut spec["selector"]
            },
            added_labels,
        );
    }
    match shape.name {
        "StatefulSet" => give_identity(&mut spec, &name, &controller["spec"]),
        "DaemonSet" => tolerate_node_conditions(&mut spec),
        _ => {}
    }
    let mut made = json!({"apiVersion": child.api_version, "kind": child.name, "metadata": metadata, "spec": spec});
    complete(cluster.view(), &mut made);
    made
}

/// A claim's volume replaces the template's of that name.
fn give_identity(spec: &mut Value, pod_name: &str, set: &Value) {
    *entry(spec, "hostname") = pod_name.into();
    *entry(spec, "subdomain") = set["serviceName"].clone();
    let claims: Vec<_> = items(&set["volumeClaimTemplates"]).iter().map(|one| text(&one["metadata"]["name"])).collect();
    let claimed = (claims.iter())
        .map(|name| json!({"name": name, "persistentVolumeClaim": {"claimName": format!("{name}-{pod_name}")}}));
    let others = items(&spec["volumes"]).iter().filter(|volume| !claims.contains(&text(&volume["name"])));
    spec["volumes"] = claimed.chain(others.cloned()).collect();
}

fn tolerate_node_conditions(spec: &mut Value) {
    let of_network = (spec["hostNetwork"] == true).then_some(("network-unavailable", "NoSchedule"));
    for (taint, effect) in DAEMON_TAINTS.into_iter().chain(of_network) {
        let wanted = json!({"key": format!("node.kubernetes.io/{taint}"), "operator": "Exists", "effect": effect});
        let is_like =
            |one: &&mut Value| ["key", "operator", "effect", "value"].iter().all(|key| one[key] == wanted[key]);
        let known = each_mut(spec, "tolerations").find(is_like);
        match known {
            Some(known) => *known = wanted,
            None => push(spec, "tolerations", wanted),
        }
    }
}
