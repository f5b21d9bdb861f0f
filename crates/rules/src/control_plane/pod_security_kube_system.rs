use clearance_model::{edit::Change, level::Level, route};
use serde_json::json;

use super::{fix, pod_security_config::WrittenConfiguration};
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "pod-security-kube-system",
    severity: Severity::Warning,
    properties: &[],
    summary: "Pod Security's default applies to `kube-system`",
    explanation: "\
kube-proxy, network plugins and CSI drivers need the `privileged` level. Under a stricter default their running pods \
stay, but new ones are refused, so the problem shows only when a node joins or a DaemonSet rolls.
Exempt `kube-system`, or label it `pod-security.kubernetes.io/enforce: privileged`. Gardener adds the exemption to a \
Shoot by itself, so for a Shoot the finding is a note.",
    flags: &[],
    bad: "\
apiVersion: pod-security.admission.config.k8s.io/v1
kind: PodSecurityConfiguration
defaults: {enforce: baseline}
",
    good: "\
apiVersion: pod-security.admission.config.k8s.io/v1
kind: PodSecurityConfiguration
defaults: {enforce: baseline}
exemptions: {namespaces: [kube-system]}
",
    check: Check::Cluster(check),
};

const NAMESPACE: &str = "kube-system";

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let namespace = survey.cluster.view().namespace(NAMESPACE);
    if namespace.is_some_and(|namespace| namespace.meta.labels.get("pod-security.kubernetes.io/enforce").is_some()) {
        return Vec::new();
    }
    WrittenConfiguration::all(survey).iter().filter_map(finding).collect()
}

fn finding(written: &WrittenConfiguration) -> Option<Finding> {
    let level = written.object.defaults.enforce.level;
    if level == Level::Privileged || written.object.exemptions.namespaces.iter().any(|name| name == NAMESPACE) {
        return None;
    }
    let at = |message| written.finding(&RULE, &route!["defaults", "enforce"], message);
    let finding = if written.object.kind == "Shoot" {
        at(format!("`{NAMESPACE}` is exempt from `{level}` only because Gardener adds it"))
            .severity(Severity::Note)
            .label("`exemptions.namespaces` does not list it")
    } else {
        at(format!("`{NAMESPACE}` is held to `{level}`, which refuses kube-proxy and most network plugins"))
            .label("applies to every namespace without a label")
    };
    let edit = written.edit(&route!["exemptions", "namespaces"], Change::Append(json!(NAMESPACE)));
    Some(finding.help(format!("add `{NAMESPACE}` to `exemptions.namespaces`")).fix(fix(edit, None)))
}
