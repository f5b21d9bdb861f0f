//! Two workloads apply different groups to one volume.

use clearance_node::ownership::PodVolume;
use foldhash::HashMap;

use super::evidence;
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::{Judged, Survey},
};

pub static RULE: Rule = Rule {
    name: "fsgroup-conflict",
    severity: Severity::Warning,
    properties: &[],
    summary: "Two workloads fight over one volume with different `fsGroup`s",
    explanation: "\
Whenever a pod starts, the kubelet gives all the files to that pod's `fsGroup`, and so takes them from the other
workload's group. `OnRootMismatch` does not help, because the volume's root folder can match only one of the groups.
Give both workloads the same group, or use `supplementalGroups`.",
    flags: &[],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: writer}
spec:
  securityContext: {fsGroup: 1000}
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
  securityContext: {fsGroup: 2000}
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
  securityContext: {fsGroup: 1000}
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
  securityContext: {fsGroup: 1000}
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

struct Walker<'s, 'c> {
    judged: &'s Judged<'c>,
    volume: &'s PodVolume<'c>,
    group: i64,
}

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    // Workloads that are only facts come first, so the finding falls on the one under review.
    let mut first_walkers = HashMap::default();
    let mut findings = Vec::new();
    for judged in &survey.judged {
        let Some(group) = evidence::admitted_group(judged) else { continue };
        for volume in judged.volumes.iter().filter(|volume| volume.ownership.walks()) {
            let Some(identity) = volume.identity(judged.workload.namespace()) else { continue };
            let first = first_walkers.entry(identity).or_insert(Walker { judged, volume, group });
            // Namesakes are alternative installs, and never run side by side.
            if first.group != group && first.judged.workload.full_name() != judged.workload.full_name() {
                findings.push(finding(&Walker { judged, volume, group }, first));
            }
        }
    }
    findings
}

fn finding(this: &Walker<'_, '_>, other: &Walker<'_, '_>) -> Finding {
    let rival = other.judged.workload;
    let message = format!("{} applies another `fsGroup` to {}", rival.full_name(), evidence::subject(this.volume));
    let finding = Finding::new(&RULE, this.judged.workload, evidence::group_route(this.judged), message)
        .label(format!("gives the files to group {}", this.group))
        .related(rival.place(evidence::group_route(other.judged)), format!("gives them to group {}", other.group))
        .help(format!("use group {} in both, or `supplementalGroups`, which changes no file", other.group));
    other.volume.assumptions().into_iter().fold(finding, Finding::note)
}
