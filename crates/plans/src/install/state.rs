//! The cluster in the middle of an install, as far as it decides what the installer may do.

use clearance_access::{
    authorization::{Decision, authorize},
    escalation, rbac,
    rbac::{Bound, Permissions},
};
use clearance_cluster::{Cluster, Settings, Table, control_plane::Authorizer};
use clearance_manifest::Objects;
use clearance_model::{
    Object, Text,
    access_request::AccessRequest,
    json::without_nulls,
    rbac::{Binding, PolicyRule, RBAC_GROUP, Role, RoleRef},
    right::Right,
    route::Origin,
    user::User,
};
use foldhash::{HashMap, HashSet};
use serde::Deserialize;
use serde_json::Value;

use super::{
    installer::Install,
    item::ExistingObjects,
    server::{ServerAnswer, ServerQuestion},
};

pub(super) struct InstallState<'s, 'c> {
    existing: &'s ExistingObjects<'c>,
    install: &'s Install,
    user: &'s User,
    /// The objects under review that this run has installed, in this install or an earlier one.
    installed: &'s mut HashSet<Origin>,
    /// Every definition of a ClusterRoleBinding that names the user, and of a binding that replaces a built-in one.
    bindings: Vec<&'c Object<Binding>>,
    /// Those, by the name of the role that they give.
    by_role: HashMap<&'c str, Vec<&'c Object<Binding>>>,
    /// By namespace, every definition of a RoleBinding that names the user.
    role_bindings: HashMap<&'c str, Vec<&'c Object<Binding>>>,
    /// Roles and bindings of the user beside the facts, other than those in a namespace.
    added: Objects,
    /// By namespace, the rules of the rest.
    added_rules: HashMap<Text, Vec<PolicyRule>>,
    /// What the user holds in every namespace. It is built again when that changes, which no RoleBinding does.
    cluster: Cluster,
}

impl<'s, 'c> InstallState<'s, 'c> {
    pub fn new(
        existing: &'s ExistingObjects<'c>,
        (install, user): (&'s Install, &'s User),
        installed: &'s mut HashSet<Origin>,
        roles_and_bindings: Vec<Value>,
    ) -> Self {
        let facts = &existing.cluster.facts;
        let all = facts.cluster_role_bindings.definitions().iter().chain(facts.role_bindings.definitions());
        let (mut bindings, mut by_role, mut role_bindings) = (Vec::new(), HashMap::default(), HashMap::default());
        for one in all {
            let (is_own, is_cluster_wide) = (names(one, user), one.namespace().is_empty());
            if (is_own && is_cluster_wide) || rbac::shipped(existing.cluster, one).is_some() {
                bindings.push(one);
                by_role.entry(one.body.role_ref.name.as_str()).or_insert_with(Vec::new).push(one);
            } else if is_own {
                role_bindings.entry(one.namespace()).or_insert_with(Vec::new).push(one);
            }
        }
        let (mut added, mut added_rules) = (Objects::default(), HashMap::<_, Vec<_>>::default());
        for object in &roles_and_bindings {
            let outcome = added.add_planned(object);
            debug_assert!(outcome.is_ok(), "{outcome:?}");
        }
        for role in std::mem::take(&mut added.roles) {
            added_rules.entry(role.meta.namespace).or_default().extend(role.body.rules);
        }
        let cluster = Cluster::new(Settings::default(), Objects::default());
        let mut state =
            Self { existing, install, user, installed, bindings, by_role, role_bindings, added, added_rules, cluster };
        state.build();
        state
    }

    /// Whether the object at `origin` is in the cluster by now.
    pub fn is_there(&self, origin: Origin) -> bool {
        let (cluster, own) = (self.existing.cluster, &self.install.sources);
        let is_awaited = self.install.is_repeated && !self.install.has(origin);
        !cluster.is_reported(origin)
            || (cluster.scopes.shows(own.first().copied(), origin.source)
                && (is_awaited || self.installed.contains(&origin)))
    }

    /// The definition of an object that is in the cluster by now.
    pub fn current<T>(&self, table: &'c Table<T>, namespace: &str, name: &str) -> Option<&'c Object<T>> {
        table.definitions_of(namespace, name).iter().rfind(|one| self.is_there(one.origin))
    }

    pub fn roles(&self, namespace: &str) -> &'c Table<Role> {
        let facts = &self.existing.cluster.facts;
        if namespace.is_empty() { &facts.cluster_roles } else { &facts.roles }
    }

    pub fn bindings(&self, namespace: &str) -> &'c Table<Binding> {
        let facts = &self.existing.cluster.facts;
        if namespace.is_empty() { &facts.cluster_role_bindings } else { &facts.role_bindings }
    }

    fn build(&mut self) {
        let base = self.existing.cluster;
        let mut objects = Objects { snapshots: base.facts.snapshots.definitions().to_vec(), ..Objects::default() };
        let cluster_roles = base.facts.cluster_roles.definitions().iter();
        objects.cluster_roles.extend(cluster_roles.filter(|role| self.is_there(role.origin)).cloned());
        for &binding in self.bindings.iter().filter(|binding| self.is_current(binding)) {
            let (namespace, role) = (binding.namespace(), &binding.role_ref);
            let list =
                if namespace.is_empty() { &mut objects.cluster_role_bindings } else { &mut objects.role_bindings };
            list.push(binding.clone());
            objects.roles.extend(self.current(&base.facts.roles, home(namespace, role), &role.name).cloned());
        }
        objects.cluster_roles.extend_from_slice(&self.added.cluster_roles);
        objects.cluster_role_bindings.extend_from_slice(&self.added.cluster_role_bindings);
        let settings =
            Settings { kube_version: Some(base.kube_version), no_builtin_sccs: true, ..base.settings.clone() };
        self.cluster = Cluster::new(settings, objects);
        self.cluster.control_plane.authorizers.clone_from(&base.control_plane.authorizers);
    }

    fn is_current(&self, binding: &Object<Binding>) -> bool {
        let current = self.current(self.bindings(binding.namespace()), binding.namespace(), binding.name());
        current.is_some_and(|current| std::ptr::eq(current, binding))
    }

    /// The rules that RoleBindings give the user in `namespace`.
    fn rules_in(&self, namespace: &str) -> impl Iterator<Item = &PolicyRule> {
        let view = self.cluster.view();
        let bindings = self.role_bindings.get(namespace).into_iter().flatten().filter(|one| self.is_current(one));
        let roles = bindings.filter_map(move |binding| {
            let (namespace, role) = (binding.namespace(), &binding.role_ref);
            let home = home(namespace, role);
            self.current(self.roles(home), home, &role.name).or_else(|| rbac::role(view, namespace, role))
        });
        let given = roles.flat_map(move |role| rbac::sources(view, role)).flat_map(|source| &source.body.rules);
        given.chain(self.added_rules.get(namespace).into_iter().flatten())
    }

    /// Whether the request gets as far as RBAC, and a RoleBinding allows it.
    fn is_allowed_in_namespace(&self, request: &AccessRequest<'_>) -> bool {
        let mut asked =
            self.cluster.control_plane.authorizers.iter().take_while(|one| !matches!(one, Authorizer::Opaque(_)));
        asked.any(|one| *one == Authorizer::Rbac) && self.rules_in(request.namespace).any(|rule| rule.allows(request))
    }

    /// Whether the live cluster speaks for this user.
    pub(crate) fn is_asker(&self) -> bool {
        self.existing.server.is_some_and(|server| server.asker.as_ref() == Some(&self.user.name))
    }

    /// Whether the user may make `request`, or the authorizer that decides it.
    pub fn may(&self, request: &AccessRequest<'_>) -> Result<bool, Text> {
        let server = self.existing.server.filter(|_| self.is_asker());
        let answer = server.and_then(|server| server.ask(ServerQuestion::May(Right::of(request))));
        match (authorize(self.cluster.view(), self.user, request), answer) {
            // The server knows nothing of what this run has added.
            (Decision::Allowed(_), _) => Ok(true),
            _ if self.is_allowed_in_namespace(request) => Ok(true),
            (_, Some(ServerAnswer::May(allowed, _))) => Ok(*allowed),
            (Decision::Refused(_), _) => Ok(false),
            (Decision::Unknown(authorizer), _) => Err(authorizer),
        }
    }

    /// What `rules` allow in `namespace` that the user does not hold there.
    pub(crate) fn unheld(&self, namespace: &str, rules: &[PolicyRule]) -> Vec<Right> {
        let everywhere = Permissions::of(self.cluster.view(), self.user, namespace);
        let missing = escalation::uncovered(everywhere.rules().chain(self.rules_in(namespace)), rules);
        missing
            .iter()
            .flat_map(|rule| Right::all_in(rule, if rule.resources.is_empty() { "" } else { namespace }))
            .collect()
    }

    /// The rules of the role that a binding in `namespace` names: `None` if it does not exist, an error if unreadable.
    pub(crate) fn rules_of(&self, namespace: &str, reference: &RoleRef) -> Result<Option<Vec<PolicyRule>>, ()> {
        let (home, view) = (home(namespace, reference), self.cluster.view());
        if let Some(role) = self.current(self.roles(home), home, &reference.name).filter(|role| !role.aggregates()) {
            return Ok(Some(role.rules.clone()));
        }
        let is_hidden = self.existing.cluster.forbidden(&[&reference.kind], home).is_some();
        let plural = format!("{}s", reference.kind.to_lowercase());
        let fetched =
            is_hidden.then(|| self.existing.fetch(&format!("{RBAC_GROUP}/v1"), &plural, home, &reference.name));
        match (fetched.flatten(), rbac::role(view, namespace, reference)) {
            (Some(ServerAnswer::Found(stored)), _) => {
                Role::deserialize(without_nulls(stored.clone())).map(|role| Some(role.rules)).map_err(drop)
            }
            (_, Some(role)) => Ok(Some(rbac::sources(view, role).iter().flat_map(|one| one.rules.clone()).collect())),
            (Some(ServerAnswer::NotFound), None) => Ok(None),
            (_, None) if is_hidden => Err(()),
            (_, None) => Ok(None),
        }
    }

    /// Puts an object that is no role or binding into the cluster.
    pub fn put(&mut self, origin: Origin) {
        self.installed.insert(origin);
    }

    pub(crate) fn put_role(&mut self, role: &Object<Role>) {
        self.put(role.origin);
        let is_summed =
            || role.aggregates() || rbac::aggregators(self.existing.cluster).any(|sum| rbac::selects(sum, role));
        let is_held = || {
            let mut bindings = self.by_role.get(role.name()).into_iter().flatten();
            bindings.any(|one| home(one.namespace(), &one.role_ref) == role.namespace() && self.is_there(one.origin))
        };
        if (role.namespace().is_empty() && is_summed()) || is_held() {
            self.build();
        }
    }

    /// `gives_more` tells whether its role allows anything that the user does not hold.
    pub(crate) fn put_binding(&mut self, binding: &Object<Binding>, gives_more: bool) {
        let old = self.current(self.bindings(binding.namespace()), binding.namespace(), binding.name());
        self.put(binding.origin);
        let names_user = names(binding, self.user);
        let is_in_cluster = binding.namespace().is_empty() || rbac::shipped(self.existing.cluster, binding).is_some();
        if is_in_cluster && if names_user { gives_more } else { old.is_some_and(|old| names(old, self.user)) } {
            self.build();
        }
    }
}

fn names(binding: &Object<Binding>, user: &User) -> bool {
    Bound::all_of(binding).any(|bound| user.principals().any(|own| own == bound.principal))
}

/// The namespace of the role that a binding in `namespace` names.
pub(super) fn home<'n>(namespace: &'n str, reference: &RoleRef) -> &'n str {
    if reference.kind == "Role" { namespace } else { "" }
}
