//! The strictest level that each namespace can enforce, and what blocks the next.

use std::collections::BTreeMap;

use clearance_admission::{pod_security, pod_security::Violation, scc, scc::label_sync};
use clearance_cluster::{Cluster, View};
use clearance_model::{
    Meta, Object, StringMap,
    address::ByAddress,
    level::{Level, Modes, Standard},
    workload::{WORKLOAD_KINDS, Workload},
};
use clearance_rules::survey::{Judged, Survey};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::dry_run::DryRun;
use crate::migrate::{proof::stored, rehearsal::is_old_revision};

/// Where one namespace stands.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NamespaceLevels {
    pub name: String,
    pub current: Level,
    /// The strictest level that admits every workload.
    pub recommended: Level,
    /// What the caller asked for, else the recommended level at the namespace's own version.
    pub goal: Standard,
    /// What the API server says to the labels that enforce the goal.
    pub warnings: Vec<String>,
    /// The level after the recommended one, if there is one.
    pub next: Option<BlockedLevel>,
    /// Why the plan does not label it.
    pub left_alone: Option<&'static str>,
    #[serde(skip)]
    pub modes: Modes,
    #[serde(skip)]
    pub labels: StringMap,
}

/// A level that a namespace cannot enforce yet.
#[derive(Clone, Debug, Serialize)]
pub struct BlockedLevel {
    pub level: Level,
    pub warnings: Vec<String>,
    pub blockers: Vec<Blocker>,
    /// The blockers that may have no pod now, so that a dry run misses them.
    pub dormant: Vec<Blocker>,
}

/// A workload that a level refuses.
#[derive(Clone, Debug, Serialize)]
pub struct Blocker {
    pub kind: &'static str,
    pub name: String,
    pub violations: Vec<Violation>,
}

type Member<'a> = (&'a Object<Workload>, &'a Judged<'a>);

/// Each namespace that is under review or has a workload that is, by name. `cluster` has no level setting.
pub(crate) fn standings(cluster: &Cluster, wanted: Option<Standard>) -> Vec<NamespaceLevels> {
    let survey = Survey::new(cluster, None);
    let mut namespaces: BTreeMap<&str, Vec<Member<'_>>> = BTreeMap::new();
    let defined = cluster.facts.namespaces.definitions().iter().filter(|one| cluster.is_reported(one.origin));
    let inhabited = survey.reported().map(|judged| judged.workload.namespace());
    namespaces.extend(defined.map(Object::name).chain(inhabited).map(|name| (name, Vec::new())));
    for (workload, judged) in survey.each() {
        if let Some(members) = namespaces.get_mut(workload.namespace()) {
            members.push((workload, judged));
        }
    }
    namespaces.into_par_iter().map(|(name, members)| standing(cluster.view(), name, &members, wanted)).collect()
}

fn standing(view: View<'_>, name: &str, members: &[Member<'_>], wanted: Option<Standard>) -> NamespaceLevels {
    let newcomer = newcomer(name);
    let modes = label_sync::policy(view, &newcomer, view.namespace(name)).modes;
    let labels = view.namespace(name).map(|namespace| namespace.meta.labels.clone()).unwrap_or_default();
    let version = wanted.unwrap_or(modes.enforce).version;
    let exemptions = pod_security::configuration(view).map(|own| own.exemptions.clone()).unwrap_or_default();

    let counts = |(workload, judged): &&Member<'_>| {
        !is_old_revision(workload)
            && !judged.trace.creator.as_ref().is_some_and(|user| exemptions.usernames.contains(&user.name))
            && !judged.pod.spec.runtime_class_name.as_ref().is_some_and(|it| exemptions.runtime_classes.contains(it))
    };
    let judged = members.iter().filter(counts).collect_vec();
    let templates = judged.iter().map(|(workload, judged)| stored(workload, judged));
    let needed = templates
        .unique_by(|pod| ByAddress(*pod))
        .map(|pod| pod_security::least_level(pod, version.on(view.kube_version)));
    let recommended = needed.min().unwrap_or(Level::Restricted);

    let pods = members.iter().filter(|(workload, _)| workload.is_pod());
    let pods = pods.map(|(pod, judged)| (pod.name(), stored(pod, judged))).collect_vec();
    let dry_run = DryRun { view, name, labels: &labels, enforced: modes.enforce, pods: &pods };
    let goal = wanted.unwrap_or(Standard { level: recommended, version });
    let next = Level::STRICTEST_FIRST.into_iter().rfind(|level| *level > recommended).map(|level| {
        let standard = Standard { level, version };
        let (dormant, blockers) = blockers(view, &judged, standard);
        BlockedLevel { level, warnings: dry_run.warnings(standard), blockers, dormant }
    });
    let is_openshifts_own = view.settings.openshift().is_some()
        && (name.starts_with("openshift-") || scc::is_system_namespace(view, &newcomer));
    let left_alone = if exemptions.namespaces.iter().any(|exempt| exempt == name) {
        Some("it is exempt")
    } else if name == "kube-system" || is_openshifts_own {
        Some("it belongs to the platform")
    } else {
        (goal.level < modes.enforce.level).then_some("it enforces a stricter level already")
    };
    let warnings = dry_run.warnings(goal);
    NamespaceLevels {
        name: name.into(),
        current: modes.enforce.level,
        recommended,
        goal,
        warnings,
        next,
        left_alone,
        modes,
        labels,
    }
}

/// The workloads that `standard` refuses: the dormant ones, then the others. An owner stands for what it has made.
fn blockers<'a>(view: View<'_>, members: &[&Member<'a>], standard: Standard) -> (Vec<Blocker>, Vec<Blocker>) {
    let identity = |(workload, judged): &&&Member<'a>| {
        let owner = workload.meta.controller().map(|owner| owner.name.clone());
        (ByAddress(*judged), owner.unwrap_or_else(|| workload.meta.name.clone()))
    };
    let refused = members.iter().unique_by(identity).filter_map(|(workload, judged)| {
        let violations = pod_security::evaluate(stored(workload, judged), standard, view.kube_version);
        (!violations.is_empty()).then_some((*workload, violations))
    });
    let refused = refused.collect_vec();
    let names: foldhash::HashSet<_> = refused.iter().map(|(workload, _)| (workload.kind, workload.name())).collect();
    let own = refused.into_iter().filter(|(workload, _)| {
        workload.meta.controller().is_none_or(|owner| !owner.lineage().any(|maker| names.contains(&maker)))
    });
    own.partition_map(|(workload, violations)| {
        let blocker = Blocker { kind: workload.kind, name: workload.name().into(), violations };
        let is_dormant = workload.replicas == Some(0) || ["CronJob", "PodTemplate"].contains(&workload.kind);
        if is_dormant { itertools::Either::Left(blocker) } else { itertools::Either::Right(blocker) }
    })
}

/// A pod with nothing in it, to ask what holds in a namespace that may have no workload.
fn newcomer(namespace: &str) -> Object<Workload> {
    let body = Workload {
        operated: None,
        fingerprints: Default::default(),
        shape: &WORKLOAD_KINDS[0],
        api_version: "v1".into(),
        pod: Default::default(),
        replicas: None,
        claim_templates: Box::default(),
        node_name: Default::default(),
        token_volume: None,
        generated_claims: StringMap::default(),
    };
    Object { meta: Meta { namespace: namespace.into(), ..Meta::default() }, ..Object::built_in("Pod", "", "", body) }
}
