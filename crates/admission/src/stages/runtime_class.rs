//! RuntimeClass: the class gives the pod its overhead, its node selector and its tolerations.

use clearance_model::{
    Object,
    cause::{Cause, risk},
    classes,
    classes::Scheduling,
    json::{items, text},
    json_edit::set,
    route,
};
use serde_json::Value;

use super::absence;
use crate::{Draft, Request, Ruling, Stage, StageName};

pub const NAME: StageName = StageName("RuntimeClass");

const ASSUMPTION: &str = "a RuntimeClass that is not in the input exists, and adds nothing to a pod";

pub struct RuntimeClass;

impl Stage for RuntimeClass {
    fn name(&self) -> StageName {
        NAME
    }

    fn mutate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let Some(name) = draft.pod().spec.runtime_class_name.clone().filter(|name| !name.is_empty()) else {
            return Ruling::Pass;
        };
        let Some(class) = class(request, draft) else {
            return absence::of_named(request, draft, ("RuntimeClass", ""), ASSUMPTION, || {
                let text = format!("pod rejected: RuntimeClass {name:?} not found");
                Ruling::refuse(Some(&name), Cause::needed(route!["spec", "runtimeClassName"]), text, None)
            });
        };
        if request.is_stored() {
            return Ruling::Pass;
        }
        if let Some(overhead) = class.overhead.as_ref().map(|overhead| &overhead.pod_fixed) {
            let own = &draft.demands().overhead;
            if !own.is_empty() && !own.equals(overhead) {
                let text = "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead";
                return Ruling::refuse(Some(&name), without_overhead(), text, Some(class.place(route!["overhead"])));
            }
            draft.demands_mut().overhead = overhead.clone();
            draft.patch(|pod| set(pod, &route!["spec", "overhead"], overhead.into()));
        }
        class.scheduling.as_ref().map_or(Ruling::Pass, |scheduling| schedule(class, scheduling, draft))
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        let has_none = match class(request, draft) {
            Some(class) => class.overhead.is_none(),
            None => draft.pod().spec.runtime_class_name.is_none(),
        };
        if !has_none || draft.demands().overhead.is_empty() || request.is_stored() {
            return Ruling::Pass;
        }
        let text = "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead";
        Ruling::refuse(None, without_overhead(), text, None)
    }
}

fn class<'c>(request: &Request<'c, '_>, draft: &Draft<'c>) -> Option<&'c Object<classes::RuntimeClass>> {
    let name = draft.pod().spec.runtime_class_name.as_ref()?;
    request.view.cluster.facts.runtime_classes.get(request.view.source, "", name)
}

fn without_overhead() -> Cause {
    Cause::remove(route!["spec", "overhead"], None)
}

fn schedule(class: &Object<classes::RuntimeClass>, scheduling: &Scheduling, draft: &mut Draft<'_>) -> Ruling {
    for (key, wanted) in scheduling.node_selector.iter() {
        if let Some(own) = draft.demands().node_selector.get(key).filter(|own| *own != wanted) {
            let text = format!(
                "conflict: runtimeClass.scheduling.nodeSelector[{key}] = {wanted}; pod.spec.nodeSelector[{key}] = {own}"
            );
            let cause = Cause::remove(route!["spec", "nodeSelector", key], risk::OTHER_NODES);
            return Ruling::refuse(
                Some(class.name()),
                cause,
                text,
                Some(class.place(route!["scheduling", "nodeSelector", key])),
            );
        }
    }
    draft.patch(|pod| {
        for (key, value) in scheduling.node_selector.iter() {
            set(pod, &route!["spec", "nodeSelector", key], value.into());
        }
        let all: Vec<_> = items(&pod["spec"]["tolerations"]).iter().chain(&scheduling.tolerations).collect();
        let merged = without_redundant(&all);
        set(pod, &route!["spec", "tolerations"], if merged.is_empty() { Value::Null } else { merged.into() });
    });
    Ruling::Pass
}

/// Leaves out each toleration that another one covers. Of equal ones, the first stays.
fn without_redundant(all: &[&Value]) -> Vec<Value> {
    let mut kept: Vec<Value> = Vec::new();
    for (position, &one) in all.iter().enumerate() {
        let later = all[position + 1..].iter().copied().filter(|other| *other != one);
        if !kept.iter().chain(later).any(|other| covers(other, one)) {
            kept.push(one.clone());
        }
    }
    kept
}

fn covers(wide: &Value, narrow: &Value) -> bool {
    let agree = |key: &str| text(&wide[key]) == text(&narrow[key]);
    let (operator, effect) = (text(&wide["operator"]), text(&wide["effect"]));
    let lasts = wide["tolerationSeconds"].as_i64().filter(|_| effect == "NoExecute");
    wide == narrow
        || (agree("key") || (text(&wide["key"]).is_empty() && operator == "Exists"))
            && (agree("effect") || effect.is_empty())
            && lasts.is_none_or(|most| narrow["tolerationSeconds"].as_i64().is_some_and(|own| own <= most))
            && (operator == "Exists"
                || (["", "Equal"].contains(&operator) && narrow["operator"] == "Equal" && agree("value")))
}
