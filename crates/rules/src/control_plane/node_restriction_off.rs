use clearance_cluster::control_plane::{ApiServer, ServerSource};
use clearance_model::{Object, data::admission_plugins::NODE_CONFINEMENT};
use itertools::Itertools;

use super::{fix, servers};
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "node-restriction-off",
    severity: Severity::Error,
    properties: &[],
    summary: "The NodeRestriction admission plugin is off",
    explanation: "\
The Node authorizer lets every kubelet write Nodes and pods, and relies on NodeRestriction to limit each kubelet to \
its own. Without the plugin, a kubelet can label its Node to attract any workload, change or delete other nodes' pods, \
and get unbound service-account tokens.
The plugin is off by default. kubeadm turns it on, but an `enable-admission-plugins` among the extra arguments \
replaces kubeadm's list and does not add to it.",
    flags: &[],
    bad: "\
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v1.34.0
apiServer:
  extraArgs:
    enable-admission-plugins: AlwaysPullImages
",
    good: "\
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v1.34.0
apiServer:
  extraArgs:
    enable-admission-plugins: NodeRestriction,AlwaysPullImages
",
    check: Check::Cluster(check),
};

const PLUGIN: &str = "NodeRestriction";

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let off = servers(survey)
        .filter(|(server, target)| *target >= NODE_CONFINEMENT && server.plugin(PLUGIN, target.minor()) == Some(false));
    off.map(|(server, _)| finding(server)).collect()
}

fn finding(server: &Object<ApiServer>) -> Finding {
    let at = |route| Finding::new(&RULE, server, route, "a kubelet may change other nodes and their pods");
    if let Some(flag) = server.listing("disable-admission-plugins", PLUGIN) {
        return at(flag.route.clone()).label("NodeRestriction is disabled").help("enable `NodeRestriction` instead");
    }
    let name =
        if server.flag("admission-control").is_some() { "admission-control" } else { "enable-admission-plugins" };
    let plugins = [PLUGIN].into_iter().chain(server.list(name).map(|(plugin, _)| plugin)).join(",");
    let label = match server.installer {
        ServerSource::Kubeadm => "this replaces kubeadm's own list, which has NodeRestriction",
        _ => "NodeRestriction is not enabled",
    };
    let risk = "kubelets that label their Node in Kubernetes' own domains can no longer register";
    at(server.route_of(name))
        .label(label)
        .help(format!("add `NodeRestriction` to `--{name}`"))
        .fix(fix(server.set_flag(server.origin, name, &plugins), Some(risk)))
}
