use clearance_cluster::control_plane::shoot;
use clearance_model::{
    Object,
    document::ConfigDocument,
    edit::{Change, Edit, Fix},
    route,
    version::KubeVersion,
};
use serde_json::json;

use super::{documents, target};
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "shoot-privileged-containers",
    severity: Severity::Error,
    properties: &[],
    summary: "A Shoot sets `allowPrivilegedContainers`, which is refused from 1.25",
    explanation: "\
The field chose between two of Gardener's PodSecurityPolicies, and was removed with them. `true` needs no replacement, \
since Pod Security allows everything by default. For `false`, configure the `PodSecurity` plugin with the default \
`enforce: baseline`.",
    flags: &[],
    bad: "\
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: shop, namespace: garden-shop}
spec:
  kubernetes:
    version: 1.25.4
    allowPrivilegedContainers: false
",
    good: "\
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: shop, namespace: garden-shop}
spec:
  kubernetes:
    version: 1.25.4
    kubeAPIServer:
      admissionPlugins:
        - name: PodSecurity
          config:
            apiVersion: pod-security.admission.config.k8s.io/v1
            kind: PodSecurityConfiguration
            defaults: {enforce: baseline}
            exemptions: {namespaces: [kube-system]}
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let affected =
        |shoot: &&Object<ConfigDocument>| target(survey.cluster, shoot::release(shoot)).minor() >= KubeVersion(25);
    documents(survey, "Shoot").filter(affected).filter_map(finding).collect()
}

fn finding(shoot: &Object<ConfigDocument>) -> Option<Finding> {
    let allowed = shoot.value["spec"]["kubernetes"]["allowPrivilegedContainers"].as_bool()?;
    let route = route!["spec", "kubernetes", "allowPrivilegedContainers"];
    let removal = Edit { place: shoot.place(route.clone()), change: Change::Remove };
    let finding =
        Finding::new(&RULE, shoot, route, "Gardener refuses `allowPrivilegedContainers` from Kubernetes 1.25")
            .label("this field was removed with PodSecurityPolicy");
    let configured = shoot::plugins(shoot).find(|plugin| plugin.name == "PodSecurity");
    let enforces = |plugin: &shoot::ShootPlugin<'_>| {
        matches!(plugin.config["defaults"]["enforce"].as_str(), Some("baseline" | "restricted"))
    };
    if allowed || configured.as_ref().is_some_and(enforces) {
        let why = if allowed { "Pod Security's default, `privileged`," } else { "the `PodSecurity` configuration" };
        return Some(
            finding.help(format!("remove it: {why} takes its place")).fix(Fix { edits: vec![removal], risk: None }),
        );
    }
    // The change is applied before the upgrade, so the Shoot's own release must read it too.
    let version = if shoot::release(shoot).is_some_and(|own| own.minor() < KubeVersion(25)) { "v1beta1" } else { "v1" };
    let config = json!({ "apiVersion": format!("pod-security.admission.config.k8s.io/{version}"),
        "kind": "PodSecurityConfiguration",
        "defaults": {"enforce": "baseline"},
        "exemptions": {"namespaces": ["kube-system"]},
    });
    let (route, change) = match configured {
        None => (shoot::plugins_route(), Change::Append(json!({"name": "PodSecurity", "config": config}))),
        Some(plugin) if plugin.config.is_null() => (plugin.route.to("config"), Change::Set(config)),
        Some(plugin) => (plugin.route.join(&route!["config", "defaults", "enforce"]), Change::Set(json!("baseline"))),
    };
    let edits = vec![removal, Edit { place: shoot.place(route), change }];
    Some(
        finding
            .help("remove it, and give the `PodSecurity` plugin a configuration with `defaults: {enforce: baseline}`")
            .fix(Fix { edits, risk: Some("pods that break the `baseline` level are refused") }),
    )
}
