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

use super::{page::Pool, unjudged::Unjudged};
use crate::{Report, removed::Removed};

#[derive(Serialize)]
pub(super) struct Table {
    id: &'static str,
    title: &'static str,
    columns: &'static [&'static str],
    /// Positions in the page's texts.
    rows: Vec<Vec<usize>>,
}

pub(super) fn all(report: &Report<'_>, unjudged: &[Unjudged], texts: &mut Pool<String>) -> Vec<Table> {
    let on_openshift = report.loaded.cluster.settings.openshift().is_some();
    let mut tables = vec![refused(report, texts), not_judged(unjudged, texts), removed(report, texts)];
    tables.extend(on_openshift.then(|| scc_holders(report, texts)));
    tables.push(volumes(report, texts));
    tables
}

fn refused(report: &Report<'_>, texts: &mut Pool<String>) -> Table {
    let rows = report.refused().into_iter().filter_map(|(object, trace)| {
        let (stage, denial) = trace.own_refusal()?;
        Some(texts.texts([
            format!("{}/{}", object.kind, object.name()),
            object.namespace().into(),
            trace.operation.name().to_lowercase(),
            format!("{stage}: {}", denial.message),
            format!("{}:{}", report.loaded.sources.name(object.origin.source), object.origin.line),
        ]))
    });
    Table {
        id: "refused",
        title: "Refused objects",
        columns: &["Object", "Namespace", "Request", "Why", "File"],
        rows: rows.collect(),
    }
}

fn not_judged(unjudged: &[Unjudged], texts: &mut Pool<String>) -> Table {
    let rows = unjudged.iter().map(|one| texts.texts([&one.object, &one.namespace, &one.reason, &one.file]));
    Table {
        id: "unjudged",
        title: "Not judged",
        columns: &["Object", "Namespace", "Why", "File"],
        rows: rows.collect(),
    }
}

fn removed(report: &Report<'_>, texts: &mut Pool<String>) -> Table {
    let rows = report.removed.iter().map(|Removed { object, file, line }| {
        texts.texts([
            format!("{}/{}", object.kind, object.name),
            object.namespace.to_string(),
            format!("{file}:{line}"),
        ])
    });
    Table { id: "removed", title: "Removed", columns: &["Object", "Namespace", "Was in"], rows: rows.collect() }
}

fn scc_holders(report: &Report<'_>, texts: &mut Pool<String>) -> Table {
    let view = report.loaded.cluster.view();
    let widest_first = scc::narrowest_first(view, PolicyKind::Scc).into_iter().rev().collect_vec();
    let mut rows: BTreeMap<usize, Vec<Vec<usize>>> = BTreeMap::new();
    for (rank, scc) in widest_first.iter().enumerate() {
        let listed = scc
            .users
            .iter()
            .map(|name| Principal::user(name))
            .chain(scc.groups.iter().map(|name| Principal::Group(name)));
        rows.entry(rank)
            .or_default()
            .extend(listed.map(|holder| texts.texts([scc.name(), &holder.to_string(), "all", "the SCC's own list"])));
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
            rows.entry(rank).or_default().push(texts.texts([
                scc.name(),
                &bound.principal.to_string(),
                scope,
                &bound.binding.full_name().to_string(),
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

fn volumes(report: &Report<'_>, texts: &mut Pool<String>) -> Table {
    let rows = report.survey.reported().flat_map(|judged| {
        let at_risk = judged.volumes.iter().filter(|volume| volume.is_shared() && volume.ownership.walks());
        let (workload, group) = (judged.workload, judged.pod.spec.security_context.fs_group);
        at_risk.map(move |volume| {
            [
                workload.namespace().to_string(),
                format!("{}/{}", workload.kind, workload.name()),
                volume.name.to_string(),
                group.map(|group| group.to_string()).unwrap_or_default(),
                serde_json::json!(volume.ownership).as_str().unwrap_or_default().into(),
            ]
        })
    });
    Table {
        id: "volumes",
        title: "Volumes at risk",
        columns: &["Namespace", "Workload", "Volume", "fsGroup", "Ownership change"],
        rows: rows.map(|row| texts.texts(row)).collect(),
    }
}
