//! The level of each namespace, and the configuration for those that have none.

use clearance_admission::pod_security;
use clearance_cluster::Cluster;
use clearance_model::{
    Object, Text,
    level::{Level, Mode, PodSecurityConfiguration, PolicyVersion, Standard},
};
use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::reliance::is_settled;
use crate::migrate::{
    Attachment, PlanAction, PlanStep, labels,
    labels::{advisory_labels, mode_labels, relabel, standings},
    proof::judge_each,
    rehearsal::{PLANNED, Rehearsal},
};

/// Its pods run the cluster, and no policy may keep them from starting.
pub(super) const SYSTEM_NAMESPACE: &str = "kube-system";

/// The level that a namespace with workloads ends at.
#[derive(Clone, Debug, Serialize)]
pub struct NamespaceLevel {
    pub name: String,
    /// `None` if it is exempt.
    pub level: Option<Standard>,
}

/// Labels each namespace that has workloads with `wanted`, else with the strictest level that admits them.
pub(super) fn steps(rehearsal: &Rehearsal, wanted: Option<Standard>) -> (Vec<NamespaceLevel>, [PlanStep; 2]) {
    // A workload that the policies refuse must not lower its namespace's level.
    let (today, mut admitted) = (rehearsal.cluster(), rehearsal.clone());
    let counted = today.workloads.iter().zip(judge_each(&today));
    let counted =
        counted.filter(|(workload, judged)| is_settled(workload) || judged.trace.passes_security() != Some(false));
    admitted.objects.workloads = counted.map(|(workload, _)| workload.clone()).collect();
    let inhabited: HashSet<_> = admitted.objects.workloads.iter().map(|workload| workload.namespace()).collect();

    let (mut levels, mut warn, mut enforce) = (Vec::new(), Vec::new(), Vec::new());
    for standing in standings(&admitted.cluster(), wanted).into_iter().filter(|one| inhabited.contains(&*one.name)) {
        // A pinned version keeps the upgrades from changing what a level means.
        let own = Standard { level: standing.recommended, version: PolicyVersion::Pinned(today.kube_version) };
        let (goal, now) = (wanted.unwrap_or(own), standing.modes.enforce);
        let is_labelled = standing.labels.get(Mode::Enforce.level_label()).is_some();
        let level = if is_exempt(&today, &standing.name) {
            None
        } else if goal.level < now.level || (goal.level == now.level && is_labelled) {
            Some(now)
        } else {
            warn.extend(relabel(&standing.name, advisory_labels(standing.modes, goal)));
            enforce.extend(relabel(&standing.name, mode_labels(Mode::Enforce, goal)));
            Some(goal)
        };
        levels.push(NamespaceLevel { name: standing.name, level });
    }
    (levels, labels::steps(warn, enforce))
}

/// The namespaces that are exempt once the plan is carried out.
pub(super) fn exempt(cluster: &Cluster) -> Vec<Text> {
    let configured = pod_security::configuration(cluster.view()).map(|own| own.exemptions.namespaces.clone());
    let mut all = configured.unwrap_or_default();
    all.extend((!all.iter().any(|name| name == SYSTEM_NAMESPACE)).then(|| SYSTEM_NAMESPACE.into()));
    all
}

fn is_exempt(cluster: &Cluster, namespace: &str) -> bool {
    exempt(cluster).iter().any(|name| name == namespace)
}

/// Keeps a namespace without labels from being wide open once the plugin is off, and rehearses that.
pub(super) fn configure(rehearsal: &mut Rehearsal, cluster: &Cluster, input: &Cluster) -> PlanStep {
    let mut step =
        PlanStep::new("admission-configuration", "Give namespaces without labels a default level", Vec::new());
    if input.control_plane.plugin("PodSecurity") == Some(false) && input.kube_version >= super::POD_SECURITY {
        step.actions.push(PlanAction::manual(None, "turn the `PodSecurity` admission plugin on, on every API server"));
    }
    let old = pod_security::configuration(cluster.view()).map(|own| own.body.clone()).unwrap_or_default();
    let namespaces = exempt(cluster);
    if old.defaults.enforce.level > Level::Privileged && namespaces == old.exemptions.namespaces {
        return step;
    }
    let at_least = |old: Standard, level, version| if old.level >= level { old } else { Standard { level, version } };
    let enforce = at_least(old.defaults.enforce, Level::Baseline, PolicyVersion::Pinned(cluster.kube_version));
    let [warn, audit] =
        [old.defaults.warn, old.defaults.audit].map(|old| at_least(old, Level::Restricted, PolicyVersion::Latest));
    // `v1` comes only with 1.25, and `v1beta1` is read ever after.
    let configuration = json!({
        "apiVersion": "pod-security.admission.config.k8s.io/v1beta1",
        "kind": "PodSecurityConfiguration",
        "defaults": {
            "enforce": enforce.level, "enforce-version": enforce.version.to_string(),
            "warn": warn.level, "warn-version": warn.version.to_string(),
            "audit": audit.level, "audit-version": audit.version.to_string(),
        },
        "exemptions": {
            "namespaces": namespaces,
            "usernames": old.exemptions.usernames,
            "runtimeClasses": old.exemptions.runtime_classes,
        },
    });
    let planned = PodSecurityConfiguration::deserialize(&configuration).unwrap_or_default();
    rehearsal.objects.pod_security_configurations =
        vec![Object { origin: PLANNED, ..Object::built_in("PodSecurityConfiguration", "", "", planned) }];
    let content = json!({
        "apiVersion": "apiserver.config.k8s.io/v1",
        "kind": "AdmissionConfiguration",
        "plugins": [{"name": "PodSecurity", "configuration": configuration}],
    });
    let file = "admission-configuration.yaml";
    let instruction = format!(
        "start each API server with `--admission-control-config-file={file}`, or add its entry to the file that it has: \
         it enforces `{enforce}` in each namespace without a label, in the input or not, and exempts {}",
        clearance_model::wording::ticked(&namespaces)
    );
    step.actions.push(PlanAction::Manual { target: None, instruction, attachment: Some(Attachment { file, content }) });
    step
}
