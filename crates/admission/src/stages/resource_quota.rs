//! ResourceQuota: each container must name what a quota counts, and the pod must fit into what is left.

use clearance_cluster::{Cluster, View};
use clearance_model::{
    Object, ObjectName, Text,
    amount::Amount,
    cause::{Cause, risk},
    demands::{Demands, Side},
    limits::Quota,
    pod::Pod,
    resources::{ResourceList, is_extended, is_huge_pages},
    route,
    selector::Operator,
    workload::Workload,
};
use compact_str::format_compact;
use foldhash::HashSet;
use itertools::Itertools;

use super::absence;
use crate::{Charge, Denial, Draft, Ground, Reads, Request, Ruling, Stage, StageName};

pub const NAME: StageName = StageName("ResourceQuota");

/// The names in a quota that every container must then set, with the list and the resource that each stands for.
const REQUIRED: [(&str, Side, &str); 6] = [
    ("cpu", Side::Requests, "cpu"),
    ("limits.cpu", Side::Limits, "cpu"),
    ("limits.memory", Side::Limits, "memory"),
    ("memory", Side::Requests, "memory"),
    ("requests.cpu", Side::Requests, "cpu"),
    ("requests.memory", Side::Requests, "memory"),
];

pub struct ResourceQuota;

impl Stage for ResourceQuota {
    fn name(&self) -> StageName {
        NAME
    }

    fn reads(&self, view: View<'_>, workload: &Object<Workload>) -> Reads {
        let has_use = || quotas(view, workload).any(|quota| !quota.status.used.is_empty());
        if !workload.is_stored() && has_use() { Reads::IDENTITY } else { Reads::TYPED }
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let Some(workload) = request.workload else { return Ruling::Pass };
        let (view, demands) = (request.view, draft.demands());
        let quotas = quotas(view, workload).filter(|quota| is_in_scope(quota, demands)).collect_vec();
        if quotas.is_empty() {
            return absence::of_kind(request, draft, "ResourceQuota");
        }
        let usage = usage(demands);
        let refusal = (quotas.iter().find_map(|quota| unspecified(quota, draft.pod(), demands)))
            .or_else(|| quotas.iter().find_map(|quota| exceeded(request, quota, &usage)));
        draft.trace.charges = quotas.into_iter().map(|quota| Charge { quota, usage: usage.clone() }).collect();
        refusal.map_or(Ruling::Pass, Ruling::Refuse)
    }
}

fn quotas<'c>(view: View<'c>, workload: &Object<Workload>) -> impl Iterator<Item = &'c Object<Quota>> + use<'c> {
    view.cluster.facts.quotas.in_namespace(view.source, workload.namespace())
}

fn is_in_scope(quota: &Quota, demands: &Demands) -> bool {
    let class = &demands.priority_class_name;
    quota.scopes().all(|(scope, operator, values)| match (scope, operator) {
        ("Terminating", _) => demands.has_deadline,
        ("NotTerminating", _) => !demands.has_deadline,
        ("BestEffort", _) => demands.is_best_effort(),
        ("NotBestEffort", _) => !demands.is_best_effort(),
        ("CrossNamespacePodAffinity", _) => demands.has_cross_namespace_affinity,
        ("PriorityClass", Operator::Exists) => !class.is_empty(),
        ("PriorityClass", Operator::DoesNotExist) => class.is_empty(),
        ("PriorityClass", Operator::In) => values.contains(class),
        ("PriorityClass", Operator::NotIn) => !values.contains(class),
        _ => false,
    })
}

/// What one pod counts as, under each name that a quota may use.
fn usage(demands: &Demands) -> ResourceList {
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

fn unspecified(quota: &Object<Quota>, pod: &Pod, demands: &Demands) -> Option<Denial> {
    if !demands.resources.is_empty() {
        return None;
    }
    let (mut parts, mut grounds) = (Vec::new(), Vec::new());
    for (key, side, resource) in REQUIRED.into_iter().filter(|(key, ..)| quota.spec.hard.get(key).is_some()) {
        let lacking = demands.each().filter(|(_, own)| own.side(side).get(resource).is_none()).collect_vec();
        let name = |slot| pod.container(slot).map_or("", |container| &container.name);
        if lacking.is_empty() {
            continue;
        }
        parts.push(format!("{key} for: {}", lacking.iter().map(|(slot, _)| name(*slot)).sorted().join(",")));
        let total = demands.of_containers(side).get(resource);
        grounds.extend(lacking.into_iter().map(|(slot, own)| {
            let field = slot.route().to("resources").to(side.key()).to(resource);
            // An init container may have as much as the others have together, at no cost to the quota.
            let is_free = slot.list == "initContainers" && !own.is_sidecar;
            let within = |amount: Amount| match (side, own.requests.get(resource)) {
                (Side::Limits, Some(request)) if request.nanos() > amount.nanos() => request,
                _ => amount,
            };
            let cause = match total.filter(|_| is_free).map(within).or(own.requests.get(resource)) {
                Some(amount) => Cause::set(field, amount, (side == Side::Limits).then_some(risk::LOWER_LIMIT)),
                None => Cause::needed(field),
            };
            let text = format!("must specify {key} for: {}", name(slot));
            Ground { cause, text, set_by: Some(quota.place(route!["spec", "hard", key])) }
        }));
    }
    let message = format!("failed quota: {}: must specify {}", quota.name(), parts.join("; "));
    (!parts.is_empty()).then(|| Denial { grounds, ..Denial::new(Some(quota.name()), message) })
}

fn exceeded(request: &Request<'_, '_>, quota: &Object<Quota>, usage: &ResourceList) -> Option<Denial> {
    let nothing = ResourceList::default();
    let used = if quota.status.used.is_empty() || is_counted(request) { &nothing } else { &quota.status.used };
    let over = usage.iter().filter_map(|(name, requested)| {
        let (used, hard) = (used.get(name).unwrap_or_default(), quota.spec.hard.get(name)?);
        ((used + requested).nanos() > hard.nanos()).then_some((name, [requested, used, hard]))
    });
    let over = over.collect_vec();
    let (first, _) = over.first().filter(|_| !request.is_stored())?;
    let [requested, used, limited] =
        [0, 1, 2].map(|column| over.iter().map(|(name, amounts)| format!("{name}={}", amounts[column])).join(","));
    let text = format!("exceeded quota: {}, requested: {requested}, used: {used}, limited: {limited}", quota.name());
    let set_by = Some(quota.place(route!["spec", "hard", *first]));
    Some(Denial::on(
        Some(quota.name()),
        vec![Ground { cause: Cause::needed(route!["spec", "containers"]), text, set_by }],
    ))
}

/// The stored workloads that are not a controller's pods.
#[derive(Default)]
struct Stored(std::sync::OnceLock<HashSet<ObjectName>>);

/// Whether the quota's use includes this workload's pods, or those of the one that it replaces.
fn is_counted(request: &Request<'_, '_>) -> bool {
    let names = |cluster: &Cluster| {
        let own = cluster.workloads.iter().filter(|one| one.is_stored() && one.meta.controller().is_none());
        own.map(Object::full_name).collect()
    };
    let stored = &request.view.derived::<Stored>().0;
    request
        .workload
        .is_some_and(|own| own.is_stored() || stored.get_or_init(|| names(&request.view)).contains(&own.full_name()))
}
