//! The baseline of `check`, extended from each workload to the objects that its controllers make.

use std::collections::HashMap;

use clearance_model::{
    Object, Text,
    user::User,
    workload::{Workload, WorkloadKind},
};
use clearance_rules::finding::Finding;

/// The namespaces of the accounts that the cluster's own controllers run as.
const CONTROLLER_NAMESPACES: [&str; 2] = ["kube-system", "openshift-infra"];

/// Findings that were accepted before the webhook was turned on.
#[derive(Clone, Debug, Default)]
pub struct Accepted {
    /// By kind, namespace and name: each rule, with its field as a route from the pod.
    entries: HashMap<[Text; 3], Vec<(Text, String)>>,
}

impl Accepted {
    /// Accepts one finding. `field` is a route from the object, without list positions.
    pub fn add(&mut self, [kind, namespace, name]: [&str; 3], rule: &str, field: &str) {
        let Some(shape) = WorkloadKind::named(kind) else { return };
        let entry = (of_pod(rule).into(), from_pod(shape, field).into());
        self.entries.entry([kind, namespace, name].map(Text::from)).or_default().push(entry);
    }

    /// Takes the accepted ones out of `findings`. Each entry accepts one, so a second like it is new.
    pub(super) fn subtract(&self, workload: &Object<Workload>, author: &User, findings: &mut Vec<Finding>) {
        if self.entries.is_empty() || findings.is_empty() {
            return;
        }
        let lineage = lineage(workload, author).into_iter();
        let held =
            lineage.filter_map(|(kind, name)| self.entries.get(&[kind, workload.namespace(), name].map(Text::from)));
        // A baseline of a live cluster may name both a pod and its controller, for the same finding.
        let mut left: Vec<_> = held.max_by_key(|entries| entries.len()).into_iter().flatten().collect();
        findings.retain(|finding| {
            let field = finding.identity().field;
            let wanted = (of_pod(finding.rule.name), from_pod(workload.shape, &field));
            let position = left.iter().position(|(rule, field)| (rule.as_str(), field.as_str()) == wanted);
            position.map(|position| left.swap_remove(position)).is_none()
        });
    }
}

fn from_pod<'f>(shape: &WorkloadKind, field: &'f str) -> &'f str {
    shape.template.iter().try_fold(field, |rest, key| rest.strip_prefix(key)?.strip_prefix('.')).unwrap_or(field)
}

/// A pod reaches the webhook with the injected `fsGroup` written in it.
fn of_pod(rule: &str) -> &str {
    if rule == clearance_rules::INJECTED_GROUP.name { clearance_rules::SHARED_VOLUME.name } else { rule }
}

/// The kind and name of a workload, and of those that made it. Anyone can write an owner reference, so only a
/// controller's is believed.
fn lineage<'w>(workload: &'w Object<Workload>, author: &User) -> Vec<(&'w str, &'w str)> {
    let mut lineage = vec![(workload.kind, workload.name())];
    let is_controller = author.name == "system:kube-controller-manager"
        || author.as_service_account().is_some_and(|(namespace, _)| CONTROLLER_NAMESPACES.contains(&namespace));
    if let Some(owner) = workload.meta.controller().filter(|_| is_controller) {
        lineage.extend(owner.lineage());
    }
    lineage
}
