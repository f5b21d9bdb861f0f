//! `match` and `exclude`.

use clearance_cel::{
    notation::wildcard,
    value::{Fallible, json},
};
use clearance_model::{selector::LabelSelector, user::User};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    field::{Compiled, PolicyField},
    request::{PolicyRequest, Review},
    selector,
    selector::{all, any},
};

/// Filters of which any, or all, must hold.
#[derive(Default)]
pub(super) struct Match {
    filters: Vec<Filter>,
    needs_all: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Filter {
    resources: Resources,
    subjects: Vec<Subject>,
    roles: Vec<String>,
    cluster_roles: Vec<String>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Resources {
    kinds: Vec<KindSelector>,
    name: Option<String>,
    names: Vec<String>,
    namespaces: Vec<String>,
    operations: Vec<String>,
    annotations: serde_json::Map<String, Value>,
    selector: Option<LabelSelector>,
    namespace_selector: Option<LabelSelector>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Subject {
    kind: String,
    name: String,
    namespace: String,
}

/// Wildcards for the group, version, kind and subresource.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(from = "String")]
struct KindSelector([String; 4]);

impl From<String> for KindSelector {
    fn from(text: String) -> Self {
        let mut parts: Vec<_> = text.split('/').collect();
        let last = parts.pop().unwrap_or_default();
        parts.extend(last.split('.'));
        let is_version = |part: &str| {
            part == "*" || part.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        };
        let selector = match parts[..] {
            [kind] => ["*", "*", kind, ""],
            ["*", subresource] if subresource.to_lowercase() == subresource => ["*", "*", "*", subresource],
            [version, kind] if is_version(version) => ["*", version, kind, ""],
            [kind, subresource] => ["*", "*", kind, subresource],
            [version, kind, subresource] if is_version(version) => ["*", version, kind, subresource],
            [group, version, kind] => [group, version, kind, ""],
            [group, version, kind, subresource] => [group, version, kind, subresource],
            _ => [""; 4],
        };
        Self(selector.map(Into::into))
    }
}

impl KindSelector {
    fn is_for(&self, request: &PolicyRequest<'_>) -> bool {
        let [group, version, kind, subresource] = &self.0;
        wildcard::matches(kind, request.kind)
            && (group == "*" || wildcard::matches(group, request.group()))
            && (version == "*" || wildcard::matches(version, request.version()))
            && (wildcard::matches(subresource, request.subresource) || request.subresource == "ephemeralcontainers")
    }
}

impl Match {
    pub fn compile(field: &PolicyField<'_>) -> Compiled<Self> {
        let filters = |key| field.get(key).each(|filter| filter.read::<Filter>());
        Ok(match (filters("any")?, filters("all")?) {
            (filters, _) if !filters.is_empty() => Self { filters, needs_all: false },
            (_, filters) if !filters.is_empty() => Self { filters, needs_all: true },
            _ => Self {
                filters: Vec::from_iter(Some(field.read::<Filter>()?).filter(|filter| !filter.is_empty())),
                needs_all: false,
            },
        })
    }

    pub fn is_empty(&self) -> bool {
        self.filters.is_empty()
    }

    /// Whether it could match some object of the request's kind.
    pub fn is_for(&self, request: &PolicyRequest<'_>) -> bool {
        self.filters.iter().any(|filter| filter.resources.is_for(request))
    }

    /// Whether it matches every request that it [`Self::is_for`].
    pub fn asks_only_for_kinds(&self) -> bool {
        let is_plain = |filter: &Filter| {
            let kinds = filter.resources.kinds.clone();
            !filter.names_users() && filter.resources == Resources { kinds, ..Resources::default() }
        };
        self.filters.iter().all(is_plain) && !(self.needs_all && self.filters.len() > 1)
    }

    pub fn matches(&self, review: &Review<'_>) -> Fallible<bool> {
        let tests = self.filters.iter().map(|filter| filter.matches(review));
        if self.needs_all { all(tests) } else { any(tests) }
    }
}

impl Filter {
    fn is_empty(&self) -> bool {
        !self.names_users() && self.resources == Resources::default()
    }

    fn names_users(&self) -> bool {
        !(self.subjects.is_empty() && self.roles.is_empty() && self.cluster_roles.is_empty())
    }

    fn matches(&self, review: &Review<'_>) -> Fallible<bool> {
        let resources = self.resources.matches(review);
        if resources == Ok(false) || !self.names_users() {
            return resources;
        }
        all([resources, review.request.known_user().map(|user| self.is_by(user, review))])
    }

    fn is_by(&self, user: &User, review: &Review<'_>) -> bool {
        let is_user = |subject: &Subject| match subject.kind.as_str() {
            "ServiceAccount" => {
                wildcard::matches(&format!("system:serviceaccount:{}:{}", subject.namespace, subject.name), &user.name)
            }
            "Group" => user.groups.iter().any(|group| wildcard::matches(&subject.name, group)),
            _ => wildcard::matches(&subject.name, &user.name),
        };
        let has_roles = || {
            let held = review.facts.roles_of(user);
            let has_one =
                |wanted: &[String], held: &[String]| wanted.is_empty() || wanted.iter().any(|role| held.contains(role));
            has_one(&self.roles, &held.roles) && has_one(&self.cluster_roles, &held.cluster_roles)
        };
        (self.subjects.is_empty() || self.subjects.iter().any(is_user))
            && (self.roles.is_empty() && self.cluster_roles.is_empty() || has_roles())
    }
}

impl Resources {
    fn is_for(&self, request: &PolicyRequest<'_>) -> bool {
        self.kinds.is_empty() || self.kinds.iter().any(|kind| kind.is_for(request))
    }

    fn matches(&self, review: &Review<'_>) -> Fallible<bool> {
        let request = &review.request;
        let object = request.subject();
        let namespace = if request.is_for_namespace() { request.name()? } else { request.namespace };
        if !self.is_for(request)
            || !self.operations.is_empty() && !self.operations.iter().any(|operation| operation == request.operation)
            || !self.namespaces.is_empty() && !wildcard::matches_any(&self.namespaces, namespace)
        {
            return Ok(false);
        }
        let has_selector = self.selector.is_some() || self.namespace_selector.is_some();
        if !has_selector && self.name.is_none() && self.names.is_empty() && self.annotations.is_empty() {
            return Ok(true);
        }
        let is_named = |patterns: &[String]| {
            let generated = || json::text(object, &["metadata", "generateName"]);
            let name = || request.name().map(|name| if name.is_empty() { generated() } else { name });
            if patterns.is_empty() { Ok(true) } else { name().map(|name| wildcard::matches_any(patterns, name)) }
        };
        let is_annotated = |(key, value): (&String, &Value)| {
            has_pair(json::at(object, &["metadata", "annotations"]), key, value.as_str().unwrap_or_default())
        };
        all([
            is_named(self.name.as_slice()),
            is_named(&self.names),
            all(self.annotations.iter().map(is_annotated)),
            self.selector.as_ref().map_or(Ok(true), |labels| selects(labels, object, selector::selects)),
            self.namespace_selector.as_ref().map_or(Ok(true), |labels| {
                Ok(!request.is_for_namespace() && selects(labels, review.namespace(), selector::selects_namespace)?)
            }),
        ])
    }
}

/// Whether `tags` has an entry that fits both wildcards.
fn has_pair(tags: &Value, key: &str, value: &str) -> Fallible<bool> {
    tags.as_str().map(json::revealed).transpose()?;
    let candidates = tags.as_object().into_iter().flatten().filter(|(name, _)| wildcard::matches(key, name));
    any(candidates.map(|(_, found)| Ok(wildcard::matches(value, json::revealed(found.as_str().unwrap_or_default())?))))
}

/// A selector whose `matchLabels` may hold wildcards.
fn selects(
    labels: &LabelSelector,
    object: &Value,
    plainly: fn(&LabelSelector, &Value) -> Fallible<bool>,
) -> Fallible<bool> {
    if !labels.match_labels.iter().any(|(key, value)| wildcard::is_pattern(key) || wildcard::is_pattern(value)) {
        return plainly(labels, object);
    }
    let expressions = LabelSelector { match_expressions: labels.match_expressions.clone(), ..LabelSelector::default() };
    let pairs =
        labels.match_labels.iter().map(|(key, value)| has_pair(json::at(object, &["metadata", "labels"]), key, value));
    all(pairs.chain([plainly(&expressions, object)]))
}
