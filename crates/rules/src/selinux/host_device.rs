//! A host device that no SELinux type can open.

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "selinux-host-device",
    severity: Severity::Note,
    properties: &[],
    summary: "A container cannot open a device that is mounted with `hostPath`",
    explanation: "\
A `hostPath` puts the device node into the container, but does not add it to the container's device cgroup. Opening it
fails with `Operation not permitted` whatever SELinux allows, and leaves no denial in the audit log.
Request the device from a device plugin or as a resource claim. If the container only checks that the device exists,
as a device plugin does, the `hostPath` is enough.",
    flags: &["--selinux"],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: vm}
spec:
  containers:
    - name: app
      image: app
      volumeMounts: [{name: data, mountPath: /dev/kvm}]
  volumes: [{name: data, hostPath: {path: /dev/kvm, type: CharDevice}}]
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: vm}
spec:
  containers:
    - name: app
      image: app
      resources: {limits: {devices.kubevirt.io/kvm: 1}}
"#,
    check: Check::Workload(check),
};

/// The runtime lets every container open these.
const DEFAULT_DEVICES: [&str; 6] = ["/dev/full", "/dev/null", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"];

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let closed = judged.selinux.iter().flatten().filter(|access| {
        (access.target.is_device() || access.target.is_device_folder())
            && !access.mount.container.security_context.is_privileged()
            && !DEFAULT_DEVICES.contains(&access.target.path.as_str())
    });
    let findings = closed.map(|access| {
        let (name, path) = (&access.mount.container.name, &access.target.path);
        let devices = if access.target.is_device() { "it" } else { "the devices there" };
        let message = format!("container `{name}` can see `{path}`, and cannot open {devices}");
        Finding::new(&RULE, judged.workload, judged.workload.pod_route(&access.mount.route()), message)
            .label("the device cgroup forbids it, whatever SELinux allows")
            .help("if it opens the device, request the device from a device plugin or as a resource claim")
    });
    findings.collect()
}
