//! An `fsGroup` meets a shared claim whose storage the input does not show.

use clearance_node::ownership::Ownership;

use super::evidence;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "fsgroup-unknown-storage",
    severity: Severity::Warning,
    properties: &[Property::InWebhook],
    summary: "`fsGroup` may rewrite a shared volume, and the input cannot decide it",
    explanation: "\
Whether the kubelet changes the files depends on the volume, class or driver behind the claim. Add that object with
`--with`, or describe the driver under `volumes.drivers` in `.clearance.yaml`.",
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
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec: {accessModes: [ReadWriteMany], storageClassName: main, resources: {requests: {storage: 10Gi}}}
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
  volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec: {accessModes: [ReadWriteMany], storageClassName: main, resources: {requests: {storage: 10Gi}}}
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let undecided = (judged.volumes.iter())
        .filter(|volume| volume.ownership == Ownership::Unknown && volume.is_shared() && !volume.read_only);
    let findings = undecided.map(|volume| {
        let message = format!("`fsGroup` may change every file on {}", evidence::subject(volume));
        Finding::new(&RULE, judged.workload, volume.route(judged.workload), message)
            .label(volume.reason.to_string())
            .help("pass the cluster's PersistentVolumes, StorageClasses and CSIDrivers with `--with`")
    });
    findings.collect()
}
