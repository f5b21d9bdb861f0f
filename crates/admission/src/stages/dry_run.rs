//! A real API server's answers to dry runs, which cover the webhooks that nothing models.

use std::sync::Arc;

use clearance_api::defaults;
use clearance_cluster::{Cluster, DryRunAnswer, View};
use clearance_model::{
    Object,
    json::{items, text, without_nulls},
    json_edit::{differences, each_mut, set},
    pod::is_token_name,
    route,
    workload::Workload,
};
use serde_json::{Value, json};

use crate::{Denial, Draft, Reads, Request, Ruling, Stage, StageName};

pub const NAME: StageName = StageName("APIServer");

pub fn answer<'c>(cluster: &'c Cluster, workload: &Object<Workload>) -> Option<&'c DryRunAnswer> {
    cluster.settings.dry_runs.as_ref()?.pods.get(&workload.origin).map(Arc::as_ref)
}

/// Whether the server has judged this very request.
pub(super) fn has_judged(request: &Request<'_, '_>) -> bool {
    let answer = request.workload.filter(|_| request.is_new_pod()).and_then(|own| answer(request.view.cluster, own));
    matches!(answer, Some(DryRunAnswer::Admitted(_) | DryRunAnswer::Refused(_)))
}

/// A bare pod that runs is never sent again, and only its kubelet sends a mirror pod.
pub fn is_worth_asking(workload: &Object<Workload>) -> bool {
    !workload.is_running_alone() && !workload.pod.is_mirror()
}

/// The pod to send for `workload`, whose whole object is `object`. One that is stored is sent as its next replica.
pub fn question(cluster: &Cluster, workload: &Object<Workload>, object: Value) -> Value {
    let object = defaults::submitted(cluster, workload, without_nulls(object));
    let mut pod = if workload.is_pod() { object } else { defaults::pod_of(cluster, workload.shape, &object) };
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

    fn reads(&self, view: View<'_>, workload: &Object<Workload>) -> Reads {
        let is_asked = view.is_reported(workload.origin) && is_worth_asking(workload);
        if is_asked { Reads::all_of(workload) | Reads::JSON } else { Reads::TYPED }
    }

    /// The answer settles what the model left open. A refusal of the model's stands, since the input may hold facts
    /// that the cluster does not have yet.
    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let ruling = match request.workload.and_then(|workload| answer(request.view.cluster, workload)) {
            None | Some(DryRunAnswer::Withheld(_)) => return Ruling::Pass,
            Some(DryRunAnswer::Refused(message)) => Ruling::Refuse(Denial::new(None, message)),
            Some(DryRunAnswer::Admitted(theirs)) => {
                let Some(ours) = draft.object() else { return Ruling::Pass };
                let mut pod = adopted(ours, theirs);
                defaults::complete_pod(request.view.cluster, &mut pod);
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
        // The controller's own object was not sent, so what is open about it stays open.
        let of_controller = draft.trace.rulings.iter().take_while(|one| one.is_of_made != request.is_made()).count();
        let of_pod = draft.trace.rulings.split_off(of_controller);
        let certain = of_pod.into_iter().take_while(|step| !matches!(step.ruling, Ruling::UnknownChange(_)));
        draft.trace.rulings.extend(certain.filter(|step| matches!(step.ruling, Ruling::Refuse(_))));
        ruling
    }
}
