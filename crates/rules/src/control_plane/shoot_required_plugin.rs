use clearance_cluster::control_plane::shoot;
use clearance_model::{
    Object,
    data::admission_plugins,
    document::ConfigDocument,
    edit::{Change, Edit, Fix},
};

use super::documents;
use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "shoot-required-plugin",
    severity: Severity::Error,
    properties: &[],
    summary: "A Shoot disables an admission plugin that Gardener requires",
    explanation: "\
Gardener refuses a Shoot that disables MutatingAdmissionWebhook, NamespaceLifecycle, NodeRestriction, PodSecurity, \
Priority, StorageObjectInUseProtection or ValidatingAdmissionWebhook. It also refuses one that enables \
SecurityContextDeny, which its own components cannot run under.",
    flags: &[],
    bad: "\
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: shop, namespace: garden-shop}
spec:
  kubernetes:
    version: 1.33.2
    kubeAPIServer:
      admissionPlugins:
        - {name: PodSecurity, disabled: true}
",
    good: "\
apiVersion: core.gardener.cloud/v1beta1
kind: Shoot
metadata: {name: shop, namespace: garden-shop}
spec:
  kubernetes:
    version: 1.33.2
    kubeAPIServer:
      admissionPlugins:
        - {name: PodSecurity}
",
    check: Check::Cluster(check),
};

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    documents(survey, "Shoot")
        .flat_map(|shoot| shoot::plugins(shoot).filter_map(|plugin| finding(shoot, plugin)))
        .collect()
}

fn finding(shoot: &Object<ConfigDocument>, plugin: shoot::ShootPlugin<'_>) -> Option<Finding> {
    let (verb, route) = match plugin.disabled {
        true if admission_plugins::named(plugin.name)?.required_by_gardener => ("disable", plugin.route.to("disabled")),
        false if plugin.name == "SecurityContextDeny" => ("enable", plugin.route),
        _ => return None,
    };
    let edit = Edit { place: shoot.place(route.clone()), change: Change::Remove };
    Some(
        Finding::new(&RULE, shoot, route, format!("a Shoot cannot {verb} the admission plugin `{}`", plugin.name))
            .label("Gardener refuses this")
            .help(if plugin.disabled { "remove `disabled`" } else { "remove the entry, and use Pod Security" })
            .fix(Fix { edits: vec![edit], risk: None }),
    )
}
