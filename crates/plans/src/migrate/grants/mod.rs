//! From grants of SCCs that hold everywhere to one Role and RoleBinding for each namespace and SCC.

mod old;

use std::collections::{BTreeMap, BTreeSet};

use clearance_access::{rbac, rbac::Bound};
use clearance_admission::{scc, scc::Holders};
use clearance_cluster::{Cluster, Platform, View};
use clearance_model::{
    Object, ObjectName,
    access_request::AccessRequest,
    rbac::{PolicyRule, Principal},
    security_policy::PolicyKind,
    version::OpenShiftVersion,
    workload::Workload,
};
use clearance_rules::survey::Judged;
use foldhash::HashMap;
use itertools::Itertools;
use old::{ClusterWideGrant, home, is_everyone};
use serde::Serialize;

use super::{
    Breakage, Plan, PlanAction, PlanStep,
    proof::{BeforeAndAfter, Planner, each_workload, judge_each, no_longer_admitted},
    rehearsal::{Rehearsal, scope_notes},
};
use crate::manifests::role_and_bindings;

/// What `migrate grants` finds.
#[derive(Clone, Debug, Serialize)]
pub struct Grants {
    pub grants: Vec<NewGrant>,
    pub workloads: Vec<Assignment>,
}

/// Who gets one SCC in one namespace.
#[derive(Clone, Debug, Serialize)]
pub struct NewGrant {
    /// Empty for a grant that must stay cluster-wide.
    pub namespace: String,
    pub scc: String,
    pub subjects: Vec<String>,
}

/// A workload's SCC today and at the end of the plan.
#[derive(Clone, Debug, Serialize)]
pub struct Assignment {
    #[serde(flatten)]
    pub workload: ObjectName,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// The holders, by namespace and SCC.
type Wanted<'c> = BTreeMap<(&'c str, &'c str), BTreeSet<Principal<'c>>>;

/// Plans the move of every grant that is not the platform's own.
pub fn plan(input: &Cluster) -> (Grants, Plan) {
    let mut notes = scope_notes(input);
    let rehearsal = on_openshift(input, &mut notes);
    let cluster = rehearsal.cluster();
    let (view, today) = (cluster.view(), judge_each(&cluster));
    notes.extend(today.iter().flat_map(|judged| judged.trace.assumptions()).unique().map(String::from));

    let mut old = old::listed(view);
    old.extend(old::bound(view, &mut notes));
    let mut wanted = successors(view, &mut old, &mut notes);
    let withdrawal = old::withdrawal(view, &old);

    // What everyone had goes to the service accounts whose workloads would miss it.
    let mut trial = rehearsal.clone();
    [&granting(view, &wanted)].into_iter().chain(&withdrawal).for_each(|step| trial.perform(&step.actions));
    for ((workload, before), after) in cluster.workloads.iter().zip(&today).zip(judge_each(&trial.cluster())) {
        if let Some(scc) = scc_of(before).filter(|scc| Some(*scc) != scc_of(&after)) {
            let (namespace, name) = (workload.namespace(), workload.body.pod.service_account());
            wanted.entry((namespace, scc)).or_default().insert(Principal::ServiceAccount { namespace, name });
        }
    }

    let mut planner = Planner::new(rehearsal, notes.into_iter().unique().collect());
    for step in [granting(view, &wanted)].into_iter().chain(withdrawal) {
        planner.take(step, each_workload(is_moved));
    }
    let name = |judged: &Judged<'_>| scc_of(judged).map(String::from);
    let workloads = cluster.workloads.iter().zip(&today).zip(judge_each(&planner.cluster));
    let workloads = workloads
        .map(|((workload, before), after)| Assignment {
            workload: workload.full_name(),
            before: name(before),
            after: name(&after),
        })
        .collect();
    let grants = wanted.iter().map(|((namespace, scc), holders)| NewGrant {
        namespace: namespace.to_string(),
        scc: scc.to_string(),
        subjects: holders.iter().map(Principal::to_string).collect(),
    });
    (Grants { grants: grants.collect(), workloads }, planner.plan)
}

fn on_openshift(cluster: &Cluster, notes: &mut Vec<String>) -> Rehearsal {
    let mut rehearsal = Rehearsal::of_templates(cluster);
    if cluster.settings.openshift().is_none() {
        let release = OpenShiftVersion::DEFAULT;
        notes.push(format!("the cluster is taken to run OpenShift {release}; name another with `--openshift-version`"));
        rehearsal.settings.platform = Platform::OpenShift(release);
        rehearsal.settings.no_builtin_sccs = cluster.settings.no_builtin_sccs;
        rehearsal.run(cluster.settings.kube_version.unwrap_or(release.kubernetes()));
        return Rehearsal::of_templates(&rehearsal.cluster());
    }
    rehearsal
}

/// Where each holder has a use for its SCC: at home, and where it may create pods. A binding that cannot be narrowed
/// is taken out of `old`.
fn successors<'c>(view: View<'c>, old: &mut Vec<ClusterWideGrant<'c>>, notes: &mut Vec<String>) -> Wanted<'c> {
    let create = AccessRequest::new("create", "", "pods");
    let creators = rbac::bindings(view).flat_map(|binding| rbac::grants_of(view, binding, &create));
    let mut reach: HashMap<_, BTreeSet<_>> = HashMap::default();
    creators.for_each(|grant| reach.entry(grant.bound.principal).or_default().extend([grant.namespace()]));

    let mut wanted = Wanted::new();
    old.retain(|&ClusterWideGrant { scc, principal, bound }| {
        if is_everyone(principal) {
            notes.push(format!("{principal} loses `{scc}`; only the service accounts that need it keep it"));
            return true;
        }
        let mut scopes = reach.get(&principal).cloned().unwrap_or_default();
        scopes.extend(home(principal));
        if scopes.is_empty() || scopes.contains("") {
            let reason =
                if scopes.is_empty() { "no binding says where it creates pods" } else { "it may create pods anywhere" };
            notes.push(format!("{principal} keeps `{scc}` in every namespace: {reason}"));
            if bound.is_some() {
                return false;
            }
            scopes = [""].into();
        } else if home(principal).is_none() {
            notes.push(format!("{principal} is taken to create pods only where a binding names it"));
        }
        scopes.into_iter().for_each(|scope| wanted.entry((scope, scc)).or_default().extend([principal]));
        true
    });
    wanted
}

/// Writes the new grants. One from an earlier run keeps its subjects, and anyone else's keeps its name.
fn granting<'c>(view: View<'c>, wanted: &Wanted<'c>) -> PlanStep {
    let (facts, mut objects) = (&view.cluster.facts, Vec::new());
    for (&(scope, scc), holders) in wanted {
        let rules = [PolicyRule::least_for(&PolicyKind::Scc.use_request().named(scc))];
        let (roles, bindings, kind) = match scope {
            "" => (&facts.cluster_roles, &facts.cluster_role_bindings, "ClusterRole"),
            _ => (&facts.roles, &facts.role_bindings, "Role"),
        };
        let is_free = |name: &String| {
            let (role, binding) = (roles.get(None, scope, name), bindings.get(None, scope, name));
            role.is_none_or(|role| role.rules == rules)
                && binding.is_none_or(|one| role.is_some() && one.role_ref.kind == kind && one.role_ref.name == name)
        };
        let mut names = [format!("scc-{scc}")].into_iter().chain((2..).map(|number| format!("scc-{scc}.{number}")));
        let name = names.find(is_free).unwrap_or_default();
        let present: BTreeSet<_> =
            bindings.get(None, scope, &name).into_iter().flat_map(Bound::all_of).map(|one| one.principal).collect();
        let parts =
            bindings.in_namespace(None, scope).filter(|one| one.role_ref.kind == kind && one.role_ref.name == name);
        let bound: BTreeSet<_> = parts.flat_map(Bound::all_of).map(|one| one.principal).collect();
        if !holders.is_subset(&bound) {
            let subjects = holders.difference(&bound).chain(&present).copied().sorted().collect_vec();
            objects.extend(role_and_bindings(Some(scope).filter(|scope| !scope.is_empty()), &name, &rules, &subjects));
        }
    }
    PlanStep::new("grant", "Grant each SCC where it is used", objects.into_iter().map(PlanAction::apply).collect())
}

fn scc_of<'c>(judged: &Judged<'c>) -> Option<&'c str> {
    Some(judged.trace.verdict_of(PolicyKind::Scc)?.winner()?.policy.name())
}

/// A workload that a step gets refused, or gives another SCC.
fn is_moved(outcome: &BeforeAndAfter<'_>) -> Option<Breakage> {
    let BeforeAndAfter { workload, before, after, .. } = outcome;
    let verdict = before.trace.verdict_of(PolicyKind::Scc)?;
    no_longer_admitted(outcome).or_else(|| match (scc_of(before), scc_of(after)) {
        (Some(old), Some(new)) if old != new => {
            Some(Breakage::certain(workload.full_name(), format!("it would get SCC `{new}`, and not `{old}`")))
        }
        _ if verdict.allowed().is_none() && usable(workload, before) != usable(workload, after) => {
            Some(Breakage::unknown(workload.full_name(), format!("it may use other SCCs, and {}", verdict.message())))
        }
        _ => None,
    })
}

fn usable<'c>(workload: &Object<Workload>, judged: &Judged<'c>) -> Vec<&'c str> {
    let view = judged.view;
    let holders =
        Holders::of_pod(view, PolicyKind::Scc, workload.namespace(), &workload.pod, judged.trace.creator.as_ref());
    let sccs = scc::ordered(view, PolicyKind::Scc).into_iter();
    sccs.filter(|scc| matches!(holders.access(scc), Ok(Some(_)))).map(Object::name).collect()
}
