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
    summary: "An object looks like a patch, and was not judged",
    explanation: "\
No cluster accepts a controller that has no selector and has a container without an image. Such an object is usually a
Kustomize patch, and judging it would report settings as missing that its base provides.
An object that is found by searching a folder is also taken for a patch in two more cases. It has a key such as
`$patch`; or it lacks a required field, and either another object has the same kind and name, or its path has a word
such as `patch` or `overlay`. To have such an object judged, name its file on the command line.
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
