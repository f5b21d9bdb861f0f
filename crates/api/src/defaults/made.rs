//! The objects that a controller makes of its own.

use clearance_cluster::Cluster;
use clearance_model::{
    json::{items, name, text},
    json_edit::{each_mut, entry, field_mut, fill, mapping, push},
    workload::WorkloadKind,
};
use serde_json::{Value, json};

use super::{CHANCE, complete};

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
pub fn pod_of(cluster: &Cluster, shape: &WorkloadKind, controller: Value) -> Value {
    let made = made_by(cluster, shape, controller);
    match shape.child() {
        Some(child) if child.controller.is_some() => made_by(cluster, child, made),
        _ => made,
    }
}

/// Takes what lies under `keys` out of `object`.
fn take(object: &mut Value, keys: &[&str]) -> Value {
    keys.iter().try_fold(object, |inner, key| field_mut(inner, key)).map(Value::take).unwrap_or_default()
}

/// The first object that `controller` itself asks for: a ReplicaSet, a ReplicationController, a Job or a pod.
pub fn made_by(cluster: &Cluster, shape: &WorkloadKind, mut controller: Value) -> Value {
    let (own, child) = (name(&controller).to_owned(), shape.child().unwrap_or(WorkloadKind::POD));
    let suffix = match shape.name {
        "StatefulSet" => "0",
        "DeploymentConfig" => "1",
        _ => CHANCE,
    };
    let name = format!("{own}-{suffix}");
    let mut source =
        take(&mut controller, if shape.name == "CronJob" { &["spec", "jobTemplate"] } else { shape.template });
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
    let mut labels = Some(take(&mut source, &["metadata", "labels"])).filter(|own| !own.is_null()).unwrap_or(json!({}));
    fill(&mut labels, added_labels.clone());
    let reference = json!({
        "apiVersion": shape.api_version, "kind": shape.name, "name": own, "uid": CHANCE,
        "controller": true, "blockOwnerDeletion": true,
    });
    let is_set = child.name.starts_with("Replica");
    let metadata = mapping([
        ("name", name.as_str().into()),
        ("generateName", child.controller.is_none().then(|| format!("{own}-")).into()),
        ("namespace", take(&mut controller, &["metadata", "namespace"])),
        ("labels", labels.clone()),
        ("annotations", take(if is_set { &mut controller } else { &mut source }, &["metadata", "annotations"])),
        ("ownerReferences", vec![reference].into()),
    ]);
    let mut spec = take(&mut source, &["spec"]);
    if is_set {
        let mut template = mapping([("metadata", take(&mut source, &["metadata"])), ("spec", spec)]);
        *entry(entry(&mut template, "metadata"), "labels") = labels;
        let [replicas, delay, selector] =
            ["replicas", "minReadySeconds", "selector"].map(|key| (key, take(&mut controller, &["spec", key])));
        spec = mapping([replicas, delay, selector, ("template", template)]);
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
    let mut made = mapping([
        ("apiVersion", child.api_version.into()),
        ("kind", child.name.into()),
        ("metadata", metadata),
        ("spec", spec),
    ]);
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
