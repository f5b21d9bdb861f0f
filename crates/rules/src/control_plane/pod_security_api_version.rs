use clearance_cluster::control_plane::shoot;
use clearance_model::{edit::Change, route, version::KubeVersion};
use serde_json::json;

use super::{documents, fix, pod_security_config::WrittenConfiguration};
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "pod-security-config-version",
    severity: Severity::Error,
    properties: &[],
    summary: "Pod Security's configuration has an API version that the target does not serve",
    explanation: "\
`PodSecurityConfiguration` is `v1alpha1` on 1.22, `v1beta1` from 1.23 and `v1` from 1.25. An API server does not start \
if the version is newer than it knows. Gardener refuses a Shoot with such a version, or with a configuration that \
cannot be parsed. An older version still works, and gets only a note.",
    flags: &["--kube-version", "1.24"],
    bad: "\
apiVersion: pod-security.admission.config.k8s.io/v1
kind: PodSecurityConfiguration
",
    good: "\
apiVersion: pod-security.admission.config.k8s.io/v1beta1
kind: PodSecurityConfiguration
",
    check: Check::Cluster(check),
};

const GROUP: &str = "pod-security.admission.config.k8s.io";
/// Each API version, and the first release that serves it.
const VERSIONS: [(&str, KubeVersion); 3] =
    [("v1alpha1", KubeVersion(22)), ("v1beta1", KubeVersion(23)), ("v1", KubeVersion(25))];

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let unreadable = documents(survey, "Shoot").filter_map(|shoot| {
        let (configuration, route) = shoot::pod_security(shoot)?;
        let finding = Finding::new(&RULE, shoot, route, "the `PodSecurity` configuration cannot be read");
        Some(finding.label(configuration.err()?.to_string()).help("correct it: the API server does not start with it"))
    });
    WrittenConfiguration::all(survey).iter().filter_map(finding).chain(unreadable).collect()
}

fn finding(written: &WrittenConfiguration) -> Option<Finding> {
    let (target, route) = (written.target, route!["apiVersion"]);
    let Some((served, _)) = VERSIONS.iter().rfind(|(_, since)| *since <= target) else {
        let message = format!("Kubernetes {target} has no Pod Security admission");
        return Some(written.finding(&RULE, &route, message).label("it came with 1.22").help("upgrade first"));
    };
    let (given, wanted) = (&written.object.api_version, format!("{GROUP}/{served}"));
    let finding = match VERSIONS.iter().find(|(version, _)| *given == format!("{GROUP}/{version}")) {
        _ if *given == wanted => return None,
        Some((version, since)) if *since <= target => written
            .finding(&RULE, &route, format!("Kubernetes {target} has `{served}` of this configuration"))
            .severity(Severity::Note)
            .label(format!("`{version}` is older, and still read")),
        known => written
            .finding(&RULE, &route, format!("Kubernetes {target} cannot read this configuration"))
            .label(known.map_or("no release serves this version".into(), |(_, since)| format!("served from {since}"))),
    };
    let edit = written.edit(&route, Change::Set(json!(wanted)));
    Some(finding.help(format!("write `{wanted}` once the cluster runs {target}")).fix(fix(edit, None)))
}
