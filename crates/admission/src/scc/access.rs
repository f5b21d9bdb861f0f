//! Who may use a policy.

use clearance_access::{
    authorization::{AllowedBy, Decision, authorize},
    rbac::{BindingIndex, Grant, Permissions},
};
use clearance_cluster::{Cluster, View, control_plane::Authorizer};
use clearance_model::{
    Object, Text,
    access_request::AccessRequest,
    pod::Pod,
    rbac::PolicyRule,
    route,
    route::Place,
    security_policy::{PolicyKind, SecurityPolicy, SubjectList},
    user::{AUTHENTICATED, MASTERS, User},
};

/// Whose permission counts for a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    ServiceAccount,
    Creator,
}

/// What gives the permission.
#[derive(Clone, Debug)]
pub enum Via<'c> {
    /// An entry of the SCC's own `users` or `groups`.
    Listed(SubjectList, usize),
    Binding(Grant<'c>),
    /// The holder may do anything.
    Unlimited,
}

/// Why a policy is usable.
#[derive(Clone, Debug)]
pub struct SccAccess<'c> {
    pub holder: Holder,
    pub via: Via<'c>,
}

impl SccAccess<'_> {
    /// The entry that gives access to `policy`, and words for it.
    pub fn explain(&self, policy: &Object<SecurityPolicy>) -> (Option<Place>, String) {
        match &self.via {
            Via::Listed(list, position) => {
                let (key, name) = (list.key(), &policy.list(*list)[*position]);
                (Some(policy.place(route![key, *position])), format!("the SCC's `{key}` has {name}"))
            }
            Via::Binding(Grant { bound, role, .. }) => (
                Some(bound.place()),
                format!("{} gives {} to {}", bound.binding.full_name(), role.full_name(), bound.principal),
            ),
            Via::Unlimited => (None, "every request is allowed".into()),
        }
    }
}

/// Some identities in one namespace, with the rules that let each use policies.
pub struct Holders<'c> {
    view: View<'c>,
    policy_kind: PolicyKind,
    namespace: Text,
    identities: Vec<(Holder, User, Vec<Grant<'c>>)>,
    /// No other authorizer has a say, so the rules above decide.
    only_rbac: bool,
}

impl<'c> Holders<'c> {
    /// These identities in `namespace`.
    pub fn new(
        view: View<'c>,
        policy_kind: PolicyKind,
        namespace: &str,
        identities: impl IntoIterator<Item = (Holder, User)>,
    ) -> Self {
        let identities = identities.into_iter().map(|(holder, user)| {
            let grants = grants_of_use(view, policy_kind, &user, namespace);
            (holder, user, grants)
        });
        let authorizers = view.control_plane.authorizers.iter();
        let only_rbac = authorizers.filter(|one| **one != Authorizer::Node).eq([&Authorizer::Rbac]);
        Self { view, policy_kind, namespace: namespace.into(), identities: identities.collect(), only_rbac }
    }

    /// A pod's service account, then its creator. A creator that is not known is anyone who has signed in.
    pub fn of_pod(view: View<'c>, policy_kind: PolicyKind, namespace: &str, pod: &Pod, creator: Option<&User>) -> Self {
        let creator =
            creator.cloned().unwrap_or_else(|| User { name: Text::default(), groups: vec![AUTHENTICATED.into()] });
        let account = User::service_account(namespace, pod.service_account());
        Self::new(view, policy_kind, namespace, [(Holder::ServiceAccount, account), (Holder::Creator, creator)])
    }

    /// The first reason for which `policy` is usable. The error names an authorizer whose answer is not known.
    pub fn access(&self, policy: &Object<SecurityPolicy>) -> Result<Option<SccAccess<'c>>, Text> {
        for (holder, user, grants) in &self.identities {
            if let Some(via) = self.via(policy, user, grants)? {
                return Ok(Some(SccAccess { holder: *holder, via }));
            }
        }
        Ok(None)
    }

    fn via(&self, policy: &Object<SecurityPolicy>, user: &User, grants: &[Grant<'c>]) -> Result<Option<Via<'c>>, Text> {
        if let listed @ Some(_) = listed(policy, user) {
            return Ok(listed);
        }
        if self.only_rbac && !user.in_group(MASTERS) {
            return Ok(grants.iter().find(|grant| grant.rule().has_name(policy.name())).copied().map(Via::Binding));
        }
        for group in self.policy_kind.groups() {
            let request = AccessRequest { group, ..self.policy_kind.use_request() }
                .in_namespace(&self.namespace)
                .named(policy.name());
            match authorize(self.view, user, &request) {
                Decision::Allowed(AllowedBy::Rbac(grant)) => return Ok(Some(Via::Binding(grant))),
                Decision::Allowed(_) => return Ok(Some(Via::Unlimited)),
                Decision::Unknown(authorizer) => return Err(authorizer),
                Decision::Refused(_) => {}
            }
        }
        Ok(None)
    }
}

/// The entry of an SCC's own lists that names `user`.
pub(super) fn listed(policy: &SecurityPolicy, user: &User) -> Option<Via<'static>> {
    let by_name = policy.users.iter().position(|name| *name == user.name).map(|at| Via::Listed(SubjectList::Users, at));
    by_name.or_else(|| {
        policy.groups.iter().position(|group| user.in_group(group)).map(|at| Via::Listed(SubjectList::Groups, at))
    })
}

/// The rules that let `user` use the policies that they name.
pub(super) fn grants_of_use<'c>(
    view: View<'c>,
    policy_kind: PolicyKind,
    user: &User,
    namespace: &str,
) -> Vec<Grant<'c>> {
    let held = Permissions::within(bindings_of_use(view.cluster, policy_kind), view, user.principals(), namespace);
    held.all().filter(|grant| gives_use(grant.rule(), policy_kind)).collect()
}

/// The bindings that may give such a rule.
pub(super) fn bindings_of_use(cluster: &Cluster, policy_kind: PolicyKind) -> &BindingIndex {
    cluster.derived::<super::SccCache>().bindings[policy_kind as usize].get_or_init(|| {
        let policies = if policy_kind == PolicyKind::Scc { &cluster.facts.sccs } else { &cluster.facts.psps };
        let exists = |name: &&str| !policies.definitions_of("", name).is_empty();
        BindingIndex::for_rules(cluster, |rule| gives_use(rule, policy_kind)).without_repeats(cluster, |rule| {
            match rule.resource_names.as_slice() {
                _ if !gives_use(rule, policy_kind) => Vec::new(),
                // No policy has the empty name, so it can stand for all.
                [] => vec![""],
                names => names.iter().map(Text::as_str).filter(exists).collect(),
            }
        })
    })
}

pub(super) fn gives_use(rule: &PolicyRule, policy_kind: PolicyKind) -> bool {
    let request = policy_kind.use_request();
    rule.has_verb(request.verb)
        && rule.has_resource(&request)
        && policy_kind.groups().iter().any(|group| rule.has_group(group))
}
