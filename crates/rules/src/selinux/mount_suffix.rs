//! A container engine's `:z` in a `mountPath`.

use clearance_model::edit::{Change, Edit, Fix};
use clearance_node::ownership::mounts;
use serde_json::json;

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "selinux-mount-suffix",
    severity: Severity::Error,
    properties: &[],
    summary: "`:z` or `:Z` in a `mountPath` relabels nothing",
    explanation: "\
To Docker and Podman, `:z` and `:Z` ask for a relabel. To Kubernetes they are part of the folder's name: the volume
appears at `/data:z`, and `/data` is the image's own folder. If the suffix seems to cure a denial, that is only
because the program no longer touches the volume.",
    flags: &[],
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: reports}
spec:
  containers:
    - name: app
      image: app
      volumeMounts: [{name: data, mountPath: "/data:z"}]
  volumes: [{name: data, emptyDir: {}}]
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: reports}
spec:
  containers:
    - name: app
      image: app
      volumeMounts: [{name: data, mountPath: /data}]
  volumes: [{name: data, emptyDir: {}}]
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let findings = mounts(&judged.workload.pod).filter_map(|entry| {
        let written = &entry.mount.mount_path;
        let (path, suffix) = written.rsplit_once(':')?;
        let has = |names: &[&str]| suffix.split(',').any(|option| names.contains(&option));
        if !has(&["z", "Z"]) {
            return None;
        }
        let set = |field, value| Edit {
            place: judged.workload.pod_place(&entry.route().to(field)),
            change: Change::Set(value),
        };
        let edits = [Some(set("mountPath", json!(path))), has(&["ro"]).then(|| set("readOnly", json!(true)))];
        let fix = Fix {
            edits: edits.into_iter().flatten().collect(),
            risk: Some("the volume moves to the path without the suffix"),
        };
        let route = judged.workload.pod_route(&entry.route().to("mountPath"));
        let finding = Finding::new(
            &RULE,
            judged.workload,
            route,
            format!("`:{suffix}` relabels nothing, and only changes the path"),
        );
        Some(
            finding
                .label(format!("the volume appears at `{written}`"))
                .help(format!("use `mountPath: {path}`"))
                .fix(fix),
        )
    });
    findings.collect()
}
