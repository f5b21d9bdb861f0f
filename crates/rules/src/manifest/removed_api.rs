//! The cluster does not serve a workload's API version.

use clearance_model::{route, version::KubeVersion};

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Judged,
};

pub static RULE: Rule = Rule {
    name: "unserved-api-version",
    severity: Severity::Error,
    properties: &[],
    summary: "The cluster does not serve a workload's API version",
    explanation: "\
The API server refuses the object with `no matches for kind`. Its pod is judged all the same, so that both can be
mended at once.
",
    flags: &[],
    bad: "
apiVersion: batch/v1beta1
kind: CronJob
metadata: {name: report}
spec:
  schedule: 0 3 * * *
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: report, image: report}]}}}}
",
    good: "
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: 0 3 * * *
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: report, image: report}]}}}}
",
    check: Check::Workload(check),
};

/// API version, its kinds, and the first release without them.
const REMOVED: &[(&str, &[&str], KubeVersion)] = &[
    ("extensions/v1beta1", &["Job"], KubeVersion(6)),
    ("extensions/v1beta1", &["Deployment", "DaemonSet", "ReplicaSet"], KubeVersion(16)),
    ("apps/v1beta1", &["Deployment", "StatefulSet"], KubeVersion(16)),
    ("apps/v1beta2", &["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"], KubeVersion(16)),
    ("batch/v2alpha1", &["CronJob"], KubeVersion(21)),
    ("batch/v1beta1", &["CronJob"], KubeVersion(25)),
];

fn check(judged: &Judged<'_>) -> Vec<Finding> {
    let workload = judged.workload;
    let (kind, written, current) = (workload.kind, workload.api_version.as_str(), workload.shape.api_version);
    // `oc` still converts a DeploymentConfig of the core group.
    if ["", current].contains(&written) || (kind, written) == ("DeploymentConfig", "v1") {
        return Vec::new();
    }
    let message = match REMOVED.iter().find(|(version, kinds, _)| *version == written && kinds.contains(&kind)) {
        Some((.., removed)) if judged.view.kube_version < *removed => return Vec::new(),
        Some((.., removed)) => format!("Kubernetes {removed} removed {kind} from `{written}`"),
        None => format!("no release serves {kind} in `{written}`"),
    };
    let selector = if current == "apps/v1" { ", which requires `spec.selector`" } else { "" };
    let finding = Finding::new(&RULE, workload, route!["apiVersion"], message);
    vec![
        finding
            .label(format!("no matches for kind {kind:?} in version {written:?}"))
            .help(format!("use `{current}`{selector}")),
    ]
}
