//! OpenShift's Route.

use clearance_cluster::Cluster;
use clearance_model::{
    json_edit::{each_mut, entry, fill},
    names,
};
use foldhash::HashSet;
use serde_json::{Value, json};

use super::KindRules;
use crate::field::Field;

pub(super) const RULES: KindRules =
    KindRules { defaults, validate, update: |route| route.immutable(&["spec.wildcardPolicy"]), ..KindRules::USUAL };

const ANY_HOST: &str = "route.openshift.io/allow-non-dns-compliant-host";

fn defaults(_: &Cluster, route: &mut Value) {
    let complete = |target: &mut Value| {
        fill(target, json!({"weight": 100}));
        if target["kind"] == "" {
            target["kind"] = "Service".into();
        }
    };
    let spec = entry(route, "spec");
    fill(spec, json!({"wildcardPolicy": "None"}));
    complete(entry(spec, "to"));
    each_mut(spec, "alternateBackends").for_each(complete);
    if let Some(tls) =
        spec.get_mut("tls").filter(|tls| tls["termination"] == "" && tls["destinationCACertificate"].is_null())
    {
        tls["termination"] = "edge".into();
    }
}

fn validate(route: &Field<'_, '_>) {
    let spec = route.at("spec");
    let labels = |name: &str| names::dns_subdomain(name).or(name.split('.').find_map(names::dns_label));
    let takes_any = route.entry("metadata.annotations", ANY_HOST).text() == "true";
    spec.at("host").is(|host| if takes_any { names::dns_subdomain(host) } else { labels(host) });
    spec.at("subdomain").is(labels);
    let wildcard = spec.at("wildcardPolicy");
    wildcard
        .one_of(&["None", "Subdomain"])
        .invalid_if(wildcard.text() == "Subdomain" && !spec.has("host"), "host name not specified for wildcard policy");
    spec.at("path").is(|path| (!path.starts_with('/')).then_some("path must begin with /"));
    spec.at("alternateBackends").at_most_items(3);
    for target in [spec.at("to")].into_iter().chain(spec.items("alternateBackends")) {
        target.at("name").required();
        target.at("kind").one_of(&["Service"]);
        target.at("weight").between(0, 256);
    }
    spec.at("port.targetPort").required_if(spec.has("port"), "");
    for list in ["httpHeaders.actions.request", "httpHeaders.actions.response"] {
        let mut seen = HashSet::default();
        spec.at(list).at_most_items(20);
        spec.each(list, |header| self::header(header.unique(&mut seen, header.at("name").text())));
    }
    spec.with("tls", |own| tls(&spec, own));
}

fn header(header: &Field<'_, '_>) {
    let is_reserved = ["strict-transport-security", "proxy", "cookie", "set-cookie"]
        .contains(&header.at("name").text().to_lowercase().as_str());
    header.at("name").required().forbidden_if(is_reserved, "this header may not be modified using this API");
    let sets = header.at("action.type").required().one_of(&["Set", "Delete"]).text() == "Set";
    header.at("action.set").forbidden_if(!sets, "set is required when type is Set, and forbidden otherwise");
    header.at("action.set.value").required_if(sets, "");
}

fn tls(spec: &Field<'_, '_>, tls: &Field<'_, '_>) {
    let termination = tls.at("termination");
    // The server takes these capitalised too.
    if !["Edge", "Passthrough", "Reencrypt"].contains(&termination.text()) {
        termination.required_if(tls.has("destinationCACertificate"), "").one_of(&["edge", "passthrough", "reencrypt"]);
    }
    let kind = termination.text_or("edge").to_lowercase();
    let is_passed = kind == "passthrough";
    tls.at("insecureEdgeTerminationPolicy").one_of(if is_passed {
        &["None", "Redirect"]
    } else {
        &["None", "Allow", "Redirect"]
    });
    for key in ["certificate", "key", "caCertificate", "destinationCACertificate", "externalCertificate.name"] {
        tls.at(key).forbidden_if(is_passed, "passthrough termination does not support certificates");
    }
    tls.at("destinationCACertificate").forbidden_if(
        kind == "edge" && termination.is_set(),
        "edge termination does not support destination certificates",
    );
    tls.at("externalCertificate.name")
        .forbidden_if(tls.has("certificate"), "cannot specify both tls.certificate and tls.externalCertificate");
    spec.at("path").forbidden_if(is_passed, "passthrough termination does not support paths");
    for list in ["httpHeaders.actions.request", "httpHeaders.actions.response"] {
        spec.at(list)
            .forbidden_if(is_passed, "only edge and re-encrypt routes are supported for providing customized headers");
    }
}
