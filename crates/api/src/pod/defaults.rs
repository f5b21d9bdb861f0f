//! The API's defaults for a pod template, and the further ones for a pod.

use clearance_cluster::Cluster;
use clearance_model::{
    data::pod_features::POD_RESOURCES,
    demands::Demands,
    image::ImageReference,
    json::{at, text},
    json_edit::{each_mut, entry, field_mut, fill, fill_field},
};
use serde_json::{Map, Value, json};

/// Gives the mapping under `way`, if there is one, a default for its field `key`.
fn fill_at(holder: &mut Value, way: &[&str], key: &str, default: impl Into<Value>) {
    if let Some(inner) = way.iter().try_fold(holder, |inner, key| field_mut(inner, key)) {
        fill_field(inner, key, default);
    }
}

/// Gives a pod the form in which admission first sees it.
pub(crate) fn complete_pod(cluster: &Cluster, pod: &mut Value) {
    complete_template(pod);
    let spec = entry(pod, "spec");
    let demands = Demands::read(&*spec);
    for (slot, resources) in demands.each().filter(|(_, resources)| !resources.limits.is_empty()) {
        fill_requests(&mut spec[slot.list][slot.index], (&resources.requests).into());
    }
    if !demands.resources.limits.is_empty() && cluster.has(POD_RESOURCES) {
        fill_requests(spec, (&demands.resources.requests).into());
    }
    fill_field(spec, "enableServiceLinks", true);
    for list in ["initContainers", "containers"].into_iter().filter({
        let is_on_host = at(spec, &["hostNetwork"]) == true;
        move |_| is_on_host
    }) {
        for port in each_mut(spec, list).flat_map(|container| each_mut(container, "ports")) {
            fill(port, json!({"hostPort": port["containerPort"]}));
        }
    }
}

fn fill_requests(holder: &mut Value, requests: Value) {
    let resources = entry(holder, "resources");
    fill_field(resources, "requests", Map::new());
    fill(entry(resources, "requests"), requests);
}

/// The defaults that a controller's template gets too.
pub(crate) fn complete_template(template: &mut Value) {
    let spec = entry(template, "spec");
    let names = ["serviceAccountName", "serviceAccount"];
    if let Some(account) = names.iter().map(|key| at(spec, &[key])).find(|name| !name.is_null()).cloned() {
        names.iter().for_each(|key| entry(spec, key).clone_from(&account));
    }
    fill_field(spec, "restartPolicy", "Always");
    fill_field(spec, "terminationGracePeriodSeconds", 30);
    fill_field(spec, "dnsPolicy", "ClusterFirst");
    fill_field(spec, "securityContext", Map::new());
    fill_field(spec, "schedulerName", "default-scheduler");
    if at(spec, &["terminationGracePeriodSeconds"]).as_i64().is_some_and(i64::is_negative) {
        spec["terminationGracePeriodSeconds"] = 1.into();
    }
    for list in ["initContainers", "containers", "ephemeralContainers"] {
        each_mut(spec, list).for_each(container);
    }
    each_mut(spec, "volumes").for_each(volume);
}

fn container(container: &mut Value) {
    fill_field(container, "terminationMessagePath", "/dev/termination-log");
    fill_field(container, "terminationMessagePolicy", "File");
    if at(container, &["imagePullPolicy"]).is_null() {
        let policy = pull_policy(text(at(container, &["image"])));
        fill_field(container, "imagePullPolicy", policy);
    }
    each_mut(container, "ports").for_each(|port| fill_field(port, "protocol", "TCP"));
    for source in each_mut(container, "env").filter_map(|variable| field_mut(variable, "valueFrom")) {
        field_references(source);
        fill_at(source, &["fileKeyRef"], "optional", false);
    }
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let Some(probe) = field_mut(container, name) else { continue };
        for (key, default) in
            [("timeoutSeconds", 1), ("periodSeconds", 10), ("successThreshold", 1), ("failureThreshold", 3)]
        {
            let value = entry(probe, key);
            if value.is_null() || *value == 0 {
                *value = default.into();
            }
        }
        handler(probe);
    }
    for hook in ["postStart", "preStop"] {
        field_mut(container, "lifecycle").and_then(|hooks| field_mut(hooks, hook)).into_iter().for_each(handler);
    }
}

fn handler(handler: &mut Value) {
    fill_at(handler, &["httpGet"], "path", "/");
    fill_at(handler, &["httpGet"], "scheme", "HTTP");
    fill_at(handler, &["grpc"], "service", "");
}

fn field_references(source: &mut Value) {
    fill_at(source, &["fieldRef"], "apiVersion", "v1");
}

/// `Always` for the tag `latest`, which is also that of a name with neither tag nor digest. A name that cannot be
/// parsed has no tag.
fn pull_policy(image: &str) -> &'static str {
    let image = ImageReference::parse(image).completed("");
    if image.tag == "latest" && image.is_valid() { "Always" } else { "IfNotPresent" }
}

fn volume(volume: &mut Value) {
    let Value::Object(fields) = volume else { return };
    if fields.keys().all(|key| key == "name") {
        fields.insert("emptyDir".into(), json!({}));
    }
    fields.iter_mut().for_each(|(kind, source)| complete_source(kind, source));
}

pub(crate) fn complete_source(kind: &str, source: &mut Value) {
    if matches!(kind, "secret" | "configMap" | "downwardAPI" | "projected") {
        fill_field(source, "defaultMode", 0o644);
    }
    let defaults = match kind {
        "hostPath" => json!({"type": ""}),
        "iscsi" => json!({"iscsiInterface": "default"}),
        "rbd" => json!({"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"}),
        "azureDisk" => json!({"cachingMode": "ReadWrite", "fsType": "ext4", "readOnly": false, "kind": "Shared"}),
        "scaleIO" => json!({"storageMode": "ThinProvisioned", "fsType": "xfs"}),
        "image" => json!({"pullPolicy": pull_policy(text(&source["reference"]))}),
        _ => Value::Null,
    };
    fill(source, defaults);
    each_mut(source, "items").for_each(field_references);
    fill_at(source, &["volumeClaimTemplate", "spec"], "volumeMode", "Filesystem");
    for projection in each_mut(source, "sources") {
        fill_at(projection, &["serviceAccountToken"], "expirationSeconds", 3600);
        let items = field_mut(projection, "downwardAPI").into_iter().flat_map(|api| each_mut(api, "items"));
        items.for_each(field_references);
    }
}
