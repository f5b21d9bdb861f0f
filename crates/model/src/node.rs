//! Nodes, and the objects that name the node they belong to.

use serde::Deserialize;

use super::{NameRef, rbac::Principal, user::User};
use crate::Text;

/// The group of all kubelets.
pub const NODES_GROUP: &str = "system:nodes";
/// What comes before a node's name in its kubelet's user name.
pub const NODE_USER_PREFIX: &str = "system:node:";

impl User {
    /// The identity of a node's kubelet.
    pub fn node(name: &str) -> Self {
        Self::impersonated(&format!("{NODE_USER_PREFIX}{name}"), &[NODES_GROUP.into()])
    }

    /// The node's name, if this is a kubelet. That takes both the name and the group.
    pub fn as_node(&self) -> Option<&str> {
        self.name.strip_prefix(NODE_USER_PREFIX).filter(|_| self.in_group(NODES_GROUP))
    }
}

impl Principal<'_> {
    /// Whether this is one kubelet or all of them.
    pub fn is_kubelet(self) -> bool {
        self == Self::Group(NODES_GROUP) || matches!(self, Self::User(user) if user.starts_with(NODE_USER_PREFIX))
    }
}

/// A Node.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Node {
    pub spec: NodeSpec,
}

/// A Node's `spec`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct NodeSpec {
    pub config_source: ConfigSource,
}

/// Where a kubelet of an old release takes its configuration from.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ConfigSource {
    pub config_map: Option<Box<NameRef>>,
}

/// A VolumeAttachment, a ResourceSlice or a PodCertificateRequest.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct OnNode {
    pub spec: OnNodeSpec,
}

/// The `spec` of an object that belongs to one node.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OnNodeSpec {
    pub node_name: Text,
}
