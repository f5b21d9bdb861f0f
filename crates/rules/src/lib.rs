//! What is worth telling the user. A rule is one file, and one line in its folder's list.

pub mod admission;
mod change;
pub mod control_plane;
pub mod finding;
mod manifest;
mod other_objects;
pub mod policies;
mod rbac;
mod rendering;
mod selinux;
mod start;
pub mod survey;
pub mod trial;
pub mod validation;
mod volumes;

use clearance_cluster::Cluster;
pub use manifest::not_judged::{RULE as NOT_JUDGED, partial_pods};
use rayon::prelude::*;
pub use volumes::{injected::RULE as INJECTED_GROUP, shared_volume::RULE as SHARED_VOLUME};

use crate::{
    finding::{Check, Finding, Label, Property, Rule},
    survey::Survey,
};

/// What makes workloads that are not judged, for the commands that run no rules.
pub fn unjudged(cluster: &Cluster) -> Vec<Finding> {
    [manifest::not_judged::findings(cluster), rendering::failed::findings(cluster)].concat()
}

/// Whether `rule` tells that something is left out of the verdict.
pub fn tells_of_unjudged(rule: &Rule) -> bool {
    *rule == NOT_JUDGED || *rule == rendering::failed::RULE
}

/// What is left out of the verdict on a change, though the change reaches it.
pub fn unjudged_change(before: &Cluster, after: &Cluster) -> Vec<Finding> {
    rendering::shortfalls::changed(before, after, unjudged)
}

/// Every rule, grouped by gate.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    [
        manifest::RULES,
        rendering::RULES,
        validation::RULES,
        admission::RULES,
        policies::RULES,
        rbac::RULES,
        start::RULES,
        volumes::RULES,
        selinux::RULES,
        control_plane::RULES,
        change::RULES,
    ]
    .into_iter()
    .flatten()
    .copied()
}

/// The rule with this name.
pub fn named(name: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.name == name)
}

/// Whether findings keep their cures as edits. Those take much memory, and no report shows them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edits {
    Kept,
    Dropped,
}

/// What `rules` find in the objects under review, in the order of the input.
pub fn run(survey: &Survey<'_>, rules: &[&'static Rule], edits: Edits) -> Vec<Finding> {
    let on_workloads = survey.judged.par_iter().filter(|judged| judged.is_reported()).flat_map_iter(|judged| {
        rules.iter().flat_map(move |rule| match rule.check {
            Check::Workload(check) => check(judged),
            Check::Cluster(_) | Check::Update(_) | Check::Change(_) => Vec::new(),
        })
    });
    let on_cluster = rules.par_iter().with_max_len(1).flat_map_iter(|rule| match rule.check {
        Check::Workload(_) | Check::Change(_) => Vec::new(),
        Check::Cluster(_) if rule.is_unanswerable(survey.cluster) => Vec::new(),
        Check::Cluster(check) | Check::Update(check) => check(survey),
    });
    let told = on_cluster.filter(|finding| is_told(survey.cluster, finding));
    let all = on_workloads.chain(told.filter_map(|finding| in_scope(survey.cluster, finding)));
    let finish = |finding: &mut Finding| {
        finding.tell_built();
        finding.fix.take_if(|_| edits == Edits::Dropped);
    };
    let mut findings: Vec<_> = all.update(finish).collect();
    findings.sort_by_cached_key(|finding| finding.label.place.origin);
    findings
}

/// A finding without the places that its object cannot see. `None` if it is about nothing else.
fn in_scope(cluster: &Cluster, mut finding: Finding) -> Option<Finding> {
    let (own, count) = (finding.label.place.origin, finding.related.len());
    finding.related.retain(|label| cluster.scopes.shows(Some(own.source), label.place.origin.source));
    let is_like_it =
        |label: &Label| label.place.origin != own && label.place.route.0.first() == finding.label.place.route.0.first();
    (finding.related.len() == count || finding.labels().any(is_like_it)).then_some(finding)
}

/// What `rules` find in a change to the objects under review.
pub fn compare(before: &Survey<'_>, after: &Survey<'_>, rules: &[&'static Rule]) -> Vec<Finding> {
    let findings = rules
        .iter()
        .flat_map(|rule| if let Check::Change(check) = rule.check { check(before, after) } else { Vec::new() });
    findings.filter(|finding| is_told(after.cluster, finding)).collect()
}

fn is_told(cluster: &Cluster, finding: &Finding) -> bool {
    cluster.is_reported(finding.label.place.origin) || finding.rule.has(Property::AboutFactsToo)
}
