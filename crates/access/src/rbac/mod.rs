//! The RBAC authorizer.
//!
//! It knows nothing of `system:masters` or of other authorizers: [`super::authorization`] has the whole chain.

mod grant;
mod index;
mod roles;
mod rule_filter;

use clearance_cluster::{Cluster, View};
use clearance_model::{
    Object,
    access_request::AccessRequest,
    address::ByAddress,
    data::bootstrap_policy::BootstrapPolicy,
    rbac::{Binding, PolicyRule, Principal, Role},
    route::SourceId,
    user::User,
};
use foldhash::HashSet;
pub use grant::{Bound, Grant};
pub use index::{BindingIndex, Lookups};
use itertools::Itertools;
pub use roles::{role, selects, sources};
pub use rule_filter::RuleFilter;

/// Everything that RBAC gives one user in one namespace. Resolve it once to ask many questions.
#[derive(Clone, Debug, Default)]
pub struct Permissions<'c> {
    /// For each role with rules to give, the grant of its first rule. ClusterRoleBindings come first.
    held: Vec<Grant<'c>>,
    /// The user's bindings whose role does not exist.
    pub dangling: Vec<Bound<'c>>,
}

impl<'c> Permissions<'c> {
    /// What `user` holds in `namespace`, or cluster-wide if that is empty.
    pub fn of(view: View<'c>, user: &User, namespace: &str) -> Self {
        Self::of_principals(view, user.principals(), namespace)
    }

    /// What bindings that name any of `principals` give in `namespace`, or cluster-wide if that is empty.
    pub fn of_principals<'p>(
        view: View<'c>,
        principals: impl IntoIterator<Item = Principal<'p>> + Clone,
        namespace: &str,
    ) -> Self {
        Self::within(BindingIndex::of(view.cluster), view, principals, namespace)
    }

    /// The same, from the bindings in `index`.
    pub fn within<'p>(
        index: &'c BindingIndex,
        view: View<'c>,
        principals: impl IntoIterator<Item = Principal<'p>> + Clone,
        namespace: &str,
    ) -> Self {
        let mut bounds = Vec::new();
        for scope in ["", namespace].into_iter().dedup() {
            bounds.extend(principals.clone().into_iter().flat_map(|principal| index.naming(view, principal, scope)));
        }
        // What the input says is more telling than what every cluster has.
        bounds.sort_by_key(|Bound { binding, subject, .. }| {
            (binding.origin.is_built_in(), binding.namespace(), binding.name(), *subject)
        });
        bounds.dedup_by_key(|bound| ByAddress(bound.binding));
        Self::through(view, bounds)
    }

    /// What these subjects of these bindings get.
    pub fn through(view: View<'c>, bounds: impl IntoIterator<Item = Bound<'c>>) -> Self {
        let mut permissions = Self::default();
        for bound in bounds {
            match role(view, bound.binding.namespace(), &bound.binding.role_ref) {
                Some(role) => {
                    let first_rule = |source| Grant { bound, role, source, position: 0 };
                    permissions.held.extend(sources(view, role).into_iter().map(first_rule));
                }
                None => permissions.dangling.push(bound),
            }
        }
        permissions
    }

    /// Every rule that is held.
    pub fn all(&self) -> impl Iterator<Item = Grant<'c>> {
        self.held.iter().flat_map(|first| (0..first.source.rules.len()).map(|position| Grant { position, ..*first }))
    }

    /// The same, without their bindings.
    pub fn rules(&self) -> impl Iterator<Item = &'c PolicyRule> {
        self.held.iter().flat_map(|first| &first.source.body.rules)
    }

    /// The rules that allow `request`, whose namespace is taken to be the one that these were resolved for.
    pub fn grants(&self, request: &AccessRequest<'_>) -> impl Iterator<Item = Grant<'c>> {
        self.all().filter(|grant| grant.rule().allows(request))
    }

    /// Whether any rule allows `request`.
    pub fn allow(&self, request: &AccessRequest<'_>) -> bool {
        self.grants(request).next().is_some()
    }

    /// The API server's words for the roles that do not exist, if there are any.
    pub(crate) fn resolution_errors(&self) -> Vec<String> {
        let missing = |bound: &Bound<'_>| {
            let reference = &bound.binding.role_ref;
            format!("{}.rbac.authorization.k8s.io {:?} not found", reference.kind.to_lowercase(), reference.name)
        };
        self.dangling.iter().map(missing).unique().collect()
    }
}

/// Every rule that allows `user` to make `request`.
pub fn grants<'c>(
    view: View<'c>,
    user: &User,
    request: &AccessRequest<'_>,
) -> impl Iterator<Item = Grant<'c>> + use<'c> {
    Permissions::of(view, user, request.namespace).grants(request).collect_vec().into_iter()
}

/// For each subject of each binding that allows `request`, the first rule that does.
pub fn who_can<'c>(view: View<'c>, request: &AccessRequest<'_>) -> Vec<Grant<'c>> {
    let applicable = ["", request.namespace].into_iter().dedup().flat_map(|scope| bindings_in(view, scope));
    applicable.flat_map(|binding| grants_of(view, binding, request)).collect()
}

/// For each subject of `binding`, the first rule of its role that allows `request`, whatever the namespace.
pub fn grants_of<'c>(
    view: View<'c>,
    binding: &'c Object<Binding>,
    request: &AccessRequest<'_>,
) -> impl Iterator<Item = Grant<'c>> + use<'c> {
    let allowing = |source: &'c Object<Role>| Some((source, source.rules.iter().position(|r| r.allows(request))?));
    let found = role(view, binding.namespace(), &binding.role_ref)
        .and_then(|role| Some((role, sources(view, role).into_iter().find_map(allowing)?)));
    found.into_iter().flat_map(move |(role, (source, position))| {
        Bound::all_of(binding).map(move |bound| Grant { bound, role, source, position })
    })
}

/// The RoleBindings of `namespace`, or the ClusterRoleBindings if it is empty. The bootstrap ones are included.
pub fn bindings_in<'c>(view: View<'c>, namespace: &str) -> impl Iterator<Item = &'c Object<Binding>> {
    let facts = &view.cluster.facts;
    let table = if namespace.is_empty() { &facts.cluster_role_bindings } else { &facts.role_bindings };
    let built_in = bootstrap_bindings(view).filter(move |binding| binding.namespace() == namespace);
    table.in_namespace(view.source, namespace).chain(built_in)
}

/// Every binding of both kinds. The bootstrap ones are included.
pub fn bindings(view: View<'_>) -> impl Iterator<Item = &Object<Binding>> {
    let facts = &view.cluster.facts;
    let defined = facts.cluster_role_bindings.iter(view.source).chain(facts.role_bindings.iter(view.source));
    defined.chain(bootstrap_bindings(view))
}

/// Every definition of a binding that is under review.
pub fn reported_bindings(cluster: &Cluster) -> impl Iterator<Item = &Object<Binding>> {
    let all = cluster.facts.cluster_role_bindings.definitions().iter().chain(cluster.facts.role_bindings.definitions());
    all.filter(|binding| cluster.is_reported(binding.origin))
}

/// Whether a role or binding comes with the cluster, be it built in or read from a dump.
pub fn is_stock<T>(object: &Object<T>) -> bool {
    object.origin.is_built_in() || object.meta.labels.get("kubernetes.io/bootstrapping") == Some("rbac-defaults")
}

/// The built-in binding that has the name of `binding`, and that it replaces.
pub fn shipped<'c>(cluster: &'c Cluster, binding: &Object<Binding>) -> Option<&'c Object<Binding>> {
    bootstrap(cluster).binding(binding.namespace(), binding.name())
}

/// The built-in roles, whether or not the facts replace them.
pub(crate) fn shipped_roles(cluster: &Cluster) -> &[Object<Role>] {
    &bootstrap(cluster).roles
}

/// Whether a built-in role has the name of `role`.
pub fn is_shipped_role(cluster: &Cluster, role: &Object<Role>) -> bool {
    bootstrap(cluster).role(role.namespace(), role.name()).is_some()
}

/// Every ClusterRole that is the sum of others, in any definition.
pub fn aggregators(cluster: &Cluster) -> impl Iterator<Item = &Object<Role>> {
    cluster.facts.cluster_roles.definitions().iter().chain(&bootstrap(cluster).roles).filter(|role| role.aggregates())
}

/// Whether the facts hold a cluster's own bootstrap roles, and so presumably all of its roles and bindings.
pub fn is_whole(cluster: &Cluster) -> bool {
    cluster.facts.cluster_roles.get(None, "", "system:basic-user").is_some_and(|role| !role.origin.is_built_in())
}

/// The assumption behind the built-in roles, when they are not those of the cluster's own release.
pub fn assumption(cluster: &Cluster) -> Option<String> {
    let (surveyed, version) = (bootstrap(cluster).surveyed, cluster.kube_version);
    if is_whole(cluster) {
        None
    } else if cluster.settings.openshift().is_some() {
        Some("the roles that OpenShift's operators install are not built in: add a dump of them with --with".into())
    } else {
        (surveyed != version)
            .then(|| format!("Kubernetes {version} is assumed to have the built-in roles of {surveyed}"))
    }
}

/// The files in which a ClusterRole may aggregate other rules than it does everywhere else.
fn files_with_other_definitions(cluster: &Cluster) -> &HashSet<SourceId> {
    cluster
        .derived::<Lookups>()
        .files_with_other_definitions
        .get_or_init(|| cluster.facts.cluster_roles.files_with_other_definitions().collect())
}

fn bootstrap_bindings(view: View<'_>) -> impl Iterator<Item = &Object<Binding>> {
    bootstrap(&view).bindings.iter().filter(move |binding| index::is_in_force(view, binding))
}

fn bootstrap(cluster: &Cluster) -> &'static BootstrapPolicy {
    BootstrapPolicy::of_platform(cluster.kube_version, cluster.settings.openshift())
}
