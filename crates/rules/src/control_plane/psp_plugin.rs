use clearance_cluster::control_plane::{ApiServer, Flag, ServerSource};
use clearance_model::{
    Object,
    edit::{Change, Edit},
    release::Release,
    version::KubeVersion,
};
use itertools::Itertools;
use serde_json::json;

use super::{fix, servers};
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "psp-plugin-enabled",
    severity: Severity::Error,
    properties: &[],
    summary: "The PodSecurityPolicy plugin is on, and 1.25 removes it",
    explanation: "\
A 1.25 API server does not start with the plugin, and Gardener refuses to upgrade a Shoot that has not disabled it. In \
a Shoot below 1.25 the plugin is on unless `admissionPlugins` lists it with `disabled: true`. After you disable it, \
Gardener must reconcile the Shoot once, to remove its own policies.
On 1.23 and 1.24, where Pod Security is available by default, the finding is a warning to migrate. The release is that \
of `--kube-version`, or else the one that the configuration itself names.",
    flags: &["--kube-version", "1.25"],
    bad: "\
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: shop, namespace: garden-shop}
spec:
  kubernetes:
    version: 1.24.8
",
    good: "\
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: shop, namespace: garden-shop}
spec:
  kubernetes:
    version: 1.24.8
    kubeAPIServer:
      admissionPlugins:
        - {name: PodSecurityPolicy, disabled: true}
",
    check: Check::Cluster(check),
};

const PLUGIN: &str = "PodSecurityPolicy";

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let ready = servers(survey).filter(|(_, target)| target.minor() >= KubeVersion(23));
    ready.filter_map(|(server, target)| Some(finding(server, target, server.enabling(PLUGIN)?))).collect()
}

fn finding(server: &Object<ApiServer>, target: Release, flag: &Flag) -> Finding {
    let (severity, message) = if target.minor() >= KubeVersion(25) {
        (Severity::Error, format!("the PodSecurityPolicy plugin must be off before the upgrade to {target}"))
    } else {
        (Severity::Warning, "the PodSecurityPolicy plugin is on, and blocks the upgrade to 1.25".into())
    };
    let (step, edit) = if server.installer == ServerSource::Gardener {
        let step =
            "list `{name: PodSecurityPolicy, disabled: true}` in `admissionPlugins`, and let Gardener reconcile once";
        let (route, change) = if flag.is_implied() {
            (flag.route.clone(), Change::Append(json!({"name": PLUGIN, "disabled": true})))
        } else {
            (flag.route.clone().to("disabled"), Change::Set(json!(true)))
        };
        (step, Some(Edit { place: server.place(route), change }))
    } else {
        let others = server.list(&flag.name).map(|(other, _)| other).filter(|other| *other != PLUGIN).join(",");
        ("remove it from this flag", server.set_flag(server.origin, &flag.name, &others))
    };
    Finding::new(&RULE, server, flag.route.clone(), message)
        .severity(severity)
        .label(if flag.is_implied() { "Gardener enables it unless it is disabled" } else { "enabled here" })
        .help(format!("move each namespace to Pod Security, then {step}"))
        .fix(fix(edit, Some("pods lose the checks and the defaults of their PodSecurityPolicy")))
}
