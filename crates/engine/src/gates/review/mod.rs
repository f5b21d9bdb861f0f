//! One write through admission, as an AdmissionReview describes it.

pub(crate) mod equality;
mod pod;

use serde::Deserialize;
use serde_json::Value;

use super::{escalation, node_restriction};
use crate::{
    cluster::View,
    model::{
        rbac::{Binding, RBAC_GROUP, Role},
        review::{Operation, Write},
    },
};

/// Why a write is not known to be admitted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The API server's reason.
    Forbidden(String),
    /// The fields that the API server's validation refuses.
    Invalid(String),
    /// The API server looks up this object, and the facts do not hold it.
    NotFound(String),
    /// What keeps the facts from deciding.
    Unknown(String),
    /// The review itself cannot be read.
    Malformed(String),
}

impl Refusal {
    pub(super) fn undecided(authorizer: &str) -> Self {
        Self::Unknown(format!("it depends on {authorizer}, whose policy is not among the facts"))
    }

    /// The HTTP status and the message with which `write` fails.
    pub fn status(&self, write: &Write) -> (u16, String) {
        match self {
            Self::Forbidden(why) => (403, format!("{} {:?} is forbidden: {why}", write.resource, write.name())),
            Self::Invalid(fields) => (422, format!("Pod {:?} is invalid: {fields}", write.name())),
            Self::NotFound(object) => (404, format!("{object} not found")),
            Self::Unknown(why) => (500, format!("unknown: {why}")),
            Self::Malformed(why) => (400, why.clone()),
        }
    }
}

impl From<serde_json::Error> for Refusal {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(format!("the object cannot be read: {error}"))
    }
}

impl Write {
    /// The object as it was before this write.
    pub(super) fn old(&self) -> Result<&Value, Refusal> {
        let old = Some(&self.old_object).filter(|old| old.is_object());
        old.ok_or_else(|| Refusal::Malformed("the request has no `oldObject`".into()))
    }
}

pub(super) fn require(condition: bool, refusal: impl FnOnce() -> String) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(Refusal::Forbidden(refusal())) }
}

/// Whether admission lets `write` through, as if authorization had.
pub fn admit(view: View<'_>, write: &Write) -> Result<(), Refusal> {
    if matches!(write.operation, Operation::Create | Operation::Update) && !write.object.is_object() {
        return Err(Refusal::Malformed("the request has no `object`".into()));
    }
    let pod = pod::created(write)?;
    pod.iter().try_for_each(|pod| pod::mirror(view, pod))?;
    if view.control_plane.plugin("NodeRestriction") != Some(false) {
        node_restriction::admit(view, write)?;
    }
    match pod {
        Some(pod) => pod::admit(view, write, pod),
        None if write.resource.group == RBAC_GROUP => role_or_binding(view, write),
        None => Ok(()),
    }
}

fn role_or_binding(view: View<'_>, write: &Write) -> Result<(), Refusal> {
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
        escalation::Refusal::NoSuchRole => {
            Refusal::NotFound(format!("{} {}", write.resource, write.object["roleRef"]["name"]))
        }
        escalation::Refusal::Undecided(authorizer) => Refusal::undecided(&authorizer),
        refusal => Refusal::Forbidden(refusal.to_string()),
    })
}
