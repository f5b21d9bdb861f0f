//! Pods with different MCS levels use one volume.

use std::{collections::BTreeMap, ops::Bound};

use clearance_node::selinux::{Categories, Labelling};
use foldhash::HashMap;

use super::shared::{self, LabelledVolume};
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::{Judged, Survey},
};

pub static RULE: Rule = Rule {
    name: "selinux-level-conflict",
    severity: Severity::Warning,
    properties: &[],
    summary: "Pods with different MCS levels share a volume",
    explanation: "\
A volume that supports SELinux labels is relabelled to the level of the pod that started last, and the other pods are
then denied. If the label is set by a mount option instead, the second pod on a node does not start. A pod that sets
no level gets a random one, so even two replicas of one Deployment conflict. A privileged pod is never denied, but
still relabels the volume. A mount with a `subPath` relabels only that folder, so pods with separate `subPath`s do not
conflict.
Give every pod that uses the volume the same `seLinuxOptions.level`.",
    flags: &["--selinux"],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: writer}
spec:
  securityContext: {seLinuxOptions: {level: "s0:c1,c2"}}
  containers:
    - name: app
      image: app
      volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
---
apiVersion: v1
kind: Pod
metadata: {name: backup}
spec:
  securityContext: {seLinuxOptions: {level: "s0:c3,c4"}}
  containers:
    - name: app
      image: app
      volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec: {accessModes: [ReadWriteOnce], storageClassName: main, resources: {requests: {storage: 10Gi}}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: main}
provisioner: ebs.csi.aws.com
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: writer}
spec:
  securityContext: {seLinuxOptions: {level: "s0:c1,c2"}}
  containers:
    - name: app
      image: app
      volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
---
apiVersion: v1
kind: Pod
metadata: {name: backup}
spec:
  securityContext: {seLinuxOptions: {level: "s0:c2,c1"}}
  containers:
    - name: app
      image: app
      volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec: {accessModes: [ReadWriteOnce], storageClassName: main, resources: {requests: {storage: 10Gi}}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: main}
provisioner: ebs.csi.aws.com
"#,
    check: Check::Cluster(check),
};

/// A workload that labels a part of a volume: its level, and whether another one keeps it out.
type VolumeUser<'s, 'c> = (&'s Judged<'c>, Option<Categories>, bool);

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let mut first_users: HashMap<_, BTreeMap<String, VolumeUser<'_, '_>>> = HashMap::default();
    let mut findings = Vec::new();
    for judged in &survey.judged {
        for used in shared::labelled_volumes(judged).into_iter().filter(|used| !used.parts.is_empty()) {
            let Some(identity) = used.volume.identity(judged.workload.namespace()) else { continue };
            let level = used.process.level.as_deref().map(Categories::low);
            if level.is_none() {
                let is_replicated = judged.replicas > 1 || judged.workload.replicas.is_some_and(|count| count > 1);
                if is_replicated && used.minds_level() {
                    findings.push(finding(judged, &used, "its own replicas"));
                }
                // A dump holds a controller beside what it made, and those are not two users.
                if (is_replicated && used.minds_level()) || judged.workload.meta.controller().is_some() {
                    continue;
                }
            }
            let users = first_users.entry(identity).or_default();
            let parts: Vec<_> = used.parts.iter().map(|part| format!("/{part}/").replace("//", "/")).collect();
            let is_rival = |(first, first_level, first_minds): &&VolumeUser<'_, '_>| {
                let differs = level.is_none() || level != *first_level;
                differs
                    && (*first_minds || used.minds_level())
                    && first.workload.full_name() != judged.workload.full_name()
            };
            if let Some((first, ..)) = parts.iter().flat_map(|part| overlapping(users, part)).find(is_rival) {
                let (rival, place) = (first.workload.full_name(), first.workload.place(shared::level_route(first)));
                findings.push(finding(judged, &used, &rival.to_string()).related(place, "runs at another level"));
            }
            for part in parts {
                users.entry(part).or_insert((judged, level.clone(), used.minds_level()));
            }
        }
    }
    findings
}

/// The users of `part` and of the folders above it, and one of those below. Each part ends with a slash.
fn overlapping<'u, T>(users: &'u BTreeMap<String, T>, part: &'u str) -> impl Iterator<Item = &'u T> {
    let above = part.match_indices('/').filter_map(|(at, _)| users.get(&part[..=at]));
    let next = users.range::<str, _>((Bound::Excluded(part), Bound::Unbounded)).next();
    above.chain(next.filter(|(other, _)| other.starts_with(part)).map(|(_, user)| user))
}

fn finding(judged: &Judged<'_>, used: &LabelledVolume<'_, '_>, rival: &str) -> Finding {
    let message = format!("volume `{}` is shared with {rival}, at another MCS level", used.volume.name);
    Finding::new(&RULE, judged.workload, shared::level_route(judged), message)
        .label(
            used.process
                .level
                .as_ref()
                .map_or("each pod gets a random level".into(), |level| format!("runs at `{level}`")),
        )
        .note(match used.labelling {
            Labelling::FileByFile => "each pod that starts relabels the volume, and locks the others out",
            Labelling::MountOption => "the volume is mounted for one level, so the second pod on a node does not start",
        })
        .help("give all the pods that use the volume the same `seLinuxOptions.level`")
}
