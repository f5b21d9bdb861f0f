//! A container adds a capability that its process will not hold.

use clearance_cluster::Runtime;
use clearance_node::start::ContainerStart;

use super::shared;
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "capability-without-effect",
    severity: Severity::Warning,
    properties: &[],
    summary: "An added capability never reaches the process",
    explanation: "\
Kubernetes sets no ambient capabilities, so a non-root process gets an added capability only if its program has it as
a file capability (`setcap`). If the image was not read, so that its file capabilities are unknown, the finding is a
note. containerd also ignores a name that starts with `CAP_`: write `NET_ADMIN`, not `CAP_NET_ADMIN`.
`NET_BIND_SERVICE` is left to `port-not-bindable`, since many manifests add it just in case.",
    flags: &[],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: web
      image: web
      securityContext:
        runAsUser: 1000
        capabilities: {add: [NET_ADMIN]}
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: web
      image: web
      securityContext:
        runAsUser: 0
        capabilities: {add: [NET_ADMIN]}
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    if judged.workload.pod.containers().all(|(_, container)| container.security_context.capabilities.add.is_empty()) {
        return findings;
    }
    for start in shared::starts(judged).filter(|start| start.is_written() && start.stop.is_none()) {
        let written = judged.workload.pod.container(start.slot).map(|one| &one.security_context.capabilities.add);
        let added = written.into_iter().flatten().enumerate();
        findings.extend(added.filter_map(|(index, name)| finding(judged, &start, index, name)));
    }
    findings
}

fn finding(judged: &Judged<'_>, start: &ContainerStart<'_>, index: usize, name: &str) -> Option<Finding> {
    let capability = Runtime::CriO.capability(name).filter(|_| !name.ends_with("NET_BIND_SERVICE"))?;
    let plain = capability.names().next()?;
    let route = judged.workload.pod_route(&start.slot.context("capabilities").to("add").to(index));
    let message = format!("adding `{name}` has no effect in container `{}`", start.container.name);
    let mut finding = Finding::new(&RULE, judged.workload, route, message);
    let context = &start.container.security_context;
    if judged.view.runtime().capability(name).is_none() && !context.is_privileged() {
        finding.notes.extend(judged.view.runtime_assumption());
        return Some(finding.label("containerd adds the `CAP_` prefix itself").help(format!("write `{plain}`")));
    }
    let uid = start.uid.filter(|uid| *uid != 0)?;
    let held = [start.capabilities, start.gainable()].into_iter().flatten();
    if held.into_iter().any(|held| held.overlaps(capability)) {
        return None;
    }
    let finding = finding.label(format!("UID {uid} gets only the program's file capabilities")).help(format!(
        "remove it, or run as root with `drop: [ALL]`; or in the Dockerfile: RUN setcap cap_{}=ep PROGRAM",
        plain.to_lowercase()
    ));
    Some(match start.files() {
        None => finding.severity(Severity::Note).note(shared::UNLESS_FILE),
        Some(files) if files.has_set_id && context.allow_privilege_escalation != Some(false) => {
            finding.note("a set-user-ID program of the image, such as sudo, could still gain it")
        }
        Some(_) => finding,
    })
}
