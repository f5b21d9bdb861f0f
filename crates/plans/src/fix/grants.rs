//! The least grant for a workload that no edit gets admitted.

use clearance_admission::{pod_security::Basis, stages::install_order};
use clearance_model::{
    edit::{Change, Edit, Fix},
    level::{Level, Mode},
    rbac::{PolicyRule, Principal},
    route,
    security_policy::PolicyKind,
};
use clearance_rules::{
    finding::Finding,
    survey::{Judged, Survey},
};
use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::{NeededGrant, Options, Proposal, Reachable, custom_scc, refused, target};
use crate::{limits, manifests::role_and_binding};

/// New objects, with the edits that go with them.
#[derive(Clone, Debug)]
pub struct ProposedGrant {
    /// Its edits may be none.
    pub proposal: Proposal,
    /// They belong beside the proposal's object.
    pub objects: Vec<Value>,
}

/// The grants for the workloads that need nothing else.
pub fn grants(survey: &Survey<'_>, findings: &[Finding], options: Options) -> Vec<ProposedGrant> {
    let mut scc_names: HashSet<String> = survey.cluster.facts.sccs.iter(None).map(|scc| scc.name().into()).collect();
    let (mut lowest, mut last_numbers) = (HashMap::default(), HashMap::<_, usize>::default());
    let mut grants = Vec::new();
    for judged in refused(survey, findings) {
        let Reachable { edits, needs, spared } = target(judged, options);
        let with_reason = |mut grant: ProposedGrant| {
            grant.proposal.summary.extend(spared.iter().map(|harm| format!(": with a stricter one, {harm}")));
            grant
        };
        match needs.filter(|_| edits.is_empty()) {
            Some(NeededGrant::Policy(policy)) => {
                grants.push(with_reason(of_policy(judged, policy.policy_kind, policy.name(), None)))
            }
            Some(NeededGrant::CustomScc) => {
                let stem = format!("{}-{}", judged.workload.namespace(), judged.workload.name().trim_end_matches('-'));
                let number = last_numbers.entry(stem.clone()).or_default();
                let mut names = std::iter::repeat_with(|| {
                    *number += 1;
                    limits::object_name(&if *number == 1 { stem.clone() } else { format!("{stem}-{number}") })
                });
                let name = names.find(|name| scc_names.insert(name.clone())).unwrap_or_default();
                grants.push(of_policy(judged, PolicyKind::Scc, &name, custom_scc::manifest(&name, judged)));
            }
            Some(NeededGrant::Level(level)) => {
                let standards = &judged.pod_security.policy;
                let namespace = standards.namespace.filter(|namespace| survey.cluster.is_reported(namespace.origin));
                if let Some(namespace) = namespace.filter(|_| !matches!(standards.basis, Basis::Requested)) {
                    let known = lowest.get(&namespace.origin).map_or(Level::Restricted, |(known, _)| *known);
                    let grant = (level < known).then(|| of_level(judged, level).map(with_reason)).flatten();
                    lowest.extend(grant.map(|grant| (namespace.origin, (level, grant))));
                }
            }
            None => {}
        }
    }
    grants.extend(lowest.into_values().map(|(_, grant)| grant));
    grants.sort_by_key(|grant| grant.proposal.origin);
    grants
}

fn of_policy(judged: &Judged<'_>, policy_kind: PolicyKind, name: &str, new_scc: Option<Value>) -> ProposedGrant {
    let (workload, account) = (judged.workload, judged.workload.pod.service_account());
    // Objects without a namespace follow the workload to wherever it is installed.
    let namespace = if workload.meta.namespace_defaulted { "" } else { workload.namespace() };
    let role_name = format!("{account}-{}-{name}", if policy_kind == PolicyKind::Scc { "scc" } else { "psp" });
    let rule = PolicyRule::least_for(&policy_kind.use_request().named(name));
    let binding = role_and_binding(
        Some(namespace),
        &role_name,
        &[rule],
        &[Principal::ServiceAccount { namespace, name: account }],
    );

    let needs_pin = policy_kind == PolicyKind::Scc
        && (new_scc.is_some() || judged.trace.required_scc().is_some_and(|pinned| pinned != name));
    let edits = Proposal::pin(judged, name).filter(|_| needs_pin).map(|pin| pin.fix.edits).unwrap_or_default();
    let summary = format!(
        "let service account `{account}` use {}{policy_kind} `{name}`",
        if new_scc.is_some() { "the new " } else { "" }
    );
    let proposal =
        Proposal { object: workload.full_name(), origin: workload.origin, summary, fix: Fix { edits, risk: None } };
    let mut objects: Vec<_> = new_scc.into_iter().chain(binding).collect();
    if let Some(annotations) = install_order::annotations_before(judged.view, workload.origin) {
        objects.iter_mut().for_each(|object| json_patch::merge(&mut object["metadata"]["annotations"], &annotations));
    }
    ProposedGrant { proposal, objects }
}

fn of_level(judged: &Judged<'_>, level: Level) -> Option<ProposedGrant> {
    let namespace = judged.pod_security.policy.namespace?;
    let place = namespace.place(route!["metadata", "labels", Mode::Enforce.level_label()]);
    let fix = Fix {
        edits: vec![Edit { place, change: Change::Set(json!(level)) }],
        risk: Some("every pod in the namespace gets that level"),
    };
    let summary = format!("enforce `{level}`, which {} needs", judged.title());
    Some(ProposedGrant {
        proposal: Proposal { object: namespace.full_name(), origin: namespace.origin, summary, fix },
        objects: Vec::new(),
    })
}
