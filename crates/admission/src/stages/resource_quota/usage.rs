//! What an object counts as, under each name that a quota may use.

use clearance_manifest::Node;
use clearance_model::{
    Text,
    amount::Amount,
    demands::{Demands, Side},
    fields::Fields,
    resources::{ResourceList, is_extended, is_huge_pages},
};
use compact_str::format_compact;

use crate::{Request, claims::NewClaim};

/// The kinds that are counted under their plural alone, too.
const COUNTED: [&str; 6] =
    ["configmaps", "persistentvolumeclaims", "replicationcontrollers", "resourcequotas", "secrets", "services"];

pub(super) fn of_pod(demands: &Demands) -> ResourceList {
    let (mut requests, mut limits) = (demands.total(Side::Requests), demands.total(Side::Limits));
    requests.add(&demands.overhead);
    limits.add(&demands.overhead.iter().filter(|(name, _)| limits.get(name).is_some()).collect());
    let is_standard = |name: &str| ["cpu", "memory", "ephemeral-storage"].contains(&name);
    let mut usage = vec![(Text::from("pods"), Amount::ONE), ("count/pods".into(), Amount::ONE)];
    for (name, amount) in requests.iter() {
        let is_native = is_standard(name) || is_huge_pages(name);
        usage.extend(is_native.then(|| (name.into(), amount)));
        usage.extend((is_native || is_extended(name)).then(|| (format_compact!("requests.{name}"), amount)));
    }
    usage.extend(
        limits
            .iter()
            .filter(|(name, _)| is_standard(name))
            .map(|(name, amount)| (format_compact!("limits.{name}"), amount)),
    );
    usage.into_iter().filter(|(_, amount)| amount.nanos() != 0).collect()
}

pub(super) fn of_claim(claim: &NewClaim) -> ResourceList {
    let own = [("persistentvolumeclaims", Amount::ONE), ("requests.storage", claim.size)];
    let of_class =
        own.map(|(name, amount)| (format_compact!("{}.storageclass.storage.k8s.io/{name}", claim.class), amount));
    let counted = [("count/persistentvolumeclaims", Amount::ONE)].into_iter().chain(own);
    counted.map(|(name, amount)| (Text::from(name), amount)).chain(of_class).collect()
}

/// Of any object but a pod or a claim.
pub(super) fn of_object(request: &Request<'_, '_>) -> ResourceList {
    let (plural, group) = (request.resource.plural, request.resource.group());
    let mut usage =
        vec![(format_compact!("count/{plural}{}{group}", if group.is_empty() { "" } else { "." }), Amount::ONE)];
    usage.extend((group.is_empty() && COUNTED.contains(&plural)).then(|| (plural.into(), Amount::ONE)));
    if request.resource.is("", "services") {
        usage.extend(
            request.with_tree(|service: Node<'_>| service.get("spec").map(of_service)).flatten().into_iter().flatten(),
        );
    }
    usage.into_iter().collect()
}

pub(super) fn of_service<'t>(spec: impl Fields<'t>) -> Vec<(Text, Amount)> {
    let allocates = spec
        .field("allocateLoadBalancerNodePorts")
        .is_none_or(|flag| flag.held() != clearance_model::fields::Held::Bool(false));
    let (balancers, node_ports) = match spec.text("type") {
        "NodePort" => (0, spec.each("ports").count()),
        "LoadBalancer" => (1, spec.each("ports").filter(|port| allocates || port.field("nodePort").is_some()).count()),
        _ => (0, 0),
    };
    let counts = [("services.loadbalancers", balancers), ("services.nodeports", node_ports)];
    counts
        .into_iter()
        .filter(|(_, count)| *count > 0)
        .map(|(name, count)| (name.into(), Amount::ONE * count as i64))
        .collect()
}
