//! A cluster, as the facts that policies ask for.

use clearance_access::{
    authorization::{Decision, authorize},
    rbac,
};
use clearance_api::defaults;
use clearance_cluster::View;
use clearance_model::{access_request::AccessRequest as Access, user::User};
use serde_json::Value;

use super::{concealment, lookups};
use crate::{
    facts::{LookupKind, PolicyFacts, Roles},
    inventory::Inventory,
};

pub(super) struct ClusterFacts<'c>(pub View<'c>);

impl PolicyFacts for ClusterFacts<'_> {
    fn get(&self, sort: LookupKind<'_>, namespace: &str, name: &str) -> Option<&Value> {
        Some(lookups::shown(self.0.cluster, lookups::kind(self.0.cluster, sort)?.get(self.0, namespace, name)?))
    }

    fn list(&self, sort: LookupKind<'_>, namespace: &str) -> Vec<&Value> {
        lookups::kind(self.0.cluster, sort).map_or_else(Vec::new, |kind| lookups::list(self.0, kind, namespace))
    }

    fn is_complete(&self, sort: LookupKind<'_>, namespace: &str, name: &str) -> bool {
        let kind = match sort {
            _ if self.0.snapshot().is_none() => None,
            LookupKind::Kind { kind, .. } => Some(kind),
            LookupKind::Resource { group, plural } => {
                self.0.cluster.resources().find(|one| one.group == group && one.plural == plural).map(|one| one.kind())
            }
        };
        // A listing leaves out the controllers that another has made.
        kind.filter(|kind| !matches!(*kind, "ReplicaSet" | "Job" | "ReplicationController")).is_some_and(|kind| {
            let parts = [
                kind.to_owned(),
                format!("{kind}/{namespace}/"),
                format!("{kind}/{namespace}/{name}"),
                format!("{kind}//{name}"),
            ];
            parts.iter().any(|part| self.0.has_listed(part, namespace))
        })
    }

    fn is_given(&self, object: &Value) -> bool {
        !concealment::is_listed(self.0.cluster, object)
    }

    fn inventory(&self) -> &Inventory {
        lookups::inventory(self.0.cluster)
    }

    fn allows(&self, user: &User, access: &Access<'_>) -> Result<bool, String> {
        match (authorize(self.0, user, access), self.0.forbidden_rbac(access.namespace)) {
            (Decision::Allowed(_), _) => Ok(true),
            (Decision::Unknown(authorizer), _) => Err(format!("the policy of {authorizer}")),
            (Decision::Refused(_), forbidden) => forbidden.map_or(Ok(false), |forbidden| Err(forbidden.to_string())),
        }
    }

    fn roles_of(&self, user: &User) -> Roles {
        let mut roles = Roles::default();
        for binding in rbac::bindings(self.0).filter(|binding| {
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
        defaults::complete(self.0, object);
    }
}
