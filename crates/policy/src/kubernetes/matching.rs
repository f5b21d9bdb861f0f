//! `matchConstraints` and `matchResources`.

use clearance_cel::value::Fallible;
use clearance_model::selector::LabelSelector;
use serde::Deserialize;

use crate::{
    request::{PolicyRequest, Review},
    selector,
    selector::{all, any},
};

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct MatchResources {
    pub namespace_selector: LabelSelector,
    pub object_selector: LabelSelector,
    pub(crate) resource_rules: Vec<Rule>,
    pub(crate) exclude_resource_rules: Vec<Rule>,
    match_policy: String,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Rule {
    pub operations: Vec<String>,
    pub api_groups: Vec<String>,
    pub api_versions: Vec<String>,
    pub resources: Vec<String>,
    pub resource_names: Vec<String>,
    pub scope: String,
}

/// Whether `list` has `wanted` or `*`.
pub(crate) fn lists(list: &[String], wanted: &str) -> bool {
    list.iter().any(|item| item == wanted || item == "*")
}

impl Rule {
    fn is_for(&self, request: &PolicyRequest<'_>) -> bool {
        let is_resource = |name: &String| {
            let (resource, subresource) = name.split_once('/').unwrap_or((name, ""));
            [request.resource, "*"].contains(&resource) && [request.subresource, "*"].contains(&subresource)
        };
        lists(&self.api_groups, request.group()) && self.resources.iter().any(is_resource)
    }

    fn matches(&self, request: &PolicyRequest<'_>, is_exact: bool) -> Fallible<bool> {
        let other_scope = if request.namespace.is_empty() { "Namespaced" } else { "Cluster" };
        if !self.is_for(request) || !lists(&self.operations, request.operation) || self.scope == other_scope {
            return Ok(false);
        }
        if !self.resource_names.is_empty() {
            let name = request.name()?;
            if !self.resource_names.iter().any(|wanted| wanted == name) {
                return Ok(false);
            }
        }
        if lists(&self.api_versions, request.version()) {
            return Ok(true);
        }
        // Of the built-in groups, only this one serves a kind at two versions without being told to.
        if !is_exact && request.group() == "autoscaling" {
            return Err(clearance_cel::value::Fault::lacks("the conversion of an object to another version"));
        }
        Ok(false)
    }
}

impl MatchResources {
    /// Whether it could match some object of the request's kind.
    pub fn is_for(&self, request: &PolicyRequest<'_>) -> bool {
        self.resource_rules.is_empty() || self.resource_rules.iter().any(|rule| rule.is_for(request))
    }

    pub fn matches(&self, review: &Review<'_>) -> Fallible<bool> {
        let request = &review.request;
        let any_of = |rules: &[Rule]| any(rules.iter().map(|rule| rule.matches(request, self.match_policy == "Exact")));
        let included = if self.resource_rules.is_empty() { Ok(true) } else { any_of(&self.resource_rules) };
        if included == Ok(false) {
            return Ok(false);
        }
        let objects = [request.object, request.old_object].into_iter().filter(|object| !object.is_null());
        all([
            included,
            any_of(&self.exclude_resource_rules).map(|excluded| !excluded),
            review.is_in_namespace(&self.namespace_selector),
            any(objects.map(|object| selector::selects(&self.object_selector, object))),
        ])
    }
}
