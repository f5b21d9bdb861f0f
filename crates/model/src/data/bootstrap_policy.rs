//! The roles and bindings that an API server creates for itself.

use std::sync::OnceLock;

use super::surveyed::Surveyed;
use crate::{
    Object, Text,
    rbac::{Binding, PolicyRule, Role, RoleRef, Subject},
    selector::LabelSelector,
    version::{KubeVersion, OpenShiftVersion},
};

const TABLE: Surveyed = Surveyed(include_str!("../../data/bootstrap_policy.tsv"));
const LATER: Surveyed = Surveyed(include_str!("../../data/later_policy.tsv"));
const OPENSHIFT: Surveyed = Surveyed(include_str!("../../data/openshift_policy.tsv"));

const RELEASES: usize = KubeVersion::NEWEST.0 as usize + 1;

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
    /// The policy of the nearest real server that was asked, read on first use.
    pub fn of(version: KubeVersion) -> &'static Self {
        static READ: [OnceLock<BootstrapPolicy>; RELEASES] = [const { OnceLock::new() }; RELEASES];
        let version = version.min(KubeVersion::NEWEST);
        READ[version.0 as usize].get_or_init(|| Self::read(TABLE.nearest(version), TABLE.rows(version)))
    }

    /// The same with what newer releases have added, and with OpenShift's own.
    pub fn of_platform(version: KubeVersion, openshift: Option<OpenShiftVersion>) -> &'static Self {
        const PLATFORMS: usize = OpenShiftVersion::NEWEST.0 as usize + 1;
        static READ: [[OnceLock<Box<BootstrapPolicy>>; PLATFORMS]; RELEASES] =
            [const { [const { OnceLock::new() }; PLATFORMS] }; RELEASES];
        let version = version.min(KubeVersion::NEWEST);
        let openshift = openshift.map(|release| release.min(OpenShiftVersion::NEWEST).0);
        READ[version.0 as usize][openshift.unwrap_or(0) as usize].get_or_init(|| {
            let known = Some(LATER.nearest(version)).filter(|later| *later <= version);
            let own = openshift.into_iter().flat_map(|minor| OPENSHIFT.rows(KubeVersion(minor)));
            let rows = TABLE.rows(version).chain(LATER.rows(version)).chain(own);
            Self::read(known.unwrap_or(TABLE.nearest(version)), rows).into()
        })
    }

    /// The binding with this name; a ClusterRoleBinding if `namespace` is empty.
    pub fn binding(&self, namespace: &str, name: &str) -> Option<&Object<Binding>> {
        self.bindings.iter().find(|binding| binding.name() == name && binding.namespace() == namespace)
    }

    /// The Role with this name, or the ClusterRole if `namespace` is empty.
    pub fn role(&self, namespace: &str, name: &str) -> Option<&Object<Role>> {
        // An empty literal points at no memory, which makes `memcmp` many times slower with AVX-512.
        let order = |own: &str| if namespace.is_empty() { own.len().cmp(&0) } else { own.cmp(namespace) };
        let found = self.roles.binary_search_by(|role| order(role.namespace()).then_with(|| role.name().cmp(name)));
        found.ok().map(|position| &self.roles[position])
    }

    fn read(surveyed: KubeVersion, rows: impl Iterator<Item = std::str::Split<'static, char>>) -> Self {
        let mut policy = Self { surveyed, roles: Vec::new(), bindings: Vec::new() };
        for mut row in rows {
            let what = row.next().unwrap_or_default();
            let fields: [&str; 4] = std::array::from_fn(|_| row.next().unwrap_or_default());
            let [name, namespace, ..] = fields;
            match (what, policy.roles.last_mut(), policy.bindings.last_mut()) {
                ("Role" | "ClusterRole", ..) => {
                    let mut role = Object::built_in(what, namespace, name, Role::default());
                    role.meta.labels.insert("kubernetes.io/bootstrapping", "rbac-defaults");
                    policy.roles.push(role);
                }
                ("amend", ..) => {
                    let position = policy.roles.iter().position(|role| role.name() == name);
                    let amended = position.map(|position| policy.roles.remove(position));
                    policy.roles.extend(amended);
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
        "drop" => role.body.rules.retain(|rule| rule.verbs != list(first) || rule.resources != list(third)),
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
