//! The classes that a pod names.

use serde::Deserialize;
use serde_json::Value;

use super::{StringMap, resources::ResourceList};
use crate::Text;

/// A PriorityClass.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PriorityClass {
    pub value: i64,
    pub global_default: bool,
    pub preemption_policy: Option<Text>,
}

/// A RuntimeClass.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct RuntimeClass {
    pub overhead: Option<Overhead>,
    pub scheduling: Option<Scheduling>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Overhead {
    pub pod_fixed: ResourceList,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Scheduling {
    pub node_selector: StringMap,
    pub tolerations: Vec<Value>,
}
