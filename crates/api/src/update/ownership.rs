//! Which fields of a stored object its last manifest had. They go if the next one lacks them.

use clearance_model::json::{entries, items};
use serde_json::Value;

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

#[derive(Clone)]
pub(crate) enum Owned<'v> {
    /// Those of the manifest itself.
    Written(&'v Value),
    /// Those that `managedFields` lists for server-side apply.
    Managed(Vec<&'v Value>),
    Unknown,
}

impl<'v> Owned<'v> {
    /// The manifest that client-side apply has left in `stored`.
    pub fn last_applied(stored: &Value) -> Option<Value> {
        serde_json::from_str(stored["metadata"]["annotations"][LAST_APPLIED].as_str()?).ok()
    }

    pub fn managed(stored: &'v Value) -> Self {
        let entries = items(&stored["metadata"]["managedFields"]).iter();
        let applied = entries.filter(|entry| entry["operation"] == "Apply" && entry["subresource"].is_null());
        let sets: Vec<_> = applied.map(|entry| &entry["fieldsV1"]).collect();
        if sets.is_empty() { Self::Unknown } else { Self::Managed(sets) }
    }

    pub fn field(&self, key: &str) -> Self {
        match self {
            Self::Written(manifest) => Self::Written(&manifest[key]),
            // An atomic mapping is listed without its keys.
            Self::Managed(sets) if sets.iter().any(|set| entries(set).next().is_none()) => self.clone(),
            Self::Managed(sets) => Self::Managed(sets.iter().filter_map(|set| set.get(format!("f:{key}"))).collect()),
            Self::Unknown => Self::Unknown,
        }
    }

    /// The item of a list for which `is_it` holds.
    pub fn item(&self, is_it: impl Fn(&Value) -> bool) -> Self {
        let is_listed =
            |key: &str| key.get(2..).and_then(|keys| serde_json::from_str(keys).ok()).is_some_and(|keys| is_it(&keys));
        match self {
            Self::Written(list) => Self::Written(items(list).iter().find(|item| is_it(item)).unwrap_or(&Value::Null)),
            Self::Managed(sets) => Self::Managed(
                sets.iter()
                    .flat_map(|set| entries(set))
                    .filter(|(key, _)| is_listed(key))
                    .map(|(_, set)| set)
                    .collect(),
            ),
            Self::Unknown => Self::Unknown,
        }
    }

    pub fn is_any(&self) -> bool {
        match self {
            Self::Written(value) => !value.is_null(),
            Self::Managed(sets) => !sets.is_empty(),
            Self::Unknown => false,
        }
    }
}
