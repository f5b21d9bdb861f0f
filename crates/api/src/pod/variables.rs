//! A container's environment, and the downward API.

use clearance_model::{
    data::{pod_features::FREE_VARIABLE_NAMES, validation_features::ENV_FILES},
    names::{self, Fault},
};

use crate::{common, field::Field};

const SOURCES: [&str; 5] = ["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef", "fileKeyRef"];
const POD_FIELDS: &[&str] = &[
    "metadata.name",
    "metadata.namespace",
    "metadata.uid",
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
];
const RESOURCES: &[&str] = &[
    "limits.cpu",
    "limits.ephemeral-storage",
    "limits.memory",
    "requests.cpu",
    "requests.ephemeral-storage",
    "requests.memory",
];
const BYTE_DIVISORS: &[&str] = &["1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"];

fn free_name(name: &str) -> Fault {
    let is_sound = name.bytes().all(|byte| byte != b'=' && (b' '..=b'~').contains(&byte));
    (!is_sound)
        .then_some("a valid environment variable name must consist only of printable ASCII characters other than '='")
}

fn plain_name(name: &str) -> Fault {
    (name.starts_with(|c: char| c.is_ascii_digit()) || names::data_key(name).is_some()).then_some(
        "a valid environment variable name must consist of alphabetic characters, digits, '_', '-', or '.', and must not \
         start with a digit",
    )
}

pub(super) fn validate(spec: &Field<'_, '_>, container: &Field<'_, '_>) {
    let form = if spec.cluster_has(FREE_VARIABLE_NAMES) { free_name } else { plain_name };
    for variable in container.items("env") {
        variable.at("name").required().is(form);
        let Some(source) = variable.get("valueFrom") else { continue };
        source.invalid_if(variable.has("value"), "may not be specified when `value` is not empty");
        source.exactly_one(if spec.cluster_has(ENV_FILES) { &SOURCES } else { &SOURCES[..4] }, "source");
        source.with("fieldRef", |reference| pod_field(reference, POD_FIELDS));
        source.with("resourceFieldRef", resource_field);
        for reference in ["configMapKeyRef", "secretKeyRef"].into_iter().filter_map(|key| source.get(key)) {
            reference.at("name").required().is(names::dns_subdomain);
            reference.at("key").required().is(names::data_key);
        }
        if let Some(file) = source.get("fileKeyRef") {
            file.at("key").required().is(free_name);
            file.at("path").required().is(common::no_backsteps);
            let is_scratch = |name: &str| {
                spec.items("volumes")
                    .any(|one| one.at("name").text() == name && (one.has("emptyDir") || one.count() == 1))
            };
            file.at("volumeName")
                .required()
                .is(|name| (!is_scratch(name)).then_some("referenced volume must be of type emptyDir"));
        }
    }
    for source in container.items("envFrom") {
        source.at("prefix").is(form);
        source.exactly_one(&["configMapRef", "secretRef"], "source");
        for reference in ["configMapRef", "secretRef"].into_iter().filter_map(|key| source.get(key)) {
            reference.at("name").required().is(|name| names::dns_subdomain(&names::completed(name)));
        }
    }
}

pub(super) fn pod_field(reference: &Field<'_, '_>, supported: &[&str]) {
    reference.at("apiVersion").one_of(&["v1"]);
    let path = reference.at("fieldPath");
    match path.required().text().strip_suffix("']").and_then(|rest| rest.split_once("['")) {
        Some(("metadata.labels", key)) => path.is(|_| names::qualified(key)),
        Some(("metadata.annotations", key)) => path.is(|_| names::qualified_in_any_case(key)),
        // An old name of `spec.nodeName`.
        None if path.text() == "spec.host" && supported.contains(&"spec.nodeName") => &path,
        _ => path.one_of(supported),
    };
}

pub(super) fn resource_field(reference: &Field<'_, '_>) {
    let (resource, divisor) = (reference.at("resource"), reference.at("divisor"));
    if !["limits.hugepages-", "requests.hugepages-"].iter().any(|prefix| resource.text().starts_with(prefix)) {
        resource.required().one_of(RESOURCES);
    }
    let supported = if resource.text().ends_with(".cpu") { &["1m", "1"] } else { BYTE_DIVISORS };
    if divisor.amount().is_some_and(|amount| amount.nanos() != 0 && !supported.contains(&amount.to_string().as_str())) {
        divisor.invalid(&format!("only divisor's values {} are supported with this resource", supported.join(", ")));
    }
}
