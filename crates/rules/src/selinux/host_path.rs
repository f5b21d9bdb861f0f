//! SELinux will deny a container the host path that it mounts.

use clearance_model::{
    cause::Cause,
    selinux::{NeededAccess, Obstacle, Remedy},
    wording::shell_word,
};
use clearance_node::{selinux, selinux::HostAccess};

use super::shared;
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Judged,
    trial,
};

pub static RULE: Rule = Rule {
    name: "selinux-host-path",
    severity: Severity::Error,
    properties: &[],
    summary: "SELinux will deny access to a `hostPath`",
    explanation: "\
A `hostPath` is never relabelled, so it keeps the SELinux type that it has on the node, and `container_t` may use few
of those types. Admission does not check this: the pod starts, and then gets `Permission denied`, even as root.
Connecting to a socket needs two permissions: `write` on the file, and `connectto` on the process that listens.
The finding names the narrowest cure that covers all of the container's host paths. It is only a warning in three
cases: only writing is denied, and the container may never write; the path's type is assumed; or admission refuses the
pod anyway. Labels that a MachineConfig among the facts sets are taken into account.",
    flags: &["--selinux"],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: logs}
spec:
  containers:
    - name: app
      image: app
      volumeMounts: [{name: data, mountPath: /logs, readOnly: true}]
  volumes: [{name: data, hostPath: {path: /var/log/pods}}]
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: logs}
spec:
  containers:
    - name: app
      image: app
      securityContext: {seLinuxOptions: {type: container_logreader_t}}
      volumeMounts: [{name: data, mountPath: /logs, readOnly: true}]
  volumes: [{name: data, hostPath: {path: /var/log/pods}}]
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let policy = selinux::policy(judged.view);
    let mut findings = Vec::new();
    for accesses in shared::by_container(judged) {
        let denials: Vec<_> = accesses.iter().filter_map(|access| Some((access, Denied::of(access)?))).collect();
        if denials.is_empty() {
            continue;
        }
        // A write that the container may never try must not decide the cure of a certain denial.
        let needs: Vec<NeededAccess<'_>> = (accesses.iter())
            .flat_map(|access| {
                let is_doubtful = Denied::of(access) == Some(Denied::Write);
                access.needs(policy).filter(move |need| !is_doubtful || need.obstacle == Obstacle::None)
            })
            .collect();
        let for_container = policy.remedy(&needs);
        for (access, denied) in denials {
            let own = || policy.remedy(&access.needs(policy).collect::<Vec<_>>());
            let remedy = if denied == Denied::Write { own() } else { for_container };
            findings.push(finding(judged, access, denied, remedy.unwrap_or(Remedy::CustomModule)));
        }
    }
    findings
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Denied {
    Connect,
    Read,
    Write,
}

impl Denied {
    fn of(access: &HostAccess<'_>) -> Option<Self> {
        match (access.connect, access.read, access.write) {
            (Some(false), ..) => Some(Self::Connect),
            _ if access.is_for_socket() || access.target.is_device_folder() => None,
            (_, Some(false), _) => Some(Self::Read),
            (.., Some(false)) if !access.read_only => Some(Self::Write),
            _ => None,
        }
    }
}

fn finding(judged: &Judged<'_>, access: &HostAccess<'_>, denied: Denied, remedy: Remedy) -> Finding {
    let (domain, target) = (&access.process.domain, &access.target);
    let (action, label) = match (denied, &target.socket) {
        (Denied::Connect, Some(socket)) => (
            format!("connecting to `{}`", socket.path),
            format!(
                "`{domain}` needs `write` on `{}` and `connectto` on the listener, `{}`",
                socket.label, socket.listener
            ),
        ),
        (Denied::Write, _) => {
            (format!("writing to `{}`", target.path), format!("`{domain}` may only read `{}`", target.label))
        }
        _ => (format!("access to `{}`", target.path), format!("`{domain}` may not read `{}`", target.label)),
    };
    let message = format!("SELinux will deny container `{}` {action}", access.mount.container.name);
    let help = match remedy {
        Remedy::UseType(name) => {
            let cause = Cause::set(access.mount.slot.context("seLinuxOptions").to("type"), name, None);
            trial::with_grant(judged, &[cause], format!("set `seLinuxOptions.type: {name}` on the container"))
        }
        Remedy::Boolean(name) => format!("run `setsebool -P {name} on` on the nodes"),
        Remedy::Relabel => format!("run `chcon -R -t container_file_t {}` on the nodes", shell_word(&target.path)),
        _ => "no shipped type covers all of the container's host paths: `clearance selinux module` writes one".into(),
    };
    let route = judged.workload.pod_route(&access.mount.route());
    let finding = Finding::new(&RULE, judged.workload, route, message).label(label);
    let finding = match (denied, remedy) {
        (Denied::Write, _) => {
            finding.severity(Severity::Warning).help(format!("set `readOnly: true` if it only reads; otherwise {help}"))
        }
        (_, Remedy::UseType(name)) => finding.help(help).fix(shared::set_type(judged, access, name, None)),
        _ => finding.help(help),
    };
    let finding = match judged.trace.passes_security() {
        Some(false) => finding
            .severity(Severity::Warning)
            .note("admission refuses the pod; this denial follows once it is admitted"),
        _ if target.assumed_from.is_some() && denied != Denied::Connect => finding.severity(Severity::Warning),
        _ => finding,
    };
    let notes = remedy.caveats().into_iter().chain(access.assumptions()).chain([selinux::basis()]);
    notes.fold(finding, Finding::note)
}
