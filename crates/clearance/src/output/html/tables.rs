//! What the page shows.

use std::collections::BTreeMap;

use clearance_engine::{
    gates::{
        policy,
        rbac::{self, Bound, Sieve},
    },
    model::{level::Level, policy::Flavour, rbac::Principal},
    survey::Judged,
};
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::Report;

#[derive(Serialize)]
pub(super) struct Table {
    id: &'static str,
    title: &'static str,
    columns: &'static [&'static str],
    rows: Vec<Value>,
}

pub(super) fn all(report: &Report<'_>) -> Vec<Table> {
    let on_openshift = report.loaded.cluster.settings.openshift().is_some();
    let tables = [
        Some(findings(report)),
        Some(namespaces(report)),
        on_openshift.then(|| scc_holders(report)),
        Some(volumes(report)),
        assumptions(report),
        unread(report),
    ];
    tables.into_iter().flatten().collect()
}

fn findings(report: &Report<'_>) -> Table {
    let worst_first = report.findings.iter().sorted_by_key(|finding| std::cmp::Reverse(finding.severity));
    let rows = worst_first.map(|one| {
        let place = format!("{}:{}", report.loaded.sources.file(&one.location), one.location.line);
        json!([one.severity, one.rule.name, one.object.namespace, one.paragraphs().join("\n"), place])
    });
    Table {
        id: "findings",
        title: "Findings",
        columns: &["Severity", "Rule", "Namespace", "Finding", "Place"],
        rows: rows.collect(),
    }
}

fn namespaces(report: &Report<'_>) -> Table {
    let grouped = report.survey.reported().into_group_map_by(|judged| judged.workload.namespace());
    let rows = grouped.into_iter().sorted_by_key(|(name, _)| *name).map(|(name, all)| {
        let count = |is_counted: &dyn Fn(&Judged<'_>) -> bool| {
            all.iter().filter(|one| is_counted(one)).map(|one| one.replicas).sum::<usize>()
        };
        let [restricted, baseline, privileged] =
            Level::STRICTEST_FIRST.map(|level| count(&|one| one.admission.pod_security.least_level == level));
        let enforced = all[0].admission.pod_security.policy.modes.enforce.level;
        let possible = all.iter().map(|one| one.admission.pod_security.least_level).min();
        json!([
            name,
            enforced,
            possible,
            restricted,
            baseline,
            privileged,
            count(&|one| report.survey.trace(one).admitted() == Some(false))
        ])
    });
    let columns =
        &["Namespace", "Enforces", "Could enforce", "Fit restricted", "Need baseline", "Need privileged", "Refused"];
    Table { id: "namespaces", title: "Namespaces and levels", columns, rows: rows.collect() }
}

fn scc_holders(report: &Report<'_>) -> Table {
    let view = report.loaded.cluster.view();
    let widest_first = policy::narrowest_first(view, Flavour::Scc).into_iter().rev().collect_vec();
    let mut rows: BTreeMap<usize, Vec<Value>> = BTreeMap::new();
    for (rank, scc) in widest_first.iter().enumerate() {
        let listed = scc
            .users
            .iter()
            .map(|name| Principal::user(name))
            .chain(scc.groups.iter().map(|name| Principal::Group(name)));
        rows.entry(rank)
            .or_default()
            .extend(listed.map(|holder| json!([scc.name(), holder.to_string(), "all", "the SCC's own list"])));
    }
    let request = Flavour::Scc.use_request();
    let mut sieve = Sieve::new(|rule| widest_first.iter().any(|scc| rule.allows(&request.named(scc.name()))));
    for bound in rbac::bindings(view).flat_map(Bound::all_of) {
        let given = sieve.grants(view, bound);
        let scope = Some(bound.binding.namespace()).filter(|scope| !scope.is_empty()).unwrap_or("all");
        for (rank, scc) in widest_first
            .iter()
            .enumerate()
            .filter(|(_, scc)| given.iter().any(|grant| grant.rule().has_name(scc.name())))
        {
            rows.entry(rank).or_default().push(json!([
                scc.name(),
                bound.principal.to_string(),
                scope,
                bound.binding.full_name().to_string()
            ]));
        }
    }
    Table {
        id: "sccs",
        title: "Who holds which SCC",
        columns: &["SCC", "Holder", "Namespace", "Through"],
        rows: rows.into_values().flatten().collect(),
    }
}

fn volumes(report: &Report<'_>) -> Table {
    let rows = report.survey.reported().flat_map(|judged| {
        let at_risk = judged.volumes.iter().filter(|volume| volume.is_shared() && volume.ownership.walks());
        let (workload, group) = (judged.workload, judged.admission.pod.spec.security_context.fs_group);
        at_risk.map(move |volume| {
            json!([
                workload.namespace(),
                format!("{}/{}", workload.kind, workload.name()),
                volume.name,
                group,
                volume.ownership
            ])
        })
    });
    Table {
        id: "volumes",
        title: "Shared volumes at risk",
        columns: &["Namespace", "Workload", "Volume", "fsGroup", "Ownership change"],
        rows: rows.collect(),
    }
}

fn assumptions(report: &Report<'_>) -> Option<Table> {
    let rows = report.assumptions().map(|assumption| json!([assumption])).collect_vec();
    (!rows.is_empty()).then_some(Table { id: "assumptions", title: "What is assumed", columns: &["Assumption"], rows })
}

fn unread(report: &Report<'_>) -> Option<Table> {
    let rows = report.loaded.errors.iter().map(|error| json!([error.to_string()])).collect_vec();
    (!rows.is_empty()).then_some(Table {
        id: "unread",
        title: "Input that could not be read",
        columns: &["Error"],
        rows,
    })
}
