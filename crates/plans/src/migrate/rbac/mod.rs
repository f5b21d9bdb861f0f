//! From whatever accounts hold to the least roles that allow what an audit log shows.

mod needs;
mod unlogged;

use std::collections::{BTreeMap, BTreeSet};

use clearance_access::{
    authorization::{Decision, authorize},
    platform::{is_platform_grant, is_platform_namespace},
    rbac,
    rbac::Bound,
};
use clearance_cluster::{Cluster, View};
use clearance_model::{
    Text,
    data::api_resources,
    json::text,
    rbac::{PolicyRule, Principal},
    right::{Right, summary},
    usage::{Coverage, LoggedWrite, Usage},
    user::User,
    wording::counted,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use needs::AccountToday;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Breakage, Plan, PlanAction, PlanStep,
    proof::{BeforeAndAfter, Planner, each_workload, no_longer_admitted},
    rehearsal::{Rehearsal, is_old_revision},
};
use crate::rights;

/// How many resources, or accounts, a sentence names.
const NAMED: usize = 6;
/// A shorter log is unlikely to hold a start, a new leader and a deletion.
const SHORT_SECONDS: u64 = 7 * 86_400;

/// Whose roles are replaced.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    /// User names. None means every service account but the platform's.
    pub accounts: Vec<Text>,
    pub includes_denied: bool,
}

impl Choice {
    pub fn has(&self, user: &User) -> bool {
        match self.accounts.is_empty() {
            true => user.as_service_account().is_some_and(|(namespace, _)| !is_platform_namespace(namespace)),
            false => self.accounts.contains(&user.name),
        }
    }
}

/// What `migrate rbac` finds.
#[derive(Debug, Serialize)]
pub struct Least {
    pub log: Coverage,
    pub accounts: Vec<Narrowed>,
}

#[derive(Debug, Serialize)]
pub struct Narrowed {
    pub user: Text,
    /// How many of its requests were replayed.
    pub requests: u64,
    /// How many were refused.
    pub denied: u64,
    /// The bindings that it loses.
    pub replaces: Vec<String>,
    /// What it keeps though the log does not show it, and why.
    pub kept: Vec<String>,
    /// The new rules by namespace, which is empty for the whole cluster.
    #[serde(skip)]
    pub rules: Vec<(String, Vec<PolicyRule>)>,
}

/// `usage` holds the users of `choice`.
pub fn plan(input: &Cluster, usage: &Usage, choice: &Choice) -> (Least, Plan) {
    let view = input.view();
    let added = rbac::bindings(view).flat_map(Bound::all_of).filter(|bound| !is_platform_grant(input, *bound));
    let added: HashMap<_, _> = added.into_group_map_by(|bound| bound.principal).into_iter().collect();
    let workloads = input.workloads.iter().filter(|workload| !is_old_revision(workload));
    let workloads = workloads.into_group_map_by(|one| Principal::ServiceAccount {
        namespace: one.namespace(),
        name: one.body.pod.service_account(),
    });
    let custom = input.facts.custom_resources.iter(None).map(|definition| definition.body.resource());
    let resources: Vec<_> = api_resources::built_in(input.kube_version).chain(custom).collect();

    let (mut notes, mut accounts, mut replayed, mut affected) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let has_only_log = input.snapshot().is_none() && rbac::bindings(view).all(|binding| binding.origin.is_built_in());
    let (mut give, mut lost) = (Vec::new(), Vec::<Bound<'_>>::new());
    for activities in usage.activities.chunk_by(|a, b| a.user.name == b.user.name) {
        let name = &activities[0].user.name;
        let (principal, implied) = (Principal::user(name), User::impersonated(name, &[]).groups);
        let groups =
            activities.iter().flat_map(|one| one.user.groups.iter().cloned()).chain(implied).unique().collect();
        let account = AccountToday {
            view,
            user: User { name: name.clone(), groups },
            activities: activities.iter().collect(),
            bindings: added.get(&principal).cloned().unwrap_or_default(),
            resources: &resources,
            includes_denied: choice.includes_denied,
            has_only_log,
            coverage: &usage.coverage,
        };
        let own_workloads = workloads.get(&principal).map_or(&[][..], Vec::as_slice);
        let mut needed = account.needs();
        let kept = unlogged::kept(&account, &needed, own_workloads);
        notes.extend(account_notes(&account, &needed, &added));
        needed.extend(kept.keys().cloned());

        let (_, home, short) = principal.parts();
        let role_name =
            ["clearance:least", home, &short.replace(['/', '%'], "-")].iter().filter(|part| !part.is_empty()).join(":");
        let objects = rights::roles(&role_name, principal, &needed);
        let new: HashSet<_> = objects
            .iter()
            .map(|object| (text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"])))
            .collect();
        let old =
            account.bindings.iter().filter(|bound| !new.contains(&(bound.binding.namespace(), bound.binding.name())));
        // Nobody can tell what would be lost with a role that is not in the input.
        let is_known = |bound: &Bound<'_>| {
            rbac::is_whole(input) || rbac::role(view, bound.binding.namespace(), &bound.binding.role_ref).is_some()
        };
        let old: Vec<_> = old.copied().filter(is_known).collect();
        let reasons =
            kept.iter().map(|(right, why)| (*why, right)).into_group_map().into_iter().collect::<BTreeMap<_, _>>();
        accounts.push(Narrowed {
            user: name.clone(),
            requests: account.uses().map(|(_, one)| one.count).sum(),
            denied: activities.iter().flat_map(|one| &one.uses).filter(|one| one.is_denied).map(|one| one.count).sum(),
            replaces: old
                .iter()
                .map(|bound| format!("{}, of {}", bound.binding.full_name(), bound.binding.role_ref))
                .collect(),
            kept: reasons.into_iter().map(|(why, rights)| format!("{}: {why}", summary(rights, NAMED))).collect(),
            rules: objects
                .iter()
                .filter_map(|role| Some((text(&role["metadata"]["namespace"]).into(), rules_of(role)?)))
                .collect(),
        });
        give.extend(
            objects
                .chunks(2)
                .filter(|pair| !is_in_place(view, pair, &account.bindings))
                .flatten()
                .cloned()
                .map(PlanAction::apply),
        );
        lost.extend(old);
        replayed.push(account);
        affected.extend(own_workloads.iter().map(|workload| (*workload).clone()));
    }

    notes.extend(general_notes(usage, choice, &added, &accounts));
    notes.extend(rbac::assumption(input));
    let prove =
        |before: &Cluster, after: &Cluster| [refused(after, &replayed), each_workload(changed)(before, after)].concat();
    let mut planner = Planner::new(Rehearsal::new(input, affected), notes);
    planner.take(PlanStep::new("least-roles", "Give each account its least roles", give), prove);
    let mut last = PlanStep::new("old-bindings", "Take the old bindings away", Vec::new());
    lost.sort_by_key(|bound| (bound.binding.namespace(), bound.binding.name()));
    for run in lost.chunk_by(|a, b| std::ptr::eq(a.binding, b.binding)) {
        let positions: HashSet<_> = run.iter().map(|bound| bound.subject).collect();
        last.unbind(run[0].binding, |position| positions.contains(&position));
    }
    if usage.coverage.unreadable > 0 {
        let reason =
            format!("{} cut short, and could not be replayed", counted(usage.coverage.unreadable as usize, "event"));
        last.breaks.push(Breakage::unknown("the log", reason));
    }
    planner.take(last, prove);
    (Least { log: usage.coverage.clone(), accounts }, planner.plan)
}

fn rules_of(role: &Value) -> Option<Vec<PolicyRule>> {
    Vec::deserialize(role.get("rules")?).ok()
}

/// Whether an earlier run has made this role and its binding.
fn is_in_place(view: View<'_>, pair: &[Value], bindings: &[Bound<'_>]) -> bool {
    let metadata = &pair[0]["metadata"];
    let same = bindings.iter().find(|bound| {
        metadata["name"] == bound.binding.name() && text(&metadata["namespace"]) == bound.binding.namespace()
    });
    let role = same.and_then(|bound| rbac::role(view, bound.binding.namespace(), &bound.binding.role_ref));
    role.is_some_and(|role| Some(&role.rules) == rules_of(&pair[0]).as_ref())
}

fn refused(after: &Cluster, accounts: &[AccountToday<'_, '_>]) -> Vec<Breakage> {
    let allowed = accounts.iter().flat_map(|account| account.requests().filter(|(_, right)| account.may_keep(right)));
    let refused = allowed.filter_map(|(user, right)| {
        let (user, request) = (User::impersonated(&user.name, &user.groups), right.request());
        match authorize(after.view(), &user, &request) {
            Decision::Allowed(_) => None,
            Decision::Refused(_) => Some(Breakage::certain(&user.name, format!("it could not {request}"))),
            Decision::Unknown(authorizer) => {
                Some(Breakage::unknown(&user.name, format!("whether it may {request} depends on `{authorizer}`")))
            }
        }
    });
    refused.collect()
}

/// A workload that is no longer admitted, or under another policy.
fn changed(outcome: &BeforeAndAfter<'_>) -> Option<Breakage> {
    let [before, after] =
        [outcome.before, outcome.after].map(|one| Some(one.trace.scc.as_ref()?.winner()?.policy.name()));
    no_longer_admitted(outcome).or_else(|| {
        let (before, after) = before.zip(after).filter(|(before, after)| before != after)?;
        Some(Breakage::certain(outcome.workload.full_name(), format!("it would get `{after}` in place of `{before}`")))
    })
}

type Added<'c> = HashMap<Principal<'c>, Vec<Bound<'c>>>;

fn account_notes(account: &AccountToday<'_, '_>, needed: &BTreeSet<Right>, added: &Added<'_>) -> Vec<String> {
    let (who, mut notes) = (Principal::user(&account.user.name), Vec::new());
    let unheld: Vec<_> = needed.iter().filter(|right| !account.holds(right)).collect();
    if account.bindings.is_empty() {
        notes.push(format!("no binding in the input names {who}, so nothing is taken from it"));
    } else if !unheld.is_empty() {
        notes.push(format!("{who} gains what no binding in the input gives it today: {}", summary(unheld, NAMED)));
    }
    let revoked: BTreeSet<_> =
        account.requests().map(|(_, right)| right).filter(|right| !account.may_keep(right)).collect();
    if !revoked.is_empty() {
        let rights = summary(&revoked, NAMED);
        notes.push(format!("the log shows {who} with {rights}, which no binding in the input gives it today; --include-denied adds that"));
    }
    let mut unlogged = account.activities.iter().flat_map(|one| &one.writes).filter_map(|(written, _)| match written {
        LoggedWrite::MayHaveOwner(right) if !unlogged::checks_owners(account.view) => Some(right),
        _ => None,
    });
    if unlogged.any(|right| account.holds(right) && !needed.contains(right)) {
        notes.push(format!(
            "{who} loses `delete` on what it only updates; if the API server runs OwnerReferencesPermissionEnforcement, log its requests at level Request"
        ));
    }
    let missing = account
        .bindings
        .iter()
        .filter(|bound| rbac::role(account.view, bound.binding.namespace(), &bound.binding.role_ref).is_none());
    let missing = missing.filter(|_| !rbac::is_whole(&account.view));
    notes.extend(
        missing.map(|bound| format!("{} is not in the input, so {who} keeps its binding", bound.binding.role_ref)),
    );
    let shared = account.user.groups.iter().flat_map(|group| added.get(&Principal::Group(group))).flatten();
    let shared = shared.take(NAMED).map(|bound| bound.binding.full_name()).join(", ");
    notes.extend((!shared.is_empty()).then(|| format!("{who} keeps what its groups have through {shared}")));
    notes
}

fn general_notes(usage: &Usage, choice: &Choice, added: &Added<'_>, accounts: &[Narrowed]) -> Vec<String> {
    let mut notes = Vec::new();
    let seen: HashSet<_> = accounts.iter().map(|account| Principal::user(&account.user)).collect();
    let candidates = match choice.accounts.is_empty() {
        true => added.keys().copied().filter(|one| matches!(one, Principal::ServiceAccount { .. })).collect_vec(),
        false => choice.accounts.iter().map(|name| Principal::user(name)).collect(),
    };
    let (platform, silent): (Vec<_>, Vec<_>) = (candidates.into_iter().filter(|one| !seen.contains(one)).sorted())
        .partition(|one| choice.accounts.is_empty() && is_platform_namespace(one.parts().1));
    for (left, why) in [
        (silent, "the log has no request from them"),
        (platform, "they are in the platform's namespaces; choose one with --account"),
    ] {
        let more = left
            .len()
            .checked_sub(NAMED)
            .filter(|more| *more > 0)
            .map(|more| format!(" and {more} more"))
            .unwrap_or_default();
        notes.extend(
            (!left.is_empty()).then(|| format!("left alone, as {why}: {}{more}", left.iter().take(NAMED).join(", "))),
        );
    }
    let denied: u64 = accounts.iter().map(|account| account.denied).sum();
    if denied > 0 && !choice.includes_denied {
        notes.push(format!(
            "the roles leave out {}; --include-denied adds what was refused",
            counted(denied as usize, "refused request")
        ));
    }
    if usage.coverage.seconds.is_none_or(|seconds| seconds < SHORT_SECONDS) {
        notes.push(
            "the log covers less than a week, and may lack rare requests: a start, a new leader, a deletion, an upgrade"
                .into(),
        );
    }
    notes.push("the roles allow only the namespaces in the log, and nothing that the audit policy leaves out".into());
    notes
}
