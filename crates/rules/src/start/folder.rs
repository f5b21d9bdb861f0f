//! A container cannot write to a folder that its image made for it.

use clearance_model::wording::shell_word;
use clearance_node::start::{ContainerStart, Folder, StartProblem};

use super::shared;
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "folder-not-writable",
    severity: Severity::Warning,
    properties: &[Property::AfterStart],
    summary: "A container cannot write to a folder that its image made for its user",
    explanation: "\
The folder is a `VOLUME`, or belongs to the image's user, so the program probably writes to it. Another UID, such as
the one that OpenShift assigns, can write there only if group 0 may. With `readOnlyRootFilesystem`, no user can.
If the folder is empty in the image, mount an `emptyDir` there. For a user's home folder the finding is only a note,
since most programs never use it.",
    flags: shared::WITH_IMAGES,
    bad: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  containers:
    - name: web
      image: registry.example/shop:1
      securityContext: {readOnlyRootFilesystem: true}
"#,
    good: r#"apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  volumes: [{name: cache, emptyDir: {}}]
  containers:
    - name: web
      image: registry.example/shop:1
      securityContext: {readOnlyRootFilesystem: true}
      volumeMounts: [{name: cache, mountPath: /var/cache/shop}]
"#,
    check: Check::Workload(check),
};

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for start in shared::starts_with_images(judged) {
        let closed = start.folders.iter().flatten().filter(|folder| folder.is_meant && folder.writable == Some(false));
        findings.extend(closed.map(|folder| finding(judged, &start, folder)));
    }
    findings
}

fn finding(judged: &Judged<'_>, start: &ContainerStart<'_>, folder: &Folder) -> Finding {
    let (path, problem) = (shell_word(&folder.path), StartProblem::Folder(folder.clone()));
    let opening = folder.blocked_by.as_ref().map(|by| format!("chmod a+x {} && ", shell_word(by))).unwrap_or_default();
    let (route, label, dockerfile) = if folder.is_read_only && folder.blocked_by.is_none() {
        (start.slot.context("readOnlyRootFilesystem"), "the root file system is read-only".into(), String::new())
    } else {
        let line = format!("; or in the Dockerfile: RUN {opening}chgrp -R 0 {path} && chmod -R g=u {path}");
        let by = folder
            .blocked_by
            .as_ref()
            .map(|by| format!(", and the mode of `{by}` denies it access"))
            .unwrap_or_default();
        (start.slot.route().to("image"), shared::user(start) + &by, line)
    };
    let own_user =
        start.image.and_then(|image| image.uid()).filter(|uid| Some(*uid) != start.uid && !folder.is_read_only);
    let as_own = |uid| format!("run as the image's user, with `runAsUser: {uid}`");
    let manifest = match (own_user, &folder.blocked_by) {
        (_, None) if folder.is_empty => "mount an `emptyDir` there, or a claim if its files must last".into(),
        (Some(uid), _) if !start.cure(&problem).is_empty() => as_own(uid),
        (Some(uid), _) => shared::as_user(judged, start, uid, as_own(uid)),
        (None, Some(by)) => format!("run as a user that may enter `{by}`"),
        (None, None) => {
            "mount a volume over the subfolder that it writes to; a volume over the whole folder would hide its files"
                .into()
        }
    };
    shared::finding(&RULE, judged, start, &problem, &route, &(manifest + &dockerfile))
        .severity(if folder.is_home() { Severity::Note } else { RULE.severity })
        .label(label)
}
