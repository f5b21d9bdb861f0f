//! An `fsGroup` is ignored on a volume that only root can write to.

use clearance_model::{selinux::is_of_node, volume::HostPath};
use clearance_node::{
    ownership::{PodVolume, Reason, Storage, mounts},
    start::{self, ContainerStart},
};
use foldhash::{HashMap, HashSet};

use super::evidence;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "volume-not-writable",
    severity: Severity::Warning,
    properties: &[Property::AfterStart],
    summary: "`fsGroup` is ignored on a new volume, which only root can then write to",
    explanation: "\
A newly formatted disk belongs to root with mode 0755, and so does a folder that the kubelet creates for a `hostPath`.
If the kubelet does not apply `fsGroup` to that volume, a non-root container starts, but cannot write there.
Nothing is reported if the input does not show the volume's mode, as for a network share. Nor is it if a container
that may run as root mounts the volume too, since that container may change the permissions.",
    flags: &[],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: db}
spec:
  securityContext: {runAsUser: 1000, fsGroup: 1000}
  containers:
    - name: db
      image: db
      volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, hostPath: {path: /srv/db, type: DirectoryOrCreate}}]
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: db}
spec:
  securityContext: {runAsUser: 1000, fsGroup: 1000}
  containers:
    - name: db
      image: db
      volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let cures = judged.volumes.iter().filter_map(|volume| Some((volume.name, (volume, cure(volume)?))));
    let mut closed: HashMap<_, _> = cures.collect();
    if closed.is_empty() || !judged.trace.passes_scc() {
        return Vec::new();
    }
    let non_root = judged.pod.spec.security_context.run_as_non_root;
    let is_user = |start: &ContainerStart<'_>| {
        start.uid.map_or(start.container.security_context.run_as_non_root.or(non_root) == Some(true), |uid| uid != 0)
    };
    let starts = start::containers(judged.view, judged.workload, &judged.pod);
    let users: HashSet<_> = starts.filter(is_user).map(|start| &start.container.name).collect();
    let writers = || mounts(&judged.pod).filter(|entry| !entry.mount.read_only);
    writers()
        .filter(|entry| !users.contains(&entry.container.name))
        .for_each(|entry| _ = closed.remove(entry.mount.name.as_str()));
    let findings = writers().filter_map(|entry| {
        let (volume, help) = closed.remove(entry.mount.name.as_str())?;
        let message =
            format!("container `{}` will be unable to write to {}", entry.container.name, evidence::subject(volume));
        let finding = Finding::new(&RULE, judged.workload, judged.workload.pod_route(&entry.route()), message);
        let finding = finding.label(format!("`fsGroup` is not applied: {}", volume.reason)).help(help);
        Some(
            evidence::with_storage(finding, judged, volume)
                .note("assumed: the volume is new, and so belongs to root with mode 0755"),
        )
    });
    findings.collect()
}

/// `None` unless the volume ignores the `fsGroup`, and starts out as root's.
pub(super) fn cure(volume: &PodVolume<'_>) -> Option<String> {
    let is_new = volume.binding.as_ref().is_some_and(|binding| binding.volume.is_none());
    match (volume.storage, volume.reason) {
        (Storage::HostPath(HostPath { path, r#type }), Reason::PluginIgnores)
            if r#type == "DirectoryOrCreate" && volume.binding.is_none() && is_for_data(path) =>
        {
            Some(format!("use a claim, or give `{path}` to the pod's user or group on each node"))
        }
        (Storage::Csi(csi), reason) if is_new && csi.is_disk() => {
            let policy = format!("`fsGroupPolicy: File` on CSIDriver `{}`", csi.driver.name);
            match reason {
                Reason::NoFsType => {
                    Some(format!("set `csi.storage.k8s.io/fstype` in the class's `parameters`, or {policy}"))
                }
                Reason::OnePod => Some(format!("make the claim ReadWriteOnce, or set {policy}")),
                Reason::PolicyNone => Some(format!("set {policy}")),
                _ => None,
            }
        }
        _ => None,
    }
}

/// A folder of the system is mounted to be looked at, and is seldom new.
fn is_for_data(path: &str) -> bool {
    let of_system = ["/dev/", "/etc/", "/proc/", "/run/", "/sys/", "/usr/", "/var/run/"];
    !is_of_node(path) && !of_system.iter().any(|start| path.starts_with(start))
}
