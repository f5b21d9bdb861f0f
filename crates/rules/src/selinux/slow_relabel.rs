//! A large volume is relabelled whenever a pod starts.

use clearance_node::selinux::Labelling;

use super::shared;
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "selinux-slow-relabel",
    severity: Severity::Warning,
    properties: &[],
    summary: "A large volume is relabelled file by file on each start",
    explanation: "\
The runtime sets the SELinux label of every file before the container starts, and times out on a volume with many
files. `fsGroupChangePolicy` has no effect on this. A volume counts as large from the size `volumes.large` in
`.clearance.yaml`, 100Gi by default.
The kubelet sets the label with a mount option instead if the CSIDriver has `seLinuxMount: true`, the pod sets its
level, and `seLinuxChangePolicy` is not `Recursive`. Before Kubernetes 1.37 the claim must also be ReadWriteOncePod.",
    flags: &["--selinux"],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: reports}
spec:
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
spec: {accessModes: [ReadWriteOncePod], storageClassName: main, resources: {requests: {storage: 2Ti}}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: main}
provisioner: ebs.csi.aws.com
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: ebs.csi.aws.com}
spec: {fsGroupPolicy: File, seLinuxMount: true}
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: reports}
spec:
  securityContext: {seLinuxOptions: {level: "s0:c1,c2"}}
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
spec: {accessModes: [ReadWriteOncePod], storageClassName: main, resources: {requests: {storage: 2Ti}}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: main}
provisioner: ebs.csi.aws.com
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: ebs.csi.aws.com}
spec: {fsGroupPolicy: File, seLinuxMount: true}
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let findings = shared::labelled_volumes(judged).into_iter().filter_map(|used| {
        let size = used.volume.binding.as_ref()?.size();
        if used.labelling != Labelling::FileByFile
            || used.volume.is_ephemeral()
            || size < judged.view.settings.volumes.large
        {
            return None;
        }
        let extent = if used.parts.contains(&"") { "all" } else { "the mounted folders" };
        let message =
            format!("the runtime will relabel {extent} of volume `{}`, {size}, on every start", used.volume.name);
        let finding = Finding::new(&RULE, judged.workload, used.volume.route(judged.workload), message)
            .label(format!("{} has SELinux labels", used.volume.storage))
            .help(
                "let the kubelet use a mount option: that needs `seLinuxOptions.level`, a CSIDriver with \
                 `seLinuxMount: true`, no `seLinuxChangePolicy: Recursive` and, before 1.37, a ReadWriteOncePod claim",
            );
        Some(match used.volume.storage.driver().filter(|driver| driver.object.is_none()) {
            Some(driver) => finding
                .note(format!("assumed: CSIDriver `{}`, which is not in the input, lacks `seLinuxMount`", driver.name)),
            None => finding,
        })
    });
    findings.collect()
}
