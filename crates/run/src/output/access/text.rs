//! A review for people: the ways to cluster-admin, a table of subjects, and what is unused.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use clearance_plans::access_review::Risk;
use itertools::Itertools;

use crate::output::{
    abridged::some_of,
    access_report::{AccessReport, EVERYWHERE, Row, risk_in, titled},
    escape::inert,
    table::Table,
};

/// How many of one sort a brief review spells out.
const FEW: usize = 10;

pub fn write(access_report: &AccessReport<'_>, is_verbose: bool, colour: bool, out: &mut dyn Write) -> io::Result<()> {
    let bold = if colour { Style::new().bold() } else { Style::new() };
    let most = if is_verbose { usize::MAX } else { FEW };
    let is_admin = |row: &&Row<'_>| row.risks.first().is_some_and(|one| one.risk == Risk::ClusterAdmin);
    let detailed =
        access_report.subjects.iter().filter(|row| is_verbose || access_report.is_of_change || is_admin(row));
    for row in detailed.take(if access_report.is_of_change { usize::MAX } else { most }) {
        let marked = row.change.as_ref().map(|change| format!(" ({})", change.change)).unwrap_or_default();
        writeln!(out, "{bold}{}{bold:#}{marked}", inert(&row.principal.to_string()))?;
        details(row, is_verbose).iter().try_for_each(|line| writeln!(out, "  {}", inert(line)))?;
        writeln!(out)?;
    }
    if access_report.subjects.iter().any(|row| !row.risks.is_empty()) && !access_report.is_of_change {
        table(access_report).write(colour, out)?;
        writeln!(out)?;
    }
    for alike in access_report.unused.chunk_by(|a, b| a.reason == b.reason) {
        writeln!(out, "{bold}unused[{}]{bold:#}", alike[0].reason)?;
        for one in alike.iter().take(most) {
            let place = one.file.zip(one.line).map(|(file, line)| format!(" ({file}:{line})")).unwrap_or_default();
            writeln!(
                out,
                "  {}",
                inert(&format!("{}: {}{place}", titled(one.kind, one.namespace, one.name), one.message))
            )?;
        }
        if alike.len() > most {
            writeln!(out, "  and {} more, which `--verbose` shows", alike.len() - most)?;
        }
        writeln!(out)?;
    }
    access_report.notes.iter().try_for_each(|note| writeln!(out, "note: {}", inert(note)))?;
    writeln!(out, "{}", access_report.total())
}

fn details(row: &Row<'_>, is_verbose: bool) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(change) = &row.change {
        lines.extend(change.gained.iter().map(|what| format!("+ {what}")));
        lines.extend(change.lost.iter().map(|what| format!("- {what}")));
    }
    for risk in row.risks.iter().filter(|one| is_verbose || (row.change.is_none() && one.risk == Risk::ClusterAdmin)) {
        lines.push(format!("{}:", risk_in(risk.risk, risk.scope)));
        lines.extend(risk.via.iter().map(|line| format!("  {}", line.with_place())));
    }
    if is_verbose {
        lines.extend(row.bindings.iter().map(|binding| format!("named in {binding}")));
        lines.extend(row.workloads.iter().map(|one| format!("its token is in {} {}", one.kind, one.name)));
        lines.extend((!row.members.is_empty()).then(|| format!("members: {}", row.members.join(", "))));
    }
    lines
}

/// A line for the risks that a subject has in the same places.
fn table(access_report: &AccessReport<'_>) -> Table {
    let mut table = Table::new(["SUBJECT", "CAN", "WHERE", "TOKEN IN"]);
    for row in &access_report.subjects {
        let carriers = some_of(&row.workloads.iter().map(|one| format!("{}/{}", one.kind, one.name)).collect_vec());
        let mut first = Some([row.principal.to_string(), carriers]);
        let mut lines = Vec::<(Vec<Risk>, String)>::new();
        for same in row.risks.chunk_by(|a, b| a.risk == b.risk) {
            let scopes = same.iter().map(|one| one.scope).collect_vec();
            let place = if scopes[0] == EVERYWHERE { "everywhere".into() } else { some_of(&scopes) };
            match lines.iter_mut().find(|(_, known)| *known == place) {
                Some((risks, _)) => risks.push(same[0].risk),
                None => lines.push((vec![same[0].risk], place)),
            }
        }
        for (risks, place) in lines {
            let [subject, carriers] = first.take().unwrap_or_default();
            // Whoever is cluster-admin can do all the rest.
            if risks[0] == Risk::ClusterAdmin {
                table.styled_row([subject, risks[0].to_string(), place, carriers], AnsiColor::Red.on_default());
                break;
            }
            table.row([subject, risks.iter().join(", "), place, carriers]);
        }
    }
    table
}
