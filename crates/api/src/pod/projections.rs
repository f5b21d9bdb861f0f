//! The files of the volumes that the kubelet writes itself.

use clearance_model::{data::validation_features::LOCAL_TOKEN_PATH, names::Fault};
use foldhash::HashSet;

use super::variables;
use crate::{common, field::Field};

const WITH_FILES: [&str; 3] = ["secret", "configMap", "downwardAPI"];
const POD_FIELDS: &[&str] =
    &["metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"];

pub(super) fn validate(volume: &Field<'_, '_>) {
    WITH_FILES.into_iter().for_each(|kind| volume.with(kind, |source| files(source, kind)));
    mode(&volume.at("projected.defaultMode"));
    let mut paths = HashSet::default();
    for source in volume.items("projected.sources") {
        if source.node.is_some_and(|node| node.entries().filter(|(_, value)| !value.is_null()).count() > 1) {
            source.forbidden("may not specify more than 1 volume type per source");
        }
        for (kind, own) in WITH_FILES.into_iter().filter_map(|kind| Some((kind, source.get(kind)?))) {
            own.at("name").required_if(kind != "downwardAPI", "");
            files(&own, kind);
            for item in own.items("items") {
                item.with("path", |path| {
                    _ = path.invalid_if(!paths.insert(path.text()), "conflicting duplicate paths")
                });
            }
        }
        if let Some(token) = source.get("serviceAccountToken") {
            token.at("expirationSeconds").between(600, 1 << 32);
            token.at("path").required().is(|path| local_path(path).filter(|_| token.cluster_has(LOCAL_TOKEN_PATH)));
        }
    }
}

fn files(source: &Field<'_, '_>, kind: &str) {
    mode(&source.at("defaultMode"));
    for item in source.items("items") {
        item.at("path").required().is(local_path);
        mode(&item.at("mode"));
        if kind != "downwardAPI" {
            item.at("key").required();
            continue;
        }
        item.exactly_one(&["fieldRef", "resourceFieldRef"], "source");
        item.with("fieldRef", |reference| variables::pod_field(reference, POD_FIELDS));
        item.with("resourceFieldRef", |reference| {
            reference.at("containerName").required();
            variables::resource_field(reference);
        });
    }
}

fn mode(mode: &Field<'_, '_>) {
    let is_wrong = mode.number().is_some_and(|bits| !(0..=0o777).contains(&bits));
    mode.invalid_if(is_wrong, "must be a number between 0 and 0777 (octal), both inclusive");
}

fn local_path(path: &str) -> Fault {
    common::descending(path).or(path.starts_with("..").then_some("must not start with '..'"))
}
