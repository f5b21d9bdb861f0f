//! Requests and limits, after a LimitRange has filled them in.

use clearance_model::{
    amount::Amount,
    cause::Cause,
    demands::{Demands, Resources, Side, is_of_whole_pods},
    resources::{is_extended, is_huge_pages},
    route,
    route::Route,
};

use super::problems::Invalid;

/// Each problem, with the field that cures it.
pub fn resources(demands: &Demands) -> Vec<(Cause, Invalid)> {
    let mut found = Vec::new();
    for (slot, own) in demands.each() {
        check(own, &|| slot.route().to("resources"), &mut found);
    }
    if !demands.resources.is_empty() {
        of_pod(demands, &mut found);
    }
    found
}

fn add(found: &mut Vec<(Cause, Invalid)>, route: Route, reason: String) {
    found.push((Cause::needed(route.clone()), Invalid { route, reason }));
}

fn check(own: &Resources, route: &dyn Fn() -> Route, found: &mut Vec<(Cause, Invalid)>) {
    let all = || {
        [Side::Limits, Side::Requests].into_iter().flat_map(|side| own.side(side).iter().map(move |one| (side, one)))
    };
    for (side, (name, amount)) in all() {
        let why = match () {
            () if !(name.contains('/') || is_of_whole_pods(name) || name == "ephemeral-storage") => {
                format!("{name:?}: must be a standard resource for containers")
            }
            () if amount.nanos() < 0 => format!("\"{amount}\": must be greater than or equal to 0"),
            () if is_extended(name) && amount.nanos() % Amount::ONE.nanos() != 0 => {
                format!("\"{amount}\": must be an integer")
            }
            () => continue,
        };
        // A request that only repeats its limit is not written anywhere.
        if side == Side::Limits || own.limits.get(name) != Some(amount) {
            add(found, route().to(side.key()).to(name), format!("Invalid value: {why}"));
        }
    }
    for (name, request) in own.requests.iter() {
        let is_exact = is_extended(name) || is_huge_pages(name);
        let (side, reason) = match own.limits.get(name) {
            None if is_exact => {
                (Side::Limits, "Required value: Limit must be set for non overcommitable resources".into())
            }
            Some(limit) if is_exact && limit.nanos() != request.nanos() => {
                (Side::Requests, format!("Invalid value: \"{request}\": must be equal to {name} limit of {limit}"))
            }
            Some(limit) if limit.nanos() < request.nanos() => (
                Side::Requests,
                format!("Invalid value: \"{request}\": must be less than or equal to {name} limit of {limit}"),
            ),
            _ => continue,
        };
        let cure = Cause::set(route().to("limits").to(name), request, None);
        found.push((cure, Invalid { route: route().to(side.key()), reason }));
    }
    if all().any(|(_, (name, _))| is_huge_pages(name)) && !all().any(|(_, (name, _))| ["cpu", "memory"].contains(&name))
    {
        add(found, route(), "Forbidden: HugePages require cpu or memory".into());
    }
}

/// A pod's own `resources` must cover its containers'.
fn of_pod(demands: &Demands, found: &mut Vec<(Cause, Invalid)>) {
    let (own, route) = (&demands.resources, || route!["spec", "resources"]);
    check(own, &route, found);
    for (name, _) in own.requests.iter().filter(|(name, _)| !is_of_whole_pods(name)) {
        add(
            found,
            route(),
            format!("Unsupported value: {name:?}: supported values: \"cpu\", \"hugepages-\", \"memory\""),
        );
    }
    for (name, summed) in demands.of_containers(Side::Requests).iter() {
        if let Some(request) = own.requests.get(name).filter(|request| request.nanos() < summed.nanos()) {
            let why = format!("must be greater than or equal to aggregate container requests of {summed}");
            add(found, route().to("requests").to(name), format!("Invalid value: \"{request}\": {why}"));
        }
    }
    for (slot, container) in demands.each().filter(|(slot, _)| slot.list == "containers") {
        for (name, limit) in container.limits.iter() {
            if let Some(most) = own.limits.get(name).filter(|most| most.nanos() < limit.nanos()) {
                let reason = format!("Invalid value: \"{limit}\": must be less than or equal to pod limits of {most}");
                add(found, slot.route().to("resources").to("limits").to(name), reason);
            }
        }
    }
}
