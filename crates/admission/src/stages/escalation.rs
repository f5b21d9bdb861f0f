//! The API server's refusal to let anyone write a role or a binding that grants more than they hold.

use clearance_access::escalation::{self, EscalationRefusal};
use clearance_api::equality;
use clearance_cluster::Cluster;
use clearance_model::{
    rbac::{Binding, RBAC_GROUP, Role},
    review::Operation,
    user::User,
};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    Draft, Purpose, Request, Ruling, Stage, StageName,
    api_error::{ApiError, required_old},
};

/// The garbage collector must be able to release any role.
const BOOKKEEPING: [&str; 4] =
    ["/metadata/ownerReferences", "/metadata/finalizers", "/metadata/selfLink", "/metadata/managedFields"];

pub(crate) struct Escalation;

impl Stage for Escalation {
    fn name(&self) -> StageName {
        StageName("RBAC")
    }

    fn is_active(&self, _: &Cluster) -> bool {
        true
    }

    /// Among manifests, what the user holds changes with each object that is applied. `can-apply` follows that.
    fn handles(&self, request: &Request<'_, '_>) -> bool {
        request.purpose == Purpose::Review
            && request.resource.group() == RBAC_GROUP
            && matches!(request.operation, Operation::Create | Operation::Update)
    }

    fn validate<'c>(&self, request: &Request<'c, '_>, draft: &mut Draft<'c>) -> Ruling {
        draft.load(request);
        let Some((user, object)) = request.user.as_ref().zip(draft.object()) else { return Ruling::Pass };
        judge(request, user, object).map_or_else(Ruling::from, |()| Ruling::Pass)
    }
}

fn judge(request: &Request<'_, '_>, user: &User, object: &Value) -> Result<(), ApiError> {
    let old = (request.operation == Operation::Update).then(|| required_old(request.old_object)).transpose()?;
    let written = request.written();
    if old.zip(written.as_deref()).is_some_and(|(old, new)| equality::same_except(old, new, &BOOKKEEPING)) {
        return Ok(());
    }
    let (view, resource) = (request.view, request.resource.plural);
    let namespace = if resource.starts_with("cluster") { "" } else { request.namespace };
    let verdict = match (resource, old) {
        ("roles" | "clusterroles", None) => escalation::create_role(view, user, namespace, &Role::deserialize(object)?),
        ("roles" | "clusterroles", Some(old)) => {
            let (new, old) = (Role::deserialize(object)?, Role::deserialize(old)?);
            escalation::update_role(view, user, namespace, request.name, &new, &old)
        }
        ("rolebindings" | "clusterrolebindings", _) => {
            escalation::write_binding(view, user, namespace, &Binding::deserialize(object)?.role_ref)
        }
        _ => Ok(()),
    };
    verdict.map_err(|refusal| match refusal {
        // The API server calls the missing role by the binding's resource.
        EscalationRefusal::NoSuchRole => {
            ApiError::NotFound(format!("{resource}.{RBAC_GROUP} {}", object["roleRef"]["name"]))
        }
        EscalationRefusal::Undecided(authorizer) => ApiError::undecided(&authorizer),
        refusal => ApiError::Forbidden(refusal.to_string()),
    })
}
