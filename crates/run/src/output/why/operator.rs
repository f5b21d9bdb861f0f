//! The start of a workload's path where an operator makes it: who that is, and what it may do.

use clearance_admission::stages::operator;
use clearance_manifest::Sources;
use clearance_model::{json, operated::Evidence};
use clearance_rules::survey::Judged;
use serde::Serialize;

use super::remark::Remark;

/// Something that the operator must be allowed.
#[derive(Serialize)]
pub(super) struct ShownRight {
    pub action: String,
    pub allowed: Option<bool>,
    /// The binding that allows it, or the rule that would.
    pub reason: Remark,
}

pub(super) fn rights(judged: &Judged<'_>, sources: &Sources) -> Vec<ShownRight> {
    let shown = operator::rights(judged.view, judged.workload).into_iter().map(|right| {
        let reason = match (right.grant, right.is_allowed) {
            (Some(grant), _) => Remark::new(grant, Some(grant.bound.place()), sources),
            (None, Some(true)) => Remark::new("every request is allowed", None, sources),
            (None, _) => Remark::new(format_args!("it needs the rule {}", right.rule), None, sources),
        };
        ShownRight { action: right.action, allowed: right.is_allowed, reason }
    });
    shown.collect()
}

/// What the operator makes and as whom, a line each.
pub(super) fn summary(judged: &Judged<'_>) -> Vec<String> {
    let workload = judged.workload;
    let Some(operated) = &workload.operated else { return Vec::new() };
    let controller = workload.shape.name;
    let makes = match &operated.built {
        None => format!("made from: {} {}", operated.kind, operated.name),
        Some(built) => match (built.evidence, json::name(&built.manifest)) {
            (Evidence::Shape, _) => format!("makes: pods of `{}`", built.part),
            (Evidence::Template, _) => format!("makes: a {controller} of `{}`", built.part),
            (Evidence::Recipe, name) => format!("makes: {controller} {name}, by its recipe"),
            (Evidence::Cluster, name) => format!("makes: {controller} {name}, as the cluster shows"),
        },
    };
    let account = match &operated.operator {
        Some(account) => {
            let roles = if account.is_found { "" } else { ", whose roles are not in the input" };
            format!("operator: service account {}/{}{roles}", account.namespace, account.name)
        }
        None => "operator: not in the input".into(),
    };
    vec![makes, account]
}
