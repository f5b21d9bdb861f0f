//! Namespace.

use clearance_cluster::Cluster;
use clearance_model::{json_edit::set, names, route};
use serde_json::Value;

use super::KindRules;
use crate::{field::Field, metadata};

pub(super) const RULES: KindRules =
    KindRules { name: |_, name| names::dns_label(name), defaults, validate, ..KindRules::USUAL };

fn defaults(_: &Cluster, namespace: &mut Value) {
    let name = namespace["metadata"]["name"].clone();
    set(namespace, &route!["metadata", "labels", "kubernetes.io/metadata.name"], name);
}

fn validate(namespace: &Field<'_, '_>) {
    namespace.each("spec.finalizers", |finalizer| {
        _ = finalizer.is(|name| names::qualified(name).or(metadata::known_finalizer(name)))
    });
}
