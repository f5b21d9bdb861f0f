//! A policy of the cluster refuses an object.

use clearance_admission::PolicyResult;

use super::{example, objection::Wording};
use crate::finding::{Check, Property, Rule, Severity};

pub static RULE: Rule = Rule {
    name: "policy-refused",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "An admission policy, Kyverno or Gatekeeper refuses the object",
    explanation: "\
The policy is enforced, and the object fails it, or makes it fail with an error. A workload is judged twice: as its own
object, such as a Deployment, and as its pod after defaults and mutations. Where a Kyverno pattern names
the value that it wants, `fix` sets it.
",
    flags: &[],
    bad: example!("validationActions: [Deny]", "labels: {app: web}"),
    good: example!("validationActions: [Deny]", "labels: {team: shop}"),
    check: Check::Cluster(|survey| WORDING.findings(survey)),
};

static WORDING: Wording = Wording {
    rule: &RULE,
    is_wanted: PolicyResult::is_refusal,
    verb: "refuses",
    help: "change the object, or ask the policy's owner for an exception",
};
