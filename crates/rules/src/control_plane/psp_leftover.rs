use clearance_model::{route, version::KubeVersion};

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "psp-leftover",
    severity: Severity::Error,
    properties: &[],
    summary: "A PodSecurityPolicy still exists, and 1.25 removes the kind",
    explanation: "\
From 1.25 a PodSecurityPolicy cannot be applied, and a stored one can no longer be read or deleted. That also breaks \
the upgrade of any Helm release that contains one. So turn the plugin off, and then delete the policies while the API \
still serves them.
On 1.23 and 1.24, where Pod Security is available by default, the finding is a warning to migrate.",
    flags: &["--kube-version", "1.25"],
    bad: "\
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata: {name: restricted}
spec:
  runAsUser: {rule: MustRunAsNonRoot}
  seLinux: {rule: RunAsAny}
  fsGroup: {rule: RunAsAny}
  supplementalGroups: {rule: RunAsAny}
",
    good: "\
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels: {pod-security.kubernetes.io/enforce: restricted}
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let target = survey.cluster.kube_version;
    let (severity, label, help) = match target {
        KubeVersion(..23) => return Vec::new(),
        KubeVersion(23 | 24) => (
            Severity::Warning,
            "removed in 1.25".into(),
            "move each namespace to Pod Security, turn the plugin off, then delete this",
        ),
        _ => (
            Severity::Error,
            format!("Kubernetes {target} does not serve this kind"),
            "delete it while the cluster still runs 1.24, once the plugin is off",
        ),
    };
    let findings = survey.cluster.facts.psps.definitions().iter().map(|policy| {
        let message = format!("PodSecurityPolicy `{}` must be gone before the upgrade to 1.25", policy.name());
        Finding::new(&RULE, policy, route!["kind"], message).severity(severity).label(String::clone(&label)).help(help)
    });
    findings.collect()
}
