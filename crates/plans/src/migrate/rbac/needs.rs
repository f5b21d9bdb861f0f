//! The rights behind one account's logged requests.

use std::collections::{BTreeMap, BTreeSet};

use clearance_access::{
    platform::is_platform_grant,
    rbac::{Bound, Permissions},
};
use clearance_cluster::View;
use clearance_model::{
    Text,
    api_resource::ApiResource,
    right::Right,
    usage::{Activity, Use, UsedNames},
    user::User,
};
use foldhash::HashSet;

use crate::migrate::rbac::Coverage;

/// The objects of these resources come and go under names that nobody chooses.
const PASSING: [&str; 3] = ["pods", "events", "nodes"];

/// One account as it is today.
pub(super) struct AccountToday<'a, 'c> {
    pub view: View<'c>,
    /// With every group that the log shows.
    pub user: User,
    pub activities: Vec<&'a Activity>,
    /// The bindings that name it, and that are not the platform's.
    pub bindings: Vec<Bound<'c>>,
    pub resources: &'a [ApiResource<'c>],
    pub includes_denied: bool,
    /// The input holds no binding at all, as for someone who writes the first roles of a new operator.
    pub(crate) has_only_log: bool,
    pub coverage: &'a Coverage,
}

impl<'a> AccountToday<'a, '_> {
    fn held(&self, namespace: &str) -> Permissions<'_> {
        Permissions::of(self.view, &self.user, namespace)
    }

    pub fn holds(&self, right: &Right) -> bool {
        self.held(&right.namespace).allow(&right.request())
    }

    /// A plan adds nothing to what the account holds today, whatever the log shows.
    pub(crate) fn may_keep(&self, right: &Right) -> bool {
        self.has_only_log || self.includes_denied || self.holds(right)
    }

    /// Whether the platform gives `right` to every account, and so no role has to.
    pub(crate) fn gets_anyway(&self, right: &Right) -> bool {
        self.held(&right.namespace).grants(&right.request()).any(|grant| is_platform_grant(&self.view, grant.bound))
    }

    /// The log gives a cluster-wide object the namespace that its manifest happens to name.
    pub fn scoped(&self, right: &Right) -> Right {
        let plural = right.request().resource;
        let is_cluster_wide =
            self.resources.iter().any(|one| !one.namespaced && one.plural == plural && one.group == right.group);
        let wide = right.in_namespace("");
        // A Role in a namespace can give access to that Namespace.
        let is_only_local = plural == "namespaces"
            && !self.holds(&wide.named(&right.namespace))
            && self.holds(&right.named(&right.namespace));
        if is_cluster_wide && !is_only_local { wide } else { right.clone() }
    }

    pub fn uses(&self) -> impl Iterator<Item = (&'a User, &'a Use)> {
        let all = self.activities.iter().flat_map(|activity| activity.uses.iter().map(|one| (&activity.user, one)));
        all.filter(|(_, one)| self.includes_denied || !one.is_denied)
    }

    /// The logged requests, each once, with who made it. Some may be no longer allowed.
    pub fn requests(&self) -> impl Iterator<Item = (&'a User, Right)> {
        self.uses().flat_map(|(user, one)| {
            let right = self.scoped(&one.right);
            self.names(&right, &one.names).into_iter().map(move |name| (user, right.named(&name)))
        })
    }

    /// The rights that allow the logged requests.
    pub fn needs(&self) -> BTreeSet<Right> {
        let scoped: Vec<_> = self.uses().map(|(_, one)| (one, self.scoped(&one.right))).collect();
        // Whoever lists or creates objects works with names that it learns only then.
        let roaming: HashSet<_> = (scoped.iter().filter(|(one, _)| one.names == UsedNames::Any))
            .map(|(_, right)| (&right.namespace, &right.group, right.request().resource))
            .collect();
        let mut names_of = BTreeMap::<&Right, UsedNames>::new();
        for (one, right) in &scoped {
            names_of.entry(right).or_insert(UsedNames::Few(Vec::new())).merge(one.names.clone());
        }
        let rights = names_of.into_iter().flat_map(|(right, names)| {
            let (resource, everywhere) = (right.request().resource, Text::default());
            let roams = PASSING.contains(&resource)
                || [&right.namespace, &everywhere]
                    .iter()
                    .any(|scope| roaming.contains(&(*scope, &right.group, resource)));
            let is_open = roams && right.verb != "impersonate" && self.may_keep(right);
            let names = if is_open { vec![Text::default()] } else { self.names(right, &names) };
            names.into_iter().map(|name| right.named(&name))
        });
        let mut rights: BTreeSet<_> = rights.collect();
        rights.retain(|right| self.may_keep(right) && !self.gets_anyway(right));
        rights
    }

    /// The empty name stands for all. Of too many names, only those that it holds today can have been allowed.
    fn names(&self, right: &Right, logged: &UsedNames) -> Vec<Text> {
        let mut names = match logged {
            UsedNames::Few(names) => names.clone(),
            UsedNames::Many if !self.may_keep(right) => {
                let (held, request) = (self.held(&right.namespace), right.request());
                let named = held
                    .all()
                    .flat_map(|grant| grant.rule().resource_names.iter().map(move |name| (grant.rule(), name)));
                named.filter(|(rule, name)| rule.allows(&request.named(name))).map(|(_, name)| name.clone()).collect()
            }
            UsedNames::Many | UsedNames::Any => Vec::new(),
        };
        names.resize(names.len().max(1), Text::default());
        names
    }
}
