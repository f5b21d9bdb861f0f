//! Roles and their bindings.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{access_request::AccessRequest, object::is_same, selector::LabelSelector, user::User};
use crate::Text;

/// The API group of roles and bindings.
pub const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

/// A Role or ClusterRole.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Role {
    pub rules: Vec<PolicyRule>,
    pub aggregation_rule: AggregationRule,
}

impl Role {
    /// A role with these rules.
    pub fn new(rules: Vec<PolicyRule>) -> Self {
        Self { rules, ..Self::default() }
    }

    /// Whether a controller fills this role from others.
    pub fn aggregates(&self) -> bool {
        !self.aggregation_rule.cluster_role_selectors.is_empty()
    }
}

/// Which ClusterRoles a ClusterRole is the sum of.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AggregationRule {
    pub cluster_role_selectors: Vec<LabelSelector>,
}

/// One entry of a role's `rules`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PolicyRule {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub api_groups: Vec<Text>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<Text>,
    #[serde(rename = "nonResourceURLs", skip_serializing_if = "Vec::is_empty")]
    pub non_resource_urls: Vec<Text>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resource_names: Vec<Text>,
    pub verbs: Vec<Text>,
}

impl PolicyRule {
    /// The rules of `cluster-admin`.
    pub fn everything() -> [Self; 2] {
        [AccessRequest::new("*", "*", "*"), AccessRequest::for_url("*", "*")].map(|request| Self::least_for(&request))
    }

    /// The rule that allows `request` and as little else as a rule can.
    pub fn least_for(request: &AccessRequest<'_>) -> Self {
        let verbs = vec![request.verb.into()];
        match request.url {
            Some(url) => Self { verbs, non_resource_urls: vec![url.into()], ..Self::default() },
            None => Self {
                verbs,
                api_groups: vec![request.group.into()],
                resources: vec![request.full_resource()],
                resource_names: [request.name].into_iter().filter(|name| !name.is_empty()).map(Text::from).collect(),
                ..Self::default()
            },
        }
    }

    /// Whether this rule allows `request`, in a namespace where it applies.
    pub fn allows(&self, request: &AccessRequest<'_>) -> bool {
        self.has_verb(request.verb)
            && match request.url {
                Some(url) => self.has_url(url),
                None => self.has_group(request.group) && self.has_resource(request) && self.has_name(request.name),
            }
    }

    /// Whether `verbs` covers `verb`.
    pub fn has_verb(&self, verb: &str) -> bool {
        self.verbs.iter().any(|held| held == "*" || held == verb)
    }

    /// Whether `apiGroups` covers `group`.
    pub fn has_group(&self, group: &str) -> bool {
        self.api_groups.iter().any(|held| held == "*" || is_same(held, group))
    }

    /// Whether `resources` covers the request's. `*/scale` is a wildcard, and `pods/*` is not.
    pub fn has_resource(&self, request: &AccessRequest<'_>) -> bool {
        self.resources.iter().any(|held| match request.subresource {
            _ if held == "*" => true,
            "" => held == request.resource,
            subresource => {
                let parent = held.strip_suffix(subresource).and_then(|rest| rest.strip_suffix('/'));
                parent.is_some_and(|parent| parent == "*" || parent == request.resource)
            }
        })
    }

    /// Whether `resourceNames` covers `name`. `*` is an ordinary name here.
    pub fn has_name(&self, name: &str) -> bool {
        self.resource_names.is_empty() || self.resource_names.iter().any(|held| held == name)
    }

    /// Whether `nonResourceURLs` covers `url`.
    pub fn has_url(&self, url: &str) -> bool {
        let covers = |held: &Text| held == url || (held.ends_with('*') && url.starts_with(held.trim_end_matches('*')));
        self.non_resource_urls.iter().any(covers)
    }
}

impl fmt::Display for PolicyRule {
    /// Writes the rule on one line, ready to paste into a role.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let fields = [
            ("apiGroups", &self.api_groups),
            ("resources", &self.resources),
            ("nonResourceURLs", &self.non_resource_urls),
            ("resourceNames", &self.resource_names),
            ("verbs", &self.verbs),
        ];
        let written = fields.into_iter().filter(|(_, values)| !values.is_empty()).map(|(key, values)| {
            let quoted: Vec<_> = values.iter().map(|value| serde_json::Value::from(&**value).to_string()).collect();
            format!("{key}: [{}]", quoted.join(", "))
        });
        write!(f, "{{{}}}", written.collect::<Vec<_>>().join(", "))
    }
}

/// A RoleBinding or ClusterRoleBinding.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Binding {
    pub role_ref: RoleRef,
    pub subjects: Vec<Subject>,
}

/// The role that a binding grants.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct RoleRef {
    /// `Role` or `ClusterRole`.
    pub kind: Text,
    pub name: Text,
}

impl fmt::Display for RoleRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

/// Whom a binding names.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(default)]
pub struct Subject {
    /// `User`, `Group` or `ServiceAccount`. Any other kind names nobody.
    pub kind: Text,
    pub namespace: Text,
    pub name: Text,
}

impl Subject {
    /// Whom this names in a binding of `namespace`, which is empty for a ClusterRoleBinding.
    pub fn principal<'s>(&'s self, namespace: &'s str) -> Option<Principal<'s>> {
        match self.kind.as_str() {
            "User" => Some(Principal::user(&self.name)),
            "Group" => Some(Principal::Group(&self.name)),
            "ServiceAccount" => {
                let namespace = [&self.namespace, namespace].into_iter().find(|namespace| !namespace.is_empty())?;
                Some(Principal::ServiceAccount { namespace, name: &self.name })
            }
            _ => None,
        }
    }
}

/// Someone who can hold permissions. A service account is one principal, whichever way a subject spells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Principal<'p> {
    User(&'p str),
    Group(&'p str),
    ServiceAccount { namespace: &'p str, name: &'p str },
}

impl<'p> Principal<'p> {
    /// The principal with this user name.
    pub fn user(name: &'p str) -> Self {
        match name.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':')) {
            Some((namespace, name)) => Self::ServiceAccount { namespace, name },
            None => Self::User(name),
        }
    }

    /// Kind, namespace and name, as a subject has them.
    pub fn parts(self) -> (&'static str, &'p str, &'p str) {
        match self {
            Self::User(name) => ("User", "", name),
            Self::Group(name) => ("Group", "", name),
            Self::ServiceAccount { namespace, name } => ("ServiceAccount", namespace, name),
        }
    }
}

impl User {
    /// The user and each of its groups.
    pub fn principals(&self) -> impl Iterator<Item = Principal<'_>> + Clone {
        [Principal::user(&self.name)].into_iter().chain(self.groups.iter().map(|group| Principal::Group(group)))
    }
}

impl fmt::Display for Principal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parts() {
            (kind, "", name) => write!(f, "{kind} {name}"),
            (kind, namespace, name) => write!(f, "{kind} {namespace}/{name}"),
        }
    }
}
