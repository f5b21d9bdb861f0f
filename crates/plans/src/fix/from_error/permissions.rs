//! The RBAC rules that refusals name.

use std::collections::BTreeMap;

use clearance_model::{
    Text,
    access_request::AccessRequest,
    pattern::pattern,
    rbac::{PolicyRule, Principal},
};
use foldhash::HashMap;
use itertools::Itertools;
use serde_json::{Value, json};

use super::text::quoted;
use crate::{limits, manifests::role_and_binding};

/// With these, the object's name is the point of the permission. Other names are mostly generated, and differ next time.
const NAMED_VERBS: [&str; 4] = ["use", "bind", "escalate", "impersonate"];

/// What one user lacks in one scope.
#[derive(Clone, Debug, PartialEq)]
pub struct MissingPermissions {
    pub user: Text,
    /// `None` for the whole cluster.
    pub namespace: Option<Text>,
    /// The message does not name the namespace, and it was guessed.
    pub namespace_assumed: bool,
    pub rules: Vec<PolicyRule>,
}

impl MissingPermissions {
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
        let mut name = format!("{stem}-{verbs}-{about}");
        if self.rules.len() > 3 {
            name = format!("{name}-{}", limits::digest(&json!(self.rules).to_string()));
        }
        let name = limits::object_name(name.trim_matches('-'));
        role_and_binding(self.namespace.as_deref(), &name, &self.rules, &[principal])
    }

    /// The verbs and resources whose rule covers every object, where a whole message would have named one.
    pub fn unnamed(&self) -> impl Iterator<Item = (&str, &str)> {
        let open = self.rules.iter().filter(|rule| rule.resource_names.is_empty());
        let pairs = open.flat_map(|rule| rule.verbs.iter().cartesian_product(&rule.resources));
        pairs.map(|(verb, resource)| (&**verb, &**resource)).filter(|(verb, resource)| is_named(verb, resource))
    }
}

fn is_named(verb: &str, resource: &str) -> bool {
    NAMED_VERBS.contains(&verb) || (verb, resource) == ("get", "secrets")
}

/// Where a message says that a permission is missing.
#[derive(Clone, Copy)]
enum PermissionScope<'m> {
    Cluster,
    Namespace(&'m str),
    /// It does not say, or is cut before it does. That never means the cluster.
    Unsaid,
}

/// The rules of one user in one scope, in the order of the log.
#[derive(Default)]
struct Rules {
    namespace_assumed: bool,
    rules: Vec<PolicyRule>,
    /// The position of each rule, by the rule without its verbs.
    positions: HashMap<PolicyRule, usize>,
}

struct NamedPermission<'f> {
    /// It stands in where a message names no namespace.
    namespace: Option<&'f str>,
    rules: BTreeMap<(Text, Option<Text>), Rules>,
}

/// The permissions that `log` says are missing. `namespace` stands in where a message names none.
pub fn missing_permissions(log: &str, namespace: Option<&str>) -> Vec<MissingPermissions> {
    // Terminals, mail and YAML wrap a message anywhere, and may put a margin before each line.
    let log = log.lines().map(|line| line.trim_start_matches([' ', '\t', '>', '|', '│']).trim_end()).join("\n");
    let mut found = NamedPermission { namespace, rules: BTreeMap::new() };
    found.refusals(&log);
    found.escalations(&log);
    let mut missing = Vec::new();
    for ((user, namespace), Rules { namespace_assumed, rules, .. }) in found.rules {
        missing.extend(rules.chunks(limits::RBAC_ENTRIES).map(|rules| MissingPermissions {
            user: user.clone(),
            namespace: namespace.clone(),
            namespace_assumed,
            rules: rules.into(),
        }));
    }
    missing
}

/// A pattern for `words`, with a line break at any place.
fn wrapped(words: &str) -> String {
    let word = |word: &str| word.chars().map(|letter| regex_lite::escape(&letter.to_string())).join(r"\n?");
    words.split(' ').map(word).join(r"\s+")
}

/// A name without the line breaks in it. Only that of a person can hold a space.
fn user_name(written: &str) -> String {
    let whole = written.replace('\n', "");
    if whole.starts_with("system:") || whole.contains('@') { whole } else { written.replace('\n', " ") }
}

impl NamedPermission<'_> {
    fn add(&mut self, user: &str, scope: PermissionScope<'_>, mut rule: PolicyRule) {
        let home = Some(Principal::user(user).parts().1).filter(|home| !home.is_empty());
        let namespace = match scope {
            PermissionScope::Cluster => None,
            PermissionScope::Namespace(name) => Some(name),
            PermissionScope::Unsaid => Some(self.namespace.or(home).unwrap_or("default")),
        };
        let known = self.rules.entry((user.into(), namespace.map(Text::from))).or_default();
        known.namespace_assumed |= matches!(scope, PermissionScope::Unsaid) && self.namespace.is_none();
        let verbs = std::mem::take(&mut rule.verbs);
        let position = *known.positions.entry(rule.clone()).or_insert(known.rules.len());
        known.rules.extend((position == known.rules.len()).then_some(rule));
        let held = &mut known.rules[position].verbs;
        *held = held.drain(..).chain(verbs).unique().collect();
    }

    fn refusals(&mut self, log: &str) {
        let [forbidden, user, cannot, path, resource, group, namespace, cluster] = [
            "is forbidden:",
            "User",
            "cannot",
            "path",
            "resource",
            "in API group",
            "in the namespace",
            "at the cluster scope",
        ]
        .map(wrapped);
        let refusal = pattern(&format!(
            r#"(?x) (?: "(?<name>[^"\x20]+)" \s+ {forbidden} \s+ )?
            {user} \s+ "(?<user>[^"]+)" \s+ {cannot} \s+ (?<verb>[\w\n]+?) \s+
            (?: {path} \s+ "(?<url>[^"\x20]+)"
              | {resource} \s+ "(?<resource>[^"\x20]+)" \s+ {group} \s+ "(?<group>[^"\x20]*)"
                (?: \s+ {namespace} \s+ "(?<namespace>[a-z0-9\n-]+)" | \s+ (?<cluster>{cluster}) )? )"#
        ));
        for message in refusal.captures_iter(log) {
            let [name, verb, url, resource, group, namespace] =
                ["name", "verb", "url", "resource", "group", "namespace"]
                    .map(|part| message.name(part).map(|found| found.as_str().replace('\n', "")).unwrap_or_default());
            let name = if is_named(&verb, &resource) { name.as_str() } else { "" };
            let on_resource = AccessRequest::new(&verb, &group, &resource).named(name);
            let (request, scope) = match () {
                () if !url.is_empty() => (AccessRequest::for_url(&verb, &url), PermissionScope::Cluster),
                () if message.name("cluster").is_some() => (on_resource, PermissionScope::Cluster),
                () if namespace.is_empty() => (on_resource, PermissionScope::Unsaid),
                () => (on_resource, PermissionScope::Namespace(&namespace)),
            };
            self.add(&user_name(&message["user"]), scope, PolicyRule::least_for(&request));
        }
    }

    fn escalations(&mut self, log: &str) {
        let [group, forbidden, user, groups, attempt] = [
            ".rbac.authorization.k8s.io",
            "is forbidden:",
            "user",
            "(groups=",
            "is attempting to grant RBAC permissions not currently held:",
        ]
        .map(wrapped);
        let escalation = pattern(&format!(
            r#"(?x) (?: (?<cluster>clusterrole(?:binding)?s) {group} \s+ "[^"]*" \s+ {forbidden} \s+ )?
            {user} \s+ "(?<user>[^"]+)" \s+ {groups} [^()]* \) \s+ {attempt} (?<rules> (?: \s* \{{ [^{{}}]* \}} )+ )"#
        ));
        let field = pattern(r"(\w+):\[([^\]]*)\]");
        for message in escalation.captures_iter(log) {
            let scope =
                if message.name("cluster").is_some() { PermissionScope::Cluster } else { PermissionScope::Unsaid };
            for written in message["rules"].replace('\n', "").split_inclusive('}') {
                let mut rule = PolicyRule::default();
                for one in field.captures_iter(written) {
                    let list = match &one[1] {
                        "APIGroups" => &mut rule.api_groups,
                        "Resources" => &mut rule.resources,
                        "ResourceNames" => &mut rule.resource_names,
                        "NonResourceURLs" => &mut rule.non_resource_urls,
                        "Verbs" => &mut rule.verbs,
                        _ => continue,
                    };
                    list.extend(quoted(&one[2]).map(Text::from));
                }
                self.add(&user_name(&message["user"]), scope, rule);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = r#"secrets "keys" is forbidden: User "system:serviceaccount:ops:web" cannot get resource "secrets" in API group "" in the namespace "shop""#;
    const ESCALATION: &str = r#"roles.rbac.authorization.k8s.io "reader" is forbidden: user "system:serviceaccount:ops:web" (groups=["system:authenticated"]) is attempting to grant RBAC permissions not currently held: {APIGroups:[""], Resources:["secrets"], ResourceNames:["keys"], Verbs:["get"]}"#;

    #[test]
    fn a_message_means_the_same_wherever_it_is_wrapped() {
        for message in [SECRET, ESCALATION] {
            let whole = missing_permissions(message, None);
            assert_eq!(whole[0].rules[0].resource_names, ["keys"]);
            for (at, margin) in itertools::iproduct!(1..message.len(), ["\n", "\r\n  ", "\n│ "]) {
                let (start, end) = message.split_at(at);
                assert_eq!(missing_permissions(&format!("{start}{margin}{end}"), None), whole, "{start}|{end}");
            }
        }
    }

    #[test]
    fn a_cut_message_never_means_the_cluster() {
        let cut = (0..SECRET.len()).flat_map(|at| missing_permissions(&SECRET[..at], None)).collect_vec();
        assert!(!cut.is_empty());
        assert!(cut.iter().all(|one| one.namespace.as_deref() == Some("ops") && one.namespace_assumed));
        let everywhere = SECRET.replace(r#"in the namespace "shop""#, "at the cluster\n scope");
        assert_eq!(missing_permissions(&everywhere, Some("shop"))[0].namespace, None);
    }

    #[test]
    fn many_rules_are_shared_out_among_roles_with_different_names() {
        let log = (0..1000).map(|number| SECRET.replace("keys", &format!("keys-{number}"))).join("\n");
        let missing = missing_permissions(&log, None);
        assert_eq!(missing.iter().map(|one| one.rules.len()).collect_vec(), [400, 400, 200]);
        assert!(missing.iter().map(|one| one.manifests()[0]["metadata"]["name"].to_string()).all_unique());
    }
}
