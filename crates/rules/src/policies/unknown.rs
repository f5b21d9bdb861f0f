//! A policy needs what the input does not hold.

use clearance_admission::PolicyOutcome;

use super::{example, objection::Wording};
use crate::finding::{Check, Rule, Severity};

pub static RULE: Rule = Rule {
    name: "policy-unknown",
    severity: Severity::Warning,
    properties: &[],
    summary: "A policy cannot be decided from the input",
    explanation: "\
The finding names what is missing: an object that the policy looks up, the namespace's labels, the user, a registry, or
a construct that is not modelled. If the policy is enforced, `admitted` is `null`.
",
    flags: &[],
    bad: example!(
        "validationActions: [Deny]\n  matchResources: {namespaceSelector: {matchLabels: {env: prod}}}",
        "labels: {app: web}"
    ),
    good: example!("validationActions: [Deny]", "labels: {team: shop}"),
    check: Check::Cluster(|survey| WORDING.findings(survey)),
};

static WORDING: Wording = Wording {
    rule: &RULE,
    is_wanted: |result| result.result == PolicyOutcome::Unknown,
    verb: "cannot be decided for",
    help: "pass missing objects with `--with`, or ask a live cluster with `--cluster --ask-server`",
};
