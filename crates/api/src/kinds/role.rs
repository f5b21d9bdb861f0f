//! Role and ClusterRole.

use clearance_model::names;

use super::KindRules;
use crate::{common, field::Field};

pub(super) const RULES: KindRules =
    KindRules { name: |_, name| names::path_segment(name), validate: |role| validate(role, true), ..KindRules::USUAL };
pub(super) const OF_CLUSTER: KindRules = KindRules { validate: |role| validate(role, false), ..RULES };

fn validate(role: &Field<'_, '_>, is_namespaced: bool) {
    for rule in role.items("rules") {
        rule.at("verbs").required_if(true, "verbs must contain at least one value");
        if let Some(urls) = rule.get("nonResourceURLs") {
            let has_resources = ["apiGroups", "resources", "resourceNames"].iter().any(|key| rule.has(key));
            urls.invalid_if(is_namespaced, "namespaced rules cannot apply to non-resource URLs");
            urls.invalid_if(has_resources, "rules cannot apply to both regular resources and non-resource URLs");
        } else {
            rule.at("apiGroups").required_if(true, "resource rules must supply at least one api group");
            rule.at("resources").required_if(true, "resource rules must supply at least one resource");
        }
    }
    role.at("aggregationRule.clusterRoleSelectors").required_if(role.has("aggregationRule"), "");
    role.each("aggregationRule.clusterRoleSelectors", common::label_selector);
}
