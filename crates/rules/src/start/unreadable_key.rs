//! A container's user cannot read a key that is mounted for it.

use clearance_model::data_source::DataVolume;
use clearance_node::start::{ContainerStart, StartProblem};

use super::shared;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "key-not-readable",
    severity: Severity::Warning,
    properties: &[Property::AfterStart],
    summary: "A container's user cannot read a mounted key",
    explanation: "\
The files of a Secret or ConfigMap volume belong to root. With a mode such as 0400 or 0600, no other user can read
them, and `supplementalGroups` does not change that.
An `fsGroup` makes the files readable by that group. But it also applies to the pod's claims, so for a pod with a
claim the suggested cure is a wider mode.",
    flags: &[],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext: {runAsUser: 1000}
  containers:
    - name: web
      image: web
      volumeMounts: [{name: tls, mountPath: /tls}]
  volumes: [{name: tls, secret: {secretName: tls, defaultMode: 0400}}]
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext: {runAsUser: 1000, fsGroup: 1000}
  containers:
    - name: web
      image: web
      volumeMounts: [{name: tls, mountPath: /tls}]
  volumes: [{name: tls, secret: {secretName: tls, defaultMode: 0400}}]
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    if judged.pod.launches.volumes.iter().any(DataVolume::is_private) {
        for start in shared::starts(judged) {
            findings.extend(start.unreadable_keys().iter().filter_map(|problem| finding(judged, &start, problem)));
        }
    }
    findings
}

fn finding(judged: &Judged<'_>, start: &ContainerStart<'_>, problem: &StartProblem) -> Option<Finding> {
    let StartProblem::UnreadableKey { mode, mount, volume, .. } = problem else { return None };
    let user = start.uid.map_or("a user other than root".into(), |uid| format!("UID {uid}"));
    let by_group =
        start.cure(problem).first().and_then(|cause| cause.advice().filter(|_| cause.field_name() == "fsGroup"));
    let help = by_group.unwrap_or(
        "give the volume's files mode 0444, or set an `fsGroup`, which applies to the pod's claims too".into(),
    );
    let route = start.slot.route().to("volumeMounts").to(*mount);
    let finding = shared::finding(&RULE, judged, start, problem, &route, &help);
    let files = judged.workload.pod_place(&judged.pod.launches.volume(*volume)?.route());
    Some(
        finding
            .label(format!("runs as {user}, with no `fsGroup`"))
            .related(files, format!("the file is root's, with mode {mode:04o}")),
    )
}
