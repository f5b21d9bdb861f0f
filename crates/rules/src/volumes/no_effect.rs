//! An `fsGroup` that does not do what it was written for.

use clearance_model::{
    pod::TOKEN_VOLUME,
    version::KubeVersion,
    volume::{Volume, VolumeSource},
};
use clearance_node::ownership::{Ownership, PodVolume, Reason, Storage};

use super::{evidence, not_writable};
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "fsgroup-no-effect",
    severity: Severity::Note,
    properties: &[],
    summary: "An `fsGroup` has no effect on the volumes that it seems to be meant for",
    explanation: "\
In-tree NFS and some CSI drivers ignore `fsGroup`, so it makes nothing writable. But if the volume later moves to a
driver that honours it, such as `nfs.csi.k8s.io`, the kubelet starts to change every file.
Before Kubernetes 1.19, a non-root process also needed an `fsGroup` to read a projected token, such as one for cloud
IAM. From 1.19 it does not.
`supplementalGroups` gives the process the same group, and never changes a file. It does not make the volume writable
either: the owner of the storage must give the group access to the files.",
    flags: &[],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: reports}
spec:
  securityContext: {fsGroup: 2000}
  containers:
    - name: app
      image: app
      volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, nfs: {server: files, path: /team}}]
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: reports}
spec:
  securityContext: {supplementalGroups: [2000]}
  containers:
    - name: app
      image: app
      volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, nfs: {server: files, path: /team}}]
"#,
    check: Check::Workload(check),
};

const TOKENS_READABLE: KubeVersion = KubeVersion(19);

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let Some(group) = evidence::written_group(judged) else { return Vec::new() };
    let may_serve = |volume: &PodVolume<'_>| volume.storage.is_persistent() && volume.ownership != Ownership::None;
    if judged.volumes.iter().any(may_serve) {
        return Vec::new();
    }
    let start = |message: String| Finding::new(&RULE, judged.workload, evidence::group_route(judged), message);
    let own = || judged.workload.pod.spec.volumes.iter().filter(|volume| !volume.name.starts_with(TOKEN_VOLUME));
    let ignoring = judged.volumes.iter().find(|volume| ignores_group(volume));
    let serves_token = judged.view.kube_version >= TOKENS_READABLE && own().next().is_some() && own().all(is_token);
    let needs_it =
        || judged.pod.launches.volumes.iter().any(|volume| volume.is_private()) || evidence::refill(judged).is_some();
    let finding = match ignoring {
        Some(volume) => {
            let finding = start(format!("`fsGroup` does nothing to {}", evidence::subject(volume)));
            let help = not_writable::cure(volume).unwrap_or_else(|| {
                format!("if the pod must write there, give the files to group {group} on the storage itself")
            });
            evidence::with_storage(finding.label(volume.reason.to_string()), judged, volume).help(help)
        }
        None if serves_token && !needs_it() => start("`fsGroup` applies only to a projected token".into())
            .label("not needed since Kubernetes 1.19")
            .help(format!("use `supplementalGroups: [{group}]`, which stays harmless if the pod gets a claim"))
            .fix(evidence::swap_for_supplemental_group(judged, None)),
        None => return Vec::new(),
    };
    vec![finding]
}

/// Host paths and inline CSI volumes mostly hold a system's files or secrets, for which nobody sets an `fsGroup`.
fn ignores_group(volume: &PodVolume<'_>) -> bool {
    matches!(
        volume.reason,
        Reason::PluginIgnores | Reason::PolicyNone | Reason::NoFsType | Reason::ManyNodes | Reason::OnePod
    ) && (volume.binding.is_some() || matches!(volume.storage, Storage::InTree(_)))
}

fn is_token(volume: &Volume) -> bool {
    let VolumeSource::Projected(sources) = &volume.source else { return false };
    !sources.is_empty() && sources.iter().all(|source| source.service_account_token.is_some())
}
