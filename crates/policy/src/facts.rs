//! What a policy may ask about the cluster. It reads nothing else: no file and no network.

use clearance_cel::value::{Fallible, Fault};
use clearance_model::{access_request::AccessRequest as Access, user::User};
use serde_json::Value;

use crate::inventory::Inventory;

/// A kind of object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LookupKind<'s> {
    Kind { group: &'s str, kind: &'s str },
    Resource { group: &'s str, plural: &'s str },
}

/// The Roles, as `namespace:name`, and the ClusterRoles that are bound to a user.
#[derive(Default)]
pub struct Roles {
    pub roles: Vec<String>,
    pub cluster_roles: Vec<String>,
}

/// The cluster around a request.
pub trait PolicyFacts {
    /// One object. `namespace` is disregarded for a kind that has none.
    fn get(&self, sort: LookupKind<'_>, namespace: &str, name: &str) -> Option<&Value>;

    /// The objects in `namespace`, or in all if it is empty.
    fn list(&self, sort: LookupKind<'_>, namespace: &str) -> Vec<&Value>;

    /// Whether the facts hold this object if the cluster does. An empty `namespace` or `name` stands for any.
    fn is_complete(&self, sort: LookupKind<'_>, namespace: &str, name: &str) -> bool;

    /// Whether the user has given objects of this kind, which then stand for all that the cluster has.
    fn is_given(&self, sort: LookupKind<'_>) -> bool;
    /// Whether Kyverno heeds the PolicyExceptions of this namespace.
    fn heeds_exceptions_in(&self, namespace: &str) -> Fallible<bool>;

    /// Every object, for Gatekeeper's inventory.
    fn inventory(&self) -> &Inventory;

    /// The error is what the answer depends on.
    fn allows(&self, user: &User, access: &Access<'_>) -> Result<bool, String>;

    fn roles_of(&self, user: &User) -> Roles;

    /// Fills in the API's defaults, as the server does after each mutation.
    fn fill_defaults(&self, object: &mut Value);
}

impl<'s> LookupKind<'s> {
    pub(crate) const CONFIG_MAP: Self = Self::Kind { group: "", kind: "ConfigMap" };

    pub(crate) fn name(self) -> &'s str {
        let (Self::Kind { kind: name, .. } | Self::Resource { plural: name, .. }) = self;
        name
    }

    /// The object, or nothing if the cluster is known to lack it.
    pub(crate) fn look_up<'f>(
        self,
        facts: &'f dyn PolicyFacts,
        namespace: &str,
        name: &str,
    ) -> Fallible<Option<&'f Value>> {
        match facts.get(self, namespace, name) {
            None if facts.is_complete(self, namespace, name) => Ok(None),
            None if namespace.is_empty() => Err(Fault::needs(format_args!("{} `{name}`", self.name()))),
            None => Err(Fault::needs(format_args!("{} `{namespace}/{name}`", self.name()))),
            found => Ok(found),
        }
    }

    /// The objects in `namespace`. A user who gives any of a kind is taken to give them all.
    pub(crate) fn look_through<'f>(self, facts: &'f dyn PolicyFacts, namespace: &str) -> Fallible<Vec<&'f Value>> {
        if !facts.is_complete(self, namespace, "") && !facts.is_given(self) {
            return Err(Fault::needs(format_args!("the cluster's list of {}", self.name())));
        }
        Ok(facts.list(self, namespace))
    }
}
