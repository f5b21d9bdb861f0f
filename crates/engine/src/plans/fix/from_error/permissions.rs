//! The RBAC rules that refusals name.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::Value;

use super::{pattern, quoted};
use crate::{
    Text,
    model::{
        rbac::{PolicyRule, Principal},
        request::Request,
    },
    plans::manifests::role_and_binding,
};

/// With these, the object's name is the point of the permission. Other names are mostly generated, and differ next time.
const NAMED_VERBS: [&str; 4] = ["use", "bind", "escalate", "impersonate"];

/// What one user lacks in one scope.
#[derive(Clone, Debug, PartialEq)]
pub struct Missing {
    pub user: Text,
    /// `None` for the whole cluster.
    pub namespace: Option<Text>,
    /// The message does not name the namespace, and it was guessed.
    pub namespace_assumed: bool,
    pub rules: Vec<PolicyRule>,
}

impl Missing {
    /// The role and binding that give the rules.
    pub fn manifests(&self) -> [Value; 2] {
        let principal = Principal::user(&self.user);
        let (_, home, name) = principal.parts();
        let stem = if self.namespace.as_deref() == Some(home) || home.is_empty() {
            name.into()
        } else {
            format!("{home}-{name}")
        };
        let stem = stem.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        // A later message about the same user must not replace this role.
        let about =
            self.rules.iter().flat_map(|rule| &rule.resources).unique().take(3).join("-").replace(['/', '*'], "-");
        let verbs = self.rules.iter().flat_map(|rule| &rule.verbs).unique().take(3).join("-").replace('*', "all");
        role_and_binding(
            self.namespace.as_deref(),
            format!("{stem}-{verbs}-{about}").trim_matches('-'),
            &self.rules,
            &[principal],
        )
    }
}

/// The permissions that `log` says are missing. `namespace` stands in where a message names none.
pub fn missing_permissions(log: &str, namespace: Option<&str>) -> Vec<Missing> {
    let mut found: BTreeMap<(Text, Option<Text>), (bool, Vec<PolicyRule>)> = BTreeMap::new();
    let mut add = |user: &str, namespace: Option<&str>, assumed: bool, rule: PolicyRule| {
        let (was_assumed, rules) = found.entry((user.into(), namespace.map(Text::from))).or_default();
        *was_assumed |= assumed;
        match rules.iter_mut().find(|known| PolicyRule { verbs: rule.verbs.clone(), ..(*known).clone() } == rule) {
            Some(known) => known.verbs = known.verbs.iter().chain(&rule.verbs).unique().cloned().collect(),
            None => rules.push(rule),
        }
    };

    let forbidden = pattern(
        r#"(?:"([^"\s]+)" is forbidden: )?User "([^"]+)" cannot (\w+) (?:path "([^"]+)"|resource "([^"]+)" in API group "([^"]*)"(?: in the namespace "([^"]+)")?)"#,
    );
    for message in forbidden.captures_iter(log) {
        let part = |index| message.get(index).map(|found| found.as_str());
        let (verb, resource) = (&message[3], part(5).unwrap_or_default());
        let is_named = NAMED_VERBS.contains(&verb) || (verb, resource) == ("get", "secrets");
        let on_resource = Request::new(verb, part(6).unwrap_or_default(), resource)
            .named(part(1).filter(|_| is_named).unwrap_or_default());
        add(
            &message[2],
            part(7),
            false,
            PolicyRule::least_for(&part(4).map_or(on_resource, |url| Request::for_url(verb, url))),
        );
    }

    let escalation = pattern(
        r#"(?:(\w+)\.rbac\.authorization\.k8s\.io "[^"]*" is forbidden: )?user "([^"]+)" \(groups=[^)]*\) is attempting to grant RBAC permissions not currently held:((?:\s*\{[^}]*\})+)"#,
    );
    let field = pattern(r"(\w+):\[([^\]]*)\]");
    for message in escalation.captures_iter(log) {
        let is_cluster_wide = message.get(1).is_some_and(|kind| kind.as_str().starts_with("cluster"));
        let home = Some(Principal::user(&message[2]).parts().1).filter(|home| !home.is_empty());
        let scope = (!is_cluster_wide).then(|| namespace.or(home).unwrap_or("default"));
        for written in message[3].split_inclusive('}') {
            let list = |name: &str| {
                field
                    .captures_iter(written)
                    .filter(|one| &one[1] == name)
                    .flat_map(|one| quoted(&one[2]).map(Text::from).collect_vec())
                    .collect()
            };
            let rule = PolicyRule {
                api_groups: list("APIGroups"),
                resources: list("Resources"),
                resource_names: list("ResourceNames"),
                non_resource_urls: list("NonResourceURLs"),
                verbs: list("Verbs"),
            };
            add(&message[2], scope, scope.is_some() && namespace.is_none(), rule);
        }
    }
    found
        .into_iter()
        .map(|((user, namespace), (namespace_assumed, rules))| Missing { user, namespace, namespace_assumed, rules })
        .collect()
}
