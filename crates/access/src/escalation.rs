//! The API server's refusal to let anyone grant more than they hold.

use std::{collections::BTreeMap, fmt};

use clearance_cluster::View;
use clearance_model::{
    Text,
    access_request::AccessRequest,
    rbac::{PolicyRule, RBAC_GROUP, Role, RoleRef},
    user::User,
};
use itertools::{Itertools, iproduct};

use super::{
    authorization::{Decision, authorize},
    rbac::{self, Permissions},
};

/// Why a role or binding may not be written.
#[derive(Clone, Debug, PartialEq)]
pub enum EscalationRefusal {
    /// It grants permissions that its author lacks.
    NotHeld {
        user: User,
        /// One rule for each resource or URL.
        missing: Vec<PolicyRule>,
        resolution_errors: Vec<String>,
    },
    /// An aggregating role can come to hold anything, so its author must hold everything.
    Aggregation,
    /// The binding's role does not exist, and its author may not `bind` it.
    NoSuchRole,
    /// The author lacks the permissions, and this authorizer may or may not grant `escalate` or `bind`.
    Undecided(Text),
}

/// Whether `user` may create `role` in `namespace`, which is empty for a ClusterRole.
pub fn create_role(view: View<'_>, user: &User, namespace: &str, role: &Role) -> Result<(), EscalationRefusal> {
    // A create request has no name yet, so an `escalate` that is limited to names does not help.
    update_role(view, user, namespace, "", role, &Role::default())
}

/// Whether `user` may replace the role `name`, now `old`, with `role`.
pub fn update_role(
    view: View<'_>,
    user: &User,
    namespace: &str,
    name: &str,
    role: &Role,
    old: &Role,
) -> Result<(), EscalationRefusal> {
    unless_allowed(view, user, &escalate(namespace, name), || {
        holds(view, user, namespace, &role.rules)?;
        if namespace.is_empty() && (role.aggregates() || old.aggregates()) {
            holds(view, user, "", &PolicyRule::everything()).map_err(|_| EscalationRefusal::Aggregation)?;
        }
        Ok(())
    })
}

/// Whether `user` may write a binding to `role` in `namespace`, which is empty for a ClusterRoleBinding.
pub fn write_binding(view: View<'_>, user: &User, namespace: &str, role: &RoleRef) -> Result<(), EscalationRefusal> {
    unless_allowed(view, user, &bind(namespace, role), || {
        let role = rbac::role(view, namespace, role).ok_or(EscalationRefusal::NoSuchRole)?;
        holds(view, user, namespace, rbac::sources(view, role).into_iter().flat_map(|source| &source.rules))
    })
}

/// The permission to write the role `name` without holding it.
pub fn escalate<'r>(namespace: &'r str, name: &'r str) -> AccessRequest<'r> {
    let resource = if namespace.is_empty() { "clusterroles" } else { "roles" };
    AccessRequest::new("escalate", RBAC_GROUP, resource).in_namespace(namespace).named(name)
}

/// The permission to bind `role` without holding it.
pub fn bind<'r>(namespace: &'r str, role: &'r RoleRef) -> AccessRequest<'r> {
    let resource = if role.kind == "Role" { "roles" } else { "clusterroles" };
    AccessRequest::new("bind", RBAC_GROUP, resource).in_namespace(namespace).named(&role.name)
}

fn unless_allowed(
    view: View<'_>,
    user: &User,
    exemption: &AccessRequest<'_>,
    check: impl FnOnce() -> Result<(), EscalationRefusal>,
) -> Result<(), EscalationRefusal> {
    match authorize(view, user, exemption) {
        Decision::Allowed(_) => Ok(()),
        Decision::Refused(_) => check(),
        Decision::Unknown(authorizer) => check().map_err(|_| EscalationRefusal::Undecided(authorizer)),
    }
}

fn holds<'r>(
    view: View<'_>,
    user: &User,
    namespace: &str,
    rules: impl IntoIterator<Item = &'r PolicyRule>,
) -> Result<(), EscalationRefusal> {
    let permissions = Permissions::of(view, user, namespace);
    let missing = uncovered(permissions.rules(), rules);
    if missing.is_empty() {
        return Ok(());
    }
    Err(EscalationRefusal::NotHeld { user: user.clone(), missing, resolution_errors: permissions.resolution_errors() })
}

/// What `rules` allow beyond those that are `held`, with the verbs of each resource gathered as the API server does.
pub fn uncovered<'h, 'r>(
    held: impl IntoIterator<Item = &'h PolicyRule>,
    rules: impl IntoIterator<Item = &'r PolicyRule>,
) -> Vec<PolicyRule> {
    let held: Vec<_> = held.into_iter().collect();
    let mut by_resource: BTreeMap<PolicyRule, Vec<Text>> = BTreeMap::new();
    let mut urls = Vec::new();
    for rule in rules {
        let names = rule.resource_names.iter().map(Some).pad_using(1, |_| None);
        for (group, resource, verb, name) in iproduct!(&rule.api_groups, &rule.resources, &rule.verbs, names) {
            let request = AccessRequest::new(verb, group, resource);
            let has_name = |held: &PolicyRule| name.map_or(held.resource_names.is_empty(), |name| held.has_name(name));
            let covers = |held: &&PolicyRule| {
                held.has_verb(verb) && held.has_group(group) && has_name(held) && held.has_resource(&request)
            };
            if !held.iter().any(covers) {
                let target = PolicyRule {
                    api_groups: vec![group.clone()],
                    resources: vec![resource.clone()],
                    resource_names: name.into_iter().cloned().collect(),
                    ..PolicyRule::default()
                };
                by_resource.entry(target).or_default().push(verb.clone());
            }
        }
        let requests =
            iproduct!(&rule.non_resource_urls, &rule.verbs).map(|(url, verb)| AccessRequest::for_url(verb, url));
        urls.extend(
            requests
                .filter(|request| !held.iter().any(|rule| rule.allows(request)))
                .map(|url| PolicyRule::least_for(&url)),
        );
    }
    let gathered = by_resource.into_iter().map(|(target, verbs)| PolicyRule { verbs, ..target });
    gathered.chain(urls.into_iter().unique()).collect()
}

impl fmt::Display for EscalationRefusal {
    /// Writes the API server's words.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotHeld { user, missing, resolution_errors } => {
                let (name, groups) = (&user.name, go_list(&user.groups));
                write!(
                    f,
                    "user {name:?} (groups={groups}) is attempting to grant RBAC permissions not currently held:"
                )?;
                missing.iter().map(go_rule).sorted().try_for_each(|rule| write!(f, "\n{rule}"))?;
                match resolution_errors.as_slice() {
                    [] => Ok(()),
                    errors => write!(f, "; resolution errors: [{}]", errors.join(" ")),
                }
            }
            Self::Aggregation => f.write_str("must have cluster-admin privileges to use the aggregationRule"),
            Self::NoSuchRole => f.write_str("not found"),
            Self::Undecided(authorizer) => write!(f, "the {authorizer} authorizer decides"),
        }
    }
}

fn go_rule(rule: &PolicyRule) -> String {
    let fields = [
        ("APIGroups", &rule.api_groups),
        ("Resources", &rule.resources),
        ("NonResourceURLs", &rule.non_resource_urls),
        ("ResourceNames", &rule.resource_names),
        ("Verbs", &rule.verbs),
    ];
    let present = fields.into_iter().filter(|(_, values)| !values.is_empty());
    format!("{{{}}}", present.map(|(key, values)| format!("{key}:{}", go_list(values))).join(", "))
}

fn go_list(values: &[Text]) -> String {
    format!("[{:?}]", values.iter().format(" "))
}
