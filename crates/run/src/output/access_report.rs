//! A review of access, with its places looked up and its changes marked. Every format of `access` shows this.

use std::{collections::BTreeSet, sync::Arc};

use clearance_access::Link;
use clearance_model::{
    Text,
    rbac::{PolicyRule, Principal},
    wording::counted,
};
use clearance_plans::{
    access_review::{AccessReview, ReviewedSubject, Risk, Unused, UnusedReason},
    install,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde::Serialize;

use super::chain::{self, Line};
use crate::Loaded;

/// The scope of a risk in the whole cluster. No namespace has this name.
pub(crate) const EVERYWHERE: &str = "*";

pub struct AccessReport<'r> {
    pub(super) subjects: Vec<Row<'r>>,
    pub(super) unused: Vec<UnusedRow<'r>>,
    /// The steps to cluster-admin: who takes it, whom that becomes, by what means, and through which binding.
    pub(super) steps: Vec<(Principal<'r>, Option<Principal<'r>>, &'static str, Line<'r>)>,
    pub(super) notes: Vec<String>,
    pub(super) is_of_change: bool,
}

#[derive(Serialize)]
pub(super) struct Row<'r> {
    pub kind: &'static str,
    pub namespace: &'r str,
    pub name: &'r str,
    pub risks: Vec<RiskRow<'r>>,
    pub bindings: Vec<BindingRow<'r>>,
    pub workloads: Vec<WorkloadRow<'r>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub members: Vec<Text>,
    #[serde(flatten)]
    pub change: Option<AccessChange>,
    #[serde(skip)]
    pub principal: Principal<'r>,
}

#[derive(Serialize)]
pub(super) struct RiskRow<'r> {
    pub risk: Risk,
    pub scope: &'r str,
    pub via: Vec<Line<'r>>,
}

#[derive(Serialize)]
pub(super) struct BindingRow<'r> {
    kind: &'static str,
    namespace: &'r str,
    name: &'r str,
    role: String,
}

impl std::fmt::Display for BindingRow<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, of {}", titled(self.kind, self.namespace, self.name), self.role)
    }
}

#[derive(Serialize)]
pub(super) struct WorkloadRow<'r> {
    pub kind: &'r str,
    pub name: &'r str,
}

#[derive(Serialize)]
pub(super) struct AccessChange {
    /// `added`, `removed` or `changed`.
    pub change: &'static str,
    pub gained: Vec<String>,
    pub lost: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct UnusedRow<'r> {
    pub reason: UnusedReason,
    pub kind: &'r str,
    pub namespace: &'r str,
    pub name: &'r str,
    pub subject: Option<String>,
    pub message: String,
    pub file: Option<&'r str>,
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub rules: Arc<[PolicyRule]>,
}

pub(super) fn titled(kind: &str, namespace: &str, name: &str) -> String {
    if namespace.is_empty() { format!("{kind} {name}") } else { format!("{kind} {namespace}/{name}") }
}

pub(super) fn risk_in(risk: Risk, scope: &str) -> String {
    match scope {
        _ if risk == Risk::ClusterAdmin => risk.to_string(),
        "" | EVERYWHERE => format!("{risk} everywhere"),
        _ => format!("{risk} in {scope}"),
    }
}

fn bindings<'r>(subject: &ReviewedSubject<'r>) -> Vec<BindingRow<'r>> {
    let all = subject.bindings.iter().map(|bound| bound.binding);
    all.map(|one| BindingRow {
        kind: one.kind,
        namespace: one.namespace(),
        name: one.name(),
        role: one.role_ref.to_string(),
    })
    .collect()
}

/// All that a review says of a subject, with its risks first.
fn holdings(subject: &ReviewedSubject<'_>) -> BTreeSet<(u8, Option<Risk>, String)> {
    let risks = subject.risks.iter().map(|one| (0, Some(one.risk), risk_in(one.risk, one.scope)));
    let bindings = bindings(subject).into_iter().map(|binding| (1, None, binding.to_string()));
    let members = subject.members.iter().map(|user| (2, None, format!("member {user}")));
    let carriers = subject.workloads.iter().filter(|_| !subject.risks.is_empty());
    risks
        .chain(bindings)
        .chain(members)
        .chain(carriers.map(|(kind, name)| (3, None, format!("carrier {kind} {name}"))))
        .collect()
}

fn change(before: Option<&ReviewedSubject<'_>>, after: Option<&ReviewedSubject<'_>>) -> Option<AccessChange> {
    let [old, new] = [before, after].map(|subject| subject.map(holdings).unwrap_or_default());
    let [gained, lost] =
        [new.difference(&old), old.difference(&new)].map(|all| all.map(|(.., text)| text.clone()).collect());
    let change = match (before, after) {
        (None, _) => "added",
        (_, None) => "removed",
        _ => "changed",
    };
    (old != new).then_some(AccessChange { change, gained, lost })
}

impl<'r> AccessReport<'r> {
    /// With a review from `before`, only what differs.
    pub fn new(review: AccessReview<'r>, before: Option<&AccessReview<'r>>, loaded: &'r Loaded) -> Self {
        let AccessReview { subjects, mut unused, mut steps, mut notes } = review;
        let mut rows: Vec<_> = subjects.into_iter().map(|subject| (subject, None)).collect();
        if let Some(before) = before {
            let mut old: HashMap<_, _> = before.subjects.iter().map(|subject| (subject.principal, subject)).collect();
            rows.iter_mut()
                .for_each(|(subject, marked)| *marked = change(old.remove(&subject.principal), Some(subject)));
            let gone = before.subjects.iter().filter(|subject| old.contains_key(&subject.principal));
            rows.extend(gone.map(|subject| {
                let (risks, bindings, workloads, members) = Default::default();
                (
                    ReviewedSubject { principal: subject.principal, risks, bindings, workloads, members },
                    change(Some(subject), None),
                )
            }));
            rows.retain(|(_, change)| change.is_some());
            let key = |one: &Unused<'r>| (one.waste, one.kind, one.namespace, one.name, one.subject);
            let known: HashSet<_> = before.unused.iter().map(key).collect();
            unused.retain(|one| !known.contains(&key(one)));
            let next: HashMap<_, _> = steps.iter().map(|step| (step.holder, step.becomes)).collect();
            let mut drawn = HashSet::default();
            for (subject, _) in &rows {
                std::iter::successors(Some(subject.principal), |holder| *next.get(holder)?)
                    .find(|holder| !drawn.insert(*holder));
            }
            steps.retain(|step| drawn.contains(&step.holder));
        }
        notes.extend(loaded.errors.iter().map(|error| format!("not read: {error}")));
        let unrendered = install::unjudged(&loaded.cluster);
        notes.extend(unrendered.iter().map(|finding| finding.message.clone()).unique());

        let of_risks =
            rows.iter_mut().flat_map(|(subject, _)| &mut subject.risks).map(|one| std::mem::take(&mut one.via));
        let of_unused = unused.iter().map(|one| vec![Link::at(one.place.clone(), "")]);
        let chains = of_risks.chain(of_unused).chain(steps.iter().map(|step| vec![step.link.clone()])).collect();
        let mut chains = chain::locate(&loaded.sources, chains).into_iter();
        let subjects = rows.into_iter().map(|(subject, change)| {
            let risks = subject.risks.iter().zip(&mut chains).map(|(one, via)| RiskRow {
                risk: one.risk,
                scope: if one.scope.is_empty() { EVERYWHERE } else { one.scope },
                via,
            });
            let (principal, (kind, namespace, name)) = (subject.principal, subject.principal.parts());
            let workloads = subject.workloads.iter().map(|&(kind, name)| WorkloadRow { kind, name }).collect();
            let (risks, bindings) = (risks.collect(), bindings(&subject));
            Row { kind, namespace, name, risks, bindings, workloads, members: subject.members, change, principal }
        });
        let subjects = subjects.collect();
        let mut lines = chains.flatten();
        let unused = unused.into_iter().zip(&mut lines).map(|(one, Line { file, line, .. })| {
            let Unused { waste, kind, namespace, name, subject, message, rules, .. } = one;
            UnusedRow {
                reason: waste,
                kind,
                namespace,
                name,
                subject: subject.map(|one| one.to_string()),
                message,
                file,
                line,
                rules,
            }
        });
        let unused = unused.collect();
        let steps = steps.iter().zip(lines).map(|(step, line)| (step.holder, step.becomes, step.means, line)).collect();
        Self { subjects, unused, steps, notes, is_of_change: before.is_some() }
    }

    /// The review in one line.
    pub(super) fn total(&self) -> String {
        let with = |is_counted: &dyn Fn(&RiskRow<'_>) -> bool| {
            self.subjects.iter().filter(|row| row.risks.iter().any(is_counted)).count()
        };
        let (subjects, risky) = (counted(self.subjects.len(), "subject"), with(&|_| true));
        let admins = with(&|one| one.risk == Risk::ClusterAdmin);
        let (changed, newly) = if self.is_of_change { (" changed", " newly") } else { ("", "") };
        format!(
            "{subjects}{changed}; {risky} with risks, {admins} with cluster-admin; {}{newly} unused",
            self.unused.len()
        )
    }
}
