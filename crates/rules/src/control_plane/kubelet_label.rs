//! A kubelet is told to give its Node a label that only an administrator may set.

use clearance_model::{
    Object,
    data::node_features::is_reserved_label,
    json::{items, text},
    route,
    route::Route,
    wording::{shell_word, ticked},
};
use serde_json::Value;

use crate::{
    finding::{Check, Finding, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "kubelet-reserved-label",
    severity: Severity::Error,
    properties: &[],
    summary: "A kubelet gives itself a label that NodeRestriction refuses",
    explanation: "\
A node that could label itself freely could attract other people's pods. So in the `kubernetes.io` and `k8s.io`
domains, a kubelet may set only a few well-known labels, and those under `node.kubernetes.io` and
`kubelet.kubernetes.io`. If `--node-labels` has any other, such as `node-role.kubernetes.io/worker`, the kubelet exits
or is refused, and the node never joins.
The rule reads `kubeletExtraArgs` in kubeadm's configurations, including those inside Cluster API objects.",
    flags: &[],
    bad: r#"apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
nodeRegistration:
  kubeletExtraArgs: [{name: node-labels, value: "node-role.kubernetes.io/worker="}]
"#,
    good: r#"apiVersion: kubeadm.k8s.io/v1beta4
kind: JoinConfiguration
nodeRegistration:
  kubeletExtraArgs: [{name: node-labels, value: "node.kubernetes.io/role=worker"}]
"#,
    check: Check::Cluster(check),
};

/// Cluster API's kinds that hold kubeadm's configurations, with the keys that lead there.
const HOLDERS: [(&str, &[&str]); 4] = [
    ("KubeadmConfig", &["spec"]),
    ("KubeadmConfigTemplate", &["spec", "template", "spec"]),
    ("KubeadmControlPlane", &["spec", "kubeadmConfigSpec"]),
    ("KubeadmControlPlaneTemplate", &["spec", "template", "spec", "kubeadmConfigSpec"]),
];

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let (cluster, mut findings) = (survey.cluster, Vec::new());
    // Older kubelets only warn.
    if cluster.kube_version.0 < 16 {
        return findings;
    }
    for file in cluster.documents.iter().filter(|file| file.api_version.starts_with("kubeadm.k8s.io/v1beta")) {
        findings.extend(in_configuration(&file.with(()), &file.value, Route::default()));
    }
    for listed in cluster.others.iter().filter(|listed| listed.kind.starts_with("Kubeadm")) {
        let keys = HOLDERS.iter().find(|(kind, _)| listed.kind == *kind).map(|(_, keys)| *keys);
        let Some((keys, whole)) = keys.zip(cluster.original(listed.origin)) else { continue };
        for part in ["initConfiguration", "joinConfiguration"] {
            let steps = keys.iter().copied().chain([part]);
            let (configuration, route) =
                (steps.clone().fold(&whole, |value, key| &value[key]), steps.fold(route![], Route::to));
            findings.extend(in_configuration(&cluster.named(listed, ()), configuration, route));
        }
    }
    findings
}

fn in_configuration(object: &Object<()>, configuration: &Value, route: Route) -> Vec<Finding> {
    let (arguments, route) =
        (&configuration["nodeRegistration"]["kubeletExtraArgs"], route.to("nodeRegistration").to("kubeletExtraArgs"));
    let pairs = items(arguments).iter().enumerate().filter(|(_, pair)| pair["name"] == "node-labels");
    let listed = pairs.map(|(index, pair)| (text(&pair["value"]), route.clone().to(index).to("value")));
    let findings = listed.chain([(text(&arguments["node-labels"]), route.clone().to("node-labels"))]).filter_map(
        |(labels, route)| {
            let keys = labels.split(',').map(|label| label.split('=').next().unwrap_or(label).trim());
            let reserved: Vec<_> = keys.filter(|key| is_reserved_label(key)).collect();
            let message = format!("a kubelet may not give itself {}, and its node will not join", ticked(&reserved));
            let command = format!("kubectl label node NODE {}=", shell_word(reserved.first()?));
            let label = format!(
                "unknown 'kubernetes.io' or 'k8s.io' labels specified with --node-labels: [{}]",
                reserved.join(" ")
            );
            let finding = Finding::new(&RULE, object, route, message).label(label);
            Some(finding.help("remove it, and once the node has joined run").command(Some(command)))
        },
    );
    findings.collect()
}
