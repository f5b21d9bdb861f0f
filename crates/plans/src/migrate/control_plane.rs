//! Steps on API servers and kubelets, which the API cannot take. The rules know what is wrong and how to mend it.

use clearance_cluster::control_plane::ServerSource;
use clearance_model::route::Origin;
use clearance_rules::{
    finding::{Check, Finding, Rule},
    survey::Survey,
};

use super::{PlanAction, PlanStep};

/// Tells people where an object was read, as a file and line.
pub type Locate<'a> = &'a dyn Fn(Origin) -> String;

/// What these rules find in the cluster's own control plane, and not in those that it hosts.
pub(super) fn findings(survey: &Survey<'_>, rules: &[&Rule]) -> Vec<Finding> {
    let plane = &survey.cluster.control_plane;
    let is_hosted = |origin: Origin| {
        let others = plane.servers.iter().filter(|server| server.origin == origin);
        others.into_iter().any(|server| {
            !matches!(server.installer, ServerSource::StaticPod | ServerSource::Kubeadm)
                && plane.server().is_none_or(|own| own.installer != server.installer)
        })
    };
    let found = rules.iter().flat_map(|rule| match rule.check {
        Check::Cluster(check) => check(survey),
        _ => Vec::new(),
    });
    found.filter(|finding| !is_hosted(finding.label.place.origin)).collect()
}

impl PlanStep {
    /// Adds the cure of each finding, as an instruction and as edits.
    pub(super) fn curing(
        mut self,
        findings: Vec<Finding>,
        locate: Locate<'_>,
        instruction: impl Fn(&Finding) -> String,
    ) -> Self {
        for finding in findings {
            let place = locate(finding.label.place.origin);
            self.actions.push(PlanAction::manual(None, format!("in {place}, {}", instruction(&finding))));
            self.edits.extend(finding.fix.iter().flat_map(|fix| fix.edits.clone()));
        }
        self
    }
}
