//! From a namespace's level to a stricter one, by way of `warn` and `audit`.

mod dry_run;
mod levels;
mod upgrade;

use clearance_admission::scc::label_sync::SWITCH_LABEL;
use clearance_cluster::Cluster;
use clearance_model::{
    data::openshift::OVERWRITES_LABELS,
    level::{Level, Mode, Modes, Standard},
};
pub(super) use levels::standings;
pub use levels::{BlockedLevel, Blocker, NamespaceLevels};
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    Plan, PlanAction, PlanStep, PlanTarget,
    proof::{Planner, each_workload, newly_refused},
    rehearsal::{Rehearsal, scope_notes},
};

/// What `migrate labels` finds.
#[derive(Clone, Debug, Serialize)]
pub struct Labels {
    pub namespaces: Vec<NamespaceLevels>,
}

/// Where each namespace under review stands, as [`plan`] finds it.
pub fn namespaces(cluster: &Cluster) -> Vec<NamespaceLevels> {
    standings(&rehearsed(cluster), cluster.settings.level)
}

/// `cluster` with Pod Security on, and at the levels of its own labels.
fn rehearsed(cluster: &Cluster) -> Cluster {
    Rehearsal::new(cluster, cluster.workloads.clone()).cluster()
}

/// Plans the labels of every namespace under review: the cluster's level setting, else the strictest that holds.
pub fn plan(cluster: &Cluster) -> (Labels, Plan) {
    let whole = rehearsed(cluster);
    let namespaces = standings(&whole, cluster.settings.level);
    let mut notes = scope_notes(cluster);
    if namespaces.iter().any(|standing| cluster.view().namespace(&standing.name).is_none()) {
        notes.push("a namespace that is not in the input has no Pod Security labels".into());
    }
    if cluster.control_plane.plugin("PodSecurity") == Some(false) {
        notes.push("the API server has Pod Security turned off, and the proof is for when it is on".into());
    }

    let always_overwrites = cluster.settings.openshift().is_some_and(|release| release.has(OVERWRITES_LABELS));
    let moving = || namespaces.iter().filter(|one| one.left_alone.is_none() && one.goal.level != Level::Privileged);
    let warn = moving().filter_map(|standing| {
        let mut labels = advisory_labels(standing.modes, standing.goal);
        // OpenShift would put its own labels back.
        if standing.labels.get(SWITCH_LABEL).map_or(always_overwrites, |switch| switch == "true") {
            labels.push((SWITCH_LABEL, "false".into()));
        }
        relabel(&standing.name, labels).filter(|_| standing.goal != standing.modes.enforce)
    });
    let enforce = moving()
        .filter(|standing| standing.goal != standing.modes.enforce)
        .filter_map(|standing| relabel(&standing.name, mode_labels(Mode::Enforce, standing.goal)));

    let rehearsal = Rehearsal::of_templates(&whole);
    if cluster.settings.openshift().is_some() {
        notes.extend(upgrade::notes(rehearsal.clone()));
    }
    let mut planner = Planner::new(rehearsal, notes);
    for step in steps(warn.collect(), enforce.collect()) {
        planner.take(step, each_workload(newly_refused));
    }
    (Labels { namespaces }, planner.plan)
}

/// The two steps that every change of level takes.
pub(super) fn steps(warn: Vec<PlanAction>, enforce: Vec<PlanAction>) -> [PlanStep; 2] {
    [
        PlanStep::new("warn-and-audit", "Warn and audit at the new levels, and watch what that reports", warn),
        PlanStep::new("enforce", "Enforce the new levels", enforce),
    ]
}

/// The two labels that give a mode this standard.
pub(super) fn mode_labels(mode: Mode, standard: Standard) -> Vec<(&'static str, String)> {
    vec![(mode.level_label(), standard.level.to_string()), (mode.version_label(), standard.version.to_string())]
}

/// The labels that make a namespace with these `modes` warn and audit at least as strictly as `goal`.
pub(super) fn advisory_labels(modes: Modes, goal: Standard) -> Vec<(&'static str, String)> {
    let behind = [Mode::Warn, Mode::Audit].into_iter().filter(|mode| modes[*mode].level < goal.level);
    behind.flat_map(|mode| mode_labels(mode, goal)).collect()
}

/// The patch that gives a namespace these labels, if there are any.
pub(super) fn relabel(namespace: &str, labels: Vec<(&str, String)>) -> Option<PlanAction> {
    let labels: Map<_, _> = labels.into_iter().map(|(key, value)| (key.into(), Value::from(value))).collect();
    let target = PlanTarget::new("v1", "Namespace", "", namespace);
    (!labels.is_empty()).then(|| PlanAction::merge(target, json!({"metadata": {"labels": labels}})))
}
