use clearance_cluster::control_plane::kubeconfig::{KubeletUser, kubelet_users};
use clearance_model::{
    node::{NODE_USER_PREFIX, NODES_GROUP},
    user::MASTERS,
};

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "kubelet-certificate-identity",
    severity: Severity::Error,
    properties: &[],
    summary: "A kubelet's client certificate does not identify it as a node",
    explanation: "\
The Node authorizer and NodeRestriction know a kubelet by its certificate: `CN=system:node:NAME` and \
`O=system:nodes`. Both are needed, case matters, and a Node's name is always in lower case. With anything else the \
kubelet is an ordinary user: it is either refused, or allowed by some role and then not confined.

Issue the certificate again. `kubeadm init phase kubeconfig kubelet` does that on a machine with the CA's key.",
    flags: &[],
    bad: include_str!("kubeconfigs/shared.yaml"),
    good: include_str!("kubeconfigs/sound.yaml"),
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    kubelet_users(&survey.cluster.documents).filter_map(|user| finding(&user)).collect()
}

fn finding(user: &KubeletUser<'_>) -> Option<Finding> {
    let certificate = user.certificate.as_ref()?;
    let (name, groups) = (&certificate.common_name, &certificate.organizations);
    let in_group = |group: &str| groups.iter().any(|held| held == group);
    let problems = [
        (user.node().is_none(), format!("`CN={name}` is not `{NODE_USER_PREFIX}` and a node's name")),
        (
            user.node().is_some_and(|node| node != node.to_lowercase()),
            format!("`CN={name}` is not in lower case, as every Node's name is"),
        ),
        (!in_group(NODES_GROUP), format!("`O={NODES_GROUP}` is missing")),
        (in_group(MASTERS), format!("`O={MASTERS}` bypasses every authorizer")),
    ];
    let problems: Vec<_> = problems.into_iter().filter_map(|(found, problem)| found.then_some(problem)).collect();
    let node = user.node().or(user.name.strip_prefix(NODE_USER_PREFIX)).map_or("NAME".into(), str::to_lowercase);
    (!problems.is_empty()).then(|| {
        let message = format!("this kubelet is not confined as a node: {}", problems.join(", and "));
        Finding::new(&RULE, user.kubeconfig, user.route.clone(), message)
            .label("the kubelet's client certificate")
            .help(format!("issue it again with `O={NODES_GROUP}, CN={NODE_USER_PREFIX}{node}`"))
    })
}
