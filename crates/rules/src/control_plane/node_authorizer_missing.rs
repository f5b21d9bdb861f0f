use clearance_cluster::control_plane::Authorizer;
use clearance_model::data::admission_plugins::NODE_CONFINEMENT;

use super::{AuthorizerList, fix};
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "node-authorizer-missing",
    severity: Severity::Error,
    properties: &[],
    summary: "The Node authorizer is not in the chain",
    explanation: "\
The Node authorizer lets a kubelet read only what its own pods need. Without it, kubelets work only with a role that \
reads every Secret, so one stolen kubelet credential exposes the whole cluster.

Put `Node` before `RBAC`. In kubeadm, an `authorization-mode` among the extra arguments replaces the default \
`Node,RBAC` and does not add to it.",
    flags: &[],
    bad: "\
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v1.34.0
apiServer:
  extraArgs:
    authorization-mode: RBAC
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
    let lacks_it = |chain: &AuthorizerList<'_>| {
        let has = |authorizer| chain.position(&authorizer).is_some();
        chain.target >= NODE_CONFINEMENT && !has(Authorizer::Node) && !has(Authorizer::AlwaysAllow)
    };
    let finding = |chain: AuthorizerList<'_>| {
        let has_others = chain.authorizers.iter().any(|(authorizer, _)| *authorizer != Authorizer::Rbac);
        let risk = has_others.then_some("`Node` and `RBAC` allow requests that the other authorizers refuse today");
        chain
            .finding(&RULE, 0, "kubelets are not confined to what their own pods need")
            .label("`Node` is not among the authorizers")
            .help("put `Node` first, as in `Node,RBAC`")
            .fix(fix(chain.confined(), risk))
    };
    AuthorizerList::all(survey).filter(lacks_it).map(finding).collect()
}
