use clearance_cluster::control_plane::{ApiServer, Flag, ServerSource};
use clearance_model::{
    Object,
    data::{
        admission_plugins,
        admission_plugins::{NODE_CONFINEMENT, PLUGINS, VERIFIED_UP_TO},
    },
    release::Release,
};
use itertools::Itertools;

use super::{fix, servers};
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "admission-plugin-unavailable",
    severity: Severity::Error,
    properties: &[],
    summary: "The target release lacks a named admission plugin or authorizer",
    explanation: "\
kube-apiserver does not start when a flag names a plugin that it lacks, whether to enable or to disable it, and \
Gardener refuses such a Shoot. The target is `--kube-version`, or else the release that the configuration itself \
names.

Remove the name before the upgrade, or correct its spelling.",
    flags: &["--kube-version", "1.30"],
    bad: "\
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v1.29.4
apiServer:
  extraArgs:
    enable-admission-plugins: NodeRestriction,SecurityContextDeny
",
    good: "\
apiVersion: kubeadm.k8s.io/v1beta3
kind: ClusterConfiguration
kubernetesVersion: v1.29.4
apiServer:
  extraArgs:
    enable-admission-plugins: NodeRestriction
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (server, target) in servers(survey) {
        let named = server.named_plugins().filter(|(name, flag)| is_judged(server, target, name, flag));
        findings.extend(named.filter_map(|(name, flag)| finding(server, target, name, flag)));
        let node = server.listing("authorization-mode", "Node");
        if let Some(flag) = node.filter(|flag| target < NODE_CONFINEMENT && !flag.is_implied()) {
            let message = format!("Kubernetes {target} has no Node authorizer");
            let finding = Finding::new(&RULE, server, flag.route.clone(), message);
            findings.push(
                finding.label(format!("it came with {NODE_CONFINEMENT}")).help("upgrade first, or remove `Node`"),
            );
        }
    }
    findings
}

fn is_judged(server: &ApiServer, target: Release, name: &str, flag: &Flag) -> bool {
    let disables = flag.name.starts_with("disable");
    // A distribution's own plugins have a domain, and an enabled PodSecurityPolicy has a rule of its own.
    let is_elsewhere = name.contains('/') || (name == "PodSecurityPolicy" && !disables);
    // Gardener dropped this one entry by itself, until before it supported 1.30.
    let is_dropped =
        server.installer == ServerSource::Gardener && name == "PodSecurityPolicy" && target < Release::first_of(30);
    !(flag.is_variable() || flag.is_implied() || is_elsewhere || is_dropped)
}

fn finding(server: &Object<ApiServer>, target: Release, name: &str, flag: &Flag) -> Option<Finding> {
    let message = format!("Kubernetes {target} has no admission plugin `{name}`");
    let finding = Finding::new(&RULE, server, flag.route.clone(), message);
    let Some(plugin) = admission_plugins::named(name) else { return Some(misspelt(finding, target, name)) };
    let label = match plugin.removed {
        _ if plugin.is_in(target) => return None,
        Some(removed) if removed <= target.minor() => format!("it was removed in {removed}"),
        _ => format!("it came with {}", plugin.since),
    };
    let others = server.list(&flag.name).map(|(other, _)| other).filter(|other| *other != name).join(",");
    let edit = server.set_flag(server.origin, &flag.name, &others);
    Some(
        finding
            .label(label)
            .help(format!("remove `{name}`: the API server does not start with it"))
            .fix(fix(edit, None)),
    )
}

fn misspelt(finding: Finding, target: Release, name: &str) -> Finding {
    let distance = |known: &str| strsim::damerau_levenshtein(&known.to_lowercase(), &name.trim().to_lowercase());
    let finding = finding.label("the API server does not start with an unknown plugin");
    match PLUGINS.iter().map(|plugin| plugin.name).min_by_key(|known| distance(known)) {
        Some(known) if distance(known) <= 2 => finding.help(format!("write `{known}`")),
        _ if target.minor() > VERIFIED_UP_TO => finding
            .severity(Severity::Warning)
            .note(format!("assumes that no release after {VERIFIED_UP_TO} has added this plugin"))
            .help("compare with `kube-apiserver --help`"),
        _ => finding.help(format!("remove `{name}`")),
    }
}
