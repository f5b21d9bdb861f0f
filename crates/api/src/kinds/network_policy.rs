//! NetworkPolicy.

use clearance_cluster::Cluster;
use clearance_model::json_edit::{each_mut, entry, fill};
use serde_json::{Value, json};

use super::KindRules;
use crate::{common, field::Field};

pub(super) const RULES: KindRules = KindRules { defaults, validate, ..KindRules::USUAL };

fn defaults(_: &Cluster, policy: &mut Value) {
    let spec = entry(policy, "spec");
    let types = if spec["egress"].is_null() { json!(["Ingress"]) } else { json!(["Ingress", "Egress"]) };
    fill(spec, json!({"policyTypes": types}));
    for direction in ["ingress", "egress"] {
        each_mut(spec, direction)
            .flat_map(|rule| each_mut(rule, "ports"))
            .for_each(|port| fill(port, json!({"protocol": "TCP"})));
    }
}

fn validate(policy: &Field<'_, '_>) {
    let spec = policy.at("spec");
    common::label_selector(&spec.at("podSelector"));
    spec.at("policyTypes").at_most_items(2);
    spec.each("policyTypes", |kind| _ = kind.one_of(&["Ingress", "Egress"]));
    for (direction, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec.items(direction) {
            rule.each("ports", port);
            rule.each(peers, peer);
        }
    }
}

fn port(entry: &Field<'_, '_>) {
    entry.at("protocol").one_of(common::PROTOCOLS);
    let first = entry.at("port");
    common::port_number_or_name(&first);
    entry.with("endPort", |last| match first.number() {
        Some(first) => _ = last.between(first, 65535),
        None => last.invalid("may not be specified unless `port` is a number"),
    });
}

fn peer(peer: &Field<'_, '_>) {
    let selectors = ["podSelector", "namespaceSelector"].map(|key| peer.at(key));
    selectors.iter().for_each(common::label_selector);
    let (selects, block) = (selectors.iter().any(Field::is_set), peer.at("ipBlock"));
    if !selects && !block.is_set() {
        peer.missing("must specify a peer");
    }
    block.forbidden_if(selects, "may not specify both ipBlock and another peer");
    let cidr = block.at("cidr");
    if cidr.required_if(block.is_set(), "").is_set()
        && let Some(outer) = common::network(&cidr, cidr.text())
    {
        for except in block.items("except") {
            let is_outside = |inner: ipnet::IpNet| !outer.contains(&inner) || inner.prefix_len() == outer.prefix_len();
            except.invalid_if(
                common::network(&except, except.text()).is_some_and(is_outside),
                "must be a strict subset of `cidr`",
            );
        }
    }
}
