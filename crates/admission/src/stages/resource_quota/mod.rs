//! ResourceQuota: each container must name what a quota counts, and any object must fit into what is left.

mod limited;
mod usage;

use clearance_api::Update;
use clearance_cluster::{Cluster, View};
use clearance_model::{
    Object, ObjectName, Text,
    amount::Amount,
    cause::{Cause, risk},
    demands::{Demands, Side},
    limits::Quota,
    pod::Pod,
    resources::ResourceList,
    review::Operation,
    route,
    selector::Operator,
    workload::Workload,
};
use foldhash::HashSet;
use itertools::Itertools;

use super::absence;
use crate::{
    Charge, Denial, Draft, Ground, Namesake, Purpose, Reads, Request, Rollout, Ruling, Stage, StageName,
    claims::{self, NewClaim},
};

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

    fn handles(&self, request: &Request<'_, '_>) -> bool {
        let is_new = request.operation == Operation::Create && !request.is_consequence() && !request.is_stored();
        let is_other = (is_new || request.update.is_some())
            && !request.resource.is("", "pods")
            && request.resource.subresource.is_empty();
        request.is_new_pod() || (is_other && !request.namespace.is_empty() && request.purpose != Purpose::Webhook)
    }

    fn reads(&self, view: View<'_>, workload: &Object<Workload>) -> Reads {
        let has_use = || quotas(view, workload.namespace()).any(|quota| !quota.status.used.is_empty());
        if !workload.is_stored() && has_use() { Reads::IDENTITY } else { Reads::TYPED }
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let (view, is_pod, demands) = (request.view, request.is_new_pod(), draft.pod().demands.clone());
        let counts =
            |quota: &Quota| if is_pod { is_in_scope(quota, &demands) } else { quota.scopes().next().is_none() };
        let quotas = quotas(view, request.namespace).filter(|quota| counts(quota)).collect_vec();
        if !is_pod
            && view
                .facts
                .quotas
                .in_namespace(view.source, request.namespace)
                .chain(quotas.iter().copied())
                .next()
                .is_some()
        {
            draft.trace.rollout = request
                .update
                .filter(|_| request.resource.kind == "Deployment")
                .and_then(|update| rollout(view, update));
        }
        if quotas.is_empty()
            && (limited::entries(view.cluster).next().is_none()
                || view.forbidden(&["ResourceQuota"], request.namespace).is_some())
        {
            return if is_pod { absence::of_kind(request, draft, "ResourceQuota") } else { Ruling::Pass };
        }
        let claims = claims::of(request);
        let mut usage = if is_pod {
            usage::of_pod(&demands)
        } else if claims.is_empty() {
            usage::of_object(request)
        } else {
            ResourceList::default()
        };
        claims.iter().for_each(|claim| usage.add(&usage::of_claim(claim)));
        let refusal = (quotas.iter().filter(|_| is_pod).find_map(|quota| unspecified(quota, draft.pod(), &demands)))
            .or_else(|| {
                limited::refusal(request, &usage, &quotas, |quota| is_pod && counts(quota))
                    .filter(|_| request.update.is_none())
            })
            .or_else(|| quotas.iter().find_map(|quota| exceeded(request, quota, &usage)));
        let is_limited =
            |quota: &&Object<Quota>| is_pod || usage.iter().any(|(name, _)| quota.spec.hard.get(name).is_some());
        if is_pod || request.workload.is_none() {
            draft.trace.charges =
                quotas.into_iter().filter(is_limited).map(|quota| Charge { quota, usage: usage.clone() }).collect();
        }
        refusal.map_or(Ruling::Pass, Ruling::Refuse)
    }
}

fn quotas<'c>(view: View<'c>, namespace: &str) -> impl Iterator<Item = &'c Object<Quota>> + use<'c> {
    let (facts, own) = (&view.cluster.facts, view.namespace(namespace));
    let selects = move |quota: &&Object<Quota>| {
        quota.namespaces.as_ref().zip(own).is_some_and(|(selector, own)| selector.selects(&own.meta))
    };
    facts.quotas.in_namespace(view.source, namespace).chain(facts.cluster_quotas.iter(view.source).filter(selects))
}

/// `None` unless the update replaces the pods while the old ones run.
fn rollout(view: View<'_>, update: &Update) -> Option<Box<Rollout>> {
    let (old, new) = (&update.old["spec"], &update.new["spec"]);
    let replicas = new["replicas"].as_i64()?;
    let scaled = |key: &str, round: fn(f64) -> f64| {
        let written = &new["strategy"]["rollingUpdate"][key];
        let percent = || written.as_str()?.strip_suffix('%')?.parse::<f64>().ok();
        written.as_i64().or_else(|| Some(round(percent()? * replicas as f64 / 100.0) as i64))
    };
    let (surge, unavailable) = (scaled("maxSurge", f64::ceil)?, scaled("maxUnavailable", f64::floor)?);
    let old_usage = usage::of_pod(&Demands::read(&old["template"]["spec"]));
    (surge > 0 && update.changes(view, "spec.template"))
        .then_some(Rollout { old_usage, old_replicas: old["replicas"].as_i64()?, surge, unavailable }.into())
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
            Ground { cause, text, set_by: Some(quota.place(quota.route_of(key))) }
        }));
    }
    let message = format!("failed quota: {}: must specify {}", quota.name(), parts.join("; "));
    (!parts.is_empty()).then(|| Denial { grounds, ..Denial::new(Some(quota.name()), message) })
}

fn exceeded(request: &Request<'_, '_>, quota: &Object<Quota>, usage: &ResourceList) -> Option<Denial> {
    let nothing = ResourceList::default();
    let used = if quota.status.used.is_empty() || is_counted(request) { &nothing } else { &quota.status.used };
    let before = usage_before(request);
    let over = usage.iter().filter_map(|(name, whole)| {
        // An update pays only for what it adds.
        let requested = whole + before.get(name).unwrap_or_default() * -1;
        let requested = Some(if used.is_empty() { whole } else { requested }).filter(|_| requested.nanos() > 0)?;
        let (used, hard) = (used.get(name).unwrap_or_default(), quota.spec.hard.get(name)?);
        ((used + requested).nanos() > hard.nanos()).then_some((name, [requested, used, hard]))
    });
    let over = over.collect_vec();
    let (first, _) = over.first().filter(|_| !request.is_stored())?;
    let [requested, used, limited] =
        [0, 1, 2].map(|column| over.iter().map(|(name, amounts)| format!("{name}={}", amounts[column])).join(","));
    let text = format!("exceeded quota: {}, requested: {requested}, used: {used}, limited: {limited}", quota.name());
    let set_by = Some(quota.place(quota.route_of(first)));
    let field = if request.is_new_pod() { route!["spec", "containers"] } else { route!["metadata", "name"] };
    Some(Denial::on(Some(quota.name()), vec![Ground { cause: Cause::needed(field), text, set_by }]))
}

/// What the object that an update replaces counts as.
fn usage_before(request: &Request<'_, '_>) -> ResourceList {
    let Some(spec) = request.update.map(|update| &update.old["spec"]) else { return ResourceList::default() };
    if let Some(claim) = claims::of(request).pop() {
        return usage::of_claim(&NewClaim {
            size: Amount::of_json(&spec["resources"]["requests"]["storage"]).unwrap_or_default(),
            ..claim
        });
    }
    let whole = usage::of_object(request);
    let counts = whole
        .iter()
        .filter(|(name, _)| !name.starts_with("services."))
        .map(|(name, amount)| (Text::from(name), amount));
    counts.chain(usage::of_service(spec)).collect()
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
    if !request.is_new_pod() {
        // A snapshot has only some kinds, so an object that it lacks may be there all the same.
        let is_asked =
            request.view.settings.stored.is_some() || request.view.has_listed(request.resource.kind, request.namespace);
        return request.update.is_none() && (!is_asked || Namesake::of(request).is_some());
    }
    request
        .workload
        .is_some_and(|own| own.is_stored() || stored.get_or_init(|| names(&request.view)).contains(&own.full_name()))
}
