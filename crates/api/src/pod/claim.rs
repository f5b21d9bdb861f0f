//! The `spec` of a PersistentVolumeClaim, or of a template of one.

use clearance_model::names;

use crate::{common, field::Field};

pub(crate) const VOLUME_MODES: &[&str] = &["Block", "Filesystem"];

pub(crate) fn validate(spec: &Field<'_, '_>) {
    access_modes(spec);
    common::label_selector(&spec.at("selector"));
    size(&spec.entry("resources.requests", "storage"));
    for class in ["storageClassName", "volumeAttributesClassName"] {
        spec.at(class).is(|name| names::dns_subdomain(name).filter(|_| !name.is_empty()));
    }
    spec.at("volumeMode").one_of(VOLUME_MODES);
    let (old, new) = (spec.at("dataSource"), spec.at("dataSourceRef"));
    let identity = |source: &Field<'_, '_>| ["apiGroup", "kind", "name"].map(|key| source.at(key).text().to_owned());
    // Alone, the older field is dropped unless it names a claim or a snapshot.
    let is_kept = matches!(
        (old.at("apiGroup").text(), old.at("kind").text()),
        ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
    );
    for source in [Some(&old).filter(|_| is_kept), Some(&new).filter(|new| new.is_set())].into_iter().flatten() {
        source.all_required(&["name", "kind"]);
        let is_core =
            source.at("apiGroup").is(|name| names::dns_subdomain(name).filter(|_| !name.is_empty())).text().is_empty();
        source.invalid_if(
            is_core && source.at("kind").text() != "PersistentVolumeClaim",
            "must be 'PersistentVolumeClaim' when referencing the default apiGroup",
        );
    }
    old.invalid_if(old.is_set() && new.is_set() && identity(&old) != identity(&new), "must match dataSourceRef");
}

pub(crate) fn access_modes(spec: &Field<'_, '_>) {
    spec.each("accessModes", |mode| {
        _ = mode.one_of(&["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"])
    });
    let has =
        |is_for_one_pod| spec.items("accessModes").any(|mode| (mode.text() == "ReadWriteOncePod") == is_for_one_pod);
    spec.at("accessModes")
        .required_if(true, "at least 1 access mode is required")
        .forbidden_if(has(true) && has(false), "may not use ReadWriteOncePod with other access modes");
}

pub(crate) fn size(storage: &Field<'_, '_>) {
    storage.required().invalid_if(storage.amount().is_some_and(|size| size.nanos() <= 0), "must be greater than zero");
}
