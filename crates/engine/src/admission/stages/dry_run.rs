//! A real API server's answers to dry runs, which cover the webhooks that nothing models.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use serde_json::{Value, json};

use crate::{
    admission::{
        draft::Draft,
        record::{Denial, Ruling, StageName},
        request::Request,
        stage::{Reads, Stage},
        whole,
    },
    cluster::{Cluster, View},
    model::{
        Object,
        json::{items, text, without_nulls},
        pod::is_token_name,
        workload::Workload,
    },
    route,
    route::Origin,
};

pub const NAME: StageName = StageName("APIServer");

/// What the server said of a pod.
#[derive(Debug)]
pub enum DryRunAnswer {
    /// The pod as it would be stored.
    Admitted(Value),
    Refused(String),
    /// Why it said nothing of the pod itself.
    Withheld(String),
}

#[derive(Default)]
struct Answers {
    awaited: OnceLock<()>,
    given: OnceLock<HashMap<Origin, Arc<DryRunAnswer>>>,
}

/// Keeps a place in the chain for the answers. It must be called before the cluster judges anything.
pub fn await_answers(cluster: &Cluster) {
    cluster.derived::<Answers>().awaited.get_or_init(|| ());
}

/// Gives a cluster that awaits them the answer for each workload.
pub fn install(cluster: &Cluster, answers: impl IntoIterator<Item = (Origin, Arc<DryRunAnswer>)>) {
    cluster.derived::<Answers>().given.get_or_init(|| answers.into_iter().collect());
}

pub(crate) fn answer<'c>(cluster: &'c Cluster, workload: &Object<Workload>) -> Option<&'c DryRunAnswer> {
    cluster.derived::<Answers>().given.get()?.get(&workload.origin).map(Arc::as_ref)
}

/// Whether the server has judged the pod itself.
pub(super) fn has_judged(cluster: &Cluster, workload: &Object<Workload>) -> bool {
    matches!(answer(cluster, workload), Some(DryRunAnswer::Admitted(_) | DryRunAnswer::Refused(_)))
}

/// A bare pod that runs is never sent again, and only its kubelet sends a mirror pod.
pub fn is_worth_asking(workload: &Object<Workload>) -> bool {
    !workload.is_running_alone() && !workload.pod.is_mirror()
}

/// The pod to send for `workload`, whose whole object is `object`. One that is stored is sent as its next replica.
pub fn question(cluster: &Cluster, workload: &Object<Workload>, object: Value) -> Value {
    let object = whole::submitted(cluster, workload, without_nulls(object));
    let mut pod = if workload.is_pod() { object } else { whole::pod_of(cluster, workload.shape, &object) };
    let own = &pod["metadata"];
    let mut metadata = json!({
        "name": own["name"], "namespace": own["namespace"], "labels": own["labels"], "annotations": own["annotations"],
        "ownerReferences": own["ownerReferences"],
    });
    // That takes a permission on the owner.
    whole::each_mut(&mut metadata, "ownerReferences")
        .for_each(|owner| whole::set(owner, &route!["blockOwnerDeletion"], Value::Null));
    if workload.is_stored() && workload.is_pod() {
        for later in ["nodeName", "ephemeralContainers"] {
            whole::set(&mut pod, &route!["spec", later], Value::Null);
        }
    }
    without_nulls(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod["spec"]}))
}

fn token_name(pod: &Value) -> Option<&str> {
    items(&pod["spec"]["volumes"])
        .iter()
        .map(|volume| text(&volume["name"]))
        .find(|name| is_token_name(name) || *name == crate::model::pod::TOKEN_VOLUME)
}

/// `ours` with the labels, annotations and `spec` of `theirs`. The name of the token's volume is chance.
fn adopted(ours: &Value, theirs: &Value) -> Value {
    let mut pod = ours.clone();
    for key in ["labels", "annotations"] {
        whole::set(&mut pod, &route!["metadata", key], theirs["metadata"][key].clone());
    }
    let mut spec = theirs["spec"].clone();
    if let Some((own, other)) = token_name(ours).zip(token_name(theirs)) {
        let rename = |item: &mut Value| {
            item.get_mut("name").into_iter().filter(|name| *name == other).for_each(|name| *name = own.into())
        };
        whole::each_mut(&mut spec, "volumes").for_each(rename);
        for list in ["initContainers", "containers"] {
            whole::each_mut(&mut spec, list)
                .flat_map(|container| whole::each_mut(container, "volumeMounts"))
                .for_each(rename);
        }
    }
    whole::set(&mut pod, &route!["spec"], spec);
    pod
}

pub(in crate::admission) struct Server;

impl Stage for Server {
    fn name(&self) -> StageName {
        NAME
    }

    fn is_active(&self, cluster: &Cluster) -> bool {
        cluster.derived::<Answers>().awaited.get().is_some()
    }

    fn reads(&self, view: View<'_>, workload: &Object<Workload>) -> Reads {
        let whole = Reads::LABELS | Reads::ANNOTATIONS | Reads::SPEC;
        match workload.meta.controller() {
            _ if !view.is_reported(workload.origin) || !is_worth_asking(workload) => Reads::TYPED,
            Some(_) => whole | Reads::OWNER,
            None => whole | Reads::IDENTITY,
        }
    }

    /// The answer settles what the model left open. A refusal of the model's stands, since the input may hold facts
    /// that the cluster does not have yet.
    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let ruling = match answer(request.view.cluster, request.workload) {
            None | Some(DryRunAnswer::Withheld(_)) => return Ruling::Pass,
            Some(DryRunAnswer::Refused(message)) => Ruling::Refuse(Denial::new(None, message)),
            Some(DryRunAnswer::Admitted(theirs)) => {
                let Some(ours) = draft.whole() else { return Ruling::Pass };
                let mut pod = adopted(ours, theirs);
                whole::complete_pod(request.view.cluster, &mut pod);
                // What a listing left out of our pod is no difference, and must not be printed.
                let is_known = |route: &route::Route| {
                    !route.0.iter().any(|step| request.redacted().iter().any(|key| *step == (*key).into()))
                };
                let changed = whole::differences(ours, &pod).into_iter().map(|change| change.route);
                draft.record.set_by_server =
                    changed.filter(|route| is_known(route) && route.to_string() != "spec.nodeName").collect();
                draft.replace(pod, "the dry run").map_or_else(
                    |reason| Ruling::Unknown(format!("a pod that cannot be read: {reason}")),
                    |()| Ruling::Pass,
                )
            }
        };
        // The controller's own object was not sent, so what is open about it stays open.
        let of_pod = draft.record.steps.split_off(draft.controller_steps);
        let certain = of_pod.into_iter().take_while(|step| !matches!(step.ruling, Ruling::UnknownChange(_)));
        draft.record.steps.extend(certain.filter(|step| matches!(step.ruling, Ruling::Refuse(_))));
        ruling
    }
}
