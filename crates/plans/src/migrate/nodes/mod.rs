//! From a binding that lets kubelets read everything to the Node authorizer and NodeRestriction.

mod needs;
mod replay;

use std::collections::BTreeSet;

use clearance_access::{rbac, rbac::Bound};
use clearance_cluster::{
    Cluster,
    control_plane::{Authorizer, kubeconfig::kubelet_users},
};
use clearance_model::{
    data::admission_plugins::NODE_CONFINEMENT,
    node::{NODE_USER_PREFIX, NODES_GROUP},
    rbac::Principal,
    route::SourceId,
    user::User,
    wording::counted,
};
use clearance_rules::{
    control_plane::{
        always_allow, kubelet_certificate_expiry, kubelet_certificate_identity, kubelet_node_name,
        node_authorizer_missing, node_binding, node_restriction_off,
    },
    finding::{Finding, Severity},
    survey::Survey,
};
use foldhash::HashSet;
use itertools::Itertools;
pub use replay::RequestCounts;
use serde::Serialize;

use super::{
    Breakage, Locate, Plan, PlanAction, PlanStep, control_plane::findings, proof::Planner, rehearsal::Rehearsal,
};

/// What `migrate nodes` finds.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct NodeMigration {
    /// `None` if the input describes no API server.
    pub authorizers: Option<Vec<String>>,
    pub node_restriction: Option<bool>,
    /// Each grant that undoes the Node authorizer.
    pub permissive: Vec<String>,
    /// How many logged requests were put to the cluster again.
    pub replayed: usize,
}

/// Plans the confinement of kubelets. Every request in `log` that concerns it is replayed.
pub fn plan(input: &Cluster, log: &RequestCounts, locate: Locate<'_>) -> (NodeMigration, Plan) {
    let mut rehearsal = Rehearsal::new(input, input.workloads.clone());
    // A kubelet is confined by the whole cluster or not at all.
    rehearsal.settings.first_reported = SourceId(1);
    let cluster = rehearsal.cluster();
    let (survey, plane) = (Survey::new(&cluster, None), &input.control_plane);
    let permissive = permissive(&survey);
    let holders: HashSet<_> = permissive.iter().map(|bound| bound.principal).collect();
    let is_holder = |user: &User| user.principals().any(|principal| holders.contains(&principal));
    let allows_all = plane.authorizers.contains(&Authorizer::AlwaysAllow);
    let concerns = |user: &User| allows_all || is_holder(user) || user.as_node().is_some();
    let is_undescribed = plane.server().is_none() && !permissive.is_empty();

    let mut planner = Planner::new(rehearsal, notes(&cluster, log));
    let curing = |name, title: &str, rule, instruction: &dyn Fn(&Finding) -> String| {
        PlanStep::new(name, title, Vec::new()).curing(findings(&survey, &[rule]), locate, instruction)
    };
    let restart = |finding: &Finding| format!("{}, and restart each API server", finding.help);

    let mut authorizer = curing("node-authorizer", "Add the Node authorizer", &node_authorizer_missing::RULE, &restart);
    if cluster.kube_version < NODE_CONFINEMENT.minor() {
        let release = NODE_CONFINEMENT.minor();
        authorizer
            .actions
            .push(PlanAction::manual(None, format!("upgrade to {release}, and put `Node` in `--authorization-mode`")));
        planner.rehearsal.run(release);
    }
    let unseen = |flag: &str| {
        PlanAction::manual(None, format!("the input describes no API server: check that each runs with {flag}"))
    };
    authorizer.actions.extend(is_undescribed.then(|| unseen("`Node` in `--authorization-mode`")));
    if !authorizer.actions.is_empty() && !plane.authorizers.contains(&Authorizer::Node) {
        planner.rehearsal.authorizers.insert(0, Authorizer::Node);
    }
    planner.take(authorizer, |_, after| needs::unmet(after));

    // The gates are asked about each kubelet under the identity that this gives it.
    planner.take(credentials(&survey, log, &is_holder, locate), |_, _| Vec::new());

    let mut restriction = curing("node-restriction", "Turn NodeRestriction on", &node_restriction_off::RULE, &restart);
    restriction.actions.extend(is_undescribed.then(|| unseen("`NodeRestriction` in `--enable-admission-plugins`")));
    planner.take(restriction, |_, after| replay::restricted(after, log));

    let mut last = curing("tighten", "Take the permissive grants away", &always_allow::RULE, &restart);
    if !last.actions.is_empty() {
        let rest = plane.authorizers.iter().filter(|one| **one != Authorizer::AlwaysAllow).cloned();
        let chain = [Authorizer::Node].into_iter().chain(rest).chain([Authorizer::Rbac]);
        planner.rehearsal.authorizers = chain.unique_by(|one| one.name().to_owned()).collect();
        let reason = "each loses what no binding gives it; list that with `--audit-log`";
        last.breaks.extend(log.is_empty().then(|| Breakage::unknown("every client", reason)));
    }
    for run in permissive.chunk_by(|a, b| std::ptr::eq(a.binding, b.binding)) {
        let positions: HashSet<_> = run.iter().map(|bound| bound.subject).collect();
        last.unbind(run[0].binding, |position| positions.contains(&position));
    }
    if !last.actions.is_empty() && !planner.plan.steps.is_empty() {
        let ready = "wait until every API server has restarted, and every Node is Ready with its new credential";
        let wait =
            PlanStep::new("wait", "Wait for every API server and kubelet", vec![PlanAction::manual(None, ready)]);
        planner.plan.steps.push(wait);
    }
    planner.take(last, |before, after| [needs::unmet(after), replay::refused(before, after, log, concerns)].concat());

    let found = NodeMigration {
        authorizers: plane.server().map(|_| plane.authorizers.iter().map(|one| one.name().into()).collect()),
        node_restriction: plane.plugin("NodeRestriction"),
        permissive: permissive
            .iter()
            .map(|one| format!("{} gives {} to {}", one.binding.full_name(), one.binding.role_ref, one.principal))
            .collect(),
        replayed: log.iter().filter(|(logged, _)| concerns(&logged.user)).map(|(_, count)| count).sum(),
    };
    (found, planner.plan)
}

/// The subjects that give a kubelet what the Node authorizer withholds, or anyone the old role of kubelets.
fn permissive<'c>(survey: &Survey<'c>) -> Vec<Bound<'c>> {
    let too_broad: HashSet<_> =
        findings(survey, &[&node_binding::RULE]).into_iter().map(|one| one.label.place.clone()).collect();
    let has_old_role = |bound: &Bound<'_>| {
        let role = &bound.binding.role_ref;
        // A service account with this role is some agent, and no kubelet.
        role.kind == "ClusterRole"
            && role.name == "system:node"
            && !matches!(bound.principal, Principal::ServiceAccount { .. })
    };
    let all = rbac::bindings(survey.cluster.view()).flat_map(Bound::all_of);
    all.filter(|bound| has_old_role(bound) || too_broad.contains(&bound.place())).collect()
}

/// The certificates in the input, and the users in the log, that are not a node's.
fn credentials(
    survey: &Survey<'_>,
    log: &RequestCounts,
    is_holder: &dyn Fn(&User) -> bool,
    locate: Locate<'_>,
) -> PlanStep {
    let mut flawed = findings(
        survey,
        &[&kubelet_certificate_identity::RULE, &kubelet_node_name::RULE, &kubelet_certificate_expiry::RULE],
    );
    flawed.retain(|one| one.severity == Severity::Error || one.rule == &kubelet_node_name::RULE);
    let mut step = PlanStep::new("kubelet-credentials", "Give each kubelet a node's identity", Vec::new()).curing(
        flawed,
        locate,
        |finding| format!("{}: {}", finding.message, finding.help),
    );
    let users = log.iter().map(|(logged, _)| &logged.user);
    let strangers = users.filter(|user| user.as_node().is_none() && (user.in_group(NODES_GROUP) || is_holder(user)));
    step.actions.extend(strangers.map(|user| &user.name).collect::<BTreeSet<_>>().into_iter().map(|name| {
        let identity = format!("`O={NODES_GROUP}, CN={NODE_USER_PREFIX}NAME`");
        PlanAction::manual(
            None,
            format!("`{name}` in the log is not a node: issue each kubelet that uses it a certificate with {identity}"),
        )
    }));
    step
}

fn notes(cluster: &Cluster, log: &RequestCounts) -> Vec<String> {
    let certified = kubelet_users(&cluster.documents).collect_vec();
    let logged = log.iter().filter_map(|(logged, _)| logged.user.as_node());
    let seen: HashSet<_> = certified.iter().filter_map(|user| user.node()).chain(logged).collect();
    let nodes = needs::node_names(cluster);
    let unseen = match nodes.iter().filter(|node| !seen.contains(**node)).count() {
        _ if nodes.is_empty() => Some("the input has no Node and no scheduled pod, so each kubelet".to_owned()),
        0 => None,
        count => Some(format!("no kubeconfig or log shows the identity of {}, so each", counted(count, "kubelet"))),
    };
    let mut notes = Vec::from_iter(
        unseen.map(|who| format!("{who} is taken to sign in as `{NODE_USER_PREFIX}NAME` in `{NODES_GROUP}`")),
    );
    notes.push(if log.is_empty() {
        "whatever else uses a kubelet's credential shows only with `--audit-log`".into()
    } else {
        "requests are judged against the pods in the input, which may not be those of the time of the log".into()
    });
    if !log.is_empty() {
        notes.push("a log has no object's earlier state, so a write is judged by its target and by the body of a create or a Node's patch".into());
    }
    notes.extend(rbac::assumption(cluster));
    notes
}
