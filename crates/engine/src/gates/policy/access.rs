//! Who may use a policy.

use crate::{
    Text,
    cluster::View,
    gates::{
        authorization::{Decision, Reason, authorize},
        rbac::{Grant, Permissions},
    },
    model::{
        Object,
        control_plane::Authorizer,
        pod::Pod,
        policy::{Flavour, Policy},
        request::Request,
        user::{AUTHENTICATED, MASTERS, User},
    },
    route,
    route::Place,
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
    Listed(&'static str, usize),
    Binding(Grant<'c>),
    /// The holder may do anything.
    Unlimited,
}

/// Why a policy is usable.
#[derive(Clone, Debug)]
pub struct Access<'c> {
    pub holder: Holder,
    pub via: Via<'c>,
}

impl Access<'_> {
    /// The entry that gives access to `policy`, and words for it.
    pub fn explain(&self, policy: &Object<Policy>) -> (Option<Place>, String) {
        match &self.via {
            Via::Listed(list, position) => {
                let name = &if *list == "users" { &policy.users } else { &policy.groups }[*position];
                (Some(policy.place(route![*list, *position])), format!("the SCC's `{list}` has {name}"))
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
    flavour: Flavour,
    namespace: Text,
    identities: Vec<(Holder, User, Vec<Grant<'c>>)>,
}

impl<'c> Holders<'c> {
    /// These identities in `namespace`.
    pub fn new(
        view: View<'c>,
        flavour: Flavour,
        namespace: &str,
        identities: impl IntoIterator<Item = (Holder, User)>,
    ) -> Self {
        let request = flavour.use_request();
        let is_about_policies = |grant: &Grant<'_>| {
            let rule = grant.rule();
            rule.has_verb(request.verb)
                && rule.has_resource(&request)
                && flavour.groups().iter().any(|group| rule.has_group(group))
        };
        let identities = identities.into_iter().map(|(holder, user)| {
            let grants = Permissions::of(view, &user, namespace).all().filter(is_about_policies).collect();
            (holder, user, grants)
        });
        Self { view, flavour, namespace: namespace.into(), identities: identities.collect() }
    }

    /// A pod's service account, then its creator. A creator that is not known is anyone who has signed in.
    pub fn of_pod(view: View<'c>, flavour: Flavour, namespace: &str, pod: &Pod, creator: Option<&User>) -> Self {
        let creator =
            creator.cloned().unwrap_or_else(|| User { name: Text::default(), groups: vec![AUTHENTICATED.into()] });
        let account = User::service_account(namespace, pod.service_account());
        Self::new(view, flavour, namespace, [(Holder::ServiceAccount, account), (Holder::Creator, creator)])
    }

    /// The first reason for which `policy` is usable. The error names an authorizer whose answer is not known.
    pub fn access(&self, policy: &Object<Policy>) -> Result<Option<Access<'c>>, Text> {
        for (holder, user, grants) in &self.identities {
            if let Some(via) = self.via(policy, user, grants)? {
                return Ok(Some(Access { holder: *holder, via }));
            }
        }
        Ok(None)
    }

    fn via(&self, policy: &Object<Policy>, user: &User, grants: &[Grant<'c>]) -> Result<Option<Via<'c>>, Text> {
        let by_name = policy.users.iter().position(|name| *name == user.name).map(|at| Via::Listed("users", at));
        let by_group =
            || policy.groups.iter().position(|group| user.in_group(group)).map(|at| Via::Listed("groups", at));
        if let listed @ Some(_) = by_name.or_else(by_group) {
            return Ok(listed);
        }
        let authorizers = &self.view.control_plane.authorizers;
        let only_rbac = authorizers.iter().filter(|one| **one != Authorizer::Node).eq([&Authorizer::Rbac]);
        if only_rbac && !user.in_group(MASTERS) {
            return Ok(grants.iter().find(|grant| grant.rule().has_name(policy.name())).copied().map(Via::Binding));
        }
        for group in self.flavour.groups() {
            let request =
                Request { group, ..self.flavour.use_request() }.in_namespace(&self.namespace).named(policy.name());
            match authorize(self.view, user, &request) {
                Decision::Allowed(Reason::Rbac(grant)) => return Ok(Some(Via::Binding(grant))),
                Decision::Allowed(_) => return Ok(Some(Via::Unlimited)),
                Decision::Unknown(authorizer) => return Err(authorizer),
                Decision::Refused(_) => {}
            }
        }
        Ok(None)
    }
}
