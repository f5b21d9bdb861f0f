//! The new pods of a rolling update do not fit into a quota beside the old ones.

use clearance_model::{Object, limits::Quota, route};

use super::quota_shares::{self, Share, Shares};
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

macro_rules! example {
    ($tag:literal) => {
        concat!(
            "
apiVersion: v1
kind: ResourceQuota
metadata: {name: team}
spec: {hard: {limits.memory: 3Gi}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: 'web:",
            $tag,
            "', resources: {limits: {memory: 2Gi}}}]
"
        )
    };
}

pub static RULE: Rule = Rule {
    name: "rollout-over-quota",
    severity: Severity::Error,
    properties: &[],
    summary: "The new pods of a rolling update do not fit into a quota beside the old ones",
    explanation: "\
In a rolling update, the old pods still count against the quota while the new ones start. If the Deployment may not
stop an old pod first, and one more pod does not fit, the rollout never ends. With the default `maxUnavailable` of
25%, that is the case below four replicas. If the rollout can still go on, only more slowly, the finding is a warning.
To see the finding, update the good example to the bad one.
",
    flags: &[],
    bad: example!("2"),
    good: example!("1"),
    check: Check::Update(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    if survey.reported().all(|judged| judged.trace.rollout.is_none()) {
        return Vec::new();
    }
    let all = quota_shares::by_quota(survey);
    all.iter()
        .flat_map(|(quota, shares)| shares.new.iter().filter_map(move |share| finding(quota, shares, share)))
        .collect()
}

fn finding(quota: &Object<Quota>, shares: &Shares<'_, '_>, share: &Share<'_, '_>) -> Option<Finding> {
    let rollout = share.traced.trace.rollout.as_ref()?;
    let over = |pods: i64| {
        quota.spec.hard.iter().find_map(|(resource, hard)| {
            let (one, settled) =
                (share.usage.get(resource)?, shares.of_others(quota, resource) + shares.needed(resource));
            let old = rollout.old_usage.get(resource).unwrap_or(one) * rollout.old_replicas;
            let peak = settled + share.of(resource) * -1 + old + one * pods;
            // What does not fit even afterwards is `quota-too-small`.
            (peak.nanos() > hard.nanos() && settled.nanos() <= hard.nanos()).then_some((resource, hard, peak))
        })
    };
    let stuck = over(1).filter(|_| rollout.unavailable == 0);
    let (resource, hard, peak) = stuck.or_else(|| over(rollout.surge))?;
    let (severity, outcome) =
        if stuck.is_some() { (Severity::Error, "never ends") } else { (Severity::Warning, "is slowed") };
    let message = format!(
        "the rollout of {} {outcome}: its old and new pods need {resource}={peak}, and quota `{}` allows {hard}",
        share.traced.title(),
        quota.name()
    );
    let finding = Finding::new(&RULE, &share.traced.object(), route!["spec", "strategy"], message).severity(severity);
    let help = format!(
        "set `maxSurge: 0` and `maxUnavailable: 1` under `strategy.rollingUpdate`, or ask for `{resource}: {peak}`"
    );
    Some(finding.related(quota.place(quota.route_of(resource)), format!("allows {hard}")).help(help))
}
