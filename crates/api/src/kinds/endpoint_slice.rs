//! EndpointSlice.

use clearance_model::{
    json_edit::{each_mut, fill},
    names,
};
use foldhash::HashSet;
use serde_json::json;

use super::KindRules;
use crate::{common, field::Field};

pub(super) const RULES: KindRules = KindRules {
    defaults: |_, slice| each_mut(slice, "ports").for_each(|port| fill(port, json!({"name": "", "protocol": "TCP"}))),
    validate,
    update: |slice| slice.immutable(&["addressType"]),
    ..KindRules::USUAL
};

fn validate(slice: &Field<'_, '_>) {
    let kind = slice.at("addressType").required().one_of(&["FQDN", "IPv4", "IPv6"]).text();
    let mut seen = HashSet::default();
    for port in slice.items("ports") {
        let name = port.at("name");
        name.is(|name| names::dns_label(name).filter(|_| !name.is_empty())).unique(&mut seen, name.text());
        port.at("protocol").one_of(common::PROTOCOLS);
        port.at("appProtocol").is(names::qualified);
    }
    slice.at("endpoints").at_most_items(1000);
    for endpoint in slice.items("endpoints") {
        endpoint.at("addresses").required().at_most_items(100);
        for address in endpoint.items("addresses") {
            if kind == "FQDN" {
                let why = "should be a domain with at least two segments separated by dots";
                let name = address.text().strip_suffix('.').unwrap_or(address.text());
                address.is(|_| names::dns_subdomain(name).or((!name.contains('.')).then_some(why)));
            } else if let Some(own) = common::endpoint_address(&address) {
                address
                    .invalid_if(own.is_ipv4() != (kind == "IPv4"), "must be an address of the slice's `addressType`");
            }
        }
        endpoint.at("nodeName").is(names::dns_subdomain);
        endpoint.at("hostname").is(names::dns_label);
        let mut zones = HashSet::default();
        endpoint.at("hints.forZones").at_most_items(8);
        endpoint.each("hints.forZones", |zone| {
            _ = zone.at("name").is(names::label_value).unique(&mut zones, zone.at("name").text())
        });
    }
}
