//! A plan, for people.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use clearance_manifest::Sources;
use clearance_model::{route::Origin, wording::counted};
use clearance_plans::migrate::{Certainty, Plan, PlanAction};
use clearance_run::output::escape::inert;

/// Writes `lines` under a title, unless there are none.
pub fn section(title: &str, lines: impl Iterator<Item = String>, out: &mut dyn Write) -> io::Result<()> {
    let mut lines = lines.peekable();
    if lines.peek().is_some() {
        writeln!(out, "\n{}:", inert(title))?;
    }
    lines.try_for_each(|line| writeln!(out, "  {}", inert(&line)))
}

/// Where an object was read.
pub fn place(sources: &Sources, origin: Origin) -> String {
    format!("{}:{}", sources.name(origin.source), origin.line)
}

/// One action on one line.
pub fn describe(action: &PlanAction) -> String {
    match action {
        PlanAction::Apply { target, .. } => format!("apply {target}"),
        PlanAction::Patch { target, patch, .. } => format!("patch {target}: {patch}"),
        PlanAction::Delete { target } => format!("delete {target}"),
        PlanAction::Manual { target: Some(target), instruction, .. } => format!("by hand, in {target}: {instruction}"),
        PlanAction::Manual { target: None, instruction, .. } => format!("by hand: {instruction}"),
    }
}

pub fn write(plan: &Plan, colour: bool, out: &mut dyn Write) -> io::Result<()> {
    let styled = |style: Style| if colour { style.bold() } else { Style::new() };
    for (number, step) in (1..).zip(&plan.steps) {
        let bold = styled(Style::new());
        writeln!(out, "\n{bold}Step {number}. {}{bold:#}", inert(&step.title))?;
        step.actions.iter().try_for_each(|action| writeln!(out, "  {}", inert(&describe(action))))?;
        for breakage in &step.breaks {
            let (word, tint) = match breakage.certainty {
                Certainty::Certain => ("breaks", AnsiColor::Red),
                Certainty::Unknown => ("unknown", AnsiColor::Yellow),
            };
            let style = styled(tint.on_default());
            writeln!(out, "  {style}{word}{style:#}: {}", inert(&breakage.to_string()))?;
        }
    }
    writeln!(out)?;
    plan.notes.iter().try_for_each(|note| writeln!(out, "note: {}", inert(note)))?;
    let count =
        |certainty| plan.steps.iter().flat_map(|step| &step.breaks).filter(|one| one.certainty == certainty).count();
    let steps = counted(plan.steps.len(), "step");
    match (count(Certainty::Certain), count(Certainty::Unknown)) {
        _ if plan.steps.is_empty() => writeln!(out, "nothing to do"),
        (0, 0) => writeln!(out, "{steps}; nothing breaks"),
        (certain, unknown) => writeln!(out, "{steps}; {certain} would break, {unknown} unknown"),
    }
}
