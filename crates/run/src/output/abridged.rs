//! Shortens a list of findings for people: what is said many times is said once.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use clearance_manifest::Sources;
use clearance_model::wording::counted;
use clearance_rules::finding::Severity;
use foldhash::HashMap;
use itertools::Itertools;

use super::escape::inert;
use crate::Located;

/// Up to this many notes of one rule, warnings of one policy, or things that are not judged, are shown in full.
pub const FEW: usize = 3;
/// How many namesakes a line lists.
const MOST_NAMES: usize = 6;

pub(crate) struct Abridged<'r> {
    /// Each finding to show, with a note on what else has the same cause.
    pub full: Vec<(&'r Located, Option<String>)>,
    /// By rule and policy.
    alike: Vec<Vec<&'r Located>>,
    unjudged: Vec<&'r Located>,
}

/// Groups in the order of their first members.
fn grouped<T, K: Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut positions, mut groups) = (HashMap::default(), Vec::new());
    for item in items {
        let position = *positions.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(item);
    }
    groups
}

/// `names`, or the first of them and how many more there are.
pub(crate) fn some_of<T: std::fmt::Display>(names: &[T]) -> String {
    let more = names.len().checked_sub(MOST_NAMES).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
    names.iter().take(MOST_NAMES).join(", ") + &more.unwrap_or_default()
}

/// The findings that one line of a template, a base or a values file causes in several objects, together.
pub(super) fn by_cause<'r>(findings: impl Iterator<Item = &'r Located>, sources: &Sources) -> Vec<Vec<&'r Located>> {
    let same = grouped(findings.enumerate(), |&(position, one)| {
        let unnamed = |text: &str| text.replace(&format!("`{}`", one.object.name), "");
        // A release that cannot be rendered is told at its own line, wherever the fault is.
        let (place, said) = match &one.reason {
            Some(reason) if clearance_rules::tells_of_unjudged(one.rule) => (None, unnamed(reason)),
            _ if !sources.get(one.location.source).is_some_and(|source| source.is_rendered()) => return Err(position),
            _ => (
                Some((sources.file(&one.location), one.location.line, one.related_locations.len())),
                unnamed(&one.message),
            ),
        };
        Ok((one.rule.name, one.severity, place, said, unnamed(&one.help)))
    });
    same.into_iter().map(|group| group.into_iter().map(|(_, one)| one).collect()).collect()
}

/// What the first of `same` does not say.
fn others_of(same: &[&Located], sources: &Sources) -> Option<String> {
    let named = |one: &&Located| match clearance_rules::tells_of_unjudged(one.rule) {
        true => one.object.to_string(),
        false => sources.name(one.location.source).trim_start_matches("./").trim_end_matches(" (rendered)").into(),
    };
    let others = same.iter().map(named).unique().skip(1).collect_vec();
    match (same.len(), others.len()) {
        (1, _) => None,
        (_, 0) => {
            Some(format!("the same goes for {}", some_of(&same[1..].iter().map(|one| &one.object).collect_vec())))
        }
        _ => Some(format!("and the same by {}", some_of(&others))),
    }
}

impl<'r> Abridged<'r> {
    pub fn new(findings: &'r [Located], sources: &Sources) -> Self {
        let (minor, others): (Vec<_>, Vec<_>) = findings.iter().partition(is_abridged_among(findings));
        let (unjudged, alike): (_, Vec<_>) =
            minor.into_iter().partition(|one| one.rule == &clearance_rules::NOT_JUDGED);
        let full = by_cause(others.into_iter(), sources).into_iter().map(|same| (same[0], others_of(&same, sources)));
        Self { full: full.collect(), alike: grouped(alike, |one| speaker(one)), unjudged }
    }

    /// Writes what is not shown in full.
    pub fn write_rest(&self, sources: &Sources, colour: bool, out: &mut dyn Write) -> io::Result<()> {
        let heading = |finding: &Located, tint: AnsiColor| {
            let style = if colour { tint.on_default().bold() } else { Style::new() };
            format!("{style}{}[{}]{style:#}", finding.severity, finding.rule.name)
        };
        for unjudged in grouped(self.unjudged.iter().copied(), |one| one.severity) {
            let tint = if unjudged[0].severity == Severity::Error { AnsiColor::Red } else { AnsiColor::Yellow };
            writeln!(out, "{}: these are left out of the verdict, in whole or in part", heading(unjudged[0], tint))?;
            for with_cure in grouped(&unjudged, |one| &one.finding.help) {
                for alike in grouped(with_cure.iter().copied().copied(), |one| (one.object.kind, reason(one))) {
                    writeln!(out, "  {}", inert(&unjudged_line(&alike, sources)))?;
                }
                writeln!(out, "  = help: {}", inert(&with_cure[0].help))?;
            }
            writeln!(out)?;
        }
        for all in &self.alike {
            let (first, places) = (all[0], counted(all.len(), "place"));
            let tint = if first.severity == Severity::Note { AnsiColor::Green } else { AnsiColor::Yellow };
            let (words, such_as) = match first.policy.as_deref() {
                Some(_) => {
                    (&*first.message, format!(", such as {}:{}", sources.file(&first.location), first.location.line))
                }
                None => (first.rule.summary, String::new()),
            };
            let line = format!("{words} ({places}{such_as}; `--verbose` shows them)");
            writeln!(out, "{}: {}", heading(first, tint), inert(&line))?;
        }
        if self.alike.is_empty() { Ok(()) } else { writeln!(out) }
    }
}

/// Tells those of `findings` that are not shown in full.
pub(crate) fn is_abridged_among(findings: &[Located]) -> impl Fn(&&Located) -> bool {
    let is_minor = |one: &Located| match one.severity {
        Severity::Note => true,
        Severity::Warning => one.rule == &clearance_rules::NOT_JUDGED || one.policy.as_deref().is_some(),
        Severity::Error => one.rule == &clearance_rules::NOT_JUDGED,
    };
    let counts = findings.iter().filter(|one| is_minor(one)).counts_by(speaker);
    move |one| is_minor(one) && counts.get(&speaker(one)) > Some(&FEW)
}

fn speaker(finding: &Located) -> (&str, Option<&str>, bool) {
    (finding.rule.name, finding.policy.as_deref(), finding.severity == Severity::Error)
}

fn reason(finding: &Located) -> &str {
    finding.reason.as_deref().unwrap_or(&finding.message)
}

fn unjudged_line(alike: &[&Located], sources: &Sources) -> String {
    let first = alike[0];
    let named = |one: &&Located| one.object.to_string().split_off(one.object.kind.len() + 1);
    match &alike.iter().map(named).unique().collect_vec()[..] {
        [_] => {
            format!("{} ({}:{}): {}", first.object, sources.file(&first.location), first.location.line, reason(first))
        }
        names => {
            let rest = if names.len() > MOST_NAMES { "; `--verbose` names them" } else { "" };
            format!("{}: {} {}{rest}", reason(first), first.object.kind, some_of(names))
        }
    }
}
