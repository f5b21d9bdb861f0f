//! What decides where an operator's permissions hold.

use serde::Deserialize;

use super::selector::LabelSelector;
use crate::Text;

/// An OperatorGroup. With neither field, it is global.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct OperatorGroup {
    pub spec: Targets,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Targets {
    pub target_namespaces: Vec<Text>,
    pub selector: LabelSelector,
}

/// The Role and RoleBinding that are made of one entry of a ClusterServiceVersion's `permissions`.
#[derive(Clone, Debug)]
pub struct OperatorPermission {
    /// The operator supports no install mode but `AllNamespaces`.
    pub is_only_global: bool,
}
