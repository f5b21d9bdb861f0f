//! Takes out of an object what no gate reads and what may hold a credential.

use clearance_model::{
    data::admission_plugins::{ALLOWED_TOLERATIONS, DEFAULT_TOLERATIONS, ENFORCE_MOUNTABLE_SECRETS},
    json::{items, text},
    json_edit::each_mut,
    pod::Pod,
    snapshot::KYVERNO_FLAGS,
};
use serde_json::{Map, Value};

/// How the keys begin of the annotations that are read, beside a pod's own.
const ANNOTATIONS: [&str; 17] = [
    ALLOWED_TOLERATIONS,
    DEFAULT_TOLERATIONS,
    ENFORCE_MOUNTABLE_SECRETS,
    "openshift.io/node-selector",
    "openshift.io/requester",
    "scheduler.alpha.kubernetes.io/node-selector",
    "kubernetes.io/psp",
    "waive.clearance.dev/",
    "protect.clearance.dev/",
    "openshift.io/sa.scc.",
    "openshift.io/scc",
    "seccomp.security.alpha.kubernetes.io/",
    "apparmor.security.beta.kubernetes.io/",
    "volume.beta.kubernetes.io/storage-class",
    "storageclass.kubernetes.io/",
    "storageclass.beta.kubernetes.io/",
    "rbac.authorization.kubernetes.io/",
];

/// Fields of free text: a probe's headers and path, a driver's options, the address of a `gitRepo`.
const FREE_TEXT: [&str; 3] = ["httpHeaders", "options", "repository"];

/// Mappings whose keys are the user's own, and so are no field names.
const LABELS: [&str; 4] = ["labels", "matchLabels", "nodeSelector", "selector"];

const ARCHITECTURES: [&str; 5] = ["-amd64", "-arm64", "-arm", "-ppc64le", "-s390x"];

/// Reduces an object of `kind`.
pub(crate) fn redact(kind: &str, object: &mut Map<String, Value>) {
    let kept_status: &[&str] = match kind {
        "Pod" => &["phase", "resourceClaimStatuses", "extendedResourceClaimStatus"],
        "Namespace" => &["phase"],
        "Node" => &["nodeInfo", "allocatable"],
        "ResourceQuota" => &["used"],
        "ClusterResourceQuota" => &["total"],
        "PersistentVolumeClaim" => &["phase", "capacity"],
        "CustomResourceDefinition" => &["storedVersions"],
        _ => &[],
    };
    keep(object.get_mut("status"), |key| kept_status.contains(&key));
    object.retain(|key, _| key != "status" || !kept_status.is_empty());
    match kind {
        "CustomResourceDefinition" => {
            keep(object.get_mut("spec"), |key| {
                ["group", "scope", "names", "versions", "preserveUnknownFields"].contains(&key)
            });
            for version in object.get_mut("spec").into_iter().flat_map(|spec| each_mut(spec, "versions")) {
                keep(Some(version), |key| ["name", "served", "storage", "subresources", "schema"].contains(&key));
                version.pointer_mut("/schema/openAPIV3Schema").into_iter().for_each(undescribe);
            }
            return redact_metadata(object);
        }
        "ClusterResourceQuota" => return redact_metadata(object),
        "StorageClass" => keep(object.get_mut("parameters"), decides_ownership),
        "VolumeAttachment" | "ResourceSlice" | "PodCertificateRequest" => {
            keep(object.get_mut("spec"), |key| key == "nodeName")
        }
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => {
            let webhooks = object.get_mut("webhooks").and_then(Value::as_array_mut).into_iter().flatten();
            webhooks.for_each(|webhook| keep(Some(webhook), |key| key != "clientConfig"));
        }
        "Rollout" | "DeploymentConfig" => keep(object.get_mut("spec"), |key| !["strategy", "triggers"].contains(&key)),
        _ => {}
    }
    fields(object);
}

/// Descriptions are most of a schema.
fn undescribe(schema: &mut Value) {
    keep(Some(schema), |key| !["description", "example"].contains(&key));
    for (key, inner) in schema.as_object_mut().into_iter().flatten() {
        match (key.as_str(), inner) {
            ("properties", Value::Object(all)) => all.values_mut().for_each(undescribe),
            ("items" | "additionalProperties", one) => undescribe(one),
            _ => {}
        }
    }
}

/// Reduces a policy, or an object that one looks up. Any of its fields may decide a verdict.
pub(crate) fn redact_metadata(object: &mut Map<String, Value>) {
    let Some(Value::Object(metadata)) = object.get_mut("metadata") else { return };
    metadata.shift_remove("managedFields");
    keep(metadata.get_mut("annotations"), |key| {
        key == "pod-policies.kyverno.io/autogen-controllers" || key.starts_with("waive.clearance.dev/")
    });
}

/// Whether this parameter of a class or attribute of a volume says what `fsGroup` does.
fn decides_ownership(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    key.ends_with("fstype") || ["protocol", "fsgroupchangepolicy"].contains(&key.as_str())
}

fn keep(mapping: Option<&mut Value>, is_kept: impl Fn(&str) -> bool) {
    if let Some(Value::Object(mapping)) = mapping {
        mapping.retain(|key, _| is_kept(key));
    }
}

fn fields(mapping: &mut Map<String, Value>) {
    let keeps_command = runs_api_server(mapping);
    mapping.retain(|key, value| {
        match (key.as_str(), &mut *value) {
            ("args", Value::Array(words)) if !keeps_command => {
                words.retain(|word| KYVERNO_FLAGS.iter().any(|flag| text(word).starts_with(flag)));
                return !words.is_empty();
            }
            ("command" | "args", _) => return keeps_command,
            ("managedFields", _) => return false,
            ("volumeAttributes", value) => keep(Some(value), decides_ownership),
            (key, _) if FREE_TEXT.contains(&key) => return false,
            (key, _) if LABELS.contains(&key) => {}
            ("annotations", value) => keep(Some(value), |key| {
                Pod::reads_annotation(key) || ANNOTATIONS.iter().any(|start| key.starts_with(start))
            }),
            ("httpGet", value) => keep(Some(value), |key| key == "host" || key == "port"),
            ("env", Value::Array(variables)) => {
                variables.iter_mut().for_each(|one| keep(Some(one), |key| key != "value"))
            }
            ("mountOptions", Value::Array(options)) => options.retain(|option| text(option).starts_with("context=")),
            (_, Value::Array(list)) => list.iter_mut().filter_map(Value::as_object_mut).for_each(fields),
            (_, Value::Object(inner)) => fields(inner),
            _ => {}
        }
        true
    });
}

/// The API server's flags are facts, and name their credentials by file. A proxy that is named after it does not.
fn runs_api_server(container: &Map<String, Value>) -> bool {
    fn last_part(path: &str) -> &str {
        path.rsplit('/').next().unwrap_or(path)
    }
    let Some(image) = container.get("image").and_then(Value::as_str) else { return false };
    let image = last_part(image).split([':', '@']).next().unwrap_or_default();
    let image = ARCHITECTURES.iter().find_map(|suffix| image.strip_suffix(suffix)).unwrap_or(image);
    let [command, arguments] = ["command", "args"].map(|key| container.get(key).map_or(&[][..], items));
    let words = || command.iter().chain(arguments).map(text).flat_map(str::split_whitespace);
    let mut programs = words().map(last_part).skip_while(|word| ["go-runner", "hyperkube"].contains(word));
    match programs.next() {
        Some("kube-apiserver") => !command.is_empty() || image == "hyperkube",
        Some("apiserver") => image == "hyperkube",
        _ if image == "kube-apiserver" => command.is_empty() || programs.any(|word| word == "kube-apiserver"),
        _ => {
            let is_named = image.starts_with("kube-apiserver") || programs.any(|word| word == "kube-apiserver");
            is_named && words().any(|word| word.starts_with("--etcd-servers"))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_api_server_keeps_its_arguments() {
        let cases = [
            ("registry.example:5000/kube-apiserver-arm64:v1.34.3", json!(null), true),
            ("custom", json!(["/bin/kube-apiserver"]), true),
            ("hyperkube:v1.16.0", json!(["/hyperkube", "apiserver"]), true),
            ("kube-apiserver-fips", json!(["sh", "-c", "exec kube-apiserver --etcd-servers=a"]), true),
            ("kube-apiserver-proxy:1", json!(null), false),
            ("proxy", json!(["kube-apiserver-proxy"]), false),
            ("proxy", json!(["wait-for", "kube-apiserver"]), false),
            ("kube-apiserver:v1.34.3", json!(["curl"]), false),
        ];
        for (image, command, is_kept) in cases {
            let mut pod =
                json!({"spec": {"containers": [{"image": image, "command": command, "args": ["--token=a"]}]}});
            redact("Pod", pod.as_object_mut().unwrap());
            assert_eq!(pod.to_string().contains("--token"), is_kept, "{image} {command}");
        }
    }
}
