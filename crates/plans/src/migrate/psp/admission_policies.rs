//! ValidatingAdmissionPolicies that admit a pod if a PodSecurityPolicy that it could use would, without changing it.
//!
//! The roles are gone by the time that these apply, so who may use which policy is written into them. Namespaces with
//! the same grants share one.

use std::collections::BTreeMap;

use clearance_model::Text;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    PLUGIN,
    cel::literal,
    copies, evaluation, levels, profiles,
    profiles::{HolderProfile, HolderProfiles},
    translation::Translation,
};
use crate::migrate::{Breakage, PlanAction, PlanStep, rehearsal::Rehearsal};

const API_VERSION: &str = "admissionregistration.k8s.io/v1";
const NAME: &str = "former-psps";
/// The namespaces that one binding lists.
const MOST_NAMESPACES: usize = 3000;

/// The step, with its proof. `rehearsal` has the original policies, and the workloads as they end.
pub(super) fn step(rehearsal: &Rehearsal, plugin_is_on: bool) -> PlanStep {
    let mut rehearsal = rehearsal.clone();
    rehearsal.objects.psps.retain(|policy| !copies::is_copy(policy));
    rehearsal.plugins.push(PLUGIN);
    let cluster = rehearsal.cluster();
    let (policies, exempt) = (cluster.facts.psps.iter(None).collect_vec(), levels::exempt(&cluster));

    let HolderProfiles { everywhere, mut own, rbac: mut objects } = profiles::of(&cluster, &policies);
    own.retain(|namespace, profile| *profile != everywhere && !exempt.iter().any(|name| name == namespace));
    let mut breaks = Vec::new();
    let mut translate = |profile: &HolderProfile, name: &str| {
        let translation = Translation::new(&policies, profile, &everywhere)?;
        breaks.extend(translation.doubts().map(|doubt| Breakage::unknown(format!("policy {name}"), doubt)));
        Some(translation)
    };
    if let Some(translation) = translate(&everywhere, NAME) {
        let others = own.keys().copied().chain(exempt.iter().map(Text::as_str)).collect_vec();
        objects.extend(for_all_but(&translation, others));
    }
    let mut shared: BTreeMap<&HolderProfile, Vec<&str>> = BTreeMap::new();
    own.iter().for_each(|(namespace, profile)| shared.entry(profile).or_default().push(namespace));
    for (profile, namespaces) in shared.into_iter().sorted_by_key(|(_, namespaces)| namespaces[0]) {
        let name = |namespaces: &[&str]| format!("{NAME}-in-{}", namespaces[0]);
        let Some(translation) = translate(profile, &name(&namespaces)) else { continue };
        objects.extend(
            namespaces.chunks(MOST_NAMESPACES).flat_map(|some| manifests(&name(some), &translation, "In", some)),
        );
    }
    let title = "Enforce what Pod Security cannot express, with ValidatingAdmissionPolicies";
    let actions = objects.iter().cloned().map(PlanAction::apply).collect_vec();
    breaks.extend(evaluation::refused(&cluster, &evaluation::with_policies(rehearsal, &actions), plugin_is_on));
    PlanStep { breaks, ..PlanStep::new("admission-policies", title, actions) }
}

/// Where the `others` are too many for one binding, each policy takes a part of the alphabet.
fn for_all_but(translation: &Translation, mut others: Vec<&str>) -> Vec<Value> {
    if others.len() <= MOST_NAMESPACES {
        return manifests(NAME, translation, "NotIn", &others).into();
    }
    others.sort_unstable();
    let parts = others.chunks(MOST_NAMESPACES).collect_vec();
    let of_part = |(number, part): (usize, &&[&str])| {
        let from = (number > 0).then(|| format!("request.namespace >= {}", literal(part[0])));
        let until = parts.get(number + 1).map(|next| format!("request.namespace < {}", literal(next[0])));
        let [mut policy, binding] = manifests(&format!("{NAME}-{}", number + 1), translation, "NotIn", part);
        let expression = from.into_iter().chain(until).join(" && ");
        policy["spec"]["matchConditions"] = json!([{"name": "namespaces", "expression": expression}]);
        [policy, binding]
    };
    parts.iter().enumerate().flat_map(of_part).collect()
}

/// A policy and its binding.
fn manifests(name: &str, translation: &Translation, operator: &str, namespaces: &[&str]) -> [Value; 2] {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    let selector = json!({"key": "kubernetes.io/metadata.name", "operator": operator, "values": namespaces});
    [
        json!({"apiVersion": API_VERSION, "kind": "ValidatingAdmissionPolicy", "metadata": {"name": name}, "spec": {
            "failurePolicy": "Fail",
            "matchConstraints": {"resourceRules": [rule]},
            "variables": translation.variables(),
            "validations": [translation.validation()],
        }}),
        json!({"apiVersion": API_VERSION, "kind": "ValidatingAdmissionPolicyBinding", "metadata": {"name": name}, "spec": {
            "policyName": name,
            "validationActions": ["Deny"],
            "matchResources": {"namespaceSelector": {"matchExpressions": [selector]}},
        }}),
    ]
}
