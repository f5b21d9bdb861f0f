//! The replicas under review do not fit into a quota together.

use clearance_model::{
    Object, address::ByAddress, amount::Amount, limits::Quota, resources::ResourceList, route, wording::counted,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::{Judged, Survey},
};

pub static RULE: Rule = Rule {
    name: "quota-too-small",
    severity: Severity::Error,
    properties: &[],
    summary: "The replicas under review do not fit into a quota together",
    explanation: "\
Each pod fits alone, so the first ones start, and the rest are refused out of sight. The sum is what the quota says is
used, less the workloads that are replaced, plus every replica under review. A DaemonSet or Job counts as one pod, and
a CronJob as none. A rolling update needs room beyond this sum.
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

/// Some pods of one workload, and what each takes of a quota.
struct Share<'s, 'c> {
    judged: &'s Judged<'c>,
    pods: i64,
    usage: &'s ResourceList,
}

impl Share<'_, '_> {
    fn of(&self, name: &str) -> Amount {
        self.usage.get(name).unwrap_or_default() * self.pods
    }
}

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let mut by_quota = HashMap::<_, Vec<_>>::default();
    for judged in &survey.judged {
        let trace = &judged.trace;
        let is_counted = judged.workload.is_stored() || (judged.is_reported() && trace.admitted() != Some(false));
        for charge in trace.charges.iter().filter(|_| is_counted) {
            let share = Share { judged, pods: pods(judged), usage: &charge.usage };
            by_quota.entry(ByAddress(charge.quota)).or_default().push(share);
        }
    }
    let by_quota = by_quota.into_iter().sorted_by_key(|(ByAddress(quota), _)| quota.origin);
    by_quota.flat_map(|(ByAddress(quota), shares)| finding(quota, shares)).collect()
}

fn pods(judged: &Judged<'_>) -> i64 {
    match judged.workload.kind {
        "PodTemplate" | "CronJob" => 0,
        "Pod" => judged.replicas as i64,
        _ => judged.workload.replicas.unwrap_or(1).into(),
    }
}

fn finding(quota: &Object<Quota>, shares: Vec<Share<'_, '_>>) -> Option<Finding> {
    let name = |share: &Share<'_, '_>| share.judged.workload.full_name();
    let (mut stored, new): (Vec<_>, Vec<_>) = shares.into_iter().partition(|share| share.judged.workload.is_stored());
    // Namesakes are alternatives, of which one is deployed.
    let new = new.into_iter().unique_by(name).collect_vec();
    let names: HashSet<_> = new.iter().map(name).collect();
    stored.retain(|share| names.contains(&name(share)));
    let (resource, hard, others, needed) = quota.spec.hard.iter().find_map(|(resource, hard)| {
        let sum =
            |shares: &[Share<'_, '_>]| shares.iter().fold(Amount::default(), |sum, share| sum + share.of(resource));
        let others = quota.status.used.get(resource).unwrap_or_default() + sum(&stored) * -1;
        let (others, needed) = (if others.nanos() > 0 { others } else { Amount::default() }, sum(&new));
        (needed.nanos() > 0 && (others + needed).nanos() > hard.nanos()).then_some((resource, hard, others, needed))
    })?;
    let takers = new.iter().filter(|share| share.of(resource).nanos() > 0);
    let mut largest = takers.sorted_by_key(|share| -share.of(resource).nanos()).take(4).map(|share| {
        let workload = share.judged.workload;
        let text =
            format!("{} with {}: {}", share.judged.title(), counted(share.pods as usize, "pod"), share.of(resource));
        (workload, route!["spec", "replicas"], text)
    });
    let (workload, field, text) = largest.next()?;
    let beside = if others.nanos() > 0 { format!(" beside {others} in use") } else { String::new() };
    let message =
        format!("the pods under review need {resource}={needed}{beside}, and quota `{}` allows {hard}", quota.name());
    let finding = Finding::new(&RULE, workload, field, message).label(text);
    let finding = largest.fold(finding, |finding, (other, field, text)| finding.related(other.place(field), text));
    let help = format!("run fewer or smaller pods, or ask for `{resource}: {}`", others + needed);
    Some(finding.related(quota.place(route!["spec", "hard", resource]), format!("allows {hard}")).help(help))
}
