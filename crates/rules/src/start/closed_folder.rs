//! A container's user cannot enter a folder that it is given.

use clearance_model::{route, wording::shell_word};
use clearance_node::start::{ContainerStart, StartProblem};

use super::shared;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "folder-not-enterable",
    severity: Severity::Warning,
    properties: &[Property::AfterStart],
    summary: "A container cannot enter its working directory, or the folder that a volume is mounted in",
    explanation: "\
The runtime sets up the mounts and enters the working directory as root, so the container starts. Its program then
gets `Permission denied` for every path below a folder that its user may not enter. An example is a volume at
`/root/.config` in a container that runs as non-root.
If the working directory comes from the image and not from `workingDir`, the finding is a note, since many programs
never use it.",
    flags: shared::WITH_IMAGES,
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext: {runAsUser: 2000, runAsGroup: 2000}
  containers:
    - name: web
      image: registry.example/shop:1
      volumeMounts: [{name: pages, mountPath: /var/cache/shop/pages}]
  volumes: [{name: pages, emptyDir: {}}]
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext: {runAsUser: 1000}
  containers:
    - name: web
      image: registry.example/shop:1
      volumeMounts: [{name: pages, mountPath: /var/cache/shop/pages}]
  volumes: [{name: pages, emptyDir: {}}]
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for start in shared::starts_with_images(judged) {
        findings.extend(start.problems().iter().filter_map(|problem| finding(judged, &start, problem)));
    }
    findings
}

fn finding(judged: &Judged<'_>, start: &ContainerStart<'_>, problem: &StartProblem) -> Option<Finding> {
    let StartProblem::ClosedFolder { by, mount, .. } = problem else { return None };
    let (route, manifest, severity) = match mount {
        Some(index) => (route!["volumeMounts", *index, "mountPath"], "mount the volume elsewhere", RULE.severity),
        None if start.names_working_directory() => (route!["workingDir"], "set another `workingDir`", RULE.severity),
        None => (route!["image"], "set `workingDir`", Severity::Note),
    };
    let own_user = start.cure(problem).first().and_then(|cause| cause.advice());
    let dockerfile = format!("; or in the Dockerfile: RUN chmod a+rx {}", shell_word(by));
    let help = &(own_user.unwrap_or(manifest.into()) + &dockerfile);
    let finding = shared::finding(&RULE, judged, start, problem, &start.slot.route().join(&route), help);
    Some(finding.severity(severity).label(format!("{}, and the mode of `{by}` denies it access", shared::user(start))))
}
