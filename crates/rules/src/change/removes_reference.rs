//! A change takes away an object or a key that a pod cannot start without.

use clearance_model::route::Place;
use clearance_node::data;

use super::counterparts;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    start::missing,
    survey::{Judged, Survey},
};

pub static RULE: Rule = Rule {
    name: "change-removes-reference",
    severity: Severity::Error,
    properties: &[Property::AboutFactsToo],
    summary: "A change removes a ConfigMap, a Secret or a claim that a pod still names",
    explanation: "\
`check --against` reports a change that removes an object which a pod still refers to. Once the object is pruned,
running pods keep running, but no new pod starts. If something else now creates the object, waive this rule.
If the change removes only a key, a workload under review gets `will-not-start`, and a workload that is only a fact
gets this rule. To see the finding, change the good example to the bad one.",
    flags: &[],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers: [{name: web, image: web, envFrom: [{configMapRef: {name: settings}}]}]
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers: [{name: web, image: web, envFrom: [{configMapRef: {name: settings}}]}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {MODE: fast}
"#,
    check: Check::Change(check),
};

fn check(before: &Survey<'_>, after: &Survey<'_>) -> Vec<Finding> {
    // A workload that is new may name what the same change removes.
    let pairs = counterparts(before, after).filter(|(_, new)| new.workload.replicas != Some(0));
    pairs.flat_map(|(old, new)| removed(before, old, new).into_iter().chain(lost_keys(old, new))).collect()
}

fn removed(before: &Survey<'_>, old: Option<&Judged<'_>>, new: &Judged<'_>) -> Vec<Finding> {
    let (workload, earlier) = (new.workload, old.map_or(before.cluster.view(), |old| old.view));
    let was_reviewed = |place: Place| earlier.is_reported(place.origin);
    let gone = data::references(workload, &new.pod).into_iter().filter(|reference| {
        data::definition(earlier, workload, reference).is_some_and(was_reviewed)
            && data::definition(new.view, workload, reference).is_none_or(|place| data::is_of_cluster(new.view, &place))
            // Where the facts are complete and lack it, `will-not-start` says so.
            && !(new.is_reported() && data::exists(new.view, workload, reference) == Some(false))
            && !data::is_handed_over(earlier, new.view, reference.name)
    });
    let findings = gone.map(|reference| {
        let message = format!(
            "the change removes {} `{}`, and {} cannot start without it",
            reference.kind,
            reference.name,
            new.title()
        );
        Finding::new(&RULE, workload, workload.pod_route(&reference.route()), message)
            .label(format!("{} {:?} not found", reference.kind.to_lowercase(), reference.name))
            .help("keep the object, or remove the reference too")
    });
    findings.collect()
}

fn lost_keys(old: Option<&Judged<'_>>, new: &Judged<'_>) -> Vec<Finding> {
    let Some(old) = old.filter(|_| !new.is_reported()) else { return Vec::new() };
    let known: foldhash::HashSet<_> =
        data::missing(old.view, old.workload, &old.pod).into_iter().map(|one| one.route).collect();
    let lost = data::missing(new.view, new.workload, &new.pod).into_iter().filter(|one| !known.contains(&one.route));
    let findings = lost.filter_map(|lacking| {
        let message = format!("after the change, {} will not start: {lacking}", new.title());
        let finding = Finding::new(&RULE, new.workload, new.workload.pod_route(&lacking.route), message);
        lacking.key.is_some().then(|| missing::explained(finding, &lacking))
    });
    findings.collect()
}
