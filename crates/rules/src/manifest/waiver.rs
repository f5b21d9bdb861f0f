//! A waiver gives no reason, or names no rule.

use clearance_model::{WAIVER_PREFIX, route};

use crate::{
    finding::{Check, Finding, POLICY_PREFIX, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "ineffective-waiver",
    severity: Severity::Warning,
    properties: &[],
    summary: "A waiver gives no reason, or names no rule",
    explanation: "\
The annotation `waive.clearance.dev/RULE: REASON` hides a rule's findings for one object. It counts only with the exact
name of a rule and a reason that is not empty.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: Pod
metadata:
  name: web
  annotations: {waive.clearance.dev/pod-security: ''}
spec:
  containers: [{name: web, image: web}]
",
    good: "
apiVersion: v1
kind: Pod
metadata:
  name: web
  annotations: {waive.clearance.dev/pod-security: reads the node's logs}
spec:
  containers: [{name: web, image: web}]
",
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let findings = judged.workload.meta.waivers().filter_map(|(name, reason)| {
        let (message, help) = match crate::named(name).map(drop).or(name.strip_prefix(POLICY_PREFIX).map(drop)) {
            None => (format!("no rule is named `{name}`"), "`clearance rules` lists the names"),
            Some(_) if reason.trim().is_empty() => {
                (format!("the waiver of `{name}` gives no reason"), "write the reason as the annotation's value")
            }
            Some(_) => return None,
        };
        let route = route!["metadata", "annotations", format!("{WAIVER_PREFIX}{name}").as_str()];
        Some(Finding::new(&RULE, judged.workload, route, message).label("this waives nothing").help(help))
    });
    findings.collect()
}
