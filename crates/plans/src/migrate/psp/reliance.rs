//! Which policy each workload uses, and the defaults that it gets from it without asking.

use std::sync::Arc;

use clearance_api::{pod_changes::mutations, pod_strategy};
use clearance_cluster::Cluster;
use clearance_model::{
    Object, ObjectName,
    edit::{Change, Edit},
    json::items,
    json_edit::FieldDifference,
    pod::{PSP_ANNOTATION, Pod},
    route::Step as Key,
    version::KubeVersion,
    wording::ticked,
    workload::Workload,
};
use clearance_rules::survey::Judged;
use foldhash::HashMap;
use itertools::Itertools;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use super::copies;
use crate::migrate::{
    Breakage, PatchType, PlanAction, PlanStep, PlanTarget,
    proof::{is_running, judge_each},
};

/// One workload and its policy.
#[derive(Clone, Debug, Serialize)]
pub struct PolicyUse {
    #[serde(flatten)]
    pub workload: ObjectName,
    /// `None` if no policy is known to admit it.
    pub psp: Option<String>,
    /// Each field of the pod that is filled in, with its value.
    pub mutations: serde_json::Map<String, Value>,
}

pub(super) struct Reliance {
    pub usages: Vec<PolicyUse>,
    /// Writes the defaults into the workloads.
    pub step: PlanStep,
    /// For each workload, the patch to its pod; null where it has none.
    pub patches: Vec<Value>,
    /// The workloads of which it is not known what they rely on.
    pub(crate) doubts: Vec<Breakage>,
}

/// The workloads that own others, by namespace, kind and name.
pub(super) struct Owners<'c>(HashMap<(&'c str, &'c str, &'c str), &'c Object<Workload>>);

impl<'c> Owners<'c> {
    pub fn of(cluster: &'c Cluster) -> Self {
        let controllers = cluster.workloads.iter().filter(|workload| !workload.is_pod());
        Self(controllers.map(|one| ((one.namespace(), one.kind, one.name()), one)).collect())
    }

    /// The workload that made this one, if the input has it.
    pub fn template_of(&self, workload: &'c Object<Workload>) -> Option<&'c Object<Workload>> {
        let mut lineage = workload.meta.controller()?.lineage();
        lineage.find_map(|(kind, name)| self.0.get(&(workload.namespace(), kind, name)).copied())
    }
}

/// Whether a workload exists in a form that no edit reaches.
pub(super) fn is_settled(workload: &Object<Workload>) -> bool {
    is_running(workload) || (workload.kind == "Job" && !workload.meta.uid.is_empty())
}

/// What the workloads of `cluster` rely on. `whole` also has the controllers between them and their pods.
pub(super) fn of(cluster: &Cluster, whole: &Cluster) -> Reliance {
    let step = PlanStep::new("write-defaults", "Write the policies' defaults into the workloads", Vec::new());
    let mut found = Reliance { usages: Vec::new(), step, patches: Vec::new(), doubts: Vec::new() };
    let owners = Owners::of(whole);
    for (workload, judged) in cluster.workloads.iter().zip(judge_each(cluster)) {
        let winner = judged.trace.scc.as_ref().and_then(|verdict| verdict.winner()).map(|one| one.policy.name());
        let recorded = workload.body.pod.annotations.get(PSP_ANNOTATION).filter(|_| is_running(workload));
        let filled = if winner.is_some() && !is_running(workload) { filled_in(workload, &judged) } else { vec![] };
        let template = owners.template_of(workload);
        let doubt = if is_running(workload) {
            recorded.and_then(|psp| unseen_template(cluster, workload, template, psp))
        } else if let Some(verdict) = judged.trace.scc.as_ref().filter(|_| winner.is_none()) {
            Some(format!("no policy in the input is known to admit it today: {}", verdict.message()))
        } else {
            (is_settled(workload) && !filled.is_empty())
                .then(|| "a Job's template cannot be changed, so it must have finished by then".into())
        };
        found.doubts.extend(doubt.map(|reason| Breakage::unknown(workload.full_name(), reason)));

        let patch = if is_settled(workload) { Value::Null } else { pod_patch(&workload.pod, &filled) };
        if !patch.is_null() {
            found.step.actions.push(action(workload, &patch));
            let edit = |one: &FieldDifference| Edit {
                place: workload.pod_place(&one.route),
                change: Change::Set(one.after.clone()),
            };
            found.step.edits.extend(filled.iter().map(edit));
        }
        found.patches.push(patch);
        found.usages.extend(template.is_none().then(|| PolicyUse {
            workload: workload.full_name(),
            psp: recorded.or(winner).map(String::from),
            mutations: filled.into_iter().map(|one| (one.route.to_string(), one.after)).collect(),
        }));
    }
    found
}

/// What the API server drops from a pod is no default.
fn filled_in(workload: &Object<Workload>, judged: &Judged<'_>) -> Vec<FieldDifference> {
    let mut all = mutations(&workload.pod, &judged.pod);
    all.retain(|one| !one.after.is_null() && one.route.0.last() != Some(&"procMount".into()));
    all
}

/// A running pod shows what its policy made of it, and only its template shows what it asked for.
fn unseen_template(
    cluster: &Cluster,
    pod: &Object<Workload>,
    template: Option<&Object<Workload>>,
    psp: &str,
) -> Option<String> {
    let owner = pod.meta.controller().filter(|owner| owner.kind != "Node")?;
    if copies::is_copy_name(psp) || cluster.facts.psps.get(None, "", psp).is_some_and(|known| !copies::mutates(known)) {
        return None;
    }
    let Some(template) = template else {
        return Some(format!("{} `{}` is not in the input, and may rely on `{psp}`", owner.kind, owner.name));
    };
    let names = |pod: &Pod| pod.containers().map(|(_, container)| container.name.clone()).collect_vec();
    let own = names(&template.pod);
    let injected = names(&pod.pod).into_iter().filter(|name| !own.contains(name)).collect_vec();
    (!injected.is_empty()).then(|| format!("what injects {} may rely on `{psp}`", ticked(injected)))
}

/// The mutations as a strategic merge patch of the pod. Null if there are none.
fn pod_patch(pod: &Pod, filled: &[FieldDifference]) -> Value {
    let mut patch = Value::Null;
    let set = |root: &mut Value, keys: &[Key], value: &Value| {
        let keys = keys.iter().filter_map(|key| if let Key::Key(key) = key { Some(key.as_str()) } else { None });
        *keys.fold(root, |at, key| &mut at[key]) = value.clone();
    };
    let is_of_pod = |one: &&FieldDifference| !matches!(one.route.0.get(2), Some(Key::Index(_)));
    filled.iter().filter(is_of_pod).for_each(|one| set(&mut patch, &one.route.0, &one.after));
    for (slot, container) in pod.containers() {
        let (mut entry, route) = (json!({"name": container.name}), slot.route());
        let own = filled.iter().filter_map(|one| Some((one.route.0.strip_prefix(route.0.as_slice())?, &one.after)));
        if own.map(|(rest, value)| set(&mut entry, rest, value)).count() > 0 {
            let list = &mut patch["spec"][slot.list];
            *list = items(list).iter().cloned().chain([entry]).collect();
        }
    }
    patch
}

fn action(workload: &Object<Workload>, pod_patch: &Value) -> PlanAction {
    let patch = workload.shape.template.iter().rev().fold(pod_patch.clone(), |inner, key| json!({*key: inner}));
    let is_embedded = workload.api_version.is_empty();
    let target = PlanTarget::of(if is_embedded { workload.shape.api_version } else { &workload.api_version }, workload);
    if workload.built().is_some() {
        let words = format!("have the operator of {} `{}` give its pods {pod_patch}", workload.kind, workload.name());
        return PlanAction::manual(None, words);
    }
    let by_hand = match (workload.meta.controller(), workload.kind) {
        (Some(owner), _) => format!("have {} `{}`, which owns it, write", owner.kind, owner.name),
        (None, "Pod" | "Job") => "create it again from a manifest with".into(),
        (None, kind) if is_embedded || kind == "Rollout" => "add to its manifest".into(),
        (None, _) => return PlanAction::Patch { target, patch_type: PatchType::Strategic, patch },
    };
    PlanAction::manual(Some(target), format!("{by_hand} {patch}"))
}

/// Gives each workload its patch, as the API server would.
pub(super) fn rehearse(workloads: &mut [Object<Workload>], patches: &[Value]) {
    fn merge<T: Serialize + DeserializeOwned>(typed: &mut T, patch: &Value) {
        let mut value = json!(typed);
        json_patch::merge(&mut value, patch);
        if let Some(merged) = serde_json::from_value(value).ok().filter(|_| !patch.is_null()) {
            *typed = merged;
        }
    }
    for (workload, patch) in workloads.iter_mut().zip(patches).filter(|(_, patch)| !patch.is_null()) {
        let (pod, spec) = (Arc::make_mut(&mut workload.body.pod), &patch["spec"]);
        merge(&mut pod.spec.security_context, &spec["securityContext"]);
        merge(&mut pod.spec.runtime_class_name, &spec["runtimeClassName"]);
        let entries = ["initContainers", "containers", "ephemeralContainers"].map(|list| items(&spec[list])).concat();
        for container in pod.containers_mut() {
            if let Some(entry) = entries.iter().find(|entry| entry["name"] == *container.name) {
                merge(&mut container.security_context, &entry["securityContext"]);
            }
        }
        for (key, value) in patch["metadata"]["annotations"].as_object().into_iter().flatten() {
            pod.annotations.insert(key, value.as_str().unwrap_or_default());
        }
    }
}

/// How the security settings of two admitted pods differ, whichever way each release spells them.
pub(super) fn differences(before: &Arc<Pod>, after: &Arc<Pod>) -> Vec<String> {
    let [before, after] = [before, after].map(|pod| pod_strategy::align_profiles(pod.clone(), KubeVersion::NEWEST));
    let shown = |value: &Value| if value.is_null() { "unset".into() } else { value.to_string() };
    // An AppArmor annotation has become a field by now.
    let fields = mutations(&before, &after).into_iter().filter(|one| one.route.0.first() != Some(&"metadata".into()));
    fields.map(|one| format!("{} from {} to {}", one.route, shown(&one.before), shown(&one.after))).collect()
}
