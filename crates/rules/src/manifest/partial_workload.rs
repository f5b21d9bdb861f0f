//! A controller is incomplete, as a patch is, and was not judged.

use clearance_model::{route::Route, stray::Mistake};

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "partial-workload",
    severity: Severity::Warning,
    properties: &[],
    summary: "An object is incomplete, as a patch is, and was not judged",
    explanation: "\
A controller with no selector, and with a container that has no image, is no object that a cluster accepts. It is
usually a Kustomize patch. Judging it would report settings as missing that its base provides. In a
folder, any object is taken for a patch if it has a key such as `$patch`, or if it lacks a required field and has a
namesake, or `patch` or `overlay` in its path. Name its file on the command line to have it judged.
",
    flags: &[],
    bad: "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    spec:
      containers: [{name: web, args: [--verbose]}]
",
    good: "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: web, args: [--verbose]}]
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let patches = survey.cluster.strays.iter().filter(|stray| stray.mistake == Mistake::Patch);
    let findings = patches.map(|patch| patch.with(())).chain(survey.fragments.iter().cloned()).map(|patch| {
        Finding::new(
            &RULE,
            &patch,
            Route::default(),
            format!("{} `{}` is incomplete, and was not judged", patch.kind, patch.name()),
        )
        .label("this looks like a patch")
        .help("if it is a patch, check the result: `kubectl kustomize FOLDER | clearance check -`")
    });
    findings.collect()
}
