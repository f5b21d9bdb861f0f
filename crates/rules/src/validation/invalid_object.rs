//! The API server's validation refuses an object that is no workload.

use super::flaws;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "invalid-object",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "The API server's validation refuses the object",
    explanation: "\
A field has the wrong type or form, is missing, or contradicts another. A custom resource is validated against its
CustomResourceDefinition, if that is in the input or among the facts. `fix` corrects capitalisation and quoting.
",
    flags: &[],
    bad: "
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  ports: [{port: 80, protocol: tcp}]
",
    good: "
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  ports: [{port: 80, protocol: TCP}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let found = flaws::each(survey, flaws::is_invalid).filter(|(traced, _)| traced.workload().is_none());
    found.map(|(traced, flaw)| flaws::invalid(&RULE, traced, flaw)).collect()
}
