//! The cluster does not serve an object's kind in its API version.

use clearance_api::{Flaw, FlawKind};

use super::flaws;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::{Survey, Traced},
};

pub static RULE: Rule = Rule {
    name: "unserved-api-version",
    severity: Severity::Error,
    properties: &[Property::Refusal],
    summary: "The cluster does not serve an object's kind in its API version",
    explanation: "\
The API server refuses the object with `no matches for kind`. Pass the next release as `--kube-version` to see what an
upgrade will break. `fix` changes the version where the new one takes the same fields. A custom resource gets this finding
if its definition serves other versions, or if a live cluster or a snapshot has no definition of it.
",
    flags: &[],
    bad: "
apiVersion: batch/v1beta1
kind: CronJob
metadata: {name: report}
spec:
  schedule: 0 3 * * *
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: report, image: report}]}}}}
",
    good: "
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: 0 3 * * *
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: report, image: report}]}}}}
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let finding = |(traced, flaw): (Traced<'_, '_>, &Flaw)| {
        let message = format!("{} is refused: {flaw}", traced.title());
        flaws::finding(&RULE, traced, flaw, message, "use a kind and version that `kubectl api-resources` lists")
    };
    flaws::each(survey, |kind| kind == FlawKind::Unserved).map(finding).collect()
}
