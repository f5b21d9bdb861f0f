//! A real API server's answers to dry runs, which cover the webhooks that nothing models.

use std::sync::Arc;

use clearance_api::{FlawKind, defaults};
use clearance_cluster::{Cluster, DryRunAnswer, View};
use clearance_model::{
    Object,
    json::{items, text, without_nulls},
    json_edit::{differences, each_mut, set},
    pod::is_token_name,
    route,
    route::Origin,
    workload::Workload,
};
use serde_json::{Value, json};

use crate::{Body, Denial, Draft, PolicyOutcome, PolicyResult, Reads, Request, Ruling, Stage, StageName};

pub const NAME: StageName = StageName("APIServer");

pub fn answer<'c>(cluster: &'c Cluster, workload: &Object<Workload>) -> Option<&'c DryRunAnswer> {
    cluster.settings.dry_runs.as_ref()?.pods.get(&workload.origin).map(Arc::as_ref)
}

/// The answer on the manifest at `origin` itself.
pub fn answer_on_object(cluster: &Cluster, origin: Origin) -> Option<&DryRunAnswer> {
    cluster.settings.dry_runs.as_ref()?.objects.get(&origin)
}

fn answer_to<'c>(request: &Request<'c, '_>) -> Option<&'c DryRunAnswer> {
    match (request.object, request.workload) {
        (_, Some(workload)) if request.is_new_pod() => answer(request.view.cluster, workload),
        (Body::At(origin), _) => answer_on_object(request.view.cluster, origin),
        _ => None,
    }
}

/// Whether the server has judged this very request.
pub fn has_judged(request: &Request<'_, '_>) -> bool {
    matches!(answer_to(request), Some(DryRunAnswer::Admitted(_) | DryRunAnswer::Refused(_)))
}

/// A bare pod that runs is never sent again, and only its kubelet sends a mirror pod. An answer on a pod that is built
/// of a custom resource would be no answer on the operator's own.
pub fn is_worth_asking(workload: &Object<Workload>) -> bool {
    !workload.is_running_alone() && !workload.pod.is_mirror() && workload.built().is_none()
}

/// The pod to send for `workload`, whose whole object is `object`. One that is stored is sent as its next replica.
pub fn question(cluster: &Cluster, workload: &Object<Workload>, object: Value) -> Value {
    let object = defaults::submitted(cluster.view(), workload, without_nulls(object));
    let mut pod = if workload.is_pod() { object } else { defaults::pod_of(cluster, workload.shape, object) };
    let own = &pod["metadata"];
    let mut metadata = json!({
        "name": own["name"], "namespace": own["namespace"], "labels": own["labels"], "annotations": own["annotations"],
        "ownerReferences": own["ownerReferences"],
    });
    // That takes a permission on the owner.
    each_mut(&mut metadata, "ownerReferences").for_each(|owner| set(owner, &route!["blockOwnerDeletion"], Value::Null));
    if workload.is_stored() && workload.is_pod() {
        for later in ["nodeName", "ephemeralContainers"] {
            set(&mut pod, &route!["spec", later], Value::Null);
        }
    }
    without_nulls(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod["spec"]}))
}

fn token_name(pod: &Value) -> Option<&str> {
    items(&pod["spec"]["volumes"])
        .iter()
        .map(|volume| text(&volume["name"]))
        .find(|name| is_token_name(name) || *name == clearance_model::pod::TOKEN_VOLUME)
}

/// `ours` with the labels, annotations and `spec` of `theirs`. The name of the token's volume is chance.
fn adopted(ours: &Value, theirs: &Value) -> Value {
    let mut pod = ours.clone();
    for key in ["labels", "annotations"] {
        set(&mut pod, &route!["metadata", key], theirs["metadata"][key].clone());
    }
    let mut spec = theirs["spec"].clone();
    if let Some((own, other)) = token_name(ours).zip(token_name(theirs)) {
        let rename = |item: &mut Value| {
            item.get_mut("name").into_iter().filter(|name| *name == other).for_each(|name| *name = own.into())
        };
        each_mut(&mut spec, "volumes").for_each(rename);
        for list in ["initContainers", "containers"] {
            each_mut(&mut spec, list).flat_map(|container| each_mut(container, "volumeMounts")).for_each(rename);
        }
    }
    set(&mut pod, &route!["spec"], spec);
    pod
}

pub struct DryRun;

impl Stage for DryRun {
    fn name(&self) -> StageName {
        NAME
    }

    fn is_active(&self, cluster: &Cluster) -> bool {
        cluster.settings.dry_runs.is_some()
    }

    fn handles(&self, _: &Request<'_, '_>) -> bool {
        true
    }

    fn reads(&self, view: View<'_>, workload: &Object<Workload>) -> Reads {
        let is_asked = view.is_reported(workload.origin) && is_worth_asking(workload);
        if is_asked { Reads::all_of(workload) | Reads::JSON } else { Reads::TYPED }
    }

    /// The answer settles what the model left open. A refusal of the model's stands, since the input may hold facts
    /// that the cluster does not have yet.
    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let ruling = match answer_to(request) {
            None | Some(DryRunAnswer::Withheld(_)) => return Ruling::Pass,
            Some(DryRunAnswer::Refused(message)) => Ruling::Refuse(Denial::new(None, message)),
            Some(DryRunAnswer::Admitted(_)) if !request.is_new_pod() => Ruling::Pass,
            Some(DryRunAnswer::Admitted(theirs)) => {
                let Some(ours) = draft.object() else { return Ruling::Pass };
                let mut pod = adopted(ours, theirs);
                defaults::complete(request.view, &mut pod);
                // What a listing left out of our pod is no difference, and must not be printed.
                let is_known = |route: &route::Route| {
                    !route.0.iter().any(|step| request.redacted().iter().any(|key| *step == (*key).into()))
                };
                let changed = differences(ours, &pod).into_iter().map(|change| change.route);
                draft.trace.set_by_server =
                    changed.filter(|route| is_known(route) && route.to_string() != "spec.nodeName").collect();
                draft.replace(pod, "the dry run").map_or_else(
                    |reason| Ruling::Unknown(format!("a pod that cannot be read: {reason}")),
                    |()| Ruling::Pass,
                )
            }
        };
        // The server knows nothing of a policy that is only in the files.
        let is_new = |result: &&Arc<PolicyResult>| {
            request.view.listed_at(result.source.origin).is_none_or(|policy| !policy.is_stored)
        };
        let open =
            draft.trace.policies.iter().filter(|result| result.is_enforced && result.result == PolicyOutcome::Unknown);
        let engines: Vec<_> = open.filter(is_new).map(|result| result.engine).collect();
        let of_others = draft.trace.rulings.iter().take_while(|one| one.is_of_made != request.is_consequence()).count();
        let own = draft.trace.rulings.split_off(of_others);
        let certain = own
            .into_iter()
            .take_while(|step| !matches!(step.ruling, Ruling::UnknownChange(_)) || engines.contains(&step.stage));
        draft
            .trace
            .rulings
            .extend(certain.filter(|step| matches!(step.ruling, Ruling::Refuse(_)) || engines.contains(&step.stage)));
        if !request.is_consequence() {
            draft.trace.flaws.retain(|flaw| flaw.kind != FlawKind::Undecided);
            draft.trace.is_unvalidated = false;
        }
        ruling
    }
}
