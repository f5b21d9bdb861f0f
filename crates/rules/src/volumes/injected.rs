//! An `fsGroup` that admission adds reaches a volume that others use.

use clearance_model::security_policy::Ids;

use super::evidence;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "fsgroup-injected",
    severity: Severity::Error,
    properties: &[Property::InWebhook],
    summary: "Admission adds an `fsGroup` that rewrites a shared volume",
    explanation: "\
An SCC or PodSecurityPolicy whose `fsGroup` strategy is `MustRunAs`, such as OpenShift's default SCC, gives an
`fsGroup` to every pod that has none. A mutating policy or a webhook can do the same. So the manifest shows no
`fsGroup`, but the kubelet still changes the group of every file on the volume.
Make the volume read-only, set `fsGroupPolicy: None` on its CSIDriver, or run the pod under a policy whose `fsGroup`
strategy is `RunAsAny`. With `fsGroupChangePolicy: OnRootMismatch`, the files are still changed once.",
    flags: &["--platform", "openshift"],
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
spec: {accessModes: [ReadWriteMany], storageClassName: main, resources: {requests: {storage: 10Gi}}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: main}
provisioner: nfs.csi.k8s.io
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: reports}
spec:
  containers:
    - name: app
      image: app
      volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, persistentVolumeClaim: {claimName: data, readOnly: true}}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data
spec: {accessModes: [ReadWriteMany], storageClassName: main, resources: {requests: {storage: 10Gi}}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: main}
provisioner: nfs.csi.k8s.io
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let (None, Some(group)) = (evidence::written_group(judged), evidence::admitted_group(judged)) else {
        return Vec::new();
    };
    let winner = judged.trace.scc.as_ref().and_then(|verdict| verdict.winner());
    let fills_in = winner.is_some_and(|winner| !matches!(winner.policy.fs_group, Ids::Any | Ids::May(_)));
    let chosen = evidence::chosen_policy(&judged.trace).filter(|_| fills_in);
    let policy = chosen.as_deref().unwrap_or("a mutating policy or webhook");
    let findings = evidence::rewritten_shares(judged).map(|volume| {
        let message = format!("{policy} adds `fsGroup: {group}`, and the kubelet will apply it to a shared volume");
        let finding = Finding::new(&RULE, judged.workload, volume.route(judged.workload), message)
            .label("every file gets that group");
        let opt_out = evidence::driver_opt_out(volume).map(|how| format!("{how}, ")).unwrap_or_default();
        let escape = match chosen {
            Some(_) => "grant a policy whose `fsGroup` strategy is `RunAsAny`",
            None => "exclude the pod from that mutation",
        };
        evidence::with_storage(finding, judged, volume)
            .help(format!("set `readOnly: true` here if the pod only reads, {opt_out}or {escape}"))
    });
    findings.collect()
}
