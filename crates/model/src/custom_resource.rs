//! CustomResourceDefinitions, for the names that they add.

use serde::Deserialize;

use crate::{Text, api_resource::ApiResource};

/// A CustomResourceDefinition.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct CustomResource {
    spec: Spec,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct Spec {
    group: Text,
    scope: Text,
    names: Names,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Names {
    plural: Text,
    singular: Text,
    kind: Text,
    short_names: Vec<Text>,
}

impl CustomResource {
    /// The resource that this defines.
    pub fn resource(&self) -> ApiResource<'_> {
        let Spec { group, scope, names } = &self.spec;
        let aliases = names.short_names.iter().chain([&names.singular, &names.kind]).map(Text::as_str).collect();
        ApiResource { group, plural: &names.plural, namespaced: scope != "Cluster", aliases }
    }
}
