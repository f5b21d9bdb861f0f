//! What controllers go on to do with objects of the input, after admission.

use clearance_cluster::{Cluster, ObjectRef};
use clearance_manifest::Node;

use super::naming;

/// How the API groups end of the kinds that configure kubelets.
const NODE_GROUPS: [&str; 5] =
    ["cluster.x-k8s.io", "eksctl.io", "karpenter.k8s.aws", "kops.k8s.io", "machineconfiguration.openshift.io"];

/// Kyverno's policies that create, change or delete other objects than the one in a request.
pub(super) fn kyverno(cluster: &Cluster) -> Option<String> {
    let has_effects = |policy: Node<'_>| {
        let mut rules = policy.at(&["spec", "rules"]).into_iter().flat_map(Node::items);
        let existing = policy.at(&["spec", "evaluation", "mutateExisting", "enabled"]);
        existing.is_some_and(|flag| flag.value() == clearance_manifest::Value::Bool(true))
            || rules.any(|rule| rule.get("generate").or(rule.at(&["mutate", "targets"])).is_some())
    };
    let is_of_kyverno = |group: &str| ["kyverno.io", "policies.kyverno.io"].contains(&group);
    let policies = objects(cluster, |group, kind| is_of_kyverno(group) && kind.ends_with("Policy")).filter(|one| {
        ["CleanupPolicy", "DeletingPolicy", "GeneratingPolicy"].iter().any(|end| one.kind.ends_with(end))
            || holds(cluster, one, has_effects)
    });
    naming("no verdict depends on what these Kyverno policies generate, change later or delete", policies.map(title))
}

pub(super) fn flux(cluster: &Cluster) -> Option<String> {
    let waits = |object: Node<'_>| object.at(&["spec", "dependsOn"]).is_some_and(|all| all.items().next().is_some());
    let is_deployer =
        |group: &str, kind: &str| group.ends_with(".fluxcd.io") && ["HelmRelease", "Kustomization"].contains(&kind);
    objects(cluster, is_deployer)
        .any(|one| cluster.is_reported(one.origin) && holds(cluster, &one, waits))
        .then(|| "each `dependsOn` of Flux is met, and all that Flux deploys to one cluster exists together".into())
}

/// The rule `kubelet-reserved-label` reads only kubeadm's configurations.
pub(super) fn node_labels(cluster: &Cluster) -> Option<String> {
    let sets_labels = |object: Node<'_>| {
        object.descendants().filter_map(Node::as_str).any(|text| text == "nodeLabels" || text.contains("node-labels"))
    };
    let is_unread =
        |group: &str, kind: &str| NODE_GROUPS.iter().any(|end| group.ends_with(end)) && !kind.starts_with("Kubeadm");
    let setters =
        objects(cluster, is_unread).filter(|one| cluster.is_reported(one.origin) && holds(cluster, one, sets_labels));
    naming("a kubelet may give itself the node labels that these objects set", setters.map(title))
}

/// The objects whose API group and kind are `wanted`.
fn objects(cluster: &Cluster, wanted: impl Fn(&str, &str) -> bool) -> impl Iterator<Item = ObjectRef<'_>> {
    cluster.kinds().filter(move |kind| wanted(&kind.group, &kind.name)).flat_map(|kind| kind.all(cluster))
}

fn holds(cluster: &Cluster, object: &ObjectRef<'_>, test: impl FnOnce(Node<'_>) -> bool) -> bool {
    cluster.originals.with_tree(object.origin, test) == Some(true)
}

fn title(object: ObjectRef<'_>) -> String {
    format!("{}/{}", object.kind, object.name)
}
