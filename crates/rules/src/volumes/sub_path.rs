//! A `subPath` that looks as if it kept `fsGroup` inside one folder.

use clearance_node::ownership::mounts;
use foldhash::HashMap;

use super::evidence;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "fsgroup-sub-path",
    severity: Severity::Warning,
    properties: &[Property::InWebhook],
    summary: "`subPath` does not limit what `fsGroup` changes",
    explanation: "\
The kubelet applies `fsGroup` when it mounts the volume, and only then binds the `subPath` into the container. The
pod sees one folder, and the whole share is rewritten.

Use `supplementalGroups`, or a volume whose root is that folder.",
    flags: &[],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: reports}
spec:
  securityContext: {fsGroup: 2000}
  containers:
    - name: app
      image: app
      volumeMounts: [{name: data, mountPath: /data, subPath: reports}]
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
      volumeMounts: [{name: data, mountPath: /data, subPath: reports}]
  volumes: [{name: data, flexVolume: {driver: example/cifs}}]
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let mut shares: HashMap<_, _> = evidence::rewritten_shares(judged).map(|volume| (volume.name, volume)).collect();
    let findings = mounts(&judged.workload.pod).filter_map(|entry| {
        let fields = [("subPath", &entry.mount.sub_path), ("subPathExpr", &entry.mount.sub_path_expr)];
        let (field, folder) = fields.into_iter().find(|(_, folder)| !folder.is_empty())?;
        let volume = shares.remove(entry.mount.name.as_str())?;
        let message = format!("`fsGroup` changes all of {}, and not only `{folder}`", evidence::subject(volume));
        let finding =
            Finding::new(&RULE, judged.workload, judged.workload.pod_route(&entry.route().to(field)), message);
        Some(
            finding
                .label("limits only what the container sees")
                .help("use `supplementalGroups` in place of `fsGroup`, or a volume whose root is this folder"),
        )
    });
    findings.collect()
}
