//! The `match` of a constraint or a mutator, and `applyTo`.

use clearance_cel::value::{Fallible, json};
use clearance_model::selector::LabelSelector;
use serde::Deserialize;

use crate::{
    kubernetes::matching::lists,
    request::{PolicyRequest, Review},
    selector,
    selector::all,
};

/// Whether an object was sent, or was expanded from one that was.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Original,
    Generated,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Match {
    kinds: Vec<Kinds>,
    scope: String,
    namespaces: Vec<String>,
    excluded_namespaces: Vec<String>,
    label_selector: LabelSelector,
    namespace_selector: LabelSelector,
    name: String,
    source: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Kinds {
    api_groups: Vec<String>,
    kinds: Vec<String>,
}

/// The exact kinds that a mutator or an expansion is for.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ApplyTo {
    groups: Vec<String>,
    versions: Vec<String>,
    kinds: Vec<String>,
}

impl ApplyTo {
    pub fn is_for(&self, request: &PolicyRequest<'_>) -> bool {
        let has = |list: &[String], wanted: &str| list.iter().any(|item| item == wanted);
        has(&self.kinds, request.kind) && has(&self.groups, request.group()) && has(&self.versions, request.version())
    }
}

/// A name with a star at either end, or both.
pub(super) fn fits(pattern: &str, name: &str) -> bool {
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(rest), Some(_)) => name.contains(rest.strip_suffix('*').unwrap_or(rest)),
        (Some(end), None) => name.ends_with(end),
        (None, Some(start)) => name.starts_with(start),
        (None, None) => pattern == name,
    }
}

/// The namespace that the object is in, or that it is.
pub(super) fn namespace_of<'r>(request: &PolicyRequest<'r>) -> &'r str {
    if request.is_for_namespace() { request.name().unwrap_or_default() } else { request.namespace }
}

impl Match {
    pub fn is_for(&self, request: &PolicyRequest<'_>) -> bool {
        let has = |list: &[String], wanted| list.is_empty() || lists(list, wanted);
        self.kinds.is_empty()
            || self.kinds.iter().any(|one| has(&one.kinds, request.kind) && has(&one.api_groups, request.group()))
    }

    pub fn matches(&self, review: &Review<'_>, source: Source) -> Fallible<bool> {
        let (request, namespace) = (&review.request, namespace_of(&review.request));
        let is_in = |patterns: &[String]| patterns.iter().any(|pattern| fits(pattern, namespace));
        if !self.is_for(request)
            || self.scope == if request.namespace.is_empty() { "Namespaced" } else { "Cluster" }
            || self.source == if source == Source::Original { "Generated" } else { "Original" }
            || !namespace.is_empty()
                && (is_in(&self.excluded_namespaces) || !self.namespaces.is_empty() && !is_in(&self.namespaces))
        {
            return Ok(false);
        }
        let is_generated = || {
            self.name.ends_with('*') && fits(&self.name, json::text(request.subject(), &["metadata", "generateName"]))
        };
        all([
            if self.name.is_empty() || is_generated() {
                Ok(true)
            } else {
                request.name().map(|name| fits(&self.name, name))
            },
            selector::selects(&self.label_selector, request.subject()),
            review.is_in_namespace(&self.namespace_selector),
        ])
    }
}
