//! Why a grant is not in force, and the requests that can tell.

use clearance_model::{access_request::AccessRequest, json::name, rbac::PolicyRule};
use http::{Method, StatusCode};
use serde_json::{Value, json};

use super::grant::GrantedScc;
use crate::{
    api::{Api, Error, found},
    resource::Resource,
};

/// How the API server words a refusal to hand on a permission that the author lacks.
const ESCALATION: [&str; 2] =
    ["attempting to grant RBAC permissions not currently held", "attempt to grant extra privileges"];

/// What keeps the controller from doing as a grant asks.
#[derive(Clone, Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("the controller lacks a permission; add this rule to its ClusterRole: {0}")]
    MissingPermission(Box<PolicyRule>),
    #[error("{0} `{1}` exists and is not the controller's; remove it")]
    NameTaken(&'static str, String),
    #[error("the administrator has not listed ClusterRole `{0}` as one that may be granted")]
    NotListed(String),
    /// The access should have ended, and its binding is still there.
    #[error("RoleBinding `{0}` should be gone, and {1}")]
    BindingSurvives(String, String),
    #[error("{0}")]
    StillNeeded(String),
    /// Someone else wrote first. The next pass starts from what they wrote.
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    RequestFailed(String),
}

impl Problem {
    /// A condition's `reason`.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::MissingPermission(_) => "MissingPermission",
            Self::NameTaken(..) => "NameTaken",
            Self::NotListed(_) => "NotListed",
            Self::BindingSurvives(..) => "BindingSurvives",
            Self::StillNeeded(_) => "StillNeeded",
            Self::Conflict(_) => "Conflict",
            Self::RequestFailed(_) => "RequestFailed",
        }
    }
}

/// One kind in one namespace. A refusal becomes the rule that would have allowed the request.
#[derive(Clone, Copy)]
pub(super) struct KindInNamespace<'p> {
    pub api: &'p Api,
    pub resource: &'p Resource,
    /// Empty for a cluster-wide kind.
    pub namespace: &'p str,
    /// What the objects that are written here hand on.
    pub granting: Option<&'p GrantedScc>,
}

impl KindInNamespace<'_> {
    pub async fn list(self, labels: &str) -> Result<Vec<Value>, Problem> {
        self.resource.list(self.api, self.namespace, labels).await.map_err(|error| self.explain("list", "", error))
    }

    pub async fn get(self, name: &str) -> Result<Option<Value>, Problem> {
        let path = self.resource.path(self.namespace, name);
        found(self.api.get(&path).await).map_err(|error| self.explain("get", name, error))
    }

    pub async fn create(self, object: &Value) -> Result<Value, Problem> {
        let created = self.api.json(Method::POST, &self.resource.collection(self.namespace), object).await;
        created.map_err(|error| match error {
            error if error.is(StatusCode::CONFLICT) => Problem::NameTaken(self.resource.kind, name(object).into()),
            error => self.explain("create", "", error),
        })
    }

    /// Fails if the object has changed since it was read.
    pub async fn update(self, object: &Value) -> Result<Value, Problem> {
        let updated = self.api.json(Method::PUT, &self.resource.path(self.namespace, name(object)), object).await;
        updated.map_err(|error| self.explain("update", name(object), error))
    }

    /// Fails if the object has changed since it was read. That it is gone already is no failure.
    pub async fn delete(self, object: &Value) -> Result<(), Problem> {
        let metadata = &object["metadata"];
        let options =
            json!({"preconditions": {"uid": metadata["uid"], "resourceVersion": metadata["resourceVersion"]}});
        let deleted = self.api.json(Method::DELETE, &self.resource.path(self.namespace, name(object)), &options).await;
        found(deleted).map(drop).map_err(|error| self.explain("delete", name(object), error))
    }

    pub fn explain(self, verb: &str, name: &str, error: Error) -> Problem {
        let message = error.to_string();
        let is_forbidden = error.is(StatusCode::FORBIDDEN);
        // Without `bind`, binding a role that does not exist is refused as not found.
        let is_escalation = (is_forbidden && ESCALATION.iter().any(|words| message.contains(words)))
            || (error.is(StatusCode::NOT_FOUND) && message.starts_with("clusterroles."));
        match self.granting {
            Some(target) if is_escalation => Problem::MissingPermission(target.permission().into()),
            // Admission forbids too, as in a namespace over its quota, and no rule cures that.
            _ if is_forbidden && message.contains(&format!("cannot {verb} resource")) => {
                let name = if self.namespace.is_empty() { name } else { "" };
                let request = AccessRequest::new(verb, self.resource.group(), &self.resource.plural).named(name);
                Problem::MissingPermission(PolicyRule::least_for(&request).into())
            }
            _ if error.is(StatusCode::CONFLICT) || error.is(StatusCode::NOT_FOUND) => Problem::Conflict(message),
            _ => Problem::RequestFailed(message),
        }
    }
}
