//! The replicas under review do not fit into a quota together.

use clearance_model::{Object, limits::Quota, route, wording::counted};
use itertools::Itertools;

use super::quota_shares::{self, Shares};
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "quota-too-small",
    severity: Severity::Error,
    properties: &[],
    summary: "The replicas and other objects under review do not fit into a quota together",
    explanation: "\
Each pod fits on its own, so the first replicas start. The rest are refused later, with no error from `kubectl apply`.
The total is the quota's current usage, minus the workloads that are being replaced, plus every replica under review.
A DaemonSet or Job counts as one pod, and a CronJob as none. Claims, Services and other objects count too. For the
extra room that a rolling update needs, see `rollout-over-quota`.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: ResourceQuota
metadata: {name: team, namespace: shop}
spec:
  hard: {limits.memory: 8Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 5
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: web, resources: {limits: {memory: 2Gi}}}]
",
    good: "
apiVersion: v1
kind: ResourceQuota
metadata: {name: team, namespace: shop}
spec:
  hard: {limits.memory: 8Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: web, resources: {limits: {memory: 2Gi}}}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    quota_shares::by_quota(survey).into_iter().flat_map(|(quota, shares)| finding(quota, &shares)).collect()
}

fn finding(quota: &Object<Quota>, shares: &Shares<'_, '_>) -> Option<Finding> {
    let (resource, hard, others, needed) = quota.spec.hard.iter().find_map(|(resource, hard)| {
        let (others, needed) = (shares.of_others(quota, resource), shares.needed(resource));
        (needed.nanos() > 0 && (others + needed).nanos() > hard.nanos()).then_some((resource, hard, others, needed))
    })?;
    let takers = shares.new.iter().filter(|share| share.of(resource).nanos() > 0);
    let mut largest = takers.sorted_by_key(|share| -share.of(resource).nanos()).take(4).map(|share| {
        let (title, amount) = (share.traced.title(), share.of(resource));
        match share.traced.workload() {
            Some(_) => (
                share.traced.object(),
                route!["spec", "replicas"],
                format!("{title} with {}: {amount}", counted(share.count as usize, "pod")),
            ),
            None => (share.traced.object(), route!["metadata", "name"], format!("{title}: {amount}")),
        }
    });
    let (workload, field, text) = largest.next()?;
    let what = if shares.new.iter().all(|share| share.traced.workload().is_some()) { "pods" } else { "objects" };
    let beside = if others.nanos() > 0 { format!(" on top of {others} in use") } else { String::new() };
    let message =
        format!("the {what} under review need {resource}={needed}{beside}, and quota `{}` allows {hard}", quota.name());
    let finding = Finding::new(&RULE, &workload, field, message).label(text);
    let finding = largest.fold(finding, |finding, (other, field, text)| finding.related(other.place(field), text));
    let help = format!("run fewer or smaller {what}, or ask for `{resource}: {}`", others + needed);
    Some(finding.related(quota.place(quota.route_of(resource)), format!("allows {hard}")).help(help))
}
