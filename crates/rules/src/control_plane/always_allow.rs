use clearance_cluster::control_plane::Authorizer;

use super::{AuthorizerList, fix};
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "authorizer-always-allow",
    severity: Severity::Error,
    properties: &[],
    summary: "The API server allows every request",
    explanation: "\
`AlwaysAllow` allows every request that reaches it, so roles, bindings and the Node authorizer restrict nobody. It is \
also kube-apiserver's default when neither `--authorization-mode` nor `--authorization-config` is set.
Use `Node,RBAC`, after checking with `can-i` that each client has the bindings that it needs.",
    flags: &[],
    bad: "\
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v1.34.0
apiServer:
  extraArgs:
    authorization-mode: Node,RBAC,AlwaysAllow
",
    good: "\
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v1.34.0
apiServer:
  extraArgs:
    authorization-mode: Node,RBAC
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let finding = |chain: AuthorizerList<'_>| {
        let position = chain.position(&Authorizer::AlwaysAllow)?;
        let by_default = chain.server.is_some_and(|server| server.flag("authorization-mode").is_none());
        Some(
            chain
                .finding(&RULE, position, "anyone who can sign in to this API server may do anything")
                .label(if by_default {
                    "no `--authorization-mode`, which means `AlwaysAllow`"
                } else {
                    "`AlwaysAllow` is here"
                })
                .help("authorize with `Node,RBAC`")
                .fix(fix(chain.confined(), Some("clients without a binding lose their access"))),
        )
    };
    AuthorizerList::all(survey).filter_map(finding).collect()
}
