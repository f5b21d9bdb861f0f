//! A workload uses a protected volume in a way that its administrator forbids.

use clearance_model::{
    edit::{Change, Edit, Fix},
    pod::VolumeMount,
    route::Route,
};
use clearance_node::ownership::{
    Mount, Ownership, PodVolume, mounts, protection,
    protection::{Protection, VolumeRestriction},
};
use itertools::Itertools;
use serde_json::json;

use super::evidence::{self, GROUP_MUST_HAVE_ACCESS};
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "protected-volume",
    severity: Severity::Error,
    properties: &[Property::InWebhook],
    summary: "A workload breaks a limit that an administrator set on a volume",
    explanation: "\
`volumes.protected` in `.clearance.yaml`, and `protect.clearance.dev/` labels on a claim, a PersistentVolume or a
StorageClass, can forbid `fsGroup`, require `readOnly`, or require a `subPath` under a prefix.
If the input lacks an object that decides whether an entry applies, such as the claim's PersistentVolume, the finding
is a warning that names the missing object.",
    flags: &[],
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
  labels: {protect.clearance.dev/require-read-only: "true"}
spec: {accessModes: [ReadWriteMany], storageClassName: main, resources: {requests: {storage: 10Gi}}}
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
  labels: {protect.clearance.dev/require-read-only: "true"}
spec: {accessModes: [ReadWriteMany], storageClassName: main, resources: {requests: {storage: 10Gi}}}
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut by_volume = None;
    for volume in judged.volumes.iter().filter(|volume| volume.storage.is_persistent()) {
        for (protection, is_certain) in protections(judged, volume) {
            let by_volume = by_volume.get_or_insert_with(|| {
                mounts(&judged.workload.pod).into_group_map_by(|entry| entry.mount.name.as_str())
            });
            let entries = by_volume.get(volume.name).map_or(&[][..], Vec::as_slice);
            for breach in breaches(judged, volume, entries, &protection.limit) {
                let finding = match protection.place.clone() {
                    Some(place) => breach.related(place, format!("set by {}", protection.set_by)),
                    None => breach.note(format!("set by {}", protection.set_by)),
                };
                findings.push(match volume.binding.as_ref().and_then(|binding| binding.missing) {
                    Some(missing) if !is_certain => (finding.severity(Severity::Warning).fix(None))
                        .note(format!("whether that selects this volume is unknown: {missing}")),
                    _ => finding,
                });
            }
        }
    }
    findings
}

/// Each limit once, and whether it is known to apply.
fn protections(judged: &Judged<'_>, volume: &PodVolume<'_>) -> impl Iterator<Item = (Protection, bool)> {
    let workload = judged.workload;
    let mut all: Vec<_> = protection::labelled(workload, volume).into_iter().map(|found| (found, true)).collect();
    for entry in &judged.view.settings.volumes.protected {
        let selected = protection::selects(entry, workload, volume);
        if selected != Some(false) {
            all.extend(protection::of_entry(entry, workload).map(|found| (found, selected.is_some())));
        }
    }
    all.sort_by_key(|(_, is_certain)| !is_certain);
    all.into_iter().unique_by(|(found, _)| found.limit.clone())
}

fn breaches(
    judged: &Judged<'_>,
    volume: &PodVolume<'_>,
    entries: &[Mount<'_>],
    limit: &VolumeRestriction,
) -> Vec<Finding> {
    let workload = judged.workload;
    let breach = |route: Route, what: &str| {
        Finding::new(&RULE, workload, route, format!("{} is protected: {what}", evidence::subject(volume)))
    };
    match limit {
        VolumeRestriction::NoFsGroup if volume.read_only || evidence::admitted_group(judged).is_none() => Vec::new(),
        VolumeRestriction::NoFsGroup => {
            let finding = breach(evidence::group_route(judged), "`fsGroup` is forbidden");
            let read_only = format!("set `readOnly: true` on volume `{}`", volume.name);
            vec![match evidence::written_group(judged) {
                Some(group) if evidence::swap_obstacles(judged)(volume).is_none() => finding
                    .help(format!("use `supplementalGroups: [{group}]`, or {read_only}"))
                    .fix(evidence::swap_for_supplemental_group(judged, Some(GROUP_MUST_HAVE_ACCESS))),
                Some(_) => finding.help(read_only),
                None => {
                    finding.label("admission adds one").help(format!("{read_only}, or grant a policy that adds none"))
                }
            }]
        }
        VolumeRestriction::ReadOnly if volume.read_only => Vec::new(),
        // Read-only mounts are not enough: the kubelet writes to the volume before it makes them.
        VolumeRestriction::ReadOnly if volume.ownership.walks() || volume.ownership == Ownership::Unknown => {
            let finding = breach(volume.route(workload), "it must be read-only").label("`fsGroup` can still change it");
            vec![finding.help("set `readOnly: true` on the volume itself, and not only on its mounts")]
        }
        VolumeRestriction::ReadOnly => (entries.iter().filter(|entry| !entry.mount.read_only))
            .map(|entry| {
                let place = workload.pod_place(&entry.route().to("readOnly"));
                let edits = vec![Edit { place: place.clone(), change: Change::Set(json!(true)) }];
                let fix = Fix { edits, risk: Some("the container can no longer write to the volume") };
                breach(place.route, "it must be read-only").help("set `readOnly: true`").fix(fix)
            })
            .collect(),
        VolumeRestriction::SubPathUnder(prefix) => (entries.iter().filter(|entry| !stays_under(entry.mount, prefix)))
            .map(|entry| {
                breach(workload.pod_route(&entry.route().to("subPath")), "each mount needs a `subPath` of its own")
                    .help(if prefix.is_empty() {
                        "set `subPath`".into()
                    } else {
                        format!("set `subPath` to `{prefix}` or a folder in it")
                    })
            })
            .collect(),
    }
}

fn stays_under(mount: &VolumeMount, prefix: &str) -> bool {
    fn names(path: &str) -> Vec<&str> {
        path.split('/').filter(|name| !matches!(*name, "" | ".")).collect()
    }
    let (path, prefix) =
        (if mount.sub_path.is_empty() { &mount.sub_path_expr } else { &mount.sub_path }, names(prefix));
    let path = names(path);
    // A variable can expand to nothing, and the kubelet refuses one that expands to `..`.
    let fixed = path.iter().take_while(|name| !mount.sub_path.is_empty() || !name.contains("$(")).count();
    fixed > 0 && path[..fixed].starts_with(&prefix) && !path.contains(&"..")
}
