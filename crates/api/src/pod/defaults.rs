//! The API's defaults for a pod template, and the further ones for a pod.

use clearance_cluster::Cluster;
use clearance_model::{
    data::pod_features::POD_RESOURCES,
    demands::Demands,
    image::ImageReference,
    json::text,
    json_edit::{each_mut, entry, fill, set},
    route,
};
use serde_json::{Value, json};

fn fill_at(holder: &mut Value, pointer: &str, defaults: impl FnOnce() -> Value) {
    if let Some(inner) = holder.pointer_mut(pointer) {
        fill(inner, defaults());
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
    fill(spec, json!({"enableServiceLinks": true}));
    for list in ["initContainers", "containers"].into_iter().filter({
        let is_on_host = spec["hostNetwork"] == true;
        move |_| is_on_host
    }) {
        for port in each_mut(spec, list).flat_map(|container| each_mut(container, "ports")) {
            fill(port, json!({"hostPort": port["containerPort"]}));
        }
    }
}

fn fill_requests(holder: &mut Value, requests: Value) {
    let resources = entry(holder, "resources");
    fill(resources, json!({"requests": {}}));
    fill(entry(resources, "requests"), requests);
}

/// The defaults that a controller's template gets too.
pub(crate) fn complete_template(template: &mut Value) {
    let spec = entry(template, "spec");
    let account =
        [&spec["serviceAccountName"], &spec["serviceAccount"]].into_iter().find(|name| !name.is_null()).cloned();
    for field in ["serviceAccountName", "serviceAccount"] {
        set(spec, &route![field], account.clone().unwrap_or_default());
    }
    let defaults = json!({
        "restartPolicy": "Always",
        "terminationGracePeriodSeconds": 30,
        "dnsPolicy": "ClusterFirst",
        "securityContext": {},
        "schedulerName": "default-scheduler",
    });
    fill(spec, defaults);
    if spec["terminationGracePeriodSeconds"].as_i64().is_some_and(i64::is_negative) {
        spec["terminationGracePeriodSeconds"] = 1.into();
    }
    for list in ["initContainers", "containers", "ephemeralContainers"] {
        each_mut(spec, list).for_each(container);
    }
    each_mut(spec, "volumes").for_each(volume);
}

fn container(container: &mut Value) {
    let defaults = json!({

        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "File",
        "imagePullPolicy": pull_policy(text(&container["image"])),
    });
    fill(container, defaults);
    each_mut(container, "ports").for_each(|port| fill(port, json!({"protocol": "TCP"})));
    for source in each_mut(container, "env").filter_map(|variable| variable.get_mut("valueFrom")) {
        field_references(source);
        fill_at(source, "/fileKeyRef", || json!({"optional": false}));
    }
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let Some(probe) = container.get_mut(name) else { continue };
        for (key, default) in
            [("timeoutSeconds", 1), ("periodSeconds", 10), ("successThreshold", 1), ("failureThreshold", 3)]
        {
            if probe[key].is_null() || probe[key] == 0 {
                *entry(probe, key) = default.into();
            }
        }
        handler(probe);
    }
    for hook in ["/lifecycle/postStart", "/lifecycle/preStop"] {
        container.pointer_mut(hook).into_iter().for_each(handler);
    }
}

fn handler(handler: &mut Value) {
    fill_at(handler, "/httpGet", || json!({"path": "/", "scheme": "HTTP"}));
    fill_at(handler, "/grpc", || json!({"service": ""}));
}

fn field_references(source: &mut Value) {
    fill_at(source, "/fieldRef", || json!({"apiVersion": "v1"}));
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
    let defaults = match kind {
        "secret" | "configMap" | "downwardAPI" | "projected" => json!({"defaultMode": 0o644}),
        "hostPath" => json!({"type": ""}),
        "iscsi" => json!({"iscsiInterface": "default"}),
        "rbd" => json!({"pool": "rbd", "user": "admin", "keyring": "/etc/ceph/keyring"}),
        "azureDisk" => json!({"cachingMode": "ReadWrite", "fsType": "ext4", "readOnly": false, "kind": "Shared"}),
        "scaleIO" => json!({"storageMode": "ThinProvisioned", "fsType": "xfs"}),
        "image" => json!({"pullPolicy": pull_policy(text(&source["reference"]))}),
        _ => json!({}),
    };
    fill(source, defaults);
    each_mut(source, "items").for_each(field_references);
    fill_at(source, "/volumeClaimTemplate/spec", || json!({"volumeMode": "Filesystem"}));
    for projection in each_mut(source, "sources") {
        fill_at(projection, "/serviceAccountToken", || json!({"expirationSeconds": 3600}));
        let items = projection.get_mut("downwardAPI").into_iter().flat_map(|api| each_mut(api, "items"));
        items.for_each(field_references);
    }
}
