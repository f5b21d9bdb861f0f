use clearance_access::rbac;
use clearance_cluster::View;
use clearance_model::{
    Object,
    rbac::{Binding, Role},
    route,
};
use foldhash::HashMap;

use super::{NEIGHBOURS, is_slip};
use crate::{
    finding::{Check, Finding, Property, Rule, Severity},
    survey::Survey,
};

pub static RULE: Rule = Rule {
    name: "binding-missing-role",
    severity: Severity::Warning,
    properties: &[Property::NeedsAll(&["Role", "ClusterRole"])],
    summary: "A binding names a role that does not exist",
    explanation: "\
The API server accepts such a binding, and it grants nothing. Whoever later creates a role of that name decides what \
the binding's subjects may do.
A set of files is rarely a whole cluster, so the role may be defined elsewhere. The finding is a warning if the facts \
are a cluster dump, if a role with nearly the same name is in the input, or if the missing role is a namespaced Role. \
Any other missing ClusterRole is a note, and is not reported if it is named like a distribution's own, such as \
`system:…` or `eks:…`.",
    flags: &[],
    bad: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules:
  - {apiGroups: [''], resources: [pods], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {kind: Role, name: readr}
subjects: [{kind: ServiceAccount, name: default}]
",
    good: "\
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules:
  - {apiGroups: [''], resources: [pods], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {kind: Role, name: reader}
subjects: [{kind: ServiceAccount, name: default}]
",
    check: Check::Cluster(check),
};

/// The beginnings of the names of roles that distributions install.
const SHIPPED: [&str; 10] = [
    "system:",
    "cluster-",
    "openshift",
    "basic-user",
    "self-",
    "registry-",
    "kubeadm:",
    "gardener.cloud:",
    "eks:",
    "gce:",
];

fn check(survey: &Survey<'_>) -> Vec<Finding> {
    let cluster = survey.cluster;
    let is_dangling = |binding: &&Object<Binding>| {
        rbac::role(cluster.view_from(binding), binding.namespace(), &binding.role_ref).is_none()
    };
    let dangling: Vec<_> = rbac::reported_bindings(cluster).filter(is_dangling).collect();
    let roles = cluster.facts.roles.definitions().iter().filter(|_| !dangling.is_empty());
    let namesakes: HashMap<_, _> = roles.map(|role| (role.name(), role)).collect();
    let finding = |binding: &Object<Binding>| {
        finding(cluster.view_from(binding), binding, namesakes.get(binding.role_ref.name.as_str()).copied())
    };
    dangling.into_iter().filter_map(finding).collect()
}

fn finding(view: View<'_>, binding: &Object<Binding>, namesake: Option<&Object<Role>>) -> Option<Finding> {
    let (wanted, is_dump) = (&binding.role_ref, rbac::is_whole(&view));
    let wants_role = wanted.kind == "Role" && !binding.namespace().is_empty();
    // Whoever applies these gives them one namespace.
    if wants_role && namesake.is_some_and(|role| role.meta.namespace_defaulted || binding.meta.namespace_defaulted) {
        return None;
    }
    let state = if is_dump { "does not exist" } else { "is not in the input" };
    let finding = Finding::new(&RULE, binding, route!["roleRef", "name"], format!("{wanted} {state}"))
        .label(format!("without it, {} grants nothing", binding.full_name()));
    let roles = view.facts.roles.in_namespace(view.source, binding.namespace()).take(NEIGHBOURS);
    let mut neighbours = roles.chain(view.facts.cluster_roles.iter(view.source).take(NEIGHBOURS));
    let similar = neighbours.find(|role| role.name() == wanted.name || is_slip(role.name(), &wanted.name));
    Some(match similar.or(namesake) {
        Some(role) => finding
            .related(role.place(route!["metadata", "name"]), format!("did you mean {}?", role.full_name()))
            .help("make the kind, name and namespace agree; `roleRef` cannot be changed, so replace the binding"),
        None if is_dump || wants_role => finding.help("create the role, or remove the binding"),
        None if SHIPPED.iter().any(|start| wanted.name.starts_with(start)) => return None,
        None => {
            finding.severity(Severity::Note).help("if it is installed from elsewhere, name its manifest with `--with`")
        }
    })
}
