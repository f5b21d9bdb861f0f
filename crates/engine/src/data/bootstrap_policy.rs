//! The roles and bindings that an API server creates for itself.

use std::sync::OnceLock;

use super::surveyed::Surveyed;
use crate::{
    Text,
    model::{
        Object,
        rbac::{Binding, PolicyRule, Role, RoleRef, Subject},
        selector::LabelSelector,
    },
    version::KubeVersion,
};

const TABLE: Surveyed = Surveyed(include_str!("../../data/bootstrap_policy.tsv"));

/// The bootstrap policy of one release.
#[derive(Debug)]
pub struct BootstrapPolicy {
    /// The release that was asked, which may be older than the one wanted.
    pub surveyed: KubeVersion,
    /// Roles and ClusterRoles, by namespace and name.
    pub roles: Vec<Object<Role>>,
    /// RoleBindings and ClusterRoleBindings.
    pub bindings: Vec<Object<Binding>>,
}

impl BootstrapPolicy {
    /// The policy of `version`, read on first use.
    pub fn of(version: KubeVersion) -> &'static Self {
        const RELEASES: usize = KubeVersion::NEWEST.0 as usize + 1;
        static READ: [OnceLock<BootstrapPolicy>; RELEASES] = [const { OnceLock::new() }; RELEASES];
        READ[version.min(KubeVersion::NEWEST).0 as usize].get_or_init(|| Self::read(version))
    }

    /// The Role with this name, or the ClusterRole if `namespace` is empty.
    pub fn role(&self, namespace: &str, name: &str) -> Option<&Object<Role>> {
        let found = self.roles.binary_search_by(|role| (role.namespace(), role.name()).cmp(&(namespace, name)));
        found.ok().map(|position| &self.roles[position])
    }

    fn read(version: KubeVersion) -> Self {
        let mut policy = Self { surveyed: TABLE.nearest(version), roles: Vec::new(), bindings: Vec::new() };
        for mut row in TABLE.rows(version) {
            let what = row.next().unwrap_or_default();
            let fields: [&str; 4] = std::array::from_fn(|_| row.next().unwrap_or_default());
            let [name, namespace, ..] = fields;
            match (what, policy.roles.last_mut(), policy.bindings.last_mut()) {
                ("Role" | "ClusterRole", ..) => {
                    let mut role = Object::built_in(what, namespace, name, Role::default());
                    role.meta.labels.insert("kubernetes.io/bootstrapping", "rbac-defaults");
                    policy.roles.push(role);
                }
                ("RoleBinding" | "ClusterRoleBinding", ..) => {
                    policy.bindings.push(Object::built_in(what, namespace, name, Binding::default()));
                }
                ("role" | "subject", _, Some(binding)) => add_to_binding(&mut binding.body, what, fields),
                (_, Some(role), _) => add_to_role(role, what, fields),
                _ => {}
            }
        }
        policy.roles.sort_by(|a, b| (a.namespace(), a.name()).cmp(&(b.namespace(), b.name())));
        policy
    }
}

fn add_to_role(role: &mut Object<Role>, what: &str, [first, second, third, fourth]: [&str; 4]) {
    let list = |field: &str| field.split(',').map(Text::from).collect::<Vec<_>>();
    match what {
        "label" => role.meta.labels.insert(first, second),
        "aggregates" => {
            let selector = LabelSelector { match_labels: [(first, second)].into_iter().collect(), ..<_>::default() };
            role.body.aggregation_rule.cluster_role_selectors.push(selector);
        }
        "urls" => {
            role.body.rules.push(PolicyRule { verbs: list(first), non_resource_urls: list(second), ..<_>::default() });
        }
        _ => role.body.rules.push(PolicyRule {
            verbs: list(first),
            api_groups: list(second),
            resources: list(third),
            resource_names: if fourth.is_empty() { Vec::new() } else { list(fourth) },
            non_resource_urls: Vec::new(),
        }),
    }
}

fn add_to_binding(binding: &mut Binding, what: &str, [kind, name, namespace, _]: [&str; 4]) {
    match what {
        "role" => binding.role_ref = RoleRef { kind: kind.into(), name: name.into() },
        _ => binding.subjects.push(Subject { kind: kind.into(), name: name.into(), namespace: namespace.into() }),
    }
}
