//! The rights that an account needs though no request in the log has them.

use std::collections::{BTreeMap, BTreeSet};

use clearance_access::{escalation, rbac, rbac::Permissions};
use clearance_admission as admission;
use clearance_admission::{scc, scc::Via};
use clearance_model::{
    Object,
    access_request::AccessRequest,
    api_resource::usual_plural,
    rbac::{PolicyRule, Principal, RBAC_GROUP, RoleRef},
    right::Right,
    usage::{LoggedWrite, is_unlogged},
    workload::Workload,
};
use itertools::Itertools;

use super::needs::AccountToday;
use crate::migrate::rbac::View;

const BESIDE: &str = "clients fall back from one to the other";
const HELD: &str = "it is checked without a request of its own";
const POLICIES: &str = "its pods are admitted with it";
const ANY_POLICY: &str = "the input does not show which policy its pods need";
const GRANTED: &str = "it must hold what it grants";
const GRANTED_UNLOGGED: &str =
    "it writes roles or bindings that neither the log nor the input has; log them at level Request";
const OWNERS: &str = "owner references need it";
const NO_READS: &str = "the log has no `get` or `list` request at all";
const NO_EVENTS: &str = "the log has no request for an Event at all";

/// Each right with the reason for keeping it.
pub(super) type KeptRights = BTreeMap<Right, &'static str>;

/// `needed` are the rights of its logged requests, and `workloads` those that run as it.
pub(super) fn kept(
    account: &AccountToday<'_, '_>,
    needed: &BTreeSet<Right>,
    workloads: &[&Object<Workload>],
) -> KeptRights {
    let today: Vec<_> = (Permissions::through(account.view, account.bindings.iter().copied()).all())
        .flat_map(|grant| Right::all_in(grant.rule(), grant.namespace()))
        .collect();
    let all = (companions(needed).into_iter().map(|right| (right, BESIDE)))
        .chain(policies(account, needed, &today, workloads))
        .chain(explicit(needed, &today).map(|right| (right, HELD)))
        .chain(handed_on(account, &today))
        .chain(today.iter().flat_map(|right| account.coverage.unseen_reads(right)).map(|right| (right, NO_READS)))
        .chain(today.iter().flat_map(|right| account.coverage.unseen_events(right)).map(|right| (right, NO_EVENTS)))
        .chain(finalizers(account, needed).into_iter().map(|right| (right, OWNERS)));
    let mut kept = KeptRights::new();
    for (right, why) in
        all.filter(|(right, _)| !needed.contains(right) && account.may_keep(right) && !account.gets_anyway(right))
    {
        kept.entry(right).or_insert(why);
    }
    kept
}

fn companions(needed: &BTreeSet<Right>) -> Vec<Right> {
    let companion = |right: &Right| {
        let is_stream = ["pods/attach", "pods/exec", "pods/portforward"].contains(&right.resource.as_str());
        match right.verb.as_str() {
            "list" => Some("watch"),
            "watch" => Some("list"),
            "get" if is_stream => Some("create"),
            "create" if is_stream => Some("get"),
            _ => None,
        }
    };
    needed.iter().filter_map(|right| Some(right.with_verb(companion(right)?))).collect()
}

/// What today's rules spell out. A wildcard says nothing of what the account needs.
fn explicit<'t>(needed: &BTreeSet<Right>, today: &'t [Right]) -> impl Iterator<Item = Right> + 't {
    let grants = needed.iter().any(|right| right.group == RBAC_GROUP && is_write(right));
    today.iter().flat_map(move |right| {
        let verbs: &[&str] = match (right.verb.as_str(), right.resource.as_str()) {
            ("*", "securitycontextconstraints" | "podsecuritypolicies") => &["use"],
            ("*", "signers") => &["approve", "attest", "sign"],
            ("bind" | "escalate", _) if !grants => &[],
            (verb, _) if is_unlogged(right) => &[verb],
            _ => &[],
        };
        verbs.iter().map(|verb| right.with_verb(verb)).collect_vec()
    })
}

fn is_write(right: &Right) -> bool {
    ["create", "update", "patch"].contains(&right.verb.as_str())
}

/// The SCCs or PodSecurityPolicies that it uses through a wildcard.
fn policies(
    account: &AccountToday<'_, '_>,
    needed: &BTreeSet<Right>,
    today: &[Right],
    workloads: &[&Object<Workload>],
) -> Vec<(Right, &'static str)> {
    let (view, own) = (account.view, Principal::user(&account.user.name));
    let Some(request) = scc::policy_kind(view).map(|policy_kind| policy_kind.use_request()) else { return Vec::new() };
    let of_workloads = workloads.iter().filter_map(|workload| {
        let trace = clearance_policy::chain(view.cluster).admit(admission::Request::of_workload(view, workload));
        let winner = trace.scc.as_ref()?.winner()?;
        let is_own = matches!(&winner.access.via, Via::Binding(grant) if grant.bound.principal == own);
        is_own.then(|| (Right::of(&request.in_namespace(workload.namespace()).named(winner.policy.name())), POLICIES))
    });
    let creates_pods = needed.iter().filter(|right| right.resource == "pods" && right.verb == "create");
    let home = Some(own.parts().1).filter(|home| workloads.is_empty() && !home.is_empty());
    let unknown = creates_pods.map(|right| right.namespace.as_str()).chain(home);
    let has_wildcard = today.iter().any(|right| right.resource == "*" && !right.is_url);
    let any = unknown.filter(|_| has_wildcard).map(|namespace| Right::of(&request.in_namespace(namespace)));
    of_workloads.chain(any.filter(|right| account.holds(right)).map(|right| (right, ANY_POLICY))).collect()
}

/// What the API server demands of whoever writes the logged roles and bindings.
fn handed_on(account: &AccountToday<'_, '_>, today: &[Right]) -> Vec<(Right, &'static str)> {
    let (facts, mut kept) = (&account.view.cluster.facts, Vec::new());
    let logged = account.activities.iter().flat_map(|activity| &activity.writes);
    let logged = logged.filter(|(_, is_denied)| account.includes_denied || !is_denied).map(|(written, _)| written);
    for written in logged.clone() {
        let (LoggedWrite::Role { namespace, name, .. } | LoggedWrite::Unlogged { namespace, name, is_role: true }) =
            written
        else {
            continue;
        };
        if namespace.is_empty() && facts.cluster_roles.get(None, "", name).is_some_and(|role| role.aggregates()) {
            kept.extend(["", name].map(|name| (Right::of(&escalation::escalate("", name)), HELD)));
        }
    }
    let completed = logged.map(|written| {
        let LoggedWrite::Unlogged { namespace, is_role, name } = written else { return written.clone() };
        let (roles, bindings) = match namespace.is_empty() {
            true => (&facts.cluster_roles, &facts.cluster_role_bindings),
            false => (&facts.roles, &facts.role_bindings),
        };
        let known = match is_role {
            true => roles.get(None, namespace, name).map(|role| LoggedWrite::Role {
                namespace: namespace.clone(),
                name: name.clone(),
                rules: role.rules.clone(),
            }),
            false => {
                bindings.get(None, namespace, name).map(|binding| LoggedWrite::binding(namespace, &binding.role_ref))
            }
        };
        known.unwrap_or_else(|| LoggedWrite::Unlogged {
            namespace: namespace.clone(),
            is_role: *is_role,
            name: "".into(),
        })
    });
    let writes: BTreeSet<_> = completed.collect();
    let own_roles = writes.iter().filter_map(|written| match written {
        LoggedWrite::Role { namespace, name, rules } => Some(((namespace.as_str(), name.as_str()), rules)),
        _ => None,
    });
    let own_roles = own_roles.into_group_map();
    let rights_of = |rules: &[PolicyRule], namespace: &str| {
        rules.iter().flat_map(|rule| Right::all_in(rule, namespace)).collect_vec()
    };
    for written in &writes {
        let (rights, exemption) = match written {
            LoggedWrite::Role { namespace, rules, .. } => {
                (Some(rights_of(rules, namespace)), Right::of(&escalation::escalate(namespace, "")))
            }
            LoggedWrite::Binding { namespace, role_kind, role_name } => {
                let reference = RoleRef { kind: role_kind.clone(), name: role_name.clone() };
                let bind = Right::of(&escalation::bind(namespace, &reference));
                let home = if role_kind == "Role" { namespace.as_str() } else { "" };
                let rights =
                    match (own_roles.get(&(home, role_name.as_str())), rbac::role(account.view, namespace, &reference))
                    {
                        (Some(versions), _) => {
                            Some(versions.iter().flat_map(|rules| rights_of(rules, namespace)).collect())
                        }
                        (None, role) => role.map(|role| {
                            rbac::sources(account.view, role)
                                .iter()
                                .flat_map(|one| rights_of(&one.rules, namespace))
                                .collect()
                        }),
                    };
                (rights, bind)
            }
            LoggedWrite::Unlogged { namespace, is_role, .. } => {
                kept.extend(
                    all_it_could_grant(today, namespace, *is_role).into_iter().map(|right| (right, GRANTED_UNLOGGED)),
                );
                continue;
            }
            // Its rule may be for some names only.
            LoggedWrite::Checked(right) if right.verb == "delete" && !account.may_keep(right) => {
                let named = today.iter().filter(|held| {
                    held.verb == "delete" && held.resource == right.resource && held.group == right.group
                });
                kept.extend(named.map(|held| (held.clone(), OWNERS)));
                continue;
            }
            LoggedWrite::Checked(right) => {
                kept.extend((!account.has_only_log || right.verb != "impersonate").then(|| (right.clone(), HELD)));
                continue;
            }
            LoggedWrite::MayHaveOwner(right) => {
                kept.extend((checks_owners(account.view) && !account.has_only_log).then(|| (right.clone(), OWNERS)));
                continue;
            }
            LoggedWrite::Owner { .. } => continue,
        };
        let held = rights.filter(|rights| rights.iter().all(|right| account.may_keep(right)));
        kept.extend(held.unwrap_or_else(|| vec![exemption]).into_iter().map(|right| (right, GRANTED)));
    }
    kept
}

pub(super) fn checks_owners(view: View<'_>) -> bool {
    view.settings.openshift().is_some()
        || view.control_plane.plugin("OwnerReferencesPermissionEnforcement") == Some(true)
}

/// All that it holds in `namespace` today. In place of everything, it keeps only the right to grant.
fn all_it_could_grant(today: &[Right], namespace: &str, is_role: bool) -> Vec<Right> {
    let here = today.iter().filter(|right| right.namespace.is_empty() || right.namespace == namespace);
    let here = here
        .filter(|right| !right.is_url || namespace.is_empty())
        .map(|right| right.in_namespace(namespace))
        .collect_vec();
    if !here.is_empty()
        && !here.iter().any(|right| [&right.verb, &right.group, &right.resource].iter().all(|one| *one == "*"))
    {
        return here;
    }
    let bind = |resource| Right::of(&AccessRequest::new("bind", RBAC_GROUP, resource).in_namespace(namespace));
    match (is_role, namespace) {
        (true, _) => vec![Right::of(&escalation::escalate(namespace, ""))],
        (false, "") => vec![bind("clusterroles")],
        (false, _) => vec![bind("clusterroles"), bind("roles")],
    }
}

/// `update` on the finalizers of the owners that the log shows, or else of what it appears to reconcile.
fn finalizers(account: &AccountToday<'_, '_>, needed: &BTreeSet<Right>) -> Vec<Right> {
    let of = |right: &Right| Right {
        resource: format!("{}/finalizers", right.request().resource).into(),
        ..right.with_verb("update").named("")
    };
    let logged = account.activities.iter().flat_map(|activity| &activity.writes).filter_map(|(written, _)| {
        let LoggedWrite::Owner { namespace, group, kind } = written else { return None };
        let known =
            account.resources.iter().find(|one| one.group == group && one.aliases.last() == Some(&kind.as_str()));
        let plural = known.map_or_else(|| usual_plural(kind), |one| one.plural.into());
        Some(account.scoped(&of(&Right::of(&AccessRequest::new("", group, &plural).in_namespace(namespace)))))
    });
    let is_review =
        |right: &Right| right.resource.ends_with("reviews") || right.resource == "events" || right.resource == "leases";
    let creates = needed.iter().any(|right| right.verb == "create" && !is_review(right));
    let reconciled = needed.iter().filter(|right| {
        let is_custom = right.group.contains('.') && !right.group.ends_with(".k8s.io");
        let reports = right.resource.ends_with("/status") && is_write(right);
        creates && (reports || (is_custom && ["list", "watch"].contains(&right.verb.as_str())))
    });
    logged.chain(reconciled.map(of)).collect()
}
