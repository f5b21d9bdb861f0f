//! The `metadata` of any object.

use clearance_model::names::{self, Fault};

use crate::{common, field::Field};

pub(crate) const MOST_ANNOTATION_BYTES: usize = 256 << 10;
const STANDARD_FINALIZERS: [&str; 3] = ["kubernetes", "orphan", "foregroundDeletion"];

pub(crate) fn validate(metadata: &Field<'_, '_>, form: &dyn Fn(&str) -> Fault, is_namespaced: bool) {
    let (name, prefix) = (metadata.at("name"), metadata.at("generateName"));
    name.required_if(!prefix.is_set(), "name or generateName is required").is(form);
    prefix.is(|prefix| form(&names::completed(prefix)).filter(|_| form(prefix).is_some()));
    if is_namespaced {
        metadata.at("namespace").is(names::dns_label);
    }
    of_template(metadata);
    for owner in metadata.items("ownerReferences") {
        owner.all_required(&["apiVersion", "kind", "name", "uid"]);
        let version = owner.at("apiVersion");
        version.invalid_if(
            version.text().ends_with('/') || version.text().matches('/').count() > 1,
            "version must not be empty",
        );
    }
    if let Some(second) = metadata.items("ownerReferences").filter(|owner| owner.at("controller").is_true()).nth(1) {
        second.invalid("Only one reference can have Controller set to true");
    }
    metadata.each("finalizers", |finalizer| _ = finalizer.is(names::qualified));
    let has = |name| metadata.items("finalizers").any(|finalizer| finalizer.text() == name);
    metadata.at("finalizers").invalid_if(
        has("orphan") && has("foregroundDeletion"),
        "finalizer orphan and foregroundDeletion cannot be both set",
    );
}

/// The labels and annotations, which are all that counts in a template.
pub(crate) fn of_template(metadata: &Field<'_, '_>) {
    common::labels(metadata, "labels");
    for (key, value) in metadata.entries("annotations") {
        names::qualified_in_any_case(key).inspect(|why| value.invalid_value(key, why));
    }
    metadata.at("annotations").at_most_bytes(annotation_bytes(metadata), MOST_ANNOTATION_BYTES);
}

fn annotation_bytes(metadata: &Field<'_, '_>) -> usize {
    metadata.entries("annotations").map(|(key, value)| key.len() + value.text().len()).sum()
}

/// The older kinds take only these.
pub(crate) fn known_finalizer(name: &str) -> Fault {
    (!name.contains('/') && !STANDARD_FINALIZERS.contains(&name))
        .then_some("name is neither a standard finalizer name nor is it fully qualified")
}
