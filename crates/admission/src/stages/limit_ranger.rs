//! LimitRanger: a namespace's default requests and limits, and its bounds on containers and pods.

use std::cmp::Ordering;

use clearance_model::{
    Object,
    amount::Amount,
    cause::{Cause, risk},
    data::pod_features::POD_RESOURCES,
    demands::{Resources, Side},
    json_edit::set,
    limits::{Limit, LimitRange},
    resources::ResourceList,
    route,
    route::Route,
};
use itertools::Itertools;

use super::absence;
use crate::{
    Denial, Draft, Ground, Request, Ruling, Stage, StageName,
    claims::{self, NewClaim},
};

pub const NAME: StageName = StageName("LimitRanger");

pub struct LimitRanger;

impl Stage for LimitRanger {
    fn name(&self) -> StageName {
        NAME
    }

    fn handles(&self, request: &Request<'_, '_>) -> bool {
        request.is_new_pod() || (request.resource.is("", "persistentvolumeclaims") && !request.is_stored())
    }

    fn mutate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        ranges(request).filter(|_| request.is_new_pod()).for_each(|range| fill_defaults(range, draft));
        Ruling::Pass
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let has_pod_resources = request.view.has(POD_RESOURCES);
        let refusal = ranges(request).find_map(|range| {
            let grounds = range.spec.limits.iter().enumerate().flat_map(|(index, limit)| {
                let bounds = LimitEntry { range, index, limit };
                let demands = draft.demands();
                match limit.r#type.as_str() {
                    "PersistentVolumeClaim" => {
                        claims::of(request).iter().filter_map(|claim| bounds.check_claim(claim)).collect()
                    }
                    _ if !request.is_new_pod() => Vec::new(),
                    "Container" => {
                        demands.each().flat_map(|(slot, one)| bounds.check(one, Some(slot.route()))).collect()
                    }
                    "Pod" => {
                        let total =
                            |side| if has_pod_resources { demands.total(side) } else { demands.of_containers(side) };
                        let (requests, limits) = (total(Side::Requests), total(Side::Limits));
                        bounds.check(&Resources { requests, limits, is_sidecar: false }, None)
                    }
                    _ => Vec::new(),
                }
            });
            let grounds = grounds.collect_vec();
            (!grounds.is_empty()).then(|| Ruling::Refuse(Denial::on(Some(range.name()), grounds)))
        });
        refusal.unwrap_or_else(|| absence::of_kind(request, draft, "LimitRange"))
    }
}

fn ranges<'c>(request: &Request<'c, '_>) -> impl Iterator<Item = &'c Object<LimitRange>> + use<'c> {
    request.view.cluster.facts.limit_ranges.in_namespace(request.view.source, request.namespace)
}

fn fill_defaults(range: &LimitRange, draft: &mut Draft<'_>) {
    let mut defaults = Resources::default();
    // Of two entries, the later wins.
    for limit in range.spec.limits.iter().rev().filter(|limit| limit.r#type == "Container") {
        defaults.requests.fill(&limit.default_requests());
        defaults.limits.fill(&limit.default_limits());
    }
    let gaps = draft.demands().each().cartesian_product([Side::Requests, Side::Limits]);
    let gaps = gaps.map(|((slot, own), side)| (slot, side, own.side(side).lacking(defaults.side(side))));
    let gaps = gaps.filter(|(.., lacking)| !lacking.is_empty()).collect_vec();
    if gaps.is_empty() {
        return;
    }
    for own in draft.demands_mut().each_mut() {
        own.requests.fill(&defaults.requests);
        own.limits.fill(&defaults.limits);
    }
    let typed = draft.pod().clone();
    draft.patch(|pod| {
        let notes = gaps.iter().map(|(slot, side, lacking)| {
            for (name, amount) in lacking.iter() {
                set(pod, &slot.route().to("resources").to(side.key()).to(name), amount.into());
            }
            let kind = if slot.list == "containers" { "container" } else { "init container" };
            let container = typed.container(*slot).map_or("", |container| &container.name);
            format!("{} {} for {kind} {container}", lacking.iter().map(|(name, _)| name).join(", "), side.noun())
        });
        let note = format!("LimitRanger plugin set: {}", notes.format("; "));
        set(pod, &route!["metadata", "annotations", "kubernetes.io/limit-ranger"], note.into());
    });
}

/// One entry of a LimitRange.
struct LimitEntry<'r> {
    range: &'r Object<LimitRange>,
    index: usize,
    limit: &'r Limit,
}

/// Holds the resources of a container or pod to one bound on one of them.
type BoundCheck = fn(&str, &str, Amount, &Resources) -> Option<Breach>;

/// What is wrong, the list in which it is, and the nearest value that is right.
type Breach = (String, Side, Option<Amount>);

impl LimitEntry<'_> {
    fn check_claim(&self, claim: &NewClaim) -> Option<Ground> {
        let is_beyond = [("min", &self.limit.min, Ordering::Less), ("max", &self.limit.max, Ordering::Greater)];
        is_beyond.into_iter().find_map(|(key, bounds, wrong)| {
            let bound = bounds.get("storage").filter(|bound| claim.size.nanos().cmp(&bound.nanos()) == wrong)?;
            let text =
                format!("{key}imum storage usage per PersistentVolumeClaim is {bound}, but request is {}", claim.size);
            let set_by = Some(self.range.place(route!["spec", "limits", self.index, key, "storage"]));
            Some(Ground { cause: Cause::needed(claim.route.clone()), text, set_by })
        })
    }

    /// `container` is the route to the one container that has `own`. No single field cures a pod's total.
    fn check(&self, own: &Resources, container: Option<Route>) -> Vec<Ground> {
        let Limit { r#type: subject, min, max, max_limit_request_ratio, .. } = self.limit;
        let checks: [(_, &ResourceList, BoundCheck); 3] = [
            ("min", min, below),
            ("max", max, above),
            ("maxLimitRequestRatio", max_limit_request_ratio, too_far_apart),
        ];
        let container = &container;
        let grounds = checks.into_iter().flat_map(|(key, bounds, check)| {
            bounds.iter().filter_map(move |(name, bound)| {
                let (text, side, cure) = check(subject, name, bound, own)?;
                let field = container.clone().map(|route| route.to("resources").to(side.key()).to(name));
                let is_lower = cure.zip(own.side(side).get(name)).is_none_or(|(new, old)| new.nanos() < old.nanos());
                let cause = match (field, cure) {
                    (Some(field), Some(cure)) => {
                        Cause::set(field, cure, (is_lower && side == Side::Limits).then_some(risk::LOWER_LIMIT))
                    }
                    (field, _) => Cause::needed(field.unwrap_or_else(|| route!["spec", "containers"])),
                };
                Some(Ground {
                    cause,
                    text,
                    set_by: Some(self.range.place(route!["spec", "limits", self.index, key, name])),
                })
            })
        });
        grounds.collect()
    }
}

fn below(subject: &str, name: &str, min: Amount, own: &Resources) -> Option<Breach> {
    let rule = || format!("minimum {name} usage per {subject} is {min}");
    if own.requests.get(name).is_none() {
        return Some((format!("{}.  No request is specified", rule()), Side::Requests, Some(min)));
    }
    [Side::Requests, Side::Limits].into_iter().find_map(|side| {
        let amount = own.side(side).get(name).filter(|amount| amount.nanos() < min.nanos())?;
        Some((format!("{}, but {} is {amount}", rule(), side.noun()), side, Some(min)))
    })
}

fn above(subject: &str, name: &str, max: Amount, own: &Resources) -> Option<Breach> {
    let rule = || format!("maximum {name} usage per {subject} is {max}");
    if own.limits.get(name).is_none() {
        return Some((format!("{}.  No limit is specified", rule()), Side::Limits, Some(max)));
    }
    let side = [Side::Limits, Side::Requests]
        .into_iter()
        .find(|side| own.side(*side).get(name).is_some_and(|amount| amount.nanos() > max.nanos()))?;
    let text = format!("{}, but {} is {}", rule(), side.noun(), own.side(side).get(name)?);
    // A limit may not go below its request, so that goes first.
    let request_is_above = own.requests.get(name).is_some_and(|amount| amount.nanos() > max.nanos());
    Some((text, if request_is_above { Side::Requests } else { side }, Some(max)))
}

fn too_far_apart(subject: &str, name: &str, ratio: Amount, own: &Resources) -> Option<Breach> {
    let rule = || format!("{name} max limit to request ratio per {subject} is {ratio}");
    let [request, limit] = [&own.requests, &own.limits].map(|list| list.get(name).filter(|amount| amount.nanos() != 0));
    let step = if name == "cpu" { Amount::THOUSANDTH } else { Amount::ONE };
    let least_request = limit.filter(|_| ratio.nanos() > 0).map(|limit| limit.divided_by(ratio, step));
    let missing = |side: Side| format!("{}, but no {1} is specified or {1} is 0", rule(), side.noun());
    match (request, limit) {
        (None, _) => Some((missing(Side::Requests), Side::Requests, least_request)),
        (Some(request), None) => Some((missing(Side::Limits), Side::Limits, Some(request * ratio.whole_part()))),
        (Some(request), Some(limit)) => {
            // The plugin divides in floating point, in thousandths.
            let thousandths = |amount: Amount| (amount.nanos() / Amount::THOUSANDTH.nanos()) as f64;
            let found = thousandths(limit) / thousandths(request);
            let text = || format!("{}, but provided ratio is {found:.6}", rule());
            (found * 1000.0 > thousandths(ratio)).then(|| (text(), Side::Requests, least_request))
        }
    }
}
