//! A controller's defaults, and the pod that it makes of its template.

use clearance_cluster::Cluster;
use clearance_model::{
    json::{items, text},
    json_edit::{each_mut, entry, push},
    workload::WorkloadKind,
};
use serde_json::{Value, json};

use super::{
    CHANCE,
    pod::{complete_pod, complete_template, fill},
    template,
};

/// The taints that every pod of a DaemonSet tolerates, less their `node.kubernetes.io/`.
const DAEMON_TAINTS: [(&str, &str); 6] = [
    ("not-ready", "NoExecute"),
    ("unreachable", "NoExecute"),
    ("disk-pressure", "NoSchedule"),
    ("memory-pressure", "NoSchedule"),
    ("pid-pressure", "NoSchedule"),
    ("unschedulable", "NoSchedule"),
];

/// Gives a controller the form in which admission first sees it.
pub fn complete_controller(shape: &WorkloadKind, controller: &mut Value) {
    complete_template(shape.template.iter().fold(&mut *controller, |inner, key| entry(inner, key)));
    let Some(spec) = controller.get_mut("spec") else { return };
    match shape.name {
        "Deployment" => {
            fill(spec, json!({"replicas": 1, "revisionHistoryLimit": 10, "progressDeadlineSeconds": 600}));
            strategy(entry(spec, "strategy"), json!({"maxUnavailable": "25%", "maxSurge": "25%"}));
        }
        "DaemonSet" => {
            fill(spec, json!({"revisionHistoryLimit": 10}));
            strategy(entry(spec, "updateStrategy"), json!({"maxUnavailable": 1, "maxSurge": 0}));
        }
        "StatefulSet" => stateful_set(spec),
        "ReplicaSet" | "ReplicationController" => fill(spec, json!({"replicas": 1})),
        "Job" => job(spec),
        "CronJob" => {
            let limits = json!({"successfulJobsHistoryLimit": 3, "failedJobsHistoryLimit": 1});
            fill(spec, json!({"concurrencyPolicy": "Allow", "suspend": false}));
            fill(spec, limits);
        }
        _ => {}
    }
}

fn strategy(strategy: &mut Value, rolling: Value) {
    let kind = entry(strategy, "type");
    if kind.is_null() || *kind == "RollingUpdate" {
        *kind = "RollingUpdate".into();
        fill(strategy, json!({"rollingUpdate": {}}));
        fill(entry(strategy, "rollingUpdate"), rolling);
    }
}

fn stateful_set(spec: &mut Value) {
    let kept = json!({"replicas": 1, "revisionHistoryLimit": 10, "podManagementPolicy": "OrderedReady"});
    fill(spec, kept);
    fill(spec, json!({"persistentVolumeClaimRetentionPolicy": {}}));
    fill(entry(spec, "persistentVolumeClaimRetentionPolicy"), json!({"whenDeleted": "Retain", "whenScaled": "Retain"}));
    let update = entry(spec, "updateStrategy");
    if update["type"].is_null() || !update["rollingUpdate"].is_null() {
        strategy(update, json!({"partition": 0}));
    }
    for claim in each_mut(spec, "volumeClaimTemplates") {
        fill(entry(claim, "spec"), json!({"volumeMode": "Filesystem"}));
    }
}

fn job(spec: &mut Value) {
    if spec["completions"].is_null() && spec["parallelism"].is_null() {
        fill(spec, json!({"completions": 1}));
    }
    let retries = if spec["backoffLimitPerIndex"].is_null() { 6 } else { i32::MAX };
    fill(spec, json!({"parallelism": 1, "backoffLimit": retries, "completionMode": "NonIndexed", "suspend": false}));
}

/// The first pod that `controller` makes, as it asks for it.
pub fn pod_of(cluster: &Cluster, shape: &WorkloadKind, controller: &Value) -> Value {
    let (own, template) = (text(&controller["metadata"]["name"]), template(shape, controller));
    let (owner_kind, owner) = match shape.name {
        "Deployment" | "Rollout" => ("ReplicaSet", format!("{own}-{CHANCE}")),
        "DeploymentConfig" => ("ReplicationController", format!("{own}-1")),
        "CronJob" => ("Job", format!("{own}-{CHANCE}")),
        kind => (kind, own.to_owned()),
    };
    let name = format!("{owner}-{}", if shape.name == "StatefulSet" { "0" } else { CHANCE });
    let added_labels = match (shape.name, owner_kind) {
        ("Deployment", _) => json!({"pod-template-hash": CHANCE}),
        ("Rollout", _) => json!({"rollouts-pod-template-hash": CHANCE}),
        ("DeploymentConfig", _) => json!({"deploymentconfig": own, "deployment": owner}),
        ("DaemonSet", _) => json!({"controller-revision-hash": CHANCE, "pod-template-generation": "1"}),
        ("StatefulSet", _) => json!({
            "controller-revision-hash": format!("{own}-{CHANCE}"),
            "statefulset.kubernetes.io/pod-name": name,
            "apps.kubernetes.io/pod-index": "0",
        }),
        (_, "Job") => json!({
            "batch.kubernetes.io/controller-uid": CHANCE,
            "batch.kubernetes.io/job-name": owner,
            "controller-uid": CHANCE,
            "job-name": owner,
        }),
        _ => json!({}),
    };
    let mut labels = template["metadata"].get("labels").cloned().unwrap_or_else(|| json!({}));
    fill(&mut labels, added_labels);
    let api_version = WorkloadKind::named(owner_kind).map_or(shape.api_version, |kind| kind.api_version);
    let reference = json!({
        "apiVersion": api_version, "kind": owner_kind, "name": owner, "uid": CHANCE, "controller": true,
        "blockOwnerDeletion": true,
    });
    let metadata = json!({
        "name": name, "generateName": format!("{owner}-"), "namespace": controller["metadata"]["namespace"],
        "labels": labels, "annotations": template["metadata"]["annotations"], "ownerReferences": [reference],
    });
    let mut spec = template["spec"].clone();
    match shape.name {
        "StatefulSet" => give_identity(&mut spec, &name, &controller["spec"]),
        "DaemonSet" => tolerate_node_conditions(&mut spec),
        _ => {}
    }
    let mut pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
    complete_pod(cluster, &mut pod);
    pod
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
