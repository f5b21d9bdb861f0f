//! Who may use each former policy, in terms that a ValidatingAdmissionPolicy can check.

use std::collections::{BTreeMap, BTreeSet};

use clearance_cluster::{Cluster, control_plane::Authorizer};
use clearance_model::{
    Object,
    access_request::AccessRequest,
    rbac::{PolicyRule, Principal},
    security_policy::SecurityPolicy,
    user::{MASTERS, SERVICE_ACCOUNTS},
};
use itertools::Itertools;
use serde_json::Value;

use super::{cel, holders};
use crate::manifests::role_and_bindings;

/// Holders whose names are longer than this together stay in RBAC, which takes any number of them.
const WRITTEN_BYTES: usize = 4096;
/// No server has this resource. RBAC authorizes it all the same.
const GROUP: &str = "clearance.dev";
const RESOURCE: &str = "formerpsps";

/// Whose pods may use a policy, in terms that fit any namespace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum PolicyHolder {
    Anyone,
    /// A service account of the pod's own namespace.
    Account(String),
    User(String),
    Group(String),
    /// Whoever the new bindings name.
    Bound,
}

/// The holders of each policy, in the order of the policies.
pub(super) type HolderProfile = Vec<BTreeSet<PolicyHolder>>;

pub(super) struct HolderProfiles<'c> {
    /// In a namespace without bindings of its own.
    pub everywhere: HolderProfile,
    /// In each that has some.
    pub own: BTreeMap<&'c str, HolderProfile>,
    /// The roles and bindings behind [`PolicyHolder::Bound`].
    pub rbac: Vec<Value>,
}

pub(super) fn of<'c>(cluster: &'c Cluster, policies: &[&Object<SecurityPolicy>]) -> HolderProfiles<'c> {
    let allows_all = cluster.control_plane.authorizers.contains(&Authorizer::AlwaysAllow);
    let unbound = BTreeSet::from([if allows_all { PolicyHolder::Anyone } else { PolicyHolder::Group(MASTERS.into()) }]);
    let (mut everywhere, mut own) = (vec![unbound; policies.len()], BTreeMap::<_, HolderProfile>::new());
    let mut rbac = Vec::new();
    for (position, policy) in policies.iter().enumerate() {
        for (scope, grants) in holders::grants(cluster.view(), policy.name()) {
            let profile = match scope {
                "" => &mut everywhere,
                _ => own.entry(scope).or_insert_with(|| vec![BTreeSet::new(); policies.len()]),
            };
            let principals = grants.iter().map(|grant| grant.bound.principal).collect_vec();
            let written: BTreeSet<_> = principals.iter().map(|principal| holder(*principal, scope)).collect();
            if written.contains(&PolicyHolder::Anyone) || may_use(&written, policy.name()).len() <= WRITTEN_BYTES {
                profile[position].extend(written);
                continue;
            }
            profile[position].insert(PolicyHolder::Bound);
            let rule = PolicyRule::least_for(&AccessRequest::new("use", GROUP, RESOURCE).named(policy.name()));
            let namespace = Some(scope).filter(|scope| !scope.is_empty());
            rbac.extend(role_and_bindings(namespace, &format!("former-psp:{}", policy.name()), &[rule], &principals));
        }
    }
    for (holders, common) in own.values_mut().flat_map(|profile| profile.iter_mut().zip(&everywhere)) {
        holders.extend(common.iter().cloned());
    }
    for holders in own.values_mut().chain([&mut everywhere]).flatten().filter(|all| all.contains(&PolicyHolder::Anyone))
    {
        *holders = [PolicyHolder::Anyone].into();
    }
    HolderProfiles { everywhere, own, rbac }
}

fn holder(principal: Principal<'_>, scope: &str) -> PolicyHolder {
    match principal {
        Principal::ServiceAccount { namespace, name } if namespace == scope => PolicyHolder::Account(name.into()),
        Principal::ServiceAccount { namespace, name } => {
            PolicyHolder::User(format!("system:serviceaccount:{namespace}:{name}"))
        }
        Principal::User(name) => PolicyHolder::User(name.into()),
        // Every pod's service account is in these two.
        Principal::Group(name) if name == SERVICE_ACCOUNTS || name == format!("{SERVICE_ACCOUNTS}:{scope}") => {
            PolicyHolder::Anyone
        }
        Principal::Group(name) => PolicyHolder::Group(name.into()),
    }
}

/// Whether the pod's creator or its service account is among the `holders` of `policy`, in CEL.
pub(super) fn may_use(holders: &BTreeSet<PolicyHolder>, policy: &str) -> String {
    let is_holder = |holder: &PolicyHolder| match holder {
        PolicyHolder::Anyone => "true".into(),
        PolicyHolder::Account(name) => format!("variables.accountPrefix + {} in variables.users", cel::literal(name)),
        PolicyHolder::User(name) => format!("{} in variables.users", cel::literal(name)),
        PolicyHolder::Group(name) => format!("{} in variables.groups", cel::literal(name)),
        PolicyHolder::Bound => {
            let account = "string(object.spec.?serviceAccountName.orValue('default'))";
            let check = format!(
                "group('{GROUP}').resource('{RESOURCE}').namespace(request.namespace).name({}).check('use').allowed()",
                cel::literal(policy)
            );
            format!("authorizer.serviceAccount(request.namespace, {account}).{check} || authorizer.{check}")
        }
    };
    holders.iter().map(is_holder).join(" || ")
}
