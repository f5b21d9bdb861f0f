//! A container escapes SELinux where a confined type would do.

use clearance_model::selinux::{CONFINED_TYPES, CONTAINER, Remedy};
use clearance_node::{
    ownership::Storage,
    selinux,
    selinux::{HostAccess, ProcessLabel},
};

use super::shared;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "selinux-needless-privilege",
    severity: Severity::Warning,
    properties: &[Property::LeftToPeople],
    summary: "`privileged` or `spc_t` where a confined type is enough",
    explanation: "\
`privileged: true` and `spc_t` are the usual answers to a denial, and they switch SELinux off for the container. Log
collectors and device plugins have types of their own, which allow their host paths and little else.

Nothing is reported if something else explains the privilege: a host device, a host namespace, bidirectional mount
propagation, or a claim that `spc_t` saves from being relabelled.",
    flags: &["--selinux"],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: logs}
spec:
  containers:
    - name: app
      image: app
      securityContext: {privileged: true}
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
    shared::by_container(judged).filter_map(|accesses| finding(judged, accesses)).collect()
}

fn finding(judged: &Judged<'_>, accesses: &[HostAccess<'_>]) -> Option<Finding> {
    let (policy, pod) = (selinux::policy(judged.view), &judged.workload.pod);
    let first = accesses.first().filter(|first| !first.process.is_confined())?;
    let (slot, container) = (first.mount.slot, first.mount.container);
    let is_privileged = container.security_context.is_privileged();

    let mut without_privilege = container.clone();
    without_privilege.security_context.privileged = None;
    let explained = ProcessLabel::on(judged.view, pod, &without_privilege).unconfined_by.is_some()
        || judged
            .volumes
            .iter()
            .any(|volume| volume.binding.is_some() && !matches!(volume.storage, Storage::HostPath(_)))
        || container.volume_mounts.iter().any(|mount| mount.mount_propagation == "Bidirectional")
        || accesses.iter().any(|access| access.target.is_device_folder())
        || (is_privileged && accesses.iter().any(|access| access.target.path.starts_with("/dev")));
    if explained {
        return None;
    }
    let needed: Vec<_> = accesses.iter().flat_map(HostAccess::accesses).collect();
    let enough =
        [CONTAINER].into_iter().chain(CONFINED_TYPES).find(|name| policy.allows(name, &needed) == Some(true))?;
    // If SELinux was never in the way, `privileged` is there for something that no mount shows.
    if is_privileged && enough == CONTAINER {
        return None;
    }
    let (route, escape) = match &container.security_context.se_linux_options {
        _ if is_privileged => (slot.context("privileged"), "privileged"),
        Some(options) if !options.r#type.is_empty() => (slot.context("seLinuxOptions").to("type"), "spc_t"),
        _ => (clearance_model::pod::pod_context("seLinuxOptions").to("type"), "spc_t"),
    };
    let message = format!("`{enough}` is enough for the host paths of container `{}`", container.name);
    let risk = "the container may rely on its privilege for more than its host paths";
    let finding = Finding::new(&RULE, judged.workload, judged.workload.pod_route(&route), message)
        .label("switches SELinux off for the container")
        .help(format!("set `seLinuxOptions.type: {enough}` in place of `{escape}`"))
        .fix(shared::set_type(judged, first, enough, Some(risk)));
    let caveats = Remedy::UseType(enough).caveats().into_iter().filter(|_| enough != CONTAINER);
    let assumptions = accesses.iter().flat_map(HostAccess::assumptions);
    Some(caveats.chain(assumptions).chain([selinux::basis()]).fold(finding, Finding::note))
}
