//! A changed policy refuses a workload that is already there.

use clearance_admission::PolicyResult;
use foldhash::{HashMap, HashSet};

use super::{
    example,
    objection::{ObjectedTo, Wording},
};
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::{Judged, Survey},
};

pub static RULE: Rule = Rule {
    name: "change-policy-refuses",
    severity: Severity::Error,
    properties: &[Property::AboutFactsToo],
    summary: "A new or changed policy will refuse an existing workload",
    explanation: "\
`check --against` reports this. The workload need not be under review: it may come from `--with` or a live cluster. Its
running pods keep running, but new ones are refused. To see the finding, change the good example to the bad one.
",
    flags: &[],
    bad: example!("validationActions: [Deny]", "labels: {app: web}"),
    good: example!("validationActions: [Warn]", "labels: {app: web}"),
    check: Check::Change(check),
};

static WORDING: Wording = Wording {
    rule: &RULE,
    is_wanted: PolicyResult::is_refusal,
    verb: "will now refuse",
    help: "change the workload first, or begin by auditing",
};

fn refusals<'s, 'c>(survey: &'s Survey<'c>) -> impl Iterator<Item = (&'s Judged<'c>, &'s PolicyResult)> {
    let results =
        survey.judged.iter().flat_map(|judged| judged.trace.policies.iter().map(move |result| (judged, &**result)));
    results.filter(|(_, result)| result.is_refusal())
}

fn check(before: &Survey<'_>, after: &Survey<'_>) -> Vec<Finding> {
    let refused: HashSet<_> =
        refusals(before).map(|(judged, result)| (judged.workload.full_name(), &result.policy)).collect();
    let earlier: HashMap<_, _> =
        before.judged.iter().map(|judged| (judged.workload.full_name(), judged.workload.origin)).collect();
    // A workload that has changed too may have brought the refusal on itself, which `policy-refused` reports.
    let is_unchanged = |judged: &Judged<'_>| {
        let origin = earlier.get(&judged.workload.full_name());
        origin.is_some_and(|origin| before.cluster.original(*origin) == after.cluster.original(judged.workload.origin))
    };
    let new = refusals(after).filter(|(judged, result)| {
        !refused.contains(&(judged.workload.full_name(), &result.policy)) && is_unchanged(judged)
    });
    new.map(|(judged, result)| WORDING.finding(after.cluster, &ObjectedTo::workload(judged), result).fix(None))
        .collect()
}
