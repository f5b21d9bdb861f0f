//! No Node among the facts could ever take a pod.

use clearance_model::{names, wording::ticked};
use clearance_node::scheduling::{self, Misfit};
use itertools::Itertools;

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "no-node-fits",
    severity: Severity::Warning,
    properties: &[],
    summary: "The pod cannot be scheduled on any known Node",
    explanation: "\
If Nodes are among the facts, each is compared with the pod's `nodeSelector`, required node affinity, tolerations,
`os` and requests. Pods that already run on a node are ignored, and so are temporary taints such as `not-ready`. The
message is worded as the scheduler's.
An autoscaler may still add a node that fits. A DaemonSet that fits no node simply has no pods, so it gets only a
note.",
    flags: &[],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  nodeSelector: {pool: genral}
  containers: [{name: web, image: web}]
---
apiVersion: v1
kind: Node
metadata: {name: one, labels: {pool: general}}
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  nodeSelector: {pool: general}
  containers: [{name: web, image: web}]
---
apiVersion: v1
kind: Node
metadata: {name: one, labels: {pool: general}}
"#,
    check: Check::Workload(check),
};

/// Some clusters have a taint of its own on every node.
const MOST_REASONS: usize = 5;

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    finding(judged).into_iter().collect()
}

fn finding(judged: &Judged<'_>) -> Option<Finding> {
    let (view, workload) = (judged.view, judged.workload);
    if view.facts.nodes.is_empty() || workload.replicas == Some(0) || workload.kind == "PodTemplate" {
        return None;
    }
    let may_be_rewritten = clearance_policy::has_policies(view.cluster)
        || !judged.trace.unmodelled.is_empty()
        || workload.built().is_some();
    let refusals = scheduling::refusals(view, workload, &judged.pod, may_be_rewritten)?;
    let words = refusals.iter().map(|(misfit, count)| (misfit.words(), *count));
    let counted =
        words.coalesce(|one, next| if one.0 == next.0 { Ok((one.0, one.1 + next.1)) } else { Err((one, next)) });
    let reasons = counted.take(MOST_REASONS).map(|(words, count)| format!("{count} {words}")).join(", ");
    let message = format!(
        "no Node can take {}: 0/{} nodes are available: {reasons}",
        judged.title(),
        refusals.values().sum::<usize>()
    );
    let nearest = refusals.keys().next()?;
    let (label, help) = match nearest {
        Misfit::Resource(name) => (
            format!("requests more `{name}` than any eligible node has in total"),
            "request less, or add a larger node".into(),
        ),
        Misfit::Taint(key, _) => (
            format!("does not tolerate `{key}`"),
            format!("add a toleration for `{key}`, if those nodes are meant for it"),
        ),
        Misfit::Label(key, value) => {
            let values = view.facts.nodes.iter(None).filter_map(|node| node.meta.labels.get(key));
            let meant =
                names::nearest(value, values.filter(|own| own != value)).map(|meant| format!("write `{meant}`, or "));
            (
                format!("no node that matches the rest of the selector has `{key}={value}`"),
                meant.unwrap_or_default() + "add this label to a node",
            )
        }
        Misfit::Affinity(keys) => (
            format!("no node matches the terms on {}", ticked(keys.iter().unique())),
            "correct the terms, or label a node".into(),
        ),
        Misfit::System => ("the nodes run another OS".into(), "add a node with this OS".into()),
    };
    let finding =
        Finding::new(&RULE, workload, workload.pod_route(&nearest.route(&judged.pod)), message).label(label).help(help);
    let severity = if workload.kind == "DaemonSet" { Severity::Note } else { RULE.severity };
    Some(finding.severity(severity).note("an autoscaler may still add a node that fits"))
}
