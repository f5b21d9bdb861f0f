//! Ingress.

use clearance_model::{
    data::validation_features::INGRESS_CLASS_TWICE,
    names::{self, Fault},
};

use super::{KindRules, service};
use crate::{common, field::Field};

pub(super) const RULES: KindRules = KindRules { validate, ..KindRules::USUAL };

fn validate(ingress: &Field<'_, '_>) {
    let (spec, annotation) = (ingress.at("spec"), ingress.entry("metadata.annotations", "kubernetes.io/ingress.class"));
    let class = spec.at("ingressClassName");
    let agree = class.is(names::dns_subdomain).text() == annotation.text() && spec.cluster_has(INGRESS_CLASS_TWICE);
    annotation.invalid_if(
        annotation.is_set() && class.is_set() && !agree,
        "must match `ingressClassName` when both are specified",
    );
    spec.at("rules").required_if(!spec.has("defaultBackend"), "either `defaultBackend` or `rules` must be specified");
    spec.with("defaultBackend", backend);
    for rule in spec.items("rules") {
        rule.at("host").is(|host| {
            common::parse_address(host).map(|_| "must be a DNS name, not an IP address").or(names::host(host))
        });
        rule.at("http.paths").required_if(rule.has("http"), "");
        for entry in rule.items("http.paths") {
            let kind = entry
                .at("pathType")
                .required_if(true, "pathType must be specified")
                .one_of(&["Exact", "ImplementationSpecific", "Prefix"])
                .text();
            let is_plain = matches!(kind, "Exact" | "Prefix");
            entry.at("path").required_if(is_plain, "must be an absolute path").is(|text| path(text, is_plain));
            backend(&entry.at("backend"));
        }
    }
    for tls in spec.items("tls") {
        tls.each("hosts", |host| _ = host.is(names::host));
        tls.at("secretName").is(names::dns_subdomain);
    }
}

fn path(text: &str, is_plain: bool) -> Fault {
    let is_odd = ["//", "/./", "/../", "%2f", "%2F"].iter().any(|part| text.contains(part))
        || text.ends_with("/..")
        || text.ends_with("/.");
    (!text.starts_with('/'))
        .then_some("must be an absolute path")
        .or((is_plain && is_odd).then_some("must not contain '//', '%2f', or '.' or '..' as a step"))
}

fn backend(backend: &Field<'_, '_>) {
    backend.exactly_one(&["service", "resource"], "backend");
    backend.with("resource", reference);
    if let Some(own) = backend.get("service") {
        own.at("name").required().is(|name| service::name(own.cluster(), name));
        own.at("port").exactly_one(&["name", "number"], "port name or number");
        own.at("port.name").is(names::port_name);
        common::port_number(&own.at("port.number"));
    }
}

pub(super) fn reference(reference: &Field<'_, '_>) {
    reference.at("apiGroup").is(names::dns_subdomain);
    reference.at("kind").required().is(names::path_segment);
    reference.at("name").required().is(names::path_segment);
}
