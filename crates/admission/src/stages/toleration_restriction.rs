//! PodTolerationRestriction: a namespace's annotations add tolerations to its pods, and limit those that they may have.

use std::sync::OnceLock;

use clearance_cluster::{Cluster, View};
use clearance_model::{
    Namespace, Object,
    cause::Cause,
    data::admission_plugins::{ALLOWED_TOLERATIONS, DEFAULT_TOLERATIONS},
    json::{items, text},
    json_edit::set,
    route,
    workload::Workload,
};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::{Denial, Draft, Ground, Reads, Request, Ruling, Stage, StageName, api_error::ApiError};

pub const NAME: StageName = StageName("PodTolerationRestriction");

const CONFLICT: &str =
    "pod tolerations (possibly merged with namespace default tolerations) conflict with its namespace whitelist";

/// Whether any namespace among the facts has one of the annotations.
struct IsUsed(bool);

fn is_annotated(namespace: &Object<Namespace>) -> bool {
    [DEFAULT_TOLERATIONS, ALLOWED_TOLERATIONS].iter().any(|key| namespace.meta.annotations.get(key).is_some())
}

pub struct TolerationRestriction;

impl Stage for TolerationRestriction {
    fn name(&self) -> StageName {
        NAME
    }

    fn is_active(&self, cluster: &Cluster) -> bool {
        let find = || IsUsed(cluster.facts.namespaces.definitions().iter().any(is_annotated));
        (cluster.settings.openshift().is_some() || cluster.control_plane.plugin(NAME.0) == Some(true))
            && cluster.derived::<OnceLock<IsUsed>>().get_or_init(find).0
    }

    fn handles(&self, request: &Request<'_, '_>) -> bool {
        request.is_new_pod() && !request.is_stored() && request.namespace_object.is_some_and(is_annotated)
    }

    fn reads(&self, view: View<'_>, workload: &Object<Workload>) -> Reads {
        let is_read = view.namespace(workload.namespace()).is_some_and(is_annotated);
        if is_read { Reads::JSON | Reads::TEMPLATE } else { Reads::TYPED }
    }

    fn mutate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let Some(namespace) = request.namespace_object else { return Ruling::Pass };
        let mut added = match listed(namespace, DEFAULT_TOLERATIONS) {
            Ok(defaults) => defaults,
            Err(refusal) => return Ruling::Refuse(refusal),
        };
        if !draft.demands().is_best_effort() {
            added.push(
                json!({"key": "node.kubernetes.io/memory-pressure", "operator": "Exists", "effect": "NoSchedule"}),
            );
        }
        if !added.is_empty() {
            draft.patch(|pod| {
                let all = merged(&[items(&pod["spec"]["tolerations"]), &added].concat());
                set(pod, &route!["spec", "tolerations"], all.into());
            });
        }
        check(namespace, draft)
    }

    /// A later stage may have added a toleration.
    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let has_refused = draft.trace.rulings.iter().any(|earlier| earlier.stage == NAME);
        request.namespace_object.filter(|_| !has_refused).map_or(Ruling::Pass, |namespace| check(namespace, draft))
    }
}

fn check(namespace: &Object<Namespace>, draft: &Draft<'_>) -> Ruling {
    let allowed = match listed(namespace, ALLOWED_TOLERATIONS) {
        Ok(allowed) if allowed.is_empty() => return Ruling::Pass,
        Ok(allowed) => allowed,
        Err(refusal) => return Ruling::Refuse(refusal),
    };
    let own = draft.object().map_or(&[][..], |pod| items(&pod["spec"]["tolerations"]));
    let others = own.iter().filter(|one| !allowed.iter().any(|wide| covers(wide, one))).collect_vec();
    if others.is_empty() {
        return Ruling::Pass;
    }
    // The server names none, and the pod's author may have written none of them.
    let text = format!("{CONFLICT}, which lacks {}", others.iter().join(", "));
    Ruling::Refuse(Denial { message: CONFLICT.into(), ..denial(namespace, ALLOWED_TOLERATIONS, text) })
}

/// The tolerations in an annotation. The server refuses every pod if it cannot read them.
fn listed(namespace: &Object<Namespace>, annotation: &'static str) -> Result<Vec<Value>, Denial> {
    let Some(written) = namespace.meta.annotations.get(annotation).filter(|written| !written.is_empty()) else {
        return Ok(Vec::new());
    };
    serde_json::from_str::<Option<Vec<Value>>>(written).map(Option::unwrap_or_default).map_err(|_| {
        denial(namespace, annotation, format!("the namespace's `{annotation}` is not a list of tolerations in JSON"))
    })
}

fn denial(namespace: &Object<Namespace>, annotation: &'static str, text: String) -> Denial {
    let set_by = Some(namespace.place(route!["metadata", "annotations", annotation]));
    let ground = Ground { cause: Cause::needed(route!["spec", "tolerations"]), text, set_by };
    Denial { failure: ApiError::Internal, ..Denial::on(Some(namespace.name()), vec![ground]) }
}

/// `all`, less each toleration that another covers. Of equal ones, the first stays.
fn merged(all: &[Value]) -> Vec<Value> {
    let mut kept = Vec::new();
    for (index, one) in all.iter().enumerate() {
        let later = all[index + 1..].iter().filter(|other| !is_same(other, one));
        if !kept.iter().chain(later).any(|wide| covers(wide, one)) {
            kept.push(one.clone());
        }
    }
    kept
}

fn parts(toleration: &Value) -> ([&str; 4], Option<i64>) {
    (["key", "operator", "value", "effect"].map(|key| text(&toleration[key])), toleration["tolerationSeconds"].as_i64())
}

fn is_same(one: &Value, other: &Value) -> bool {
    parts(one) == parts(other)
}

/// Whether `wide` tolerates all that `narrow` does, as the server reckons it.
fn covers(wide: &Value, narrow: &Value) -> bool {
    let ([key, operator, value, effect], most) = parts(wide);
    let ([own_key, own_operator, own_value, own_effect], seconds) = parts(narrow);
    let covers_taint = match operator {
        "Exists" => key.is_empty() || key == own_key,
        "Equal" | "" => (key, "Equal", value) == (own_key, own_operator, own_value),
        _ => false,
    };
    let covers_time = effect != "NoExecute" || most.is_none_or(|most| seconds.is_some_and(|own| own <= most));
    is_same(wide, narrow) || (covers_taint && covers_time && (effect.is_empty() || effect == own_effect))
}
