//! The validation of a pod or a template. `typed` has the fields that admission changes, and the rest is checked here, on
//! the object as it is written.

pub(crate) mod claim;
mod containers;
pub(crate) mod defaults;
mod network;
mod projections;
pub(crate) mod scheduling;
pub mod typed;
mod variables;
pub(crate) mod volumes;

use clearance_model::{data::validation_features::RESOURCE_CLAIMS, names, pod::MIRROR_ANNOTATION};
use foldhash::HashSet;

use crate::{common, field::Field, metadata};

pub(crate) fn template(template: &Field<'_, '_>) {
    metadata::of_template(&template.at("metadata"));
    validate(template);
}

/// All but the plain metadata.
pub(crate) fn validate(pod: &Field<'_, '_>) {
    let spec = pod.at("spec");
    let is_placed = spec.has("nodeName");
    pod.entry("metadata.annotations", MIRROR_ANNOTATION)
        .is(|_| (!is_placed).then_some("must set spec.nodeName if mirror pod annotation is set"));
    pod.entry("metadata.annotations", "controller.kubernetes.io/pod-deletion-cost").is(|cost| {
        (cost.parse::<i32>().is_err() || cost.starts_with('+') || (cost.starts_with('0') && cost != "0"))
            .then_some("must be a 32bit integer")
    });
    volumes::of_pod(&spec);
    containers::validate(&spec);
    network::validate(&spec);
    scheduling::validate(&spec);
    spec.at("restartPolicy").one_of(&["Always", "OnFailure", "Never"]);
    spec.at(if spec.has("serviceAccountName") { "serviceAccountName" } else { "serviceAccount" })
        .is(names::dns_subdomain);
    // The typed pod tells of an empty one.
    spec.at("runtimeClassName").is(|name| names::dns_subdomain(name).filter(|_| !name.is_empty()));
    spec.at("activeDeadlineSeconds").between(1, i32::MAX.into());
    let shares = spec.at("shareProcessNamespace");
    shares.invalid_if(
        shares.is_true() && spec.at("hostPID").is_true(),
        "ShareProcessNamespace and HostPID cannot both be enabled",
    );
    spec.each("readinessGates", |gate| _ = gate.at("conditionType").required().is(names::qualified));
    common::overhead(&spec, "overhead");
    let mut claims = HashSet::default();
    for claim in spec.items("resourceClaims").filter(|claim| claim.cluster_has(RESOURCE_CLAIMS)) {
        let (name, sources) = (claim.at("name"), ["resourceClaimName", "resourceClaimTemplateName"]);
        name.required().is(names::dns_label).unique(&mut claims, name.text());
        claim.exactly_one(&sources, "source");
        sources.iter().for_each(|key| _ = claim.at(key).is(names::dns_subdomain));
    }
}
