//! The verdicts and findings of one run, with their lines.

use std::ops::Deref;

use clearance_engine::{
    finding::{Finding, Label, Severity},
    rules,
    survey::Survey,
};
use clearance_manifest::{Location, Sources};
use foldhash::HashSet;
use itertools::Itertools;

use crate::{Loaded, Verdict, baseline::Baseline, config::Severities};

/// A finding with the locations of its labels. It dereferences to the finding.
#[derive(Debug)]
pub struct Located {
    pub finding: Finding,
    pub location: Location,
    /// One for each of the finding's related labels.
    pub related_locations: Vec<Location>,
}

impl Located {
    /// Locates `findings`, and orders them by file and line.
    pub fn all(findings: Vec<Finding>, sources: &Sources) -> Vec<Self> {
        let labels = findings.iter().flat_map(|finding| std::iter::once(&finding.label).chain(&finding.related));
        let mut locations = sources.locate(&labels.map(|label| &label.place).collect::<Vec<_>>()).into_iter();
        let locate = |finding: Finding| {
            let location = locations.next()?;
            Some(Self {
                related_locations: locations.by_ref().take(finding.related.len()).collect(),
                location,
                finding,
            })
        };
        let mut located: Vec<_> = findings.into_iter().filter_map(locate).collect();
        located.sort_by_key(|one| (one.location.source, one.location.line, one.location.column, one.rule.name));
        located
    }

    /// The message, labels, notes and help, for formats that have one text for a finding.
    pub(crate) fn paragraphs(&self) -> Vec<String> {
        let notes = self.notes.iter().map(|note| format!("note: {note}"));
        let help = (!self.help.is_empty()).then(|| format!("help: {}", self.help));
        let labels = std::iter::once(&self.label)
            .chain(&self.finding.related)
            .map(|label| &label.text)
            .filter(|text| !text.is_empty());
        std::iter::once(&self.message).chain(labels.unique()).cloned().chain(notes).chain(help).collect()
    }

    /// Each related label with its location.
    pub fn related(&self) -> impl Iterator<Item = (&Label, &Location)> {
        self.finding.related.iter().zip(&self.related_locations)
    }
}

impl Deref for Located {
    type Target = Finding;

    fn deref(&self) -> &Finding {
        &self.finding
    }
}

/// What `check` has to say.
#[derive(Debug)]
pub struct Report<'l> {
    pub loaded: &'l Loaded,
    pub survey: Survey<'l>,
    pub findings: Vec<Located>,
    /// Findings that their object's own annotation waives.
    pub waived: Vec<Located>,
    /// How many findings a baseline hides.
    pub baselined: usize,
    /// Only what a change does is reported.
    pub is_of_change: bool,
}

impl<'l> Report<'l> {
    /// Judges every workload, and runs the rules that `severities` leaves on.
    pub fn new(loaded: &'l Loaded, severities: &Severities) -> Self {
        let survey = Survey::new(&loaded.cluster);
        let findings = rules::run(&survey, &severities.enabled());
        Self::of_findings(loaded, survey, severities.apply(findings))
    }

    /// Reports only what `loaded` does that `before` did not.
    pub fn of_change(before: &Loaded, loaded: &'l Loaded, severities: &Severities) -> Self {
        let (earlier, survey, enabled) =
            (Survey::new(&before.cluster), Survey::new(&loaded.cluster), severities.enabled());
        let mut known = Baseline::of(rules::run(&earlier, &enabled).iter().filter(|finding| finding.waiver.is_none()));
        let mut findings = rules::run(&survey, &enabled);
        findings.retain(|finding| !known.take(finding));
        let of_change = rules::compare(&earlier, &survey, &enabled);
        // What a policy newly refuses is told once.
        let told: HashSet<_> = of_change.iter().filter_map(|one| Some((&one.object, one.policy()?))).collect();
        findings.retain(|one| one.policy().is_none_or(|policy| !told.contains(&(&one.object, policy))));
        findings.extend(of_change);
        Self { is_of_change: true, ..Self::of_findings(loaded, survey, severities.apply(findings)) }
    }

    fn of_findings(loaded: &'l Loaded, survey: Survey<'l>, findings: Vec<Finding>) -> Self {
        let (waived, findings) =
            Located::all(findings, &loaded.sources).into_iter().partition(|one| one.waiver.is_some());
        Self { loaded, survey, findings, waived, baselined: 0, is_of_change: false }
    }

    /// Hides the findings that `baseline` holds.
    pub fn subtract(&mut self, mut baseline: Baseline) {
        let before = self.findings.len();
        self.findings.retain(|finding| !baseline.take(finding));
        self.baselined += before - self.findings.len();
    }

    /// What any verdict takes for granted because the facts do not say.
    pub fn assumptions(&self) -> impl Iterator<Item = &'static str> {
        self.survey.traced().flat_map(|(_, trace)| trace.assumptions()).unique()
    }

    /// The verdict on each workload under review. The replicas of one template share one.
    pub fn verdicts(&self) -> impl Iterator<Item = Verdict<'_>> {
        self.survey.traced().map(|(judged, trace)| Verdict::new(judged, trace))
    }

    /// How many findings have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}
