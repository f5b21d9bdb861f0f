//! A container may not listen on a port that it declares.

use clearance_node::start::{ContainerStart, StartProblem};

use super::shared;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "port-not-bindable",
    severity: Severity::Warning,
    properties: &[Property::AfterStart],
    summary: "A container may not listen on a port that it declares",
    explanation: "\
Listening on a port below 1024 needs `NET_BIND_SERVICE`. A non-root process gets that only if its program has it as a
file capability; adding it in the manifest is not enough. containerd 2 opens those ports to every user, except with
`hostNetwork`. CRI-O and containerd 1 do not.
The sysctl `net.ipv4.ip_unprivileged_port_start` opens them for one pod, and every Pod Security level and SCC allows
it. If the image was not read, so that its file capabilities are unknown, the finding is a note.",
    flags: &["--runtime", "cri-o"],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: web
      image: web
      ports: [{containerPort: 80}]
      securityContext: {capabilities: {drop: [ALL]}}
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext:
    sysctls: [{name: net.ipv4.ip_unprivileged_port_start, value: "80"}]
  containers:
    - name: web
      image: web
      ports: [{containerPort: 80}]
      securityContext: {capabilities: {drop: [ALL]}}
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let mut ports = judged.pod.containers().flat_map(|(_, container)| &container.ports);
    if !ports.any(|port| port.container_port < 1024) && judged.pod.spec.security_context.sysctls.is_empty() {
        return Vec::new();
    }
    shared::starts(judged).filter(|start| start.stop.is_none()).filter_map(|start| finding(judged, &start)).collect()
}

fn finding(judged: &Judged<'_>, start: &ContainerStart<'_>) -> Option<Finding> {
    let certain = start.closed_ports().min_by_key(|(_, number)| *number);
    let ports = start.container.ports.iter().map(|port| port.container_port).enumerate();
    let likely =
        ports.filter(|(_, number)| start.uid > Some(0) && start.files().is_none() && start.can_bind(*number).is_none());
    let (index, number) = certain.or_else(|| likely.min_by_key(|(_, number)| *number))?;
    let route = start.slot.route().to("ports").to(index).to("containerPort");
    let manifest = match (judged.pod.spec.host_network, start.uid) {
        (false, _) => format!("set the pod's sysctl `net.ipv4.ip_unprivileged_port_start` to \"{number}\""),
        (true, Some(0)) => "put `NET_BIND_SERVICE` into `capabilities.add`".into(),
        (true, _) => "keep `NET_BIND_SERVICE`, and give the program that file capability".into(),
    };
    let help = &format!("{manifest}; or in the image, listen on port 1024 or above");
    let mut finding = shared::finding(&RULE, judged, start, &StartProblem::Port { index, number }, &route, help)
        .label("needs `NET_BIND_SERVICE`, which the process does not hold");
    finding.notes.extend(judged.view.runtime_assumption());
    Some(match certain {
        Some(_) => finding,
        None => finding.severity(Severity::Note).note(shared::UNLESS_FILE),
    })
}
