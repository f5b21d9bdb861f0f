//! Which service account is the operator of a kind.

use std::sync::OnceLock;

use clearance_access::rbac::{self, Bound, Permissions, RuleFilter};
use clearance_cluster::{Cluster, View};
use clearance_model::{
    access_request::AccessRequest,
    api_resource::group_of,
    operated::OperatorAccount,
    rbac::{PolicyRule, Principal},
    recipe::RecipeOperator,
    route::SourceId,
    user::User,
    workload::WorkloadKind,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use crate::compiled::CONTROLLERS;

/// A service account's namespace and name.
type Account<'c> = (&'c str, &'c str);

pub(crate) struct Accounts<'c> {
    cluster: &'c Cluster,
    /// By API group, each account that may watch something of it, with the namespace and the source of that binding.
    watchers: OnceLock<HashMap<&'c str, Vec<(Account<'c>, &'c str, SourceId)>>>,
    running: OnceLock<HashSet<Account<'c>>>,
}

impl<'c> Accounts<'c> {
    pub fn new(cluster: &'c Cluster) -> Self {
        Self { cluster, watchers: OnceLock::new(), running: OnceLock::new() }
    }

    fn watchers(&self) -> &HashMap<&'c str, Vec<(Account<'c>, &'c str, SourceId)>> {
        self.watchers.get_or_init(|| {
            let (facts, mut watchers) = (&self.cluster.facts, HashMap::<_, Vec<_>>::default());
            let mut filter = RuleFilter::new(|rule: &PolicyRule| {
                rule.has_verb("watch") && rule.api_groups.iter().any(|group| group.contains('.'))
            });
            // Many operators add their kinds to `admin` and `edit`, whose holders only use them.
            let is_own = |grant: &rbac::Grant<'_>| !rbac::is_shipped_role(self.cluster, grant.role);
            let bindings = facts.cluster_role_bindings.definitions().iter().chain(facts.role_bindings.definitions());
            for bound in bindings.filter(|binding| !rbac::is_stock(binding)).flat_map(Bound::all_of) {
                let Principal::ServiceAccount { namespace, name } = bound.principal else { continue };
                if ["admin", "edit", "view"].contains(&bound.binding.role_ref.name.as_str()) {
                    continue;
                }
                let grants = filter.grants(self.cluster.view_from(bound.binding), bound);
                for group in
                    grants.iter().filter(|grant| is_own(grant)).flat_map(|grant| &grant.rule().api_groups).unique()
                {
                    let watcher = ((namespace, name), bound.binding.namespace(), bound.binding.origin.source);
                    watchers.entry(group.as_str()).or_default().push(watcher);
                }
            }
            watchers
        })
    }

    fn runs(&self, account: Account<'_>) -> bool {
        let all =
            || self.cluster.workloads.iter().map(|one| (one.namespace(), one.body.pod.service_account())).collect();
        self.running.get_or_init(all).contains(&account)
    }

    /// The operator of a kind: the account that runs the recipe's image, or else the one that reconciles the kind.
    pub fn operator(
        &self,
        view: View<'c>,
        (group, plural): (&str, &str),
        recipe: Option<&RecipeOperator>,
    ) -> Option<OperatorAccount> {
        let found = |(namespace, name): Account<'_>| OperatorAccount {
            namespace: namespace.into(),
            name: name.into(),
            is_found: true,
        };
        let watchers = self.watchers().get(group).map_or(&[][..], Vec::as_slice);
        let watchers = watchers.iter().filter(|(.., source)| view.scopes.shows(view.source, *source));
        if let Some((namespace, name)) = recipe.and_then(|own| own.namespace.as_deref().zip(own.account.as_deref())) {
            let is_found = watchers.clone().any(|(account, ..)| *account == (namespace, name));
            return Some(OperatorAccount { is_found, ..found((namespace, name)) });
        }
        if let Some(account) = recipe.and_then(|own| running_image(view, own.image.as_deref()?)) {
            // Without any of its roles, the input says where it runs and not what it may do.
            let is_found = watchers.clone().any(|(own, ..)| *own == account);
            return Some(OperatorAccount { is_found, ..found(account) });
        }
        let ranked =
            watchers.unique_by(|(account, scope, _)| (*account, *scope)).filter_map(|&(account, scope, source)| {
                let user = User::signed_in_account(account.0, account.1);
                let held = Permissions::of(view, &user, if scope.is_empty() { account.0 } else { scope });
                let may = |verb: &str, resource: &str| held.allow(&AccessRequest::new(verb, group, resource));
                let writes = |resource: &str| may("update", resource) || may("patch", resource);
                let reports = writes(&format!("{plural}/status")) || writes(&format!("{plural}/finalizers"));
                let reports_on_others = held.all().any(|grant| {
                    let rule = grant.rule();
                    rule.api_groups.iter().any(|own| own.contains('.') && !own.ends_with(".k8s.io"))
                        && rule.resources.iter().any(|own| own.ends_with("/status") || own.ends_with("/finalizers"))
                });
                let (creates, is_watching) = (first_controller(&held).is_some(), may("watch", plural));
                let rank = (reports, creates, scope.is_empty(), self.runs(account), Some(source) == view.source);
                (is_watching && (reports || (creates && !reports_on_others))).then_some((rank, account))
            });
        ranked.max().map(|(_, account)| found(account))
    }
}

fn running_image<'c>(view: View<'c>, name: &str) -> Option<Account<'c>> {
    let is_it = |image: &str| image.rsplit('/').next().and_then(|last| last.split([':', '@']).next()) == Some(name);
    let deployments = view.cluster.workloads.iter().filter(|one| one.kind == "Deployment");
    let running = deployments.filter(|one| {
        view.scopes.shows(view.source, one.origin.source) && one.pod.spec.containers.iter().any(|own| is_it(&own.image))
    });
    // An operator's webhook server often has the same image, and is made by it.
    let best = running.max_by_key(|one| (Some(one.origin.source) == view.source, !one.name().contains("webhook")))?;
    Some((best.namespace(), best.body.pod.service_account()))
}

fn first_controller(held: &Permissions<'_>) -> Option<&'static WorkloadKind> {
    let mut kinds = CONTROLLERS.into_iter().chain(["CronJob", "ReplicaSet"]).filter_map(WorkloadKind::named);
    kinds.find(|kind| held.allow(&AccessRequest::new("create", group_of(kind.api_version), kind.plural)))
}

/// The first kind of workload that the operator may create, in `namespace` or in its own.
pub(crate) fn may_create(view: View<'_>, account: &OperatorAccount, namespace: &str) -> Option<&'static WorkloadKind> {
    let user = account.user();
    [namespace, &account.namespace]
        .into_iter()
        .find_map(|namespace| first_controller(&Permissions::of(view, &user, namespace)))
}
