//! Which ConfigMaps and Secrets a live cluster has, in the namespaces whose pods name some.

use std::collections::BTreeMap;

use clearance_model::Text;

#[derive(Debug, Default)]
pub struct StoredData {
    /// By kind and namespace, where they could be listed.
    pub names: BTreeMap<(&'static str, Text), Vec<Text>>,
    /// By namespace and name, the keys in `data` and in `binaryData` of the ConfigMaps that were read.
    pub keys: BTreeMap<(Text, Text), [Vec<Text>; 2]>,
}

impl StoredData {
    /// `None` if such objects could not be listed.
    pub fn has(&self, kind: &'static str, namespace: &str, name: &str) -> Option<bool> {
        let sorted = self.names.get(&(kind, namespace.into()))?;
        Some(sorted.binary_search_by(|own| own.as_str().cmp(name)).is_ok())
    }
}
