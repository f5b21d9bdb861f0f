//! A change makes the kubelet start rewriting a volume.

use crate::{
    finding::{Finding, Severity},
    gates::ownership::{Ownership, Reason},
    rules::change::counterparts,
    rules::{Check, Rule},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "change-rewrites-volume",
    severity: Severity::Warning,
    summary: "A change makes the kubelet start rewriting a volume",
    explanation: "\
Reported by `check --against`, here for a change from the good example to the bad one. The kubelet left the volume's
files alone, and will now change their group. A new `fsGroupPolicy`, driver or class does this to workloads that the
change does not touch.
",
    flags: &[],
    bad: "
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: files.example}
spec: {fsGroupPolicy: File}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext: {fsGroup: 2000}
  volumes: [{name: data, csi: {driver: files.example}}]
  containers: [{name: web, image: web, volumeMounts: [{name: data, mountPath: /data}]}]
",
    good: "
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: files.example}
spec: {fsGroupPolicy: None}
---
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  securityContext: {fsGroup: 2000}
  volumes: [{name: data, csi: {driver: files.example}}]
  containers: [{name: web, image: web, volumeMounts: [{name: data, mountPath: /data}]}]
",
    check: Check::Change(check),
};

fn check(before: &Survey<'_>, after: &Survey<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (old, new) in counterparts(before, after) {
        for volume in
            new.volumes.iter().filter(|volume| volume.ownership.walks() && !matches!(volume.reason, Reason::PodLocal))
        {
            let was = old.and_then(|old| old.volumes.iter().find(|earlier| earlier.name == volume.name));
            if was.is_some_and(|was| matches!(was.ownership, Ownership::None | Ownership::Delegated)) {
                let message = format!(
                    "the kubelet starts to change the group of every file on volume `{}` of {}",
                    volume.name,
                    new.title()
                );
                let finding = Finding::new(&RULE, new.workload, volume.route(new.workload), message);
                findings.push(finding.help("use `supplementalGroups` in place of `fsGroup`; `clearance volumes preview` shows what would change"));
            }
        }
    }
    findings
}
