//! The plain tables of the page of `check`.

use std::collections::BTreeMap;

use clearance_access::{
    rbac,
    rbac::{Bound, RuleFilter},
};
use clearance_admission::scc;
use clearance_model::{rbac::Principal, security_policy::PolicyKind};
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
    on_openshift.then(|| scc_holders(report)).into_iter().chain([volumes(report)]).collect()
}

fn scc_holders(report: &Report<'_>) -> Table {
    let view = report.loaded.cluster.view();
    let widest_first = scc::narrowest_first(view, PolicyKind::Scc).into_iter().rev().collect_vec();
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
    let request = PolicyKind::Scc.use_request();
    let mut rule_filter =
        RuleFilter::new(|rule| widest_first.iter().any(|scc| rule.allows(&request.named(scc.name()))));
    for bound in rbac::bindings(view).flat_map(Bound::all_of) {
        let given = rule_filter.grants(view, bound);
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
        title: "SCC holders",
        columns: &["SCC", "Holder", "Namespace", "Through"],
        rows: rows.into_values().flatten().collect(),
    }
}

fn volumes(report: &Report<'_>) -> Table {
    let rows = report.survey.reported().flat_map(|judged| {
        let at_risk = judged.volumes.iter().filter(|volume| volume.is_shared() && volume.ownership.walks());
        let (workload, group) = (judged.workload, judged.pod.spec.security_context.fs_group);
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
        title: "Volumes at risk",
        columns: &["Namespace", "Workload", "Volume", "fsGroup", "Ownership change"],
        rows: rows.collect(),
    }
}
