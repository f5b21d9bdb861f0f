//! The verdicts and findings of one run, with their lines.

use std::{collections::HashMap, ops::Deref};

use clearance_admission::{Earlier, Trace};
use clearance_manifest::{Location, Sources};
use clearance_model::{Object, address::ByAddress};
use clearance_rules as rules;
use clearance_rules::{
    Edits,
    finding::{Finding, Label, Severity},
    survey::Survey,
};
use foldhash::HashSet;
use itertools::Itertools;
use rayon::prelude::*;

use crate::{
    Loaded, Verdict,
    baseline::Baseline,
    config::Severities,
    removed::{self, Removed},
};

/// Gives `findings` the severities that are configured, and makes those of a test hook warnings at most.
pub(crate) fn weighed(findings: Vec<Finding>, severities: &Severities, sources: &Sources) -> Vec<Finding> {
    let mut findings = severities.apply(findings);
    findings.par_chunk_by_mut(|one, next| one.label.place.origin == next.label.place.origin).for_each(|of_one| {
        let has_error = of_one.iter().any(|finding| finding.severity == Severity::Error);
        if has_error && sources.is_test_hook(of_one[0].label.place.origin) {
            for finding in of_one {
                finding.severity = finding.severity.min(Severity::Warning);
                finding.notes.push("only `helm test` creates it".into());
            }
        }
    });
    findings
}

/// How many findings are located at a time, which bounds the memory that it takes.
const LOCATED_TOGETHER: usize = 16_384;

/// A finding with the locations of its labels. It dereferences to the finding.
#[derive(Debug)]
pub struct Located {
    pub finding: Finding,
    pub location: Location,
    /// One for each of the finding's related labels.
    pub(crate) related_locations: Box<[Location]>,
    /// The overlay or release that it is about, where its file does not tell.
    pub deployer: Option<String>,
}

impl Located {
    /// Locates `findings`, and orders them by file and line.
    pub fn all(findings: Vec<Finding>, sources: &Sources) -> Vec<Self> {
        let order = |one: &Self| (one.location.source, one.location.line, one.location.column, one.rule.name);
        let (mut located, mut rest) = (Vec::with_capacity(findings.len()), findings.into_iter().peekable());
        while rest.peek().is_some() {
            let mut some = rest.by_ref().take(LOCATED_TOGETHER).collect_vec();
            let last = some.last().map(|finding| finding.label.place.origin);
            some.extend(rest.peeking_take_while(|finding| Some(finding.label.place.origin) == last));
            located.extend(Self::some(some, sources).sorted_by_cached_key(order));
        }
        // They come in the order of their objects, which is that of their lines unless those are in templates.
        if !located.is_sorted_by_key(order) {
            located.sort_by_cached_key(order);
        }
        located
    }

    fn some(findings: Vec<Finding>, sources: &Sources) -> impl Iterator<Item = Self> {
        // The findings of one policy share the label of its place, which is located once.
        let (mut places, mut known) = (Vec::new(), foldhash::HashMap::default());
        let positions = findings.iter().flat_map(|finding| &finding.related).map(|label| {
            *known.entry(ByAddress(&**label)).or_insert_with(|| {
                places.push(&label.place);
                places.len() - 1
            })
        });
        let (mut positions, shared) = (positions.collect_vec().into_iter(), places.len());
        places.extend(findings.iter().map(|finding| &finding.label.place));
        let mut of_related = sources.locate_with_notes(&places);
        let of_causes = of_related.split_off(shared);
        findings.into_iter().zip(of_causes).map(move |(mut finding, (location, mut notes))| {
            let mut related = Vec::with_capacity(finding.related.len());
            for (location, more) in positions.by_ref().take(finding.related.len()).map(|at| &of_related[at]) {
                related.push(location.clone());
                notes.extend_from_slice(more);
            }
            if !notes.is_empty() {
                finding.notes.extend(notes.into_iter().unique());
            }
            let deployer = sources.deployer(&location).map(String::from);
            finding.notes.extend(deployer.iter().map(|name| format!("as deployed by {name}")));
            Self { related_locations: related.into(), location, finding, deployer }
        })
    }

    /// The message, labels, notes and help, for formats that have one text for a finding.
    pub(crate) fn paragraphs(&self) -> Vec<String> {
        let notes = self.notes.iter().map(|note| format!("note: {note}"));
        let help = (!self.help.is_empty()).then(|| format!("help: {}", self.help));
        let labels = self.labels().map(|label| &label.text).filter(|text| !text.is_empty());
        std::iter::once(self.message.clone())
            .chain(labels.unique().map(|text| text.to_string()))
            .chain(notes)
            .chain(help)
            .collect()
    }

    /// Each related label with its location.
    pub fn related(&self) -> impl Iterator<Item = (&Label, &Location)> {
        self.labels().skip(1).zip(&self.related_locations)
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
    pub(crate) baselined: usize,
    /// The workloads and claims that a change removes.
    pub(crate) removed: Vec<Removed>,
    /// Only what a change does is reported.
    pub(crate) is_of_change: bool,
}

impl<'l> Report<'l> {
    /// Judges every workload, and runs the rules that `severities` leaves on.
    pub fn new(loaded: &'l Loaded, severities: &Severities) -> Self {
        Self::with(loaded, None, severities, Edits::Kept)
    }

    /// The same. With `before`, it reports only what `loaded` does that `before` did not.
    pub fn with(loaded: &'l Loaded, before: Option<&Loaded>, severities: &Severities, edits: Edits) -> Self {
        let Some(before) = before else {
            let survey = Survey::new(&loaded.cluster, None);
            let findings = rules::run(&survey, &severities.enabled(), edits);
            return Self::of_findings(loaded, survey, weighed(findings, severities, &loaded.sources));
        };
        let by_name: HashMap<_, _> = before.sources.iter().map(|(id, source)| (&source.name, id)).collect();
        let sources =
            loaded.sources.iter().filter_map(|(id, source)| Some((id, *by_name.get(&source.name)?))).collect();
        let survey = Survey::new(&loaded.cluster, Some(&Earlier { cluster: &before.cluster, sources }));
        let (earlier, enabled) = (Survey::new(&before.cluster, None), severities.enabled());
        let mut known = Baseline::of(
            rules::run(&earlier, &enabled, Edits::Dropped).iter().filter(|finding| finding.waiver.is_none()),
        );
        let mut findings = rules::run(&survey, &enabled, edits);
        findings.retain(|finding| !rules::tells_of_unjudged(finding.rule) && !known.take(finding));
        let unjudged = rules::unjudged_change(&before.cluster, &loaded.cluster);
        findings.extend(unjudged.into_iter().filter(|finding| enabled.contains(&finding.rule)));
        let of_change = rules::compare(&earlier, &survey, &enabled);
        // What a policy newly refuses is told once.
        let told: HashSet<_> = of_change.iter().filter_map(|one| Some((&one.object, one.policy.as_deref()?))).collect();
        findings.retain(|one| one.policy.as_deref().is_none_or(|policy| !told.contains(&(&one.object, policy))));
        findings.extend(of_change);
        Self {
            is_of_change: true,
            removed: removed::between(before, loaded),
            ..Self::of_findings(loaded, survey, weighed(findings, severities, &loaded.sources))
        }
    }

    fn of_findings(loaded: &'l Loaded, survey: Survey<'l>, findings: Vec<Finding>) -> Self {
        let mut all = Located::all(findings, &loaded.sources);
        // What could not be read is told once.
        let unread: HashSet<_> =
            loaded.errors.iter().filter_map(|error| Some((error.file.as_str(), error.line?))).collect();
        let undecoded: HashSet<_> = loaded.cluster.undecoded.iter().map(|listed| listed.origin).collect();
        all.retain(|one| {
            !undecoded.contains(&one.label.place.origin)
                || !unread.contains(&(loaded.sources.file(&one.location), one.location.line))
        });
        let waived = all.extract_if(.., |one| one.waiver.is_some()).collect();
        Self { loaded, survey, findings: all, waived, baselined: 0, removed: Vec::new(), is_of_change: false }
    }

    /// Hides the findings that `baseline` holds.
    pub fn subtract(&mut self, mut baseline: Baseline) {
        let before = self.findings.len();
        self.findings.retain(|finding| !baseline.take(finding) && !baseline.take_masked(finding, &self.loaded.mask));
        self.baselined += before - self.findings.len();
    }

    /// What any verdict takes for granted because the facts do not say.
    pub fn assumptions(&self) -> impl Iterator<Item = &'static str> {
        self.survey.reported().flat_map(|judged| judged.trace.assumptions()).unique()
    }

    /// The verdict on each workload under review. The replicas of one template share one.
    pub fn verdicts(&self) -> impl Iterator<Item = Verdict<'_>> {
        self.survey.reported().map(Verdict::new)
    }

    /// Each object under review that the API server would not store, in the order of the input.
    pub(crate) fn refused(&self) -> Vec<(Object<()>, &Trace<'l>)> {
        let workloads = self.survey.each_reported().map(|(workload, at)| (workload, &*self.survey.judged[at].trace));
        let workloads = workloads.filter(|(own, trace)| !own.is_stored() && trace.own_refusal().is_some());
        let others =
            self.survey.others.iter().filter(|other| other.own_refusal().is_some() && other.meta.uid.is_empty());
        let all = workloads
            .map(|(own, trace)| (own.with(()), trace))
            .chain(others.map(|other| (other.with(()), &other.body)));
        all.sorted_by_key(|(object, _)| object.origin).collect()
    }

    /// How many charts, releases and custom resources are not judged, or not wholly.
    pub fn unjudged(&self) -> usize {
        let all =
            self.findings.iter().chain(&self.waived).filter(|finding| finding.rule == &clearance_rules::NOT_JUDGED);
        all.map(|finding| finding.label.place.origin).unique().count()
    }

    /// How many findings have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}
