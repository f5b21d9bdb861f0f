//! The permissions that lead to others.

use clearance_model::{
    access_request::AccessRequest,
    rbac::{PolicyRule, RBAC_GROUP},
    user::MASTERS,
};

use crate::rbac::Permissions;

/// A permission that gives its holder more than it says, the plainest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EscalationRight {
    /// Every verb on every resource: the end of a path.
    Everything,
    Escalate,
    Bind,
    ImpersonateAnyone,
    NodeProxy,
    ImpersonateAccount,
    CreateToken,
    CreateWorkload,
}

const WORKLOADS: [(&str, &str); 8] = [
    ("", "pods"),
    ("apps", "deployments"),
    ("apps", "daemonsets"),
    ("apps", "statefulsets"),
    ("apps", "replicasets"),
    ("batch", "jobs"),
    ("batch", "cronjobs"),
    ("", "replicationcontrollers"),
];

impl EscalationRight {
    /// Those that need a ClusterRoleBinding and nobody's help.
    pub(crate) const DIRECT: [Self; 5] =
        [Self::Everything, Self::Escalate, Self::Bind, Self::ImpersonateAnyone, Self::NodeProxy];
    /// Those that make their holder another service account.
    pub(crate) const BORROWING: [Self; 3] = [Self::ImpersonateAccount, Self::CreateToken, Self::CreateWorkload];

    /// Whether `rule` gives this lever, for the service account `account` if the lever is about one.
    pub fn is_in(self, rule: &PolicyRule, account: &str) -> bool {
        let allows = |verb, group, resource, name| rule.allows(&AccessRequest::new(verb, group, resource).named(name));
        match self {
            Self::Everything => allows("*", "*", "*", ""),
            Self::Escalate => allows("escalate", RBAC_GROUP, "clusterroles", ""),
            Self::Bind => allows("bind", RBAC_GROUP, "clusterroles", "cluster-admin"),
            Self::ImpersonateAnyone => {
                allows("impersonate", "", "users", "") || allows("impersonate", "", "groups", MASTERS)
            }
            // A WebSocket `exec` reaches the kubelet as a `get`.
            Self::NodeProxy => allows("get", "", "nodes/proxy", "") || allows("create", "", "nodes/proxy", ""),
            Self::ImpersonateAccount => allows("impersonate", "", "serviceaccounts", account),
            Self::CreateToken => allows("create", "", "serviceaccounts/token", account),
            Self::CreateWorkload => WORKLOADS.iter().any(|(group, resource)| allows("create", group, resource, "")),
        }
    }

    /// Whether `held` has what this lever needs beside itself.
    pub fn is_usable(self, held: &Permissions<'_>) -> bool {
        let may = |verbs: &[&str], resource| {
            verbs.iter().any(|verb| held.allow(&AccessRequest::new(verb, RBAC_GROUP, resource)))
        };
        let impersonates = |rule: &PolicyRule| {
            let names = |resource| rule.has_resource(&AccessRequest::new("", "", resource));
            rule.has_verb("impersonate") && rule.has_group("") && (names("users") || names("serviceaccounts"))
        };
        match self {
            Self::Escalate => may(&["update", "patch"], "clusterroles"),
            Self::Bind => may(&["create"], "clusterrolebindings"),
            // A group can be impersonated only together with a user.
            Self::ImpersonateAnyone => held.all().any(|grant| impersonates(grant.rule())),
            _ => true,
        }
    }
}
