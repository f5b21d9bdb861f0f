//! Recipes: what an operator builds from a custom resource, as data. `docs/operators.md` explains each key.

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Text, operated::Leeway};

/// A string of the form `${…}` in any of its [`Value`]s is a CEL expression.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Recipe {
    pub group: Text,
    pub kinds: Vec<Text>,
    #[serde(default)]
    pub operator: RecipeOperator,
    #[serde(default)]
    pub reads: Vec<RecipeLookup>,
    /// CEL expressions by name. Each may use those before it.
    #[serde(default)]
    pub variables: Map<String, Value>,
    pub makes: Vec<RecipeWorkload>,
    /// The service accounts, roles and bindings that the operator makes for its pods.
    #[serde(default)]
    pub objects: Vec<Value>,
    #[serde(default)]
    pub unknown: Vec<RecipeUnknown>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RecipeOperator {
    pub name: Option<String>,
    /// The release that the recipe is true to.
    pub version: Option<String>,
    /// The last part of its image's name, by which its own workload is recognised.
    pub image: Option<Text>,
    /// Where it runs and as whom, for when it is not among the facts.
    pub namespace: Option<Text>,
    pub account: Option<Text>,
    /// Where its own manifests install it.
    pub usual_namespace: Option<Text>,
}

/// Another object that decides what is built.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecipeLookup {
    /// Its key in `params`.
    #[serde(rename = "as")]
    pub key: String,
    pub group: Text,
    pub kind: Text,
    pub name: Value,
    /// Without one, any namespace will do.
    #[serde(default)]
    pub namespace: Value,
}

/// One controller or pod, or one for each `item` of `for`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct RecipeWorkload {
    #[serde(default, rename = "for")]
    pub each: Vec<String>,
    pub when: Option<String>,
    pub controller: Text,
    #[serde(default)]
    pub name: Value,
    #[serde(default)]
    pub namespace: Value,
    #[serde(default)]
    pub replicas: Value,
    #[serde(default)]
    pub volume_claim_templates: Value,
    #[serde(default)]
    pub template: Value,
    #[serde(default)]
    pub fields: Vec<RecipeField>,
    #[serde(default)]
    pub unknown: Vec<RecipeUnknown>,
}

/// One change to the pod template, or one for each `entry` of `for`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct RecipeField {
    #[serde(rename = "for")]
    pub each: Option<String>,
    pub when: Option<String>,
    /// With either, `to` and `merge` start at the container of this name. `*` is every one.
    pub container: Value,
    pub init_container: Value,
    pub from: Option<String>,
    pub to: String,
    /// The keys of `from` that are copied. Without any, it is copied whole.
    pub only: Vec<String>,
    /// With `false` nothing is copied, since a `merge` has put there what it needs of `from`. Findings and edits go there.
    pub copy: Option<bool>,
    pub merge: Value,
    pub json_patch: Value,
}

/// Something that the resource does not tell.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RecipeUnknown {
    pub when: Option<String>,
    /// Completes "the verdict depends on …".
    pub what: String,
    #[serde(default)]
    pub may: Leeway,
}
