//! A policy does not compile.

use clearance_policy::{InvalidPolicy, invalid_policies};

use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "policy-invalid",
    severity: Severity::Error,
    properties: &[Property::AboutFactsToo],
    summary: "A policy does not compile",
    explanation: "\
The policy's engine would reject it, so `clearance` does not run it. It is reported even if it is only a fact, since
every verdict is then made without the policy. A new policy may use only the CEL libraries of the release before the
server's: on 1.34, those of 1.33.
",
    flags: &[],
    bad: "
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: names}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [services]}]
  validations: [{expression: object.metadata.name.startswith('shop-')}]
",
    good: "
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: names}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [services]}]
  validations: [{expression: object.metadata.name.startsWith('shop-')}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let findings = invalid_policies(survey.cluster).filter_map(|InvalidPolicy { place, message }| {
        let policy = survey.cluster.named(survey.cluster.listed_at(place.origin)?, ());
        let message = format!("{} `{}` is invalid: {message}", policy.kind, policy.name());
        Some(
            Finding::new(&RULE, &policy, place.route.clone(), message)
                .note("no verdict covers it")
                .help("correct the policy"),
        )
    });
    findings.collect()
}
