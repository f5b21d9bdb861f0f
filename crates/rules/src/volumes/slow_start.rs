//! A large volume is walked whenever a pod starts.

use clearance_model::{
    data::volume_features::CHANGE_POLICY,
    edit::{Change, Edit, Fix},
    pod::pod_context,
};
use clearance_node::ownership::Ownership;
use serde_json::json;

use super::evidence;
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "fsgroup-slow-start",
    severity: Severity::Warning,
    properties: &[],
    summary: "The kubelet applies `fsGroup` to every file of a large volume on every start",
    explanation: "\
The pod does not start until the kubelet has visited every file, which takes minutes or hours on a full volume. A
volume counts as large from the size `volumes.large` in `.clearance.yaml`, 100Gi by default.
With `fsGroupChangePolicy: OnRootMismatch` the kubelet changes the files once, and afterwards checks only the volume's
root folder.",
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
spec: {accessModes: [ReadWriteOnce], storageClassName: main, resources: {requests: {storage: 2Ti}}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: main}
provisioner: ebs.csi.aws.com
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: reports}
spec:
  securityContext: {fsGroup: 2000, fsGroupChangePolicy: OnRootMismatch}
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
spec: {accessModes: [ReadWriteOnce], storageClassName: main, resources: {requests: {storage: 2Ti}}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: main}
provisioner: ebs.csi.aws.com
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    // An ephemeral volume starts empty, and a shared one has a rule of its own.
    let walked = (judged.volumes.iter())
        .filter(|volume| volume.ownership == Ownership::Recursive && !volume.is_shared() && !volume.is_ephemeral())
        .filter(|volume| !volume.is_up_to_driver());
    let largest = walked.filter_map(|volume| Some((volume.binding.as_ref()?.size(), volume))).max_by_key(|pair| pair.0);
    let is_curable = |size| size >= judged.view.settings.volumes.large && judged.view.has(CHANGE_POLICY);
    let Some((size, volume)) = largest.filter(|(size, _)| is_curable(*size)) else {
        return Vec::new();
    };
    let message = format!("the kubelet will walk all of {}, {size}, on every start", evidence::subject(volume));
    let edit = Edit {
        place: judged.workload.pod_place(&pod_context("fsGroupChangePolicy")),
        change: Change::Set(json!("OnRootMismatch")),
    };
    let finding = Finding::new(&RULE, judged.workload, evidence::group_route(judged), message)
        .label(if evidence::written_group(judged).is_some() { "applied on each mount" } else { "gets an `fsGroup`" })
        .help("set `fsGroupChangePolicy: OnRootMismatch`, which still walks once")
        .fix(Fix { edits: vec![edit], risk: None });
    vec![evidence::with_storage(finding, judged, volume)]
}
