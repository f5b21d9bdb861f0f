//! The objects that an OpenShift release ships.

use clearance_manifest::Objects;
use clearance_model::{
    Object, Text,
    data::openshift::{BOUND_TO_ALL, default_sccs},
    rbac::{Binding, PolicyRule, Role, RoleRef, Subject},
    security_policy::PolicyKind,
    user::{AUTHENTICATED, SERVICE_ACCOUNTS},
    version::OpenShiftVersion,
};
use itertools::Itertools;

/// Adds a release's SCCs, the ClusterRole for each, and the bindings of those that everyone may use.
pub(super) fn add_defaults(release: OpenShiftVersion, objects: &mut Objects) {
    let role_name = |scc: &str| format!("system:openshift:scc:{scc}");
    let mut add_role = |scc: &str| {
        let rule = PolicyRule::least_for(&PolicyKind::Scc.use_request().named(scc));
        objects.cluster_roles.push(Object::built_in("ClusterRole", "", &role_name(scc), Role::new(vec![rule])));
    };
    // Until 4.15, the role meant for `hostmount-anyuid` names only an SCC that does not exist.
    add_role("hostmount");
    for (name, policy) in default_sccs(release).iter().cloned() {
        if name != "hostmount-anyuid" || release.0 >= 15 {
            add_role(name);
        }
        if BOUND_TO_ALL.contains(&name) {
            let binding = Binding {
                role_ref: RoleRef { kind: "ClusterRole".into(), name: role_name(name).into() },
                subjects: vec![Subject {
                    kind: "Group".into(),
                    namespace: Text::default(),
                    name: AUTHENTICATED.into(),
                }],
            };
            objects.cluster_role_bindings.push(Object::built_in("ClusterRoleBinding", "", &role_name(name), binding));
        }
        objects.sccs.push(Object::built_in("SecurityContextConstraints", "", name, policy));
    }
}

/// Adds the RoleBindings that a controller keeps in each project, for `named` and each that `objects` mention.
pub(super) fn add_project_bindings(named: &str, objects: &mut Objects) {
    // The copy of a cluster has them already.
    if objects.role_bindings.iter().any(|binding| binding.origin.is_built_in()) {
        return;
    }
    let projects = (objects.namespaces.iter().map(Object::name))
        .chain(objects.service_accounts.iter().map(Object::namespace))
        .chain(objects.role_bindings.iter().map(Object::namespace))
        .chain([named]);
    let bindings = projects.dedup().unique().flat_map(|project| {
        let subject = |kind: &str, namespace: &str, name: &str| Subject {
            kind: kind.into(),
            namespace: namespace.into(),
            name: name.into(),
        };
        let holders = [
            ("system:image-puller", subject("Group", "", &format!("{SERVICE_ACCOUNTS}:{project}"))),
            ("system:image-builder", subject("ServiceAccount", project, "builder")),
            ("system:deployer", subject("ServiceAccount", project, "deployer")),
        ];
        holders.map(|(role, holder)| {
            let role_ref = RoleRef { kind: "ClusterRole".into(), name: role.into() };
            Object::built_in("RoleBinding", project, &format!("{role}s"), Binding { role_ref, subjects: vec![holder] })
        })
    });
    let bindings: Vec<_> = bindings.collect();
    objects.role_bindings.extend(bindings);
}
