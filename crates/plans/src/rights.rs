//! From single rights to roles that allow those and nothing else.

use std::collections::{BTreeMap, BTreeSet};

use clearance_model::{
    Text,
    rbac::{PolicyRule, Principal},
    right::Right,
};
use serde_json::Value;

use super::{
    limits::{RBAC_ENTRIES, object_name},
    manifests::role_and_binding,
};

/// For each scope of `rights`, a role called `name` and its binding to `holder`.
pub(super) fn roles(name: &str, holder: Principal<'_>, rights: &BTreeSet<Right>) -> Vec<Value> {
    let is_implied = |right: &Right| {
        let wider = [right.named(""), right.in_namespace(""), right.named("").in_namespace("")];
        wider.iter().any(|one| one != right && rights.contains(one))
    };
    let needed: Vec<_> = rights.iter().filter(|right| !is_implied(right)).collect();
    let mut objects = Vec::new();
    for in_scope in needed.chunk_by(|a, b| a.namespace == b.namespace) {
        let namespace = Some(in_scope[0].namespace.as_str()).filter(|namespace| !namespace.is_empty());
        for (position, some) in rules(in_scope).chunks(RBAC_ENTRIES).enumerate() {
            let name = if position == 0 { name.into() } else { format!("{name}:{}", position + 1) };
            objects.extend(role_and_binding(namespace, &object_name(&name), some, &[holder]));
        }
    }
    objects
}

/// Gathers names, then verbs, then resources, each only where all else agrees.
fn rules(rights: &[&Right]) -> Vec<PolicyRule> {
    let names = gather(rights.iter().map(|one| ((one.is_url, &one.group, &one.resource, &one.verb), one.name.clone())));
    let verbs = gather(names.into_iter().flat_map(|((is_url, group, resource, verb), mut names)| {
        names.retain(|name| !name.is_empty());
        let parts: Vec<_> = names.chunks(RBAC_ENTRIES).map(<[Text]>::to_vec).collect();
        let parts = if parts.is_empty() { vec![Vec::new()] } else { parts };
        parts.into_iter().map(move |names| ((is_url, group, resource, names), verb.clone()))
    }));
    let resources = gather(
        (verbs.into_iter())
            .map(|((is_url, group, resource, names), verbs)| ((is_url, group, names, verbs), resource.clone())),
    );
    let rule = |((is_url, group, resource_names, verbs), resources): ((bool, &Text, _, _), _)| match is_url {
        true => PolicyRule { non_resource_urls: resources, verbs, ..PolicyRule::default() },
        false => PolicyRule { api_groups: vec![group.clone()], resources, resource_names, verbs, ..<_>::default() },
    };
    let mut rules: Vec<_> = resources.into_iter().map(rule).collect();
    rules.sort();
    rules
}

fn gather<K: Ord>(entries: impl Iterator<Item = (K, Text)>) -> BTreeMap<K, Vec<Text>> {
    let mut gathered = BTreeMap::<K, Vec<Text>>::new();
    entries.for_each(|(key, value)| gathered.entry(key).or_default().push(value));
    gathered
}

#[cfg(test)]
mod tests {
    use clearance_model::{access_request::AccessRequest, json::text};
    use itertools::iproduct;
    use serde::Deserialize;

    use super::*;

    #[test]
    fn the_roles_allow_exactly_the_rights_of_every_subset() {
        let all = iproduct!(["get", "patch"], ["pods", "secrets"], ["", "a", "b"]).map(|(verb, resource, name)| {
            Right::of(&AccessRequest::new(verb, "", resource).named(name).in_namespace("shop"))
        });
        let all: Vec<_> = all.collect();
        for subset in 0..1_u32 << all.len() {
            let rights: BTreeSet<_> =
                (0..all.len()).filter(|bit| subset >> bit & 1 == 1).map(|bit| all[bit].clone()).collect();
            let objects = roles("r", Principal::User("dev"), &rights);
            let written = objects.iter().filter(|object| text(&object["kind"]) == "Role");
            let rules: Vec<_> =
                written.flat_map(|role| Vec::<PolicyRule>::deserialize(&role["rules"]).unwrap()).collect();
            for right in &all {
                let is_wanted = rights.contains(right) || rights.contains(&right.named(""));
                assert_eq!(rules.iter().any(|rule| rule.allows(&right.request())), is_wanted, "{rights:?}");
            }
        }
    }
}
