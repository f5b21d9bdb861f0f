//! Service.

use clearance_cluster::Cluster;
use clearance_model::{
    data::validation_features::{FREE_SERVICE_NAMES, SAME_ZONE_OR_NODE},
    json::{items, text},
    json_edit::{each_mut, entry, fill, set},
    names::{self, Fault},
    route,
};
use foldhash::HashSet;
use serde_json::{Value, json};

use super::KindRules;
use crate::{common, field::Field, update::change::Changes};

pub(super) const RULES: KindRules = KindRules { name, defaults, validate, carry_over, update, ..KindRules::USUAL };

const SOURCE_RANGES: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";
const ONLY_BALANCERS: &str = "may only be used when `type` is 'LoadBalancer'";

pub(super) fn name(cluster: &Cluster, name: &str) -> Fault {
    if cluster.has(FREE_SERVICE_NAMES) { names::dns_label(name) } else { names::dns_1035_label(name) }
}

fn has_node_ports(spec: &Value) -> bool {
    matches!(text(&spec["type"]), "NodePort" | "LoadBalancer")
}

fn is_external(spec: &Value) -> bool {
    has_node_ports(spec) || (spec["type"] == "ClusterIP" && !spec["externalIPs"].is_null())
}

fn checks_health(spec: &Value) -> bool {
    spec["type"] == "LoadBalancer" && spec["externalTrafficPolicy"] == "Local"
}

fn defaults(_: &Cluster, service: &mut Value) {
    let spec = entry(service, "spec");
    fill(spec, json!({"type": "ClusterIP", "sessionAffinity": "None"}));
    let timeout = spec.pointer("/sessionAffinityConfig/clientIP/timeoutSeconds").cloned().unwrap_or(10_800.into());
    let config = if spec["sessionAffinity"] == "ClientIP" {
        json!({"clientIP": {"timeoutSeconds": timeout}})
    } else {
        Value::Null
    };
    set(spec, &route!["sessionAffinityConfig"], config);
    for port in each_mut(spec, "ports") {
        fill(port, json!({"protocol": "TCP"}));
        if port["targetPort"] == 0 || port["targetPort"] == "" {
            port["targetPort"] = port["port"].clone();
        }
    }
    let defaults = [
        (is_external(spec), json!({"externalTrafficPolicy": "Cluster"})),
        (spec["type"] != "ExternalName", json!({"internalTrafficPolicy": "Cluster"})),
        (spec["type"] == "LoadBalancer", json!({"allocateLoadBalancerNodePorts": true})),
    ];
    defaults.into_iter().filter(|(applies, _)| *applies).for_each(|(_, default)| fill(spec, default));
}

fn validate(service: &Field<'_, '_>) {
    let spec = service.at("spec");
    let kind = spec.at("type").one_of(&["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"]).text_or("ClusterIP");
    let (is_balanced, has_node_ports) = (kind == "LoadBalancer", matches!(kind, "NodePort" | "LoadBalancer"));
    let address = spec.at("clusterIP");
    address.invalid_if(
        address.text() == "None" && has_node_ports,
        &format!("may not be set to 'None' for {kind} services"),
    );
    if kind == "ExternalName" {
        for key in ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
            spec.at(key).forbidden_if(true, "may not be set for ExternalName services");
        }
        spec.at("externalName").required().is(|name| names::dns_subdomain(name.strip_suffix('.').unwrap_or(name)));
    } else {
        spec.at("ports").required_if(address.text() != "None", "");
        addresses(&spec);
    }
    ports(&spec, kind);
    common::labels(&spec, "selector");
    if spec.at("sessionAffinity").one_of(&["ClientIP", "None"]).text() == "ClientIP" {
        spec.at("sessionAffinityConfig.clientIP.timeoutSeconds").between(1, 86_400);
    }
    spec.each("externalIPs", |address| _ = common::endpoint_address(address));
    for key in ["loadBalancerSourceRanges", "allocateLoadBalancerNodePorts", "loadBalancerClass"] {
        spec.at(key).forbidden_if(!is_balanced, ONLY_BALANCERS);
    }
    spec.at("loadBalancerClass").is(names::qualified);
    spec.each("loadBalancerSourceRanges", |range| _ = common::network(range, range.text().trim()));
    let ranges = service.entry("metadata.annotations", SOURCE_RANGES);
    if !spec.has("loadBalancerSourceRanges")
        && !ranges.forbidden_if(!is_balanced, ONLY_BALANCERS).text().trim().is_empty()
    {
        ranges.text().split(',').for_each(|range| _ = common::network(&ranges, range.trim()));
    }
    let policy = spec.at("externalTrafficPolicy");
    let is_external = has_node_ports || (kind == "ClusterIP" && spec.has("externalIPs"));
    policy
        .one_of(&["Cluster", "Local"])
        .invalid_if(policy.is_set() && !is_external, "may only be set for externally-accessible services");
    spec.with("healthCheckNodePort", |port| match is_balanced && policy.text() == "Local" {
        true => node_port(port),
        false => port.invalid("may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'"),
    });
    spec.at("internalTrafficPolicy").one_of(&["Cluster", "Local"]);
    let all = ["PreferClose", "PreferSameZone", "PreferSameNode"];
    spec.at("trafficDistribution").one_of(if spec.cluster_has(SAME_ZONE_OR_NODE) { &all } else { &all[..1] });
}

fn ports(spec: &Field<'_, '_>, kind: &str) {
    let (mut names, mut numbers, mut node_ports) = (HashSet::default(), HashSet::default(), HashSet::default());
    let are_many = spec.at("ports").count() > 1;
    for port in spec.items("ports") {
        port.at("name").required_if(are_many, "");
        port.with("name", |name| _ = name.is(names::dns_label).unique(&mut names, name.text()));
        let protocol = port.at("protocol").one_of(common::PROTOCOLS).text_or("TCP");
        common::port_number(port.at("port").required());
        port.unique(&mut numbers, (protocol, port.at("port").number().unwrap_or(0)));
        common::port_number_or_name(&port.at("targetPort"));
        port.at("appProtocol").is(names::qualified);
        if let Some(own) = port.get("nodePort") {
            own.forbidden_if(kind == "ClusterIP", "may not be used when `type` is 'ClusterIP'");
            own.unique(&mut node_ports, (protocol, own.number().unwrap_or(0)));
            Some(&own).filter(|_| matches!(kind, "NodePort" | "LoadBalancer")).into_iter().for_each(node_port);
        }
    }
}

fn node_port(port: &Field<'_, '_>) {
    let flag = port.cluster().control_plane.server().and_then(|server| server.flag("service-node-port-range"));
    let range = flag.map_or("30000-32767", |flag| &flag.value);
    let bounds = range.split_once('-').and_then(|(first, last)| Some(first.parse().ok()?..=last.parse().ok()?));
    if bounds.zip(port.number()).is_some_and(|(bounds, number)| !bounds.contains(&number)) {
        let basis = if flag.is_some() { "" } else { ", unless the API server has another --service-node-port-range" };
        port.invalid(&format!("provided port is not in the valid range. The range of valid ports is {range}{basis}"));
    }
}

fn addresses(spec: &Field<'_, '_>) {
    let (first, all, families) = (spec.at("clusterIP"), spec.at("clusterIPs"), spec.at("ipFamilies"));
    let policy = spec.at("ipFamilyPolicy");
    let is_free = first.text() == "None" && !spec.has("selector");
    let kind = policy.one_of(&["PreferDualStack", "RequireDualStack", "SingleStack"]).text_or(if is_free {
        ""
    } else {
        "SingleStack"
    });
    let why = "must be 'RequireDualStack' or 'PreferDualStack' when multiple IP families are specified";
    policy.invalid_if(kind == "SingleStack" && all.count().max(families.count()) > 1, why);
    let mut seen = HashSet::default();
    spec.each("ipFamilies", |family| _ = family.one_of(&["IPv4", "IPv6"]).unique(&mut seen, family.text()));
    all.at_most_items(2).invalid_if(
        spec.items("clusterIPs").next().is_some_and(|one| one.text() != first.text()),
        "first value must match `clusterIP`",
    );
    let listed = spec.get("clusterIP").into_iter().chain(spec.items("clusterIPs").skip(1));
    let mut wanted = spec.items("ipFamilies");
    for address in listed.filter(|address| address.text() != "None" || all.count() > 1) {
        let family = common::address(&address).map(|own| if own.is_ipv4() { "IPv4" } else { "IPv6" });
        address.invalid_if(
            wanted.next().zip(family).is_some_and(|(wanted, own)| wanted.text() != own),
            "expected the family that `ipFamilies` indicates",
        );
    }
}

/// What was allocated stays, and what the new type has no use for goes, unless the manifest changes it.
fn carry_over(old: &Value, new: &mut Value) {
    let (old, new) = (&old["spec"], entry(new, "spec"));
    type Needs = fn(&Value) -> bool;
    let dependent: [(Needs, &[&str]); 4] = [
        (|spec| spec["type"] != "ExternalName", &["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"]),
        (|spec| spec["type"] == "LoadBalancer", &["allocateLoadBalancerNodePorts", "loadBalancerClass"]),
        (checks_health, &["healthCheckNodePort"]),
        (is_external, &["externalTrafficPolicy"]),
    ];
    for (needs, keys) in dependent {
        for key in keys.iter().filter(|_| needs(old)) {
            if !needs(new) && new[key] == old[key] {
                set(new, &route![*key], Value::Null);
            } else if needs(new) && new[key].is_null() && ["clusterIP", "healthCheckNodePort"].contains(key) {
                set(new, &route![*key], old[key].clone());
            }
        }
    }
    if new["clusterIP"] != old["clusterIP"] && new["clusterIPs"] == old["clusterIPs"] {
        set(new, &route!["clusterIPs"], Value::Null);
    }
    let is_known = |port: &Value| {
        port["nodePort"].is_null() || items(&old["ports"]).iter().any(|one| one["nodePort"] == port["nodePort"])
    };
    if has_node_ports(old) && !has_node_ports(new) && items(&new["ports"]).iter().all(is_known) {
        each_mut(new, "ports").for_each(|port| set(port, &route!["nodePort"], Value::Null));
    }
}

fn update(service: &Changes<'_>) {
    const ONCE: &str = "Invalid value: may not change once set";
    let (old, new) = service.both("spec");
    if old["type"] != "ExternalName" && new["type"] != "ExternalName" {
        match (text(&old["clusterIP"]), text(&new["clusterIP"])) {
            ("", address) if !matches!(address, "" | "None") => {
                service.undecided("spec.clusterIP", "the address that the Service was given")
            }
            _ => service.fixed("spec.clusterIP", &[], ONCE),
        }
        let is_free = |spec: &Value| spec["clusterIP"] == "None" && spec["selector"].is_null();
        let is_dual = service
            .cluster
            .control_plane
            .server()
            .and_then(|server| server.list("service-cluster-ip-range").nth(1))
            .is_some();
        // Without a selector, a headless Service is given both families on any cluster.
        let needs_both =
            new["ipFamilyPolicy"] == "RequireDualStack" || (!service.is_stored && new["ipFamilyPolicy"].is_null());
        if is_free(old) && !is_free(new) && needs_both && !is_dual {
            let why = "Invalid value: it keeps `ipFamilyPolicy: RequireDualStack`, which with a selector takes a dual-stack cluster; set `SingleStack`";
            service.refuse(route!["spec", "selector"], why);
        }
        let first = |spec: &Value| spec["ipFamilies"].get(0).cloned();
        if new["clusterIP"] != "None" && first(old).zip(first(new)).is_some_and(|(old, new)| old != new) {
            service.refuse(route!["spec", "ipFamilies", 0], ONCE);
        }
    }
    if old["type"] == "LoadBalancer" && new["type"] == "LoadBalancer" {
        service.fixed("spec.loadBalancerClass", &[], ONCE);
    }
    if checks_health(old) && checks_health(new) && !old["healthCheckNodePort"].is_null() {
        service.immutable(&["spec.healthCheckNodePort"]);
    }
}
