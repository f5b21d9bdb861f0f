use clearance_cluster::control_plane::Authorizer;

use super::{AuthorizerList, fix};
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "node-authorizer-order",
    severity: Severity::Note,
    properties: &[],
    summary: "`Node` comes after `RBAC`",
    explanation: "\
Neither authorizer ever denies, so the order changes no verdict. But with `RBAC` first, every kubelet request goes \
through a needless RBAC lookup, and an old binding for kubelets keeps allowing requests that the Node authorizer \
should decide.
OpenShift itself uses this order, so nothing is reported there.",
    flags: &[],
    bad: "\
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v1.34.0
apiServer:
  extraArgs:
    authorization-mode: RBAC,Node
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
        let node = chain.position(&Authorizer::Node)?;
        // Moving `Node` ahead of a webhook would take away the webhook's chance to deny.
        let is_plain = chain.authorizers.len() == 2;
        (chain.position(&Authorizer::Rbac)? < node).then(|| {
            chain
                .finding(&RULE, node, "the Node authorizer is asked after RBAC")
                .label("the verdicts are the same, only slower")
                .help("put `Node` before `RBAC`")
                .fix(fix(chain.confined().filter(|_| is_plain), None))
        })
    };
    AuthorizerList::all(survey).filter(|_| survey.cluster.settings.openshift().is_none()).filter_map(finding).collect()
}
