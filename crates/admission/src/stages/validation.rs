//! What the API server does by itself: it decodes the object before any plugin runs, and between mutation and the
//! validating plugins it drops what its release lacks and validates the rest.

use clearance_api::{
    Flaw, FlawKind, Sent, defaults,
    pod::typed::{self, Invalid},
    pod_strategy,
};
use clearance_cluster::{Cluster, View};
use clearance_manifest::{Node, Tree};
use clearance_model::{
    Object,
    cause::Cause,
    data::{pod_features::POD_RESOURCES, validation_features::STATEFUL_SET_TEMPLATES},
    demands::Demands,
    json_edit::set,
    pod::Pod,
    review::Operation,
    route,
    route::Step,
    workload::Workload,
};

use crate::{Denial, Draft, Ground, Purpose, Reads, Request, Ruling, Stage, StageName, api_error::ApiError};

pub const NAME: StageName = StageName("Validation");

pub struct Validation;

impl Stage for Validation {
    fn name(&self) -> StageName {
        NAME
    }

    fn is_active(&self, _: &Cluster) -> bool {
        true
    }

    fn handles(&self, request: &Request<'_, '_>) -> bool {
        let writes = matches!(request.operation, Operation::Create | Operation::Update)
            && request.resource.subresource.is_empty();
        // Of what an operator builds, only the pod has fields that the user wrote.
        if request.is_consequence() || request.built().is_some() {
            request.is_new_pod()
        } else {
            writes && request.purpose != Purpose::Webhook
        }
    }

    /// What a server has stored, it has validated, and a snapshot of it lacks some fields.
    fn reads(&self, _: View<'_>, workload: &Object<Workload>) -> Reads {
        if workload.is_stored() { Reads::TYPED } else { Reads::all_of(workload) }
    }

    fn mutate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        if !is_own_manifest(request) || draft.is_reinvoked {
            return Ruling::Pass;
        }
        let Some(found) = request.with_tree(|object| flaws(request, object)) else { return Ruling::Pass };
        draft.trace.is_unvalidated = found.is_none();
        draft.trace.flaws = found.unwrap_or_default();
        refusal(draft.trace.flaws.iter().filter(|flaw| flaw.is_of_decoding()).map(ground).collect())
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let mut grounds = Vec::new();
        if is_own_manifest(request) {
            of_own_object(request, draft);
            let own = draft.trace.flaws.iter().filter(|flaw| flaw.is_certain() && !flaw.is_of_decoding());
            grounds.extend(own.map(ground));
        }
        if let Some(workload) = request.workload.filter(|_| request.is_new_pod()) {
            grounds.extend(of_pod(request, workload, draft));
        }
        let undecided = draft.trace.flaws.iter().find(|flaw| flaw.kind == FlawKind::Undecided);
        match undecided.filter(|_| grounds.is_empty() && !request.is_consequence()) {
            Some(flaw) => Ruling::Unknown(flaw.reason.clone()),
            None => refusal(grounds),
        }
    }
}

fn is_own_manifest(request: &Request<'_, '_>) -> bool {
    !request.is_consequence() && !request.is_stored() && request.built().is_none()
}

fn flaws(request: &Request<'_, '_>, object: Node<'_>) -> Option<Vec<Flaw>> {
    let (view, kind) = (request.view, request.resource.kind);
    let api_version = request.workload.map_or(request.resource.api_version, |workload| &workload.api_version);
    // An operator's deployment is no object yet.
    if api_version.is_empty() {
        return Some(request.workload.map(|workload| of_template(view, workload, object)).unwrap_or_default());
    }
    // A review that a person has written may only sketch its object.
    let is_review = request.purpose == Purpose::Review;
    if is_review && object.get("apiVersion").is_none() {
        return Some(Vec::new());
    }
    let mut flaws = clearance_api::validate(view, Sent { api_version, kind, object, update: request.update });
    // A server has made the review, and so serves the version.
    flaws.iter_mut().for_each(|flaws| flaws.retain(|flaw| !is_review || flaw.kind != FlawKind::Undecided));
    for flaw in flaws.iter_mut().flatten() {
        if let FlawKind::OnlyWhenApplied(side) = flaw.kind {
            flaw.is_this_way = request.install().applies(side);
        }
    }
    let written = |flaw: &Flaw| {
        let step = |node, step| match step {
            &Step::Index(index) => Node::items(node).nth(index),
            Step::Key(key) => Node::get(node, key),
        };
        flaw.route.0.iter().try_fold(object, step).and_then(Node::as_str).unwrap_or_default()
    };
    let stands = |flaw: &Flaw| flaw.is_this_way != Some(false) && !is_made_up(view, written(flaw), &flaw.reason);
    flaws.iter_mut().for_each(|flaws| flaws.retain(stands));
    flaws
}

/// Whether the flaw lies in a value of ours: the one that is `written` there, or one that the `reason` quotes.
fn is_made_up(view: View<'_>, written: &str, reason: &str) -> bool {
    let mut values = reason.split('"').skip(1).step_by(2).chain([written]);
    view.source.is_some_and(|source| values.any(|value| view.scopes.is_made_up(source, value, reason)))
}

fn of_template(view: View<'_>, workload: &Object<Workload>, object: Node<'_>) -> Vec<Flaw> {
    let found = object.at(workload.shape.template).map(|template| clearance_api::validate_template(view, template));
    found.into_iter().flatten().map(|flaw| flaw.below(&workload.pod_route(&route![]))).collect()
}

/// Whether the server validates the template of a controller when it stores that.
fn validates_template(cluster: &Cluster, workload: &Workload) -> bool {
    match workload.shape.name {
        "Pod" | "Rollout" => false,
        "StatefulSet" => cluster.has(STATEFUL_SET_TEMPLATES),
        _ => true,
    }
}

/// Brings the flaws of the manifest up to date with what mutation has made of it.
fn of_own_object(request: &Request<'_, '_>, draft: &mut Draft<'_>) {
    let again = draft.object().filter(|_| draft.is_rewritten && request.update.is_none());
    if let Some(found) = again.and_then(|object| Tree::with_json(object, |object| flaws(request, object))?) {
        draft.trace.flaws.retain(Flaw::is_of_decoding);
        draft.trace.flaws.extend(found.into_iter().filter(|flaw| !flaw.is_of_decoding()));
    }
    let cluster = request.view.cluster;
    if let Some(workload) = request.workload.filter(|workload| validates_template(cluster, workload)) {
        let pod = pod_strategy::prepare(draft.pod().clone(), cluster);
        let found = typed_flaws(request.view, workload, &pod, true).into_iter();
        draft.trace.flaws.extend(found.map(|(_, invalid)| invalid.into_flaw().below(&workload.pod_route(&route![]))));
    }
}

fn typed_flaws(view: View<'_>, workload: &Workload, pod: &Pod, is_template: bool) -> Vec<(Cause, Invalid)> {
    let (cluster, has_variables) =
        (view.cluster, view.source.is_some_and(|source| view.scopes.may_have_variables(source)));
    let found = typed::validate(cluster, workload, pod, is_template).into_iter();
    let found = found.filter(|invalid| !(has_variables && clearance_api::is_placeholder(&invalid.reason)));
    let found = found.filter(|invalid| !is_made_up(view, "", &invalid.reason));
    let own = (!pod.demands.resources.is_empty() && !cluster.has(POD_RESOURCES)).then(|| pod.demands.without_own());
    let resources = typed::resources(own.as_ref().map_or(&*pod.demands, |own: &Demands| own));
    found.map(|invalid| (Cause::needed(invalid.route.clone()), invalid)).chain(resources).collect()
}

fn of_pod(request: &Request<'_, '_>, workload: &Object<Workload>, draft: &mut Draft<'_>) -> Vec<Ground> {
    let view = request.view;
    let of_tree = |pod: Node<'_>| clearance_api::validate_pod(view, pod);
    let malformed = match draft.object().filter(|_| draft.is_rewritten) {
        _ if workload.is_stored() => None,
        None if let Some(built) = workload.built() => {
            let pod = serde_json::json!({"metadata": built.pod()["metadata"], "spec": built.pod()["spec"]});
            Tree::with_json(&pod, of_tree)
        }
        _ if !request.is_made() => None,
        Some(pod) => Tree::with_json(pod, of_tree),
        None if validates_template(view.cluster, workload) => None,
        None => view
            .originals
            .with_tree(workload.origin, |object| object.at(workload.shape.template).map(of_tree))
            .flatten(),
    };
    draft.set_pod(pod_strategy::prepare(draft.pod().clone(), view.cluster));
    if !draft.demands().resources.is_empty() && !view.has(POD_RESOURCES) {
        *draft.demands_mut() = draft.demands().without_own();
        draft.patch(|pod| set(pod, &route!["spec", "resources"], serde_json::Value::Null));
    }
    if !(workload.is_pod() && workload.is_stored()) {
        draft.patch(|pod| defaults::merge_label_keys(view.cluster, pod));
    }
    let mut found = typed_flaws(view, workload, draft.pod(), false);
    let malformed =
        malformed.into_iter().flatten().filter(|flaw| flaw.is_certain() && !is_made_up(view, "", &flaw.reason));
    found.extend(malformed.map(|Flaw { route, reason, .. }| (Cause::needed(route.clone()), Invalid { route, reason })));
    // The operator may supply what is missing, such as an image or the volume of a mount.
    if workload.built().is_some_and(|built| !built.unknown.is_empty()) {
        found.retain(|(_, invalid)| {
            invalid.route.0.contains(&"securityContext".into()) && !clearance_api::is_placeholder(&invalid.reason)
        });
    }
    draft.trace.invalid = found.iter().map(|(_, invalid)| invalid.clone()).collect();
    let ground =
        |(cause, Invalid { route, reason })| Ground { cause, text: format!("{route}: {reason}"), set_by: None };
    found.into_iter().map(ground).collect()
}

fn ground(flaw: &Flaw) -> Ground {
    Ground { cause: Cause::needed(flaw.route.clone()), text: flaw.to_string(), set_by: None }
}

fn refusal(grounds: Vec<Ground>) -> Ruling {
    if grounds.is_empty() {
        return Ruling::Pass;
    }
    Ruling::Refuse(Denial { failure: ApiError::Invalid, ..Denial::on(None, grounds) })
}
