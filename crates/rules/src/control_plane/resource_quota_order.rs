use clearance_cluster::control_plane::ApiServer;
use clearance_model::{Object, release::Release, wording::ticked};
use itertools::Itertools;

use super::{fix, servers};
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "resource-quota-order",
    severity: Severity::Warning,
    properties: &[],
    summary: "`ResourceQuota` is not last in `--admission-control`",
    explanation: "\
Before 1.10, plugins run in the order of `--admission-control`. If ResourceQuota counts a request and a later plugin \
then refuses or changes it, the quota's usage is wrong.
From 1.10 the API server has a fixed order, so the finding is only a note. The order of `--enable-admission-plugins` \
never matters.",
    flags: &[],
    bad: "\
apiVersion: kubeadm.k8s.io/v1alpha1
kind: MasterConfiguration
kubernetesVersion: v1.7.0
apiServerExtraArgs:
  admission-control: ServiceAccount,ResourceQuota,NodeRestriction
",
    good: "\
apiVersion: kubeadm.k8s.io/v1alpha1
kind: MasterConfiguration
kubernetesVersion: v1.7.0
apiServerExtraArgs:
  admission-control: ServiceAccount,NodeRestriction,ResourceQuota
",
    check: Check::Cluster(check),
};

const FLAG: &str = "admission-control";
const QUOTA: &str = "ResourceQuota";

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    servers(survey).filter_map(|(server, target)| finding(server, target)).collect()
}

fn finding(server: &Object<ApiServer>, target: Release) -> Option<Finding> {
    let flag = server.listing(FLAG, QUOTA)?;
    let plugins = || server.list(FLAG).map(|(plugin, _)| plugin);
    let later = plugins().skip_while(|plugin| *plugin != QUOTA).filter(|plugin| *plugin != QUOTA).collect_vec();
    if later.is_empty() {
        return None;
    }
    let reordered = plugins().filter(|plugin| *plugin != QUOTA).chain([QUOTA]).join(",");
    let finding = Finding::new(&RULE, server, flag.route.clone(), "`ResourceQuota` is not the last admission plugin")
        .label(format!("followed by {}", ticked(later)))
        .fix(fix(server.set_flag(server.origin, FLAG, &reordered), None));
    Some(if target < Release::first_of(10) {
        finding.help("move it to the end, so that it counts only requests that the others admit")
    } else {
        finding
            .severity(Severity::Note)
            .note(format!("Kubernetes {target} ignores the order; releases before 1.10 follow it"))
            .help("replace this deprecated flag with `--enable-admission-plugins`")
    })
}
