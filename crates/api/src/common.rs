//! The checks that many kinds share: labels, selectors, ports, percentages and addresses.

use std::net::IpAddr;

use clearance_model::{
    StringMap,
    data::validation_features::{NODE_SELECTOR_VALUES, SELECTOR_VALUES, STRICT_ADDRESSES},
    names::{self, Fault},
    resources::{is_extended, is_huge_pages},
    selector::LabelSelector,
};
use ipnet::IpNet;
use serde::Deserialize;

use crate::field::Field;

pub(crate) const PROTOCOLS: &[&str] = &["SCTP", "TCP", "UDP"];

pub(crate) fn labels(holder: &Field<'_, '_>, path: &str) {
    for (key, value) in holder.entries(path) {
        names::qualified(key).inspect(|why| value.invalid_value(key, why));
        value.is(names::label_value);
    }
}

pub(crate) fn label_selector(selector: &Field<'_, '_>) {
    labels(selector, "matchLabels");
    selector.each("matchExpressions", |one| {
        requirement(one, &["In", "NotIn", "Exists", "DoesNotExist"], one.cluster_has(SELECTOR_VALUES));
    });
}

fn requirement(requirement: &Field<'_, '_>, operators: &[&str], values_are_labels: bool) {
    requirement.at("key").required().is(names::qualified);
    let (operator, values) = (requirement.at("operator").required().one_of(operators).text(), requirement.at("values"));
    values.required_if(matches!(operator, "In" | "NotIn"), "must be specified when `operator` is 'In' or 'NotIn'");
    values.forbidden_if(
        operator.ends_with("Exists") || operator == "DoesNotExist",
        "may not be specified when `operator` is 'Exists' or 'DoesNotExist'",
    );
    if matches!(operator, "Gt" | "Lt") && values.count() != 1 {
        values.missing("must be specified single value when `operator` is 'Lt' or 'Gt'");
    }
    requirement.items("values").filter(|_| values_are_labels).for_each(|value| _ = value.is(names::label_value));
}

/// Whether a selector that is sound does not select these labels.
pub(crate) fn misses(selector: &Field<'_, '_>, labels: &StringMap) -> bool {
    selector
        .node
        .and_then(|node| LabelSelector::deserialize(node).ok())
        .is_some_and(|selector| !selector.matches(labels))
}

pub(crate) fn string_map(map: &Field<'_, '_>) -> StringMap {
    map.node.and_then(|node| StringMap::deserialize(node).ok()).unwrap_or_default()
}

pub(crate) fn node_selector(selector: &Field<'_, '_>) {
    selector.at("nodeSelectorTerms").required_if(true, "must have at least one node selector term");
    selector.each("nodeSelectorTerms", |term| node_term(term, term.cluster_has(NODE_SELECTOR_VALUES)));
}

pub(crate) fn node_term(term: &Field<'_, '_>, values_are_labels: bool) {
    let operators = ["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"];
    term.each("matchExpressions", |one| requirement(one, &operators, values_are_labels));
    term.each("matchFields", |one| {
        one.at("key").required().one_of(&["metadata.name"]);
        one.at("operator").required().one_of(&["In", "NotIn"]);
        one.at("values").invalid_if(one.at("values").count() != 1, "must be only one value for node field selector");
        one.each("values", |value| _ = value.is(names::dns_subdomain));
    });
}

pub(crate) fn port_number(port: &Field<'_, '_>) {
    port.between(1, 65535);
}

pub(crate) fn port_number_or_name(port: &Field<'_, '_>) {
    if port.is_text() { _ = port.is(names::port_name) } else { port_number(port) }
}

/// A count or a percentage, which it returns without its sign. `most` is the greatest percentage.
pub(crate) fn count_or_percent(field: &Field<'_, '_>, most: i64) -> Option<i64> {
    if !field.is_text() {
        return field.at_least(0).number();
    }
    let digits = field.text().strip_suffix('%').filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()));
    let percent = digits.and_then(|digits| digits.parse().ok());
    field.invalid_if(percent.is_none(), "a valid percent string must be a numeric string followed by an ending '%'");
    field.invalid_if(percent > Some(most), "must not be greater than 100%");
    percent
}

/// Older fields take an IPv4 address with leading zeros.
pub(crate) fn parse_address(text: &str) -> Option<IpAddr> {
    let octets = text.split('.').map(|part| part.parse::<u8>().ok().filter(|_| !part.starts_with('+')));
    text.parse().ok().or_else(|| Some(<[u8; 4]>::try_from(octets.collect::<Option<Vec<_>>>()?).ok()?.into()))
}

pub(crate) fn address(field: &Field<'_, '_>) -> Option<IpAddr> {
    let address = parse_address(field.text());
    let is_loose = !field.text().parse().is_ok_and(|address: IpAddr| address == address.to_canonical());
    let is_refused = address.is_none() || (is_loose && field.cluster_has(STRICT_ADDRESSES));
    field.invalid_if(is_refused, "must be a valid IP address, (e.g. 10.9.8.7 or 2001:db8::ffff)");
    address.map(|address| address.to_canonical())
}

/// An address at which something else can be reached.
pub(crate) fn endpoint_address(field: &Field<'_, '_>) -> Option<IpAddr> {
    let address = address(field)?;
    let is_link_local = match address {
        IpAddr::V4(own) => own.is_link_local() || matches!(own.octets(), [224, 0, 0, _]),
        IpAddr::V6(own) => own.is_unicast_link_local() || own.segments()[0] & 0xff0f == 0xff02,
    };
    field.invalid_if(address.is_unspecified(), "may not be unspecified");
    field.invalid_if(address.is_loopback(), "may not be in the loopback range (127.0.0.0/8, ::1/128)");
    field.invalid_if(is_link_local, "may not be in the link-local range (169.254.0.0/16, fe80::/10)");
    Some(address)
}

/// `text` is the field's, or a part of it.
pub(crate) fn network(field: &Field<'_, '_>, text: &str) -> Option<IpNet> {
    let parse = |(address, prefix): (&str, &str)| IpNet::new(parse_address(address)?, prefix.parse().ok()?).ok();
    let Some(network) = text.split_once('/').and_then(parse) else {
        field.invalid("must be a valid CIDR value, (e.g. 10.9.8.0/24 or 2001:db8::/64)");
        return None;
    };
    let is_loose = network != network.trunc() || (network.addr().is_ipv4() && network.to_string() != text);
    field.invalid_if(
        is_loose && field.cluster_has(STRICT_ADDRESSES),
        "must not have leading 0s, or bits set beyond the prefix length",
    );
    Some(network)
}

pub(crate) fn container_resource(name: &str) -> Fault {
    let is_standard = ["cpu", "memory", "ephemeral-storage"].contains(&name) || is_huge_pages(name);
    names::qualified(name)
        .or((!name.contains('/') && !is_standard).then_some("must be a standard resource for containers"))
        .or((is_extended(name) && name.starts_with("requests."))
            .then_some("doesn't follow extended resource name standard"))
}

/// An amount of the resource `name`.
pub(crate) fn resource_amount(field: &Field<'_, '_>, is_count: bool) {
    let Some(amount) = field.amount().map(|amount| amount.in_thousandths().nanos()) else { return };
    field.invalid_if(amount < 0, "must be greater than or equal to 0");
    field.invalid_if(is_count && amount % 1_000_000_000 != 0, "must be an integer");
}

/// A list of resources that stands for a container's limits.
pub(crate) fn overhead(holder: &Field<'_, '_>, path: &str) {
    for (name, amount) in holder.entries(path) {
        container_resource(name).inspect(|why| amount.invalid_value(name, why));
        resource_amount(&amount, is_extended(name));
    }
}

pub(crate) fn no_backsteps(path: &str) -> Fault {
    (path.contains("..") && path.split('/').any(|step| step == "..")).then_some("must not contain '..'")
}

/// A path that stays below where it starts.
pub(crate) fn descending(path: &str) -> Fault {
    path.starts_with('/').then_some("must be a relative path").or(no_backsteps(path))
}
