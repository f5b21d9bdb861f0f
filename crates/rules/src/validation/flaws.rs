//! From the flaws that validation finds to findings.

use clearance_api::{Flaw, FlawKind};
use clearance_model::edit::{Edit, Fix};
use itertools::Itertools;

use crate::{
    finding::{Finding, Rule},
    survey::{Survey, Traced},
};

/// Each flaw under review whose kind `is_wanted`, with its object.
pub(crate) fn each<'s, 'c>(
    survey: &'s Survey<'c>,
    is_wanted: fn(FlawKind) -> bool,
) -> impl Iterator<Item = (Traced<'s, 'c>, &'s Flaw)> {
    survey.traces().flat_map(move |traced| {
        let wanted = traced.trace.flaws.iter().filter(move |flaw| is_wanted(flaw.kind));
        wanted.unique_by(|flaw| (&flaw.route, &flaw.reason)).map(move |flaw| (traced, flaw))
    })
}

pub(super) fn is_invalid(kind: FlawKind) -> bool {
    matches!(kind, FlawKind::WrongType | FlawKind::Missing | FlawKind::Invalid)
}

/// `help` is for a flaw that brings none.
pub(super) fn finding(
    rule: &'static Rule,
    traced: Traced<'_, '_>,
    flaw: &Flaw,
    message: String,
    help: &str,
) -> Finding {
    let object = traced.object();
    let edits = flaw.hint.iter().flat_map(|hint| &hint.edits);
    let edits: Vec<_> =
        edits.map(|(route, change)| Edit { place: object.place(route.clone()), change: change.clone() }).collect();
    // A diff would show the value.
    let is_shown = object.kind != "Secret"
        || flaw.route.0.first().is_some_and(|step| *step == "metadata".into() || *step == "apiVersion".into());
    Finding::new(rule, &object, flaw.route.clone(), message)
        .help(flaw.hint.as_ref().map_or(help, |hint| &hint.help))
        .fix((is_shown && !edits.is_empty()).then_some(Fix { edits, risk: None }))
}

pub(super) fn invalid(rule: &'static Rule, traced: Traced<'_, '_>, flaw: &Flaw) -> Finding {
    let help = if flaw.kind == FlawKind::Missing { "add the field" } else { "correct the field" };
    finding(rule, traced, flaw, format!("{} is invalid: {flaw}", traced.title()), help)
}
