//! A policy's result as a finding, for a workload or any other object.

use std::sync::Arc;

use clearance_admission::PolicyResult;
use clearance_cluster::Cluster;
use clearance_manifest::Node;
use clearance_model::{
    Object,
    address::ByAddress,
    cause::Cure,
    edit::{Edit, Fix},
    route::{Origin, Route, Step},
    wording::counted,
    workload::Workload,
};
use foldhash::HashMap;
use rayon::prelude::*;

use crate::{
    finding::{Finding, Label, POLICY_PREFIX, Rule},
    survey::{Judged, Survey},
};

/// The most that fits after the slash of an annotation's key.
const LONGEST_KEY: usize = 63;

/// How many findings one policy gets on the workloads that a cluster has stored. On a large one there would be a million.
const MOST_OF_STORED: usize = 1000;

/// A result that gets a finding, and how many further workloads that stands for.
struct ReportedResult<'s, 'c> {
    judged: &'s Judged<'c>,
    result: &'s PolicyResult,
    untold: usize,
}

/// An object that a policy objects to.
#[derive(Clone)]
pub(super) struct ObjectedTo<'s> {
    object: Object<()>,
    title: String,
    workload: Option<&'s Object<Workload>>,
}

impl<'s> ObjectedTo<'s> {
    pub fn workload(judged: &Judged<'s>) -> Self {
        Self { object: judged.workload.with(()), title: judged.title(), workload: Some(judged.workload) }
    }
}

/// How a rule words its findings.
pub(super) struct Wording {
    pub rule: &'static Rule,
    pub is_wanted: fn(&PolicyResult) -> bool,
    pub verb: &'static str,
    pub help: &'static str,
}

impl Wording {
    /// The findings on everything under review.
    pub fn findings(&self, survey: &Survey<'_>) -> Vec<Finding> {
        let (told, mut labels, mut by_place) = (self.told(survey), HashMap::default(), HashMap::default());
        // Equal results are mostly the very same one, which is quicker to look up.
        for &ReportedResult { result, .. } in &told {
            let label = || Arc::clone(by_place.entry(&result.source).or_insert_with(|| policy_label(result)));
            labels.entry(ByAddress(result)).or_insert_with(label);
        }
        let of_each = told.par_chunk_by(|one, next| std::ptr::eq(one.judged, next.judged));
        let on_workloads = of_each.flat_map_iter(|told| {
            let (subject, labels) = (ObjectedTo::workload(told[0].judged), &labels);
            told.iter().map(move |&ReportedResult { result, untold, .. }| {
                let with_others = (untold > 0).then(|| {
                    let title = format!(
                        "{}, and {} that only `-o json` lists",
                        subject.title,
                        counted(untold, "more workload")
                    );
                    ObjectedTo { title, ..subject.clone() }
                });
                let finding = self.without_policy(survey.cluster, with_others.as_ref().unwrap_or(&subject), result);
                finding.related_to(labels[&ByAddress(result)].clone())
            })
        });
        let on_others = survey.others.par_iter().flat_map_iter(|judged| {
            let title = format!("{} `{}`", judged.kind, judged.name());
            let subject = ObjectedTo { object: judged.with(()), title, workload: None };
            let results = judged.policies.iter().filter(|result| (self.is_wanted)(result));
            results.map(move |result| self.finding(survey.cluster, &subject, result))
        });
        on_workloads.chain(on_others).collect()
    }

    fn told<'s, 'c>(&self, survey: &'s Survey<'c>) -> Vec<ReportedResult<'s, 'c>> {
        // For each policy, how many stored workloads have a finding, and the position of the last.
        let (mut told, mut of_stored) =
            (Vec::<ReportedResult<'_, '_>>::new(), HashMap::<&str, (usize, usize)>::default());
        for judged in survey.reported() {
            let is_counted = judged.workload.is_stored() && judged.workload.meta.waivers().next().is_none();
            for result in judged.trace.policies.iter().filter(|result| (self.is_wanted)(result)) {
                match is_counted.then(|| of_stored.entry(&result.policy).or_default()) {
                    Some((MOST_OF_STORED, last)) => {
                        told[*last].untold += judged.replicas;
                        continue;
                    }
                    Some((count, last)) => (*count, *last) = (*count + 1, told.len()),
                    None => {}
                }
                told.push(ReportedResult { judged, result, untold: 0 });
            }
        }
        told
    }

    pub fn finding(&self, cluster: &Cluster, subject: &ObjectedTo<'_>, result: &PolicyResult) -> Finding {
        self.without_policy(cluster, subject, result).related_to(policy_label(result))
    }

    /// A finding that lacks the place of its policy.
    fn without_policy(
        &self,
        cluster: &Cluster,
        ObjectedTo { object, title, workload }: &ObjectedTo<'_>,
        result: &PolicyResult,
    ) -> Finding {
        let from_object = |route: &Route| match workload {
            Some(workload) if result.is_of_pod => workload.pod_route(route),
            Some(workload) => workload.controller_route(route),
            None => route.clone(),
        };
        let message = ["policy `", &result.policy, "` ", self.verb, " ", title, ": ", &result.message].concat();
        let place = result.causes.first().map(|cause| from_object(&cause.route)).unwrap_or_default();
        let fixes = result.causes.iter().filter_map(|cause| {
            let Cure::Edit { change, risk } = &cause.cure else { return None };
            if let Some(workload) = workload.filter(|_| result.is_of_pod) {
                return cause.fix(workload);
            }
            Some(Fix {
                edits: vec![Edit { place: object.place(from_object(&cause.route)), change: change.clone() }],
                risk: *risk,
            })
        });
        let fix = Fix::all(fixes)
            .filter(|fix| fix.edits.iter().all(|edit| is_reachable(cluster, object.origin, &edit.place.route)));
        let advice = result.causes.iter().filter(|_| fix.is_some()).find_map(|cause| cause.advice());
        let mut finding =
            Finding::new(self.rule, object, place, message).help(advice.as_deref().unwrap_or(self.help)).fix(fix);

        let waives = |key: &str| {
            let name = key.strip_prefix(POLICY_PREFIX).unwrap_or_default();
            name == result.policy || key.len() + 1 >= LONGEST_KEY && !name.is_empty() && result.policy.starts_with(name)
        };
        let own = object.meta.waivers().find(|(key, reason)| waives(key) && !reason.trim().is_empty());
        finding.policy = Some(result.policy.clone());
        finding.waiver = finding.waiver.take().or(own.map(|(_, reason)| reason.into()));
        finding
    }
}

fn policy_label(result: &PolicyResult) -> Arc<Label> {
    let engine = if result.engine.0.ends_with("AdmissionPolicy") { "admission" } else { result.engine.0 };
    Label { place: result.source.clone(), text: format!("asked by this {engine} policy").into() }.into()
}

/// Whether each list item on the way is in the user's own text. Admission adds tolerations, mounts and volumes.
fn is_reachable(cluster: &Cluster, origin: Origin, route: &Route) -> bool {
    let is_added_to = |pair: &[Step]| matches!(pair, [Step::Key(list), Step::Index(_)] if !list.ends_with("ontainers"));
    let Some(last) = route.0.windows(2).rposition(is_added_to) else { return true };
    let is_written = |object: Node<'_>| object.along(&route.0[..last + 2]).is_some_and(|item| !item.is_null());
    cluster.originals.with_tree(origin, is_written) == Some(true)
}
