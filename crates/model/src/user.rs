//! Who makes a request.

use crate::Text;

/// An authenticated identity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct User {
    pub name: Text,
    pub groups: Vec<Text>,
}

/// The group of everyone who has signed in.
pub const AUTHENTICATED: &str = "system:authenticated";
/// The group that is allowed everything before any authorizer is asked.
pub const MASTERS: &str = "system:masters";
/// The group of all service accounts.
pub const SERVICE_ACCOUNTS: &str = "system:serviceaccounts";

impl User {
    /// A service account as admission plugins build it, which is without `system:authenticated`.
    pub fn service_account(namespace: &str, name: &str) -> Self {
        Self {
            name: compact_str::format_compact!("system:serviceaccount:{namespace}:{name}"),
            groups: service_account_groups(namespace),
        }
    }

    /// A service account as its token identifies it.
    pub fn signed_in_account(namespace: &str, name: &str) -> Self {
        let mut user = Self::service_account(namespace, name);
        user.groups.push(AUTHENTICATED.into());
        user
    }

    /// The identity that `kubectl --as NAME --as-group GROUP…` has.
    pub fn impersonated(name: &str, groups: &[Text]) -> Self {
        let mut user = Self { name: name.into(), groups: groups.to_vec() };
        // The API server adds these only when the request names no group.
        if groups.is_empty()
            && let Some((namespace, _)) = user.as_service_account()
        {
            user.groups = service_account_groups(namespace);
        }
        let implied = if name == "system:anonymous" { "system:unauthenticated" } else { AUTHENTICATED };
        if !user.in_group(implied) && !user.in_group("system:unauthenticated") {
            user.groups.push(implied.into());
        }
        user
    }

    /// The namespace and name, if this is a service account.
    pub fn as_service_account(&self) -> Option<(&str, &str)> {
        self.name.strip_prefix("system:serviceaccount:")?.split_once(':').filter(|(_, name)| !name.contains(':'))
    }

    /// Whether the user is in `group`.
    pub fn in_group(&self, group: &str) -> bool {
        self.groups.iter().any(|held| held == group)
    }
}

fn service_account_groups(namespace: &str) -> Vec<Text> {
    vec![SERVICE_ACCOUNTS.into(), compact_str::format_compact!("{SERVICE_ACCOUNTS}:{namespace}")]
}
