//! The page of `access`. `access.js` reads these rows.

use std::io::{self, Write};

use serde::Serialize;

use super::page::{self, Pool};
use crate::output::{
    access_report::{AccessReport, Row, titled},
    chain::Line,
};

/// A number is a position in `texts`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data<'s> {
    total: String,
    is_of_change: bool,
    subjects: Vec<SubjectRow>,
    /// Holder, the identity that it gains, means, reason and place.
    steps: Vec<Vec<usize>>,
    /// Reason, object, namespace, message and place, then the rules.
    unused: Vec<Vec<usize>>,
    notes: &'s [String],
    texts: Vec<String>,
}

/// Title, kind, namespace and change; each risk and scope with pairs of reason and place; bindings, workloads, members,
/// gains and losses.
type SubjectRow = (Vec<usize>, Vec<Vec<usize>>, [Vec<usize>; 5]);

pub fn write(access_report: &AccessReport<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut texts = Pool::<String>::default();
    let subjects = access_report.subjects.iter().map(|row| subject(row, &mut texts)).collect();
    let steps = access_report.steps.iter().map(|(holder, becomes, means, line)| {
        let becomes = becomes.map(|next| next.to_string()).unwrap_or_default();
        texts.texts([holder.to_string().as_str(), &becomes, *means, &line.text, &line.place()])
    });
    let steps = steps.collect();
    let unused = access_report.unused.iter().map(|one| {
        let place = one.file.zip(one.line).map(|(file, line)| format!("{file}:{line}")).unwrap_or_default();
        let cells =
            [one.reason.to_string(), titled(one.kind, "", one.name), one.namespace.into(), one.message.clone(), place];
        texts.texts(cells.into_iter().chain(one.rules.iter().map(ToString::to_string)))
    });
    let (unused, total, is_of_change) = (unused.collect(), access_report.total(), access_report.is_of_change);
    let data =
        Data { total, is_of_change, subjects, steps, unused, notes: &access_report.notes, texts: texts.into_list() };
    page::write("access", &[include_str!("access.js")], &data, out)
}

fn subject(row: &Row<'_>, texts: &mut Pool<String>) -> SubjectRow {
    let change = row.change.as_ref();
    let cells =
        texts.texts([row.principal.to_string().as_str(), row.kind, row.namespace, change.map_or("", |one| one.change)]);
    let risks = row.risks.iter().map(|one| {
        let mut cells = texts.texts([&one.risk.to_string(), one.scope]);
        cells.extend(one.via.iter().flat_map(|line: &Line<'_>| [texts.text(&line.text), texts.text(line.place())]));
        cells
    });
    let risks = risks.collect();
    let lists = [
        texts.texts(row.bindings.iter().map(ToString::to_string)),
        texts.texts(row.workloads.iter().map(|one| format!("{}/{}", one.kind, one.name))),
        texts.texts(&row.members),
        texts.texts(change.iter().flat_map(|one| &one.gained)),
        texts.texts(change.iter().flat_map(|one| &one.lost)),
    ];
    (cells, risks, lists)
}
