//! A policy that only warns or audits objects to an object.

use clearance_admission::PolicyOutcome;

use super::{example, objection::Wording};
use crate::finding::{Check, Rule, Severity};

pub static RULE: Rule = Rule {
    name: "policy-audit",
    severity: Severity::Warning,
    properties: &[],
    summary: "The object fails a policy that only warns or audits",
    explanation: "\
The cluster admits the object, and reports the violation. The policy's action is `Warn` or `Audit` in a binding or in
Kyverno, or `warn` or `dryrun` in Gatekeeper.
An error that `failurePolicy: Ignore` lets pass is reported here too.
",
    flags: &[],
    bad: example!("validationActions: [Warn]", "labels: {app: web}"),
    good: example!("validationActions: [Warn]", "labels: {team: shop}"),
    check: Check::Cluster(|survey| WORDING.findings(survey)),
};

static WORDING: Wording = Wording {
    rule: &RULE,
    is_wanted: |result| !result.is_enforced && result.result != PolicyOutcome::Unknown,
    verb: "objects to",
    help: "change the object before the policy is enforced",
};
