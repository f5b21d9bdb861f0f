//! A policy's result as a finding, for a workload or any other object.

use rayon::prelude::*;

use crate::{
    admission::{PolicyResult, policies},
    cluster::Cluster,
    finding::{Finding, Rule},
    gates::cause::Cure,
    model::{
        Object,
        edit::{Edit, Fix},
    },
    route::{Origin, Route, Step},
    survey::{Judged, Survey},
};

/// Before a policy's name, in a waiver or in the configuration, where a rule's name would stand.
pub const POLICY_PREFIX: &str = "policy.";
/// The most that fits after the slash of an annotation's key.
const LONGEST_KEY: usize = 63;
const OPENING: &str = "policy `";

/// The policy that a finding speaks for. `Finding` can take no new field, so its message opens with the name.
pub fn policy_of(finding: &Finding) -> Option<&str> {
    Some(finding.message.strip_prefix(OPENING)?.split_once('`')?.0)
}

/// An object that a policy objects to.
pub(super) struct Subject<'s> {
    object: Object<()>,
    title: String,
    /// From the object to its pod. Nothing, if it is no workload.
    template: Option<&'s [&'s str]>,
}

impl Subject<'_> {
    pub fn workload(judged: &Judged<'_>) -> Self {
        Self { object: judged.workload.with(()), title: judged.title(), template: Some(judged.workload.shape.template) }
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
        let objected = survey.traced().filter(|(_, trace)| trace.record.policies.iter().any(self.is_wanted));
        let on_workloads = objected.collect::<Vec<_>>().into_par_iter().flat_map_iter(|(judged, trace)| {
            self.of(survey.cluster, Subject::workload(judged), &trace.record.policies)
        });
        let on_others = policies::others(survey.cluster).par_iter().flat_map_iter(|judged| {
            let subject = Subject { object: judged.with(()), title: format!("{} `{}`", judged.kind, judged.name()), template: None };
            self.of(survey.cluster, subject, &judged.body)
        });
        on_workloads.chain(on_others).collect()
    }

    fn of<'a>(&'a self, cluster: &'a Cluster, subject: Subject<'a>, results: &'a [PolicyResult]) -> impl Iterator<Item = Finding> {
        results.iter().filter(|result| (self.is_wanted)(result)).map(move |result| self.finding(cluster, &subject, result))
    }

    pub fn finding(&self, cluster: &Cluster, Subject { object, title, template }: &Subject<'_>, result: &PolicyResult) -> Finding {
        let start = template.filter(|_| result.is_of_pod).unwrap_or_default().iter().map(|key| Step::from(*key));
        let from_object = |route: &Route| Route(start.clone().chain(route.0.iter().cloned()).collect());
        let message = format!("{OPENING}{}` {} {title}: {}", result.policy, self.verb, result.message);
        let place = result.causes.first().map(|cause| from_object(&cause.route)).unwrap_or_default();
        let fixes = result.causes.iter().filter_map(|cause| {
            let Cure::Edit { change, risk } = &cause.cure else { return None };
            Some(Fix { edits: vec![Edit { place: object.place(from_object(&cause.route)), change: change.clone() }], risk: *risk })
        });
        let fix = Fix::all(fixes).filter(|fix| fix.edits.iter().all(|edit| is_reachable(cluster, object.origin, &edit.place.route)));
        let advice = result.causes.iter().filter(|_| fix.is_some()).find_map(|cause| cause.advice());
        let mut finding = Finding::new(self.rule, object, place, message)
            .related(result.source.clone(), format!("asked by this {} policy", engine_word(result)))
            .help(advice.unwrap_or_else(|| self.help.into()))
            .fix(fix);
        if template.is_none() {
            finding = finding.note("it was judged as it is written, without the API's defaults");
        }
        let waives = |key: &str| {
            let name = key.strip_prefix(POLICY_PREFIX).unwrap_or_default();
            name == result.policy || key.len() + 1 >= LONGEST_KEY && !name.is_empty() && result.policy.starts_with(name)
        };
        let own = object.meta.waivers().find(|(key, reason)| waives(key) && !reason.trim().is_empty());
        finding.waiver = finding.waiver.or(own.map(|(_, reason)| reason.into()));
        finding
    }
}

fn engine_word(result: &PolicyResult) -> &'static str {
    if result.engine.0.ends_with("AdmissionPolicy") { "admission" } else { result.engine.0 }
}

/// Whether each list item on the way is in the user's own text. Admission adds tolerations, mounts and volumes.
fn is_reachable(cluster: &Cluster, origin: Origin, route: &Route) -> bool {
    let is_added_to = |pair: &[Step]| matches!(pair, [Step::Key(list), Step::Index(_)] if !list.ends_with("ontainers"));
    let Some(last) = route.0.windows(2).rposition(is_added_to) else { return true };
    let written = cluster.original(origin).unwrap_or_default();
    let item = route.0[..last + 2].iter().try_fold(&written, |value, step| match step {
        Step::Key(key) => value.get(key.as_str()),
        Step::Index(index) => value.get(index),
    });
    item.is_some()
}
