use clearance_cluster::control_plane::{
    kubeconfig::{KubeletUser, kubelet_users},
    registered_name,
};
use clearance_model::{Object, node::NODE_USER_PREFIX};

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "kubelet-node-name",
    severity: Severity::Warning,
    properties: &[],
    summary: "A kubelet's certificate and its Node have different names",
    explanation: "\
A kubelet may register and update only the Node whose name is in its certificate. If the names differ, the kubelet is \
told that it `is not allowed to modify node`, and the node never becomes Ready.
The name in the certificate is compared with the Nodes among the facts, and with the node names in kubeadm \
configurations. If there are none, it is compared with the user's name in the kubeconfig. A node name in a kubeadm \
configuration must also be in lower case.",
    flags: &[],
    bad: include_str!("kubeconfigs/renamed.yaml"),
    good: include_str!("kubeconfigs/sound.yaml"),
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let cluster = survey.cluster;
    let registered: Vec<_> = cluster.documents.iter().filter_map(|file| Some((file, registered_name(file)?))).collect();
    let nodes = cluster.facts.nodes.iter(None).map(Object::name);
    let known: Vec<_> = nodes.chain(registered.iter().map(|(_, (name, _))| *name)).collect();
    let upper_case =
        registered.iter().filter(|(_, (name, _))| *name != name.to_lowercase()).map(|(file, (name, route))| {
            Finding::new(&RULE, file, route.clone(), format!("no Node can be called `{name}`"))
                .label("a Node's name is in lower case")
                .help(format!("write `{}`", name.to_lowercase()))
        });
    kubelet_users(&cluster.documents).filter_map(|user| mismatch(&user, &known)).chain(upper_case).collect()
}

fn mismatch(user: &KubeletUser<'_>, known: &[&str]) -> Option<Finding> {
    let node = user.node()?;
    let own = user.name.strip_prefix(NODE_USER_PREFIX);
    let expected = if known.is_empty() { own.as_slice() } else { known };
    if expected.is_empty() || expected.iter().any(|name| name.eq_ignore_ascii_case(node)) {
        return None;
    }
    let nearest = expected.iter().min_by_key(|name| strsim::levenshtein(name, node))?;
    let message = format!("the kubelet's certificate is for node `{node}`, which is not a known Node");
    Some(
        Finding::new(&RULE, user.kubeconfig, user.route.clone(), message)
            .label(format!("the nearest name is `{nearest}`"))
            .note("assumes that the input names this kubelet's Node")
            .help("issue the certificate for the Node's name, or set the kubelet's `--hostname-override` to the certificate's"),
    )
}
