//! One write through admission, as an AdmissionReview describes it.

mod pod;

use serde::Deserialize;

use crate::{
    cluster::View,
    gates::{api_error::ApiError, equality, escalation, node_restriction},
    model::{
        rbac::{Binding, RBAC_GROUP, Role},
        review::{AdmissionRequest, Operation},
    },
};

/// Whether admission lets `write` through, as if authorization had.
pub fn admit(view: View<'_>, write: &AdmissionRequest) -> Result<(), ApiError> {
    if matches!(write.operation, Operation::Create | Operation::Update) && !write.object.is_object() {
        return Err(ApiError::Malformed("the request has no `object`".into()));
    }
    if pod::is_created_by(write) {
        return pod::admit(view, write);
    }
    if view.control_plane.plugin("NodeRestriction") != Some(false) {
        node_restriction::admit(view, write)?;
    }
    if write.resource.group == RBAC_GROUP { role_or_binding(view, write) } else { Ok(()) }
}

fn role_or_binding(view: View<'_>, write: &AdmissionRequest) -> Result<(), ApiError> {
    let old = match write.operation {
        Operation::Create => None,
        Operation::Update => Some(write.old()?),
        Operation::Delete | Operation::Connect => return Ok(()),
    };
    // The garbage collector must be able to release any role.
    let bookkeeping =
        ["/metadata/ownerReferences", "/metadata/finalizers", "/metadata/selfLink", "/metadata/managedFields"];
    if old.is_some_and(|old| equality::same_except(old, &write.object, &bookkeeping)) {
        return Ok(());
    }
    let (user, resource) = (&write.user, write.resource.resource.as_str());
    let namespace = if resource.starts_with("cluster") { "" } else { write.namespace.as_str() };
    let verdict = match (resource, old) {
        ("roles" | "clusterroles", None) => {
            escalation::create_role(view, user, namespace, &Role::deserialize(&write.object)?)
        }
        ("roles" | "clusterroles", Some(old)) => {
            let (new, old) = (Role::deserialize(&write.object)?, Role::deserialize(old)?);
            escalation::update_role(view, user, namespace, write.name(), &new, &old)
        }
        ("rolebindings" | "clusterrolebindings", _) => {
            escalation::write_binding(view, user, namespace, &Binding::deserialize(&write.object)?.role_ref)
        }
        _ => Ok(()),
    };
    verdict.map_err(|refusal| match refusal {
        // The API server calls the missing role by the binding's resource.
        escalation::EscalationRefusal::NoSuchRole => {
            ApiError::NotFound(format!("{} {}", write.resource, write.object["roleRef"]["name"]))
        }
        escalation::EscalationRefusal::Undecided(authorizer) => ApiError::undecided(&authorizer),
        refusal => ApiError::Forbidden(refusal.to_string()),
    })
}
