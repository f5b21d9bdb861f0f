//! The registrations of admission webhooks.

use serde::Deserialize;

use super::selector::LabelSelector;
use crate::Text;

/// A MutatingWebhookConfiguration or a ValidatingWebhookConfiguration.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Webhooks {
    pub webhooks: Vec<Webhook>,
}

/// When one webhook is called.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Webhook {
    pub name: Text,
    pub namespace_selector: LabelSelector,
    pub object_selector: LabelSelector,
    pub match_conditions: Vec<MatchCondition>,
    rules: Vec<WebhookRule>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct MatchCondition {
    pub expression: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WebhookRule {
    operations: Vec<Text>,
    api_groups: Vec<Text>,
    resources: Vec<Text>,
    scope: Text,
}

impl Webhook {
    /// Whether its rules take in this operation on a resource, in any version.
    pub fn sees(&self, operation: &str, group: &str, resource: &str, is_namespaced: bool) -> bool {
        let has = |names: &[Text], wanted: &str| names.iter().any(|name| name == wanted || name == "*");
        self.rules.iter().any(|rule| {
            let mut resources = rule.resources.iter().map(|name| name.strip_suffix("/*").unwrap_or(name));
            rule.scope != if is_namespaced { "Cluster" } else { "Namespaced" }
                && has(&rule.operations, operation)
                && has(&rule.api_groups, group)
                && resources.any(|name| name == resource || name == "*")
        })
    }
}
