//! PersistentVolume.

use clearance_model::{
    data::validation_features::MUTABLE_VOLUME_AFFINITY,
    json_edit::{entry, fill},
    names,
};
use serde_json::json;

use super::KindRules;
use crate::{
    common,
    field::Field,
    pod::{claim, defaults::complete_source, volumes},
    update::change::Changes,
};

pub(super) const RULES: KindRules = KindRules {
    defaults: |_, volume| {
        let spec = entry(volume, "spec");
        fill(spec, json!({"persistentVolumeReclaimPolicy": "Retain", "volumeMode": "Filesystem"}));
        spec.as_object_mut().into_iter().flatten().for_each(|(kind, source)| complete_source(kind, source));
    },
    validate,
    update,
    ..KindRules::USUAL
};

const SECRETS: [&str; 4] =
    ["controllerPublishSecretRef", "controllerExpandSecretRef", "nodePublishSecretRef", "nodeExpandSecretRef"];

fn sources() -> Vec<&'static str> {
    volumes::SHARED_SOURCES.iter().map(|(name, _)| *name).chain(["local"]).collect()
}

fn validate(volume: &Field<'_, '_>) {
    let spec = volume.at("spec");
    claim::access_modes(&spec);
    claim::size(&spec.entry("capacity", "storage"));
    spec.entries("capacity")
        .filter(|(name, _)| *name != "storage")
        .for_each(|(name, value)| value.invalid_value(name, "supported values: \"storage\""));
    let policy = spec.at("persistentVolumeReclaimPolicy");
    policy.one_of(&["Delete", "Recycle", "Retain"]);
    policy.forbidden_if(
        policy.text() == "Recycle" && spec.at("hostPath.path").text() == "/",
        "may not be 'recycle' for a hostPath mount of '/'",
    );
    spec.at("storageClassName").is(names::dns_subdomain);
    spec.at("volumeMode").one_of(claim::VOLUME_MODES);
    spec.at("nodeAffinity").required_if(spec.has("local"), "Local volume requires node affinity");
    spec.with("nodeAffinity", |affinity| common::node_selector(&affinity.at("required")));
    spec.exactly_one(&sources(), "volume type");
    sources().into_iter().for_each(|kind| spec.with(kind, |own| volumes::source(kind, own)));
    for folder in ["hostPath", "local"].into_iter().filter_map(|kind| spec.get(kind)) {
        folder.at("path").required().is(common::no_backsteps);
        folder.at("type").one_of(&crate::pod::typed::HOST_PATH_TYPES);
    }
    if let Some(csi) = spec.get("csi") {
        csi.at("driver").required().is(volumes::driver_name);
        csi.at("volumeHandle").required();
        for secret in SECRETS.into_iter().filter_map(|key| csi.get(key)) {
            secret.at("name").required().is(names::dns_subdomain);
            secret.at("namespace").required().is(names::dns_label);
        }
    }
}

fn update(volume: &Changes<'_>) {
    let may_be_added =
        volume.both("spec.csi.controllerExpandSecretRef").0.is_null().then_some("controllerExpandSecretRef");
    let changed = sources().into_iter().find_map(|kind| volume.first(&format!("spec.{kind}"), may_be_added.as_slice()));
    changed
        .into_iter()
        .for_each(|route| volume.refuse(route, "Forbidden: spec.persistentvolumesource is immutable after creation"));
    volume.immutable(&["spec.volumeMode"]);
    if !volume.both("spec.nodeAffinity").0.is_null() && !volume.cluster.has(MUTABLE_VOLUME_AFFINITY) {
        // A label of the betas may give way to its successor.
        let is_beta = volume.old["spec"]["nodeAffinity"].to_string().contains("beta.kubernetes.io/");
        let keys = is_beta.then_some("required.nodeSelectorTerms.*.matchExpressions.*.key");
        volume.fixed("spec.nodeAffinity", keys.as_slice(), crate::update::change::IMMUTABLE);
    }
}
