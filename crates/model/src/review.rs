//! The questions that the API server puts to its authorizers and admission plugins.

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{access_request::AccessRequest, json::without_nulls, user::User};
use crate::Text;

/// The `spec` of a SubjectAccessReview.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AccessSpec {
    pub user: Text,
    /// `v1beta1` spells it `group`.
    #[serde(alias = "group", deserialize_with = "or_default")]
    pub groups: Vec<Text>,
    pub(crate) resource_attributes: Option<ResourceAttributes>,
    pub(crate) non_resource_attributes: Option<UrlAttributes>,
}

/// A request for a resource.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ResourceAttributes {
    pub verb: Text,
    pub group: Text,
    pub resource: Text,
    pub subresource: Text,
    pub namespace: Text,
    pub name: Text,
    #[serde(rename = "fieldSelector", deserialize_with = "selector_nodes")]
    pub selected_nodes: Vec<Text>,
}

/// A request for a path.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct UrlAttributes {
    pub verb: Text,
    pub path: Text,
}

impl AccessSpec {
    /// The request, unless the review has both kinds of attributes or neither.
    pub fn request(&self) -> Option<AccessRequest<'_>> {
        match (&self.resource_attributes, &self.non_resource_attributes) {
            (Some(asked), None) => {
                let ResourceAttributes { verb, group, resource, subresource, namespace, name, selected_nodes } = asked;
                Some(AccessRequest { verb, group, resource, subresource, namespace, name, url: None, selected_nodes })
            }
            (None, Some(asked)) => Some(AccessRequest::for_url(&asked.verb, &asked.path)),
            _ => None,
        }
    }
}

/// The nodes that a field selector such as `spec.nodeName=a,status.phase!=Failed` requires a pod to be on.
pub fn selected_nodes(selector: &str) -> Vec<Text> {
    // The API server ignores a selector that it cannot parse.
    let terms = selector.split(',').filter(|term| !term.is_empty());
    if !terms.clone().all(|term| term.contains('=')) {
        return Vec::new();
    }
    let values = terms.filter_map(|term| term.strip_prefix("spec.nodeName="));
    values.map(|value| value.strip_prefix('=').unwrap_or(value).into()).collect()
}

fn selector_nodes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Text>, D::Error> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Selector {
        raw_selector: String,
        requirements: Vec<Requirement>,
    }
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Requirement {
        key: Text,
        operator: Text,
        values: Vec<Text>,
    }
    let selector: Selector = or_default(deserializer)?;
    let equalities = selector.requirements.into_iter().filter(|requirement| {
        requirement.key == "spec.nodeName" && requirement.operator == "In" && requirement.values.len() == 1
    });
    Ok(equalities.flat_map(|requirement| requirement.values).chain(selected_nodes(&selector.raw_selector)).collect())
}

fn or_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// The `request` of an AdmissionReview.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionRequest {
    #[serde(default)]
    pub uid: Text,
    pub operation: Operation,
    pub resource: GroupResource,
    #[serde(default)]
    pub kind: GroupKind,
    #[serde(default, rename = "subResource")]
    pub subresource: Text,
    #[serde(default)]
    pub namespace: Text,
    #[serde(default)]
    pub name: Text,
    #[serde(rename = "userInfo", deserialize_with = "user_info")]
    pub user: User,
    #[serde(default, deserialize_with = "object")]
    pub object: Value,
    #[serde(default, deserialize_with = "object")]
    pub old_object: Value,
}

impl AdmissionRequest {
    /// The object's name. A create request may have it in the object alone.
    pub fn name(&self) -> &str {
        if self.name.is_empty() { self.object["metadata"]["name"].as_str().unwrap_or_default() } else { &self.name }
    }
}

/// What a write does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Operation {
    Create,
    Update,
    Delete,
    Connect,
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "CREATE",
            Self::Update => "UPDATE",
            Self::Delete => "DELETE",
            Self::Connect => "CONNECT",
        }
    }
}

impl std::fmt::Display for Operation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

/// The type of a request's object. That of a subresource may be in another group than its resource.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct GroupKind {
    pub group: Text,
    pub version: Text,
    pub kind: Text,
}

#[derive(Clone, Debug, Deserialize)]
pub struct GroupResource {
    #[serde(default)]
    pub group: Text,
    #[serde(default)]
    pub version: Text,
    pub resource: Text,
}

impl std::fmt::Display for GroupResource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}{}", self.resource, if self.group.is_empty() { "" } else { "." }, self.group)
    }
}

fn user_info<'de, D: Deserializer<'de>>(deserializer: D) -> Result<User, D::Error> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct UserInfo {
        username: Text,
        groups: Option<Vec<Text>>,
    }
    UserInfo::deserialize(deserializer)
        .map(|info| User { name: info.username, groups: info.groups.unwrap_or_default() })
}

fn object<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    Value::deserialize(deserializer).map(without_nulls)
}
