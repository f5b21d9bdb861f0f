//! Roles and their bindings.

use serde::Deserialize;

use crate::Text;

/// A Role or ClusterRole.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Role {
    pub rules: Vec<PolicyRule>,
}

/// One entry of a role's `rules`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PolicyRule {
    pub verbs: Vec<Text>,
    pub api_groups: Vec<Text>,
    pub resources: Vec<Text>,
    pub resource_names: Vec<Text>,
    #[serde(rename = "nonResourceURLs")]
    pub non_resource_urls: Vec<Text>,
}

/// A RoleBinding or ClusterRoleBinding.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Binding {
    pub role_ref: RoleRef,
    pub subjects: Vec<Subject>,
}

/// The role that a binding grants.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct RoleRef {
    pub kind: Text,
    pub name: Text,
}

/// Whom a binding names.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Subject {
    pub kind: Text,
    pub namespace: Text,
    pub name: Text,
}
