use clearance_cluster::control_plane::kubeconfig::kubelet_users;
use itertools::Itertools;

use super::{documents, servers};
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "control-plane-unknown",
    severity: Severity::Note,
    properties: &[],
    summary: "Part of the control plane's configuration is not in the input",
    explanation: "\
An API server flag names a file that is not in the input, a flag's value is a variable, or a kubelet's certificate \
cannot be read. The rules that depend on the missing part do not run, so the absence of their findings proves nothing.
Add the file to the input, or run the check on the machine that has it.",
    flags: &[],
    bad: "\
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v1.34.0
apiServer:
  extraArgs:
    authorization-config: /etc/kubernetes/authorization.yaml
",
    good: "\
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v1.34.0
apiServer:
  extraArgs:
    authorization-config: /etc/kubernetes/authorization.yaml
---
apiVersion: apiserver.config.k8s.io/v1
kind: AuthorizationConfiguration
authorizers:
  - {type: Node, name: node}
  - {type: RBAC, name: rbac}
",
    check: Check::Cluster(check),
};

/// A flag, the kind of file that it names, and what that decides.
const FILES: [(&str, &str, &str); 2] = [
    ("authorization-config", "AuthorizationConfiguration", "the authorizers are unknown"),
    ("admission-control-config-file", "AdmissionConfiguration", "Pod Security's defaults and exemptions are unknown"),
];

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let absent = FILES.into_iter().filter(|(_, kind, _)| documents(survey, kind).next().is_none()).collect_vec();
    let mut findings = Vec::new();
    for (server, _) in servers(survey) {
        findings.extend(absent.iter().filter_map(|(name, kind, message)| {
            let flag = server.flag(name)?;
            let finding = Finding::new(&RULE, server, flag.route.clone(), *message);
            Some(finding.label(format!("no {kind} is in the input")).help(format!("add `{}` to the input", flag.value)))
        }));
        let lists = server.named_plugins().chain(server.list("authorization-mode")).map(|(_, flag)| flag);
        findings.extend(lists.filter(|flag| flag.is_variable()).unique_by(|flag| &flag.name).map(|flag| {
            Finding::new(&RULE, server, flag.route.clone(), format!("the value of `--{}` is unknown", flag.name))
                .label("filled in when the server starts")
                .help("check a copy with the value written out")
        }));
    }
    findings.extend(kubelet_users(&survey.cluster.documents).filter(|user| user.certificate.is_none()).map(|user| {
        let finding = Finding::new(&RULE, user.kubeconfig, user.route, "the kubelet's identity is unknown");
        match user.path {
            "" => finding.label("this is not a PEM certificate in base64").help("issue the kubeconfig again"),
            path => finding
                .label(format!("no certificate can be read from `{path}`"))
                .help("run the check on the node, as root"),
        }
    }));
    findings
}
