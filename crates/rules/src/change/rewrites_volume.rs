//! A change makes the kubelet start rewriting a volume.

use clearance_model::route;
use clearance_node::ownership::{PodVolume, Reason};

use crate::{
    change::counterparts,
    finding::{Check, Finding, Rule, Severity},
    survey::{Judged, Survey},
};

pub static RULE: Rule = Rule {
    name: "change-rewrites-volume",
    severity: Severity::Warning,
    properties: &[],
    summary: "A change makes the kubelet start rewriting a volume",
    explanation: "\
`check --against` reports a volume whose files the kubelet left alone before the change, and will now give the pod's
`fsGroup`. A new `fsGroupPolicy`, driver or StorageClass can cause this for workloads that the change does not touch.
If such a workload is only a fact, the finding points at the storage object. To see the finding, change the good
example to the bad one.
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
        let walked =
            new.volumes.iter().filter(|volume| volume.ownership.walks() && !matches!(volume.reason, Reason::PodLocal));
        for volume in walked {
            let was = old.and_then(|old| old.volumes.iter().find(|earlier| earlier.name == volume.name));
            let Some(was) = was.filter(|was| !was.ownership.walks()) else { continue };
            let files = format!("the group of every file on volume `{}` of {}", volume.name, new.title());
            let finding = match was.reason {
                Reason::Missing(missing) => {
                    at_cause(new, volume, format!("the kubelet will change {files}")).map(|finding| {
                        finding.note(format!("whether it did before is unknown: before the change, {missing}"))
                    })
                }
                _ => at_cause(new, volume, format!("the kubelet starts to change {files}")),
            };
            findings.extend(finding.map(|finding| finding.help(HELP)));
        }
    }
    findings
}

const HELP: &str =
    "use `supplementalGroups` in place of `fsGroup`; `clearance volumes preview` shows what would change";

/// A finding at the workload or, if that is only a fact, at the part of its storage that is under review.
fn at_cause(judged: &Judged<'_>, volume: &PodVolume<'_>, message: String) -> Option<Finding> {
    let (workload, binding) = (judged.workload, volume.binding.as_deref().copied().unwrap_or_default());
    if judged.is_reported() {
        return Some(Finding::new(&RULE, workload, volume.route(workload), message));
    }
    let driver = volume.storage.driver().and_then(|driver| driver.object);
    let candidates = [
        driver.map(|driver| Finding::new(&RULE, driver, route!["spec", "fsGroupPolicy"], &message)),
        binding.volume.map(|bound| Finding::new(&RULE, bound, route!["spec"], &message)),
        binding.class.map(|class| Finding::new(&RULE, class, route!["provisioner"], &message)),
        binding.claim.map(|claim| Finding::new(&RULE, claim, route!["spec"], &message)),
    ];
    let finding =
        candidates.into_iter().flatten().find(|finding| judged.view.is_reported(finding.label.place.origin))?;
    Some(finding.related(workload.place(volume.route(workload)), format!("in namespace `{}`", workload.namespace())))
}
