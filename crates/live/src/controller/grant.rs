//! The `SccGrant` resource, and the RBAC objects that stand for it.

use clearance_model::{
    access_request::AccessRequest,
    rbac::{PolicyRule, Principal, RBAC_GROUP},
    security_policy::PolicyKind,
};
use clearance_plans::manifests;
use k8s_openapi::{
    apimachinery::pkg::apis::meta::v1::{Condition, ObjectMeta, Time},
    jiff::Timestamp,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::resource::Resource;

pub(super) static GRANTS: Resource = Resource::fixed("clearance.dev/v1alpha1", "SccGrant", "sccgrants");
pub(super) static ROLES: Resource = Resource::fixed("rbac.authorization.k8s.io/v1", "Role", "roles");
pub(super) static BINDINGS: Resource = Resource::fixed("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings");

/// The label of the Roles and RoleBindings that are the controller's to change.
pub(super) const LABEL: &str = "clearance.dev/managed-by";
pub(super) const MANAGER: &str = "scc-grant-controller";
/// Keeps a grant until its access has ended.
pub(super) const FINALIZER: &str = "clearance.dev/revoke";

/// The label selector for the controller's own objects.
pub(super) fn managed() -> String {
    format!("{LABEL}={MANAGER}")
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct SccGrant {
    pub metadata: ObjectMeta,
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Spec {
    pub service_account: String,
    #[serde(flatten)]
    pub target: GrantedScc,
    pub(crate) expires_at: Option<Time>,
    pub adopt: Option<Legacy>,
}

/// What is granted.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum GrantedScc {
    Scc(String),
    ClusterRole(String),
}

/// The older ways to the same access, which the grant replaces.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Legacy {
    pub roles: Vec<String>,
    pub role_bindings: Vec<String>,
    pub(crate) scc_user: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub(super) struct Status {
    pub conditions: Vec<Condition>,
}

impl SccGrant {
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }

    pub fn is_deleted(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub(crate) fn has_finalizer(&self) -> bool {
        self.metadata.finalizers.iter().flatten().any(|name| name == FINALIZER)
    }

    pub(crate) fn has_expired(&self, now: Timestamp) -> bool {
        self.spec.expires_at.as_ref().is_some_and(|end| end.0 <= now)
    }

    /// The condition of this type, unless it speaks of an earlier `spec`.
    pub fn condition(&self, name: &str) -> Option<&Condition> {
        let mut conditions = self.status.conditions.iter();
        conditions.find(|one| one.type_ == name && one.observed_generation == self.metadata.generation)
    }
}

impl GrantedScc {
    /// The name of the RoleBinding, and of the Role if there is one.
    pub fn object_name(&self) -> String {
        match self {
            Self::Scc(name) => format!("clearance:scc:{name}"),
            Self::ClusterRole(name) => format!("clearance:role:{name}"),
        }
    }

    /// What it takes to grant this. For an SCC, that is also what is granted.
    pub fn permission(&self) -> PolicyRule {
        PolicyRule::least_for(&match self {
            Self::Scc(name) => PolicyKind::Scc.use_request().named(name),
            Self::ClusterRole(name) => AccessRequest::new("bind", RBAC_GROUP, "clusterroles").named(name),
        })
    }

    pub fn role_ref(&self) -> Value {
        match self {
            Self::Scc(_) => manifests::reference("Role", &self.object_name()),
            Self::ClusterRole(name) => manifests::reference("ClusterRole", name),
        }
    }
}

/// A service account as a binding's subject.
pub(super) fn subject(namespace: &str, account: &str) -> Value {
    manifests::subject(&Principal::ServiceAccount { namespace, name: account })
}
