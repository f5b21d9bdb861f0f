//! What is worth telling the user. A rule is one file, and one line in its folder's list.

mod admission;
mod change;
mod control_plane;
mod manifest;
mod rbac;
mod selinux;
mod volumes;

use rayon::prelude::*;

use crate::{
    cluster::{Cluster, RBAC_KINDS},
    finding::{Finding, Severity},
    survey::{Judged, Survey},
};

/// A rule and its documentation.
#[derive(Debug)]
pub struct Rule {
    /// Stable: configurations, waivers and baselines refer to it.
    pub name: &'static str,
    pub severity: Severity,
    /// One line, without a full stop.
    pub summary: &'static str,
    /// Why it matters and what to do, in Markdown.
    pub explanation: &'static str,
    /// The flags under which `check` reports the rule for `bad` and not for `good`. A test runs both.
    pub flags: &'static [&'static str],
    pub bad: &'static str,
    pub good: &'static str,
    pub check: Check,
}

/// What a rule looks at.
#[derive(Clone, Copy, Debug)]
pub enum Check {
    /// One workload at a time.
    Workload(fn(&Judged<'_>) -> Vec<Finding>),
    /// The whole cluster. Findings about objects that are only facts are dropped afterwards.
    Cluster(fn(&Survey<'_>) -> Vec<Finding>),
    /// The cluster before a change and after it. Its examples are the two: `good`, then `bad`.
    Change(fn(&Survey<'_>, &Survey<'_>) -> Vec<Finding>),
}

/// The rules that conclude something from the absence of an object, and the kinds that they must see all of.
const FROM_ABSENCE: [(&str, &[&str]); 6] = [
    ("binding-missing-role", &["Role", "ClusterRole"]),
    ("binding-missing-account", &["ServiceAccount", "Namespace"]),
    ("operator-cannot-delete-roles", &RBAC_KINDS),
    ("operator-cannot-grant-scc", &RBAC_KINDS),
    ("operator-missing-finalizers", &RBAC_KINDS),
    ("scc-unneeded-grant", &["Pod", "Deployment", "StatefulSet", "DaemonSet", "CronJob", "Role", "RoleBinding"]),
];

/// The rules that do not run, because a kind that they need could not be listed.
pub fn unanswerable(cluster: &Cluster) -> impl Iterator<Item = &'static str> {
    FROM_ABSENCE.into_iter().filter(|(_, kinds)| cluster.forbidden(kinds, "").is_some()).map(|(rule, _)| rule)
}

/// Every rule, grouped by gate.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    [
        manifest::RULES,
        admission::RULES,
        rbac::RULES,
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

/// What `rules` find in the objects under review, in the order of the input.
pub fn run(survey: &Survey<'_>, rules: &[&'static Rule]) -> Vec<Finding> {
    let on_workloads = survey.judged.par_iter().filter(|judged| judged.is_reported()).flat_map_iter(|judged| {
        rules.iter().flat_map(move |rule| match rule.check {
            Check::Workload(check) => check(judged),
            Check::Cluster(_) | Check::Change(_) => Vec::new(),
        })
    });
    let on_cluster = rules.par_iter().with_max_len(1).flat_map_iter(|rule| match rule.check {
        Check::Workload(_) | Check::Change(_) => Vec::new(),
        Check::Cluster(_) if unanswerable(survey.cluster).any(|name| name == rule.name) => Vec::new(),
        Check::Cluster(check) => check(survey),
    });
    let reported = |finding: &Finding| survey.cluster.is_reported(finding.label.place.origin);
    let mut findings: Vec<_> = on_workloads.chain(on_cluster.filter(reported)).collect();
    findings.par_sort_by_cached_key(|finding| finding.label.place.origin);
    findings
}

/// What `rules` find in a change to the objects under review.
pub fn compare(before: &Survey<'_>, after: &Survey<'_>, rules: &[&'static Rule]) -> Vec<Finding> {
    let findings = rules
        .iter()
        .flat_map(|rule| if let Check::Change(check) = rule.check { check(before, after) } else { Vec::new() });
    findings.filter(|finding| after.cluster.is_reported(finding.label.place.origin)).collect()
}
