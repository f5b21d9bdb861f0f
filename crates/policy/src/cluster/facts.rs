//! A cluster, as the facts that policies ask for.

use clearance_engine::{
    admission::whole,
    cluster::View,
    gates::{
        authorization::{Decision, authorize},
        rbac,
    },
    model::{access_request::AccessRequest as Access, user::User, workload::WorkloadKind},
};
use serde_json::Value;

use super::{
    catalogue::{Catalogue, resources},
    concealment,
};
use crate::{
    data::json,
    facts::{LookupKind, PolicyFacts, Roles},
    inventory::Inventory,
};

pub(super) struct ClusterFacts<'c>(pub View<'c>);

impl PolicyFacts for ClusterFacts<'_> {
    fn get(&self, sort: LookupKind<'_>, namespace: &str, name: &str) -> Option<&Value> {
        Catalogue::shelf(self.0.cluster, sort)?.get(self.0, namespace, name)
    }

    fn list(&self, sort: LookupKind<'_>, namespace: &str) -> Vec<&Value> {
        Catalogue::shelf(self.0.cluster, sort).map_or_else(Vec::new, |shelf| shelf.list(self.0, namespace))
    }

    fn is_complete(&self, sort: LookupKind<'_>, namespace: &str, name: &str) -> bool {
        let kind = match sort {
            _ if self.0.snapshot().is_none() => None,
            LookupKind::Kind { kind, .. } => Some(kind),
            LookupKind::Resource { group, plural } => resources(self.0.cluster)
                .find(|one| one.group == group && one.plural == plural)
                .and_then(|one| one.aliases.last().copied()),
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
        Catalogue::inventory(self.0.cluster)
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
        match WorkloadKind::named(json::text(object, &["kind"])) {
            Some(shape) if shape.controller.is_some() => whole::complete_controller(shape, object),
            Some(_) => whole::complete_pod(self.0.cluster, object),
            None => {}
        }
    }
}
