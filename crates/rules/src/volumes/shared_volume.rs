//! An `fsGroup` in the manifest reaches a volume that others use.

use clearance_node::ownership::Ownership;

use super::evidence::{self, GROUP_MUST_HAVE_ACCESS};
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "fsgroup-shared-volume",
    severity: Severity::Error,
    properties: &[Property::InWebhook],
    summary: "`fsGroup` makes the kubelet rewrite a shared volume",
    explanation: "\
Before the pod starts, the kubelet gives every file on the volume the pod's `fsGroup`, and lets that group read and
write it. Other users of the share lose the access that they had through the old groups, and programs such as `ssh`
refuse keys that have become group-writable. On a share with root squashing the change fails, and the pod may never
start.
`supplementalGroups` gives the process the same group and changes no file, unless an SCC then adds an `fsGroup` of its
own. `clearance volumes preview` shows what `fsGroup` would do to a real directory.",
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
  volumes: [{name: data, flexVolume: {driver: example/cifs}}]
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
  volumes: [{name: data, flexVolume: {driver: example/cifs}}]
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let obstacle_to = evidence::swap_obstacles(judged);
    let Some(group) = evidence::written_group(judged) else { return Vec::new() };
    let findings = evidence::rewritten_shares(judged).map(|volume| {
        let walker = if volume.is_up_to_driver() { "driver" } else { "kubelet" };
        let message = format!("the {walker} will change the group of every file on a shared volume");
        let finding = Finding::new(&RULE, judged.workload, evidence::group_route(judged), message).label(match volume
            .ownership
        {
            Ownership::OnRootMismatch => "applied on the first mount, and whenever the root stops matching",
            _ => "applied on each mount",
        });
        let finding = evidence::with_storage(finding, judged, volume);
        let alternatives = match evidence::driver_opt_out(volume) {
            Some(how) if volume.is_up_to_driver() => how,
            opt_out => {
                let opt_out = opt_out.map(|how| format!(", or {how}")).unwrap_or_default();
                format!("set `readOnly: true` on volume `{}` if the pod only reads{opt_out}", volume.name)
            }
        };
        match obstacle_to(volume) {
            Some(obstacle) => finding.note(obstacle).help(alternatives),
            None => finding
                .note(format!("to keep the `fsGroup`, {alternatives}"))
                .help(format!("use `supplementalGroups: [{group}]`, which grants access and changes no file"))
                .fix(evidence::swap_for_supplemental_group(judged, Some(GROUP_MUST_HAVE_ACCESS))),
        }
    });
    findings.collect()
}
