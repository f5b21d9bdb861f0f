//! A cluster, as the facts that policies ask for.

use clearance_access::{
    authorization::{Decision, authorize},
    rbac,
};
use clearance_admission::Request;
use clearance_api::defaults;
use clearance_cel::value::Fallible;
use clearance_cluster::{ObjectRef, StoredKind, View};
use clearance_model::{access_request::AccessRequest as Access, user::User};
use serde_json::Value;

use super::{exception_flags, lookups};
use crate::{
    facts::{LookupKind, PolicyFacts, Roles},
    inventory::Inventory,
};

pub(super) struct ClusterFacts<'r> {
    view: View<'r>,
    /// The kind, namespace and name of the request's own object, which the cluster does not hold yet.
    own: [&'r str; 3],
    /// What it holds instead.
    old: Option<&'r Value>,
}

impl<'r> ClusterFacts<'r> {
    pub fn around(request: &'r Request<'_, '_>) -> Self {
        // A Secret is shown only with its data hidden, and a Namespace selects itself by its new labels.
        let kind = Some(request.resource.kind).filter(|kind| !["Secret", "Namespace"].contains(kind));
        Self {
            view: request.view,
            own: [kind.unwrap_or_default(), request.namespace, request.name],
            old: request.old_object,
        }
    }

    fn is_own(&self, kind: &StoredKind, object: ObjectRef<'_>) -> bool {
        self.own == [object.kind, kind.namespace(self.view.cluster, object.namespace), object.name]
    }

    fn shown(&self, kind: &StoredKind, object: ObjectRef<'_>) -> Option<&Value> {
        if self.is_own(kind, object) { self.old } else { Some(lookups::shown(self.view.cluster, object)) }
    }
}

impl PolicyFacts for ClusterFacts<'_> {
    fn get(&self, sort: LookupKind<'_>, namespace: &str, name: &str) -> Option<&Value> {
        let kind = lookups::kind(self.view.cluster, sort)?;
        self.shown(kind, kind.get(self.view, namespace, name)?)
    }

    fn list(&self, sort: LookupKind<'_>, namespace: &str) -> Vec<&Value> {
        let Some(kind) = lookups::kind(self.view.cluster, sort) else { return Vec::new() };
        kind.list(self.view, namespace).into_iter().filter_map(|object| self.shown(kind, object)).collect()
    }

    fn is_complete(&self, sort: LookupKind<'_>, namespace: &str, name: &str) -> bool {
        lookups::is_complete(self.view, sort, namespace, name)
    }

    fn is_given(&self, sort: LookupKind<'_>) -> bool {
        lookups::kind(self.view.cluster, sort).is_some_and(|kind| {
            let mut all = kind.list(self.view, "").into_iter();
            all.any(|object| !self.is_own(kind, object) && lookups::is_given(self.view.cluster, object))
        })
    }

    fn heeds_exceptions_in(&self, namespace: &str) -> Fallible<bool> {
        exception_flags::heeds(self.view, namespace)
    }

    fn inventory(&self) -> &Inventory {
        lookups::inventory(self.view.cluster)
    }

    fn allows(&self, user: &User, access: &Access<'_>) -> Result<bool, String> {
        match (authorize(self.view, user, access), self.view.forbidden_rbac(access.namespace)) {
            (Decision::Allowed(_), _) => Ok(true),
            (Decision::Unknown(authorizer), _) => Err(format!("the policy of {authorizer}")),
            (Decision::Refused(_), forbidden) => forbidden.map_or(Ok(false), |forbidden| Err(forbidden.to_string())),
        }
    }

    fn roles_of(&self, user: &User) -> Roles {
        let mut roles = Roles::default();
        for binding in rbac::bindings(self.view).filter(|binding| {
            rbac::Bound::all_of(binding).any(|bound| user.principals().any(|own| own == bound.principal))
        }) {
            let reference = &binding.role_ref;
            match reference.kind.as_str() {
                "Role" => roles.roles.push(format!("{}:{}", binding.namespace(), reference.name)),
                _ => roles.cluster_roles.push(reference.name.to_string()),
            }
        }
        roles
    }

    fn fill_defaults(&self, object: &mut Value) {
        defaults::complete(self.view, object);
    }
}
