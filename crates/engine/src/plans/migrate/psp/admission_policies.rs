//! ValidatingAdmissionPolicies that admit a pod if a PodSecurityPolicy that it could use would, without changing it.
//!
//! The roles are gone by the time that these apply, so who may use which policy is written into them. Namespaces with
//! the same grants share one.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::{Value, json};

use super::{
    PLUGIN,
    cel::{self, Demand, literal},
    copies, holders, levels, reliance,
};
use crate::{
    Text,
    cluster::Cluster,
    gates::defaulting,
    model::{
        Object,
        control_plane::Authorizer,
        policy::Policy,
        rbac::Principal,
        user::{MASTERS, SERVICE_ACCOUNTS},
    },
    plans::migrate::{Action, Breakage, Step, proof::admissions, rehearsal::Rehearsal},
};

const API_VERSION: &str = "admissionregistration.k8s.io/v1";
const NAME: &str = "former-psps";

/// Whose pods may use a policy, in terms that fit any namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    Anyone,
    /// A service account of the pod's own namespace.
    Account(String),
    User(String),
    Group(String),
}

/// The holders of each policy, in the order of the policies.
type Profile = Vec<BTreeSet<Holder>>;

/// The step, with its proof. `rehearsal` has the original policies, and the workloads as they end.
pub(super) fn step(rehearsal: &Rehearsal, plugin_is_on: bool) -> Step {
    let mut rehearsal = rehearsal.clone();
    rehearsal.objects.psps.retain(|policy| !copies::is_copy(policy));
    rehearsal.plugins.push(PLUGIN);
    let cluster = rehearsal.cluster();
    let (policies, exempt) = (cluster.facts.psps.iter(None).collect_vec(), levels::exempt(&cluster));

    let (everywhere, mut own) = profiles(&cluster, &policies);
    own.retain(|namespace, profile| *profile != everywhere && !exempt.iter().any(|name| name == namespace));
    let others = own.keys().copied().chain(exempt.iter().map(Text::as_str)).collect_vec();
    let mut objects = manifests(NAME, &policies, &everywhere, "NotIn", &others);
    let mut shared: BTreeMap<&Profile, Vec<&str>> = BTreeMap::new();
    own.iter().for_each(|(namespace, profile)| shared.entry(profile).or_default().push(namespace));
    for (profile, namespaces) in shared.into_iter().sorted_by_key(|(_, namespaces)| namespaces[0]) {
        objects.extend(manifests(&format!("{NAME}-in-{}", namespaces[0]), &policies, profile, "In", &namespaces));
    }
    let title = "Enforce what Pod Security cannot express, with ValidatingAdmissionPolicies";
    let actions = objects.into_iter().map(Action::apply).collect();
    Step { breaks: refused(&cluster, &exempt, plugin_is_on), ..Step::new("admission-policies", title, actions) }
}

/// The workloads that run before this step, and that no policy admits as they are.
fn refused(cluster: &Cluster, exempt: &[Text], plugin_is_on: bool) -> Vec<Breakage> {
    let judged = cluster.workloads.iter().zip(admissions(cluster)).filter_map(|(workload, admission)| {
        let is_judged = !reliance::is_settled(workload) && !exempt.contains(&workload.meta.namespace);
        let (name, verdict) = (workload.full_name(), admission.policy.as_ref().filter(|_| is_judged)?);
        let as_written = defaulting::prepare(workload.pod.clone(), cluster);
        let filled = reliance::differences(&as_written, &admission.pod).join(", ");
        match verdict.allowed() {
            Some(true) => (!filled.is_empty()).then(|| Breakage::unknown(name, format!("its policy changes {filled}"))),
            // The step that disables the plugin lists these.
            _ if plugin_is_on => None,
            Some(false) => Some(Breakage::certain(name, verdict.message())),
            None => Some(Breakage::unknown(name, verdict.message())),
        }
    });
    judged.collect()
}

/// The holders in a namespace without bindings of its own, and in each that has some.
fn profiles<'c>(cluster: &'c Cluster, policies: &[&Object<Policy>]) -> (Profile, BTreeMap<&'c str, Profile>) {
    let allows_all = cluster.control_plane.authorizers.contains(&Authorizer::AlwaysAllow);
    let unbound = BTreeSet::from([if allows_all { Holder::Anyone } else { Holder::Group(MASTERS.into()) }]);
    let (mut everywhere, mut own) = (vec![unbound; policies.len()], BTreeMap::<_, Profile>::new());
    for (position, policy) in policies.iter().enumerate() {
        for (scope, grants) in holders::grants(cluster.view(), policy.name()) {
            let profile = match scope {
                "" => &mut everywhere,
                _ => own.entry(scope).or_insert_with(|| vec![BTreeSet::new(); policies.len()]),
            };
            profile[position].extend(grants.iter().map(|grant| holder(grant.bound.principal, scope)));
        }
    }
    for (holders, common) in own.values_mut().flat_map(|profile| profile.iter_mut().zip(&everywhere)) {
        holders.extend(common.iter().cloned());
    }
    for holders in own.values_mut().chain([&mut everywhere]).flatten().filter(|all| all.contains(&Holder::Anyone)) {
        *holders = [Holder::Anyone].into();
    }
    (everywhere, own)
}

fn holder(principal: Principal<'_>, scope: &str) -> Holder {
    match principal {
        Principal::ServiceAccount { namespace, name } if namespace == scope => Holder::Account(name.into()),
        Principal::ServiceAccount { namespace, name } => {
            Holder::User(format!("system:serviceaccount:{namespace}:{name}"))
        }
        Principal::User(name) => Holder::User(name.into()),
        // Every pod's service account is in these two.
        Principal::Group(name) if name == SERVICE_ACCOUNTS || name == format!("{SERVICE_ACCOUNTS}:{scope}") => {
            Holder::Anyone
        }
        Principal::Group(name) => Holder::Group(name.into()),
    }
}

fn may_use(holders: &BTreeSet<Holder>) -> String {
    let is_holder = |holder: &Holder| match holder {
        Holder::Anyone => "true".into(),
        Holder::Account(name) => format!("variables.accountPrefix + {} in variables.users", literal(name)),
        Holder::User(name) => format!("{} in variables.users", literal(name)),
        Holder::Group(name) => format!("{} in variables.groups", literal(name)),
    };
    holders.iter().map(is_holder).join(" || ")
}

/// A policy and its binding, unless anyone may use a PodSecurityPolicy that refuses nothing.
fn manifests(
    name: &str,
    policies: &[&Object<Policy>],
    profile: &Profile,
    operator: &str,
    namespaces: &[&str],
) -> Vec<Value> {
    let (mut own, mut admits, mut reasons) = (Vec::new(), Vec::new(), Vec::new());
    for (number, (policy, holders)) in policies.iter().zip(profile).enumerate() {
        let (usable, objections) = (format!("psp{number}_usable"), format!("psp{number}_objections"));
        let demands = cel::demands(policy);
        own.push((usable.clone(), may_use(holders)));
        if demands.is_empty() {
            if holders.contains(&Holder::Anyone) {
                return Vec::new();
            }
            admits.push(format!("variables.{usable}"));
            continue;
        }
        let mut entries = Vec::new();
        for Demand { subject, condition, objection } in demands {
            entries.push(format!("variables.psp{number}_{subject} ? '' : {}", literal(&objection)));
            own.push((format!("psp{number}_{subject}"), condition));
        }
        admits.push(format!("(variables.{usable} && size(variables.{objections}) == 0)"));
        let heading = literal(&format!(" {}: [", policy.name()));
        reasons.push(format!("(variables.{usable} ? {heading} + variables.{objections}.join(', ') + ']' : '')"));
        own.push((objections, format!("[{}].filter(m, m != '')", entries.join(", "))));
    }
    let refusal = "no former PodSecurityPolicy admits the pod as it is";
    let explanation = [literal(&format!("{refusal}:"))].into_iter().chain(reasons).join(" + ");
    let variables =
        cel::with_shared(own).into_iter().map(|(name, expression)| json!({"name": name, "expression": expression}));
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    let selector = json!({"key": "kubernetes.io/metadata.name", "operator": operator, "values": namespaces});
    vec![
        json!({"apiVersion": API_VERSION, "kind": "ValidatingAdmissionPolicy", "metadata": {"name": name}, "spec": {
            "failurePolicy": "Fail",
            "matchConstraints": {"resourceRules": [rule]},
            "variables": variables.collect_vec(),
            "validations": [
                {"expression": admits.join(" || "), "reason": "Forbidden", "message": refusal, "messageExpression": explanation},
            ],
        }}),
        json!({"apiVersion": API_VERSION, "kind": "ValidatingAdmissionPolicyBinding", "metadata": {"name": name}, "spec": {
            "policyName": name,
            "validationActions": ["Deny"],
            "matchResources": {"namespaceSelector": {"matchExpressions": [selector]}},
        }}),
    ]
}
