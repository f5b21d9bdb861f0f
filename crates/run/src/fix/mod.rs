//! Makes the engine's proposals in the text of the input, and judges the result again until nothing is left to do.

pub mod advice;
mod diff;
mod files;
pub mod kustomize;
pub mod owned;

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use clearance_manifest::{ReadError, Unsafe};
use clearance_model::{
    ObjectName, Text,
    route::{Origin, SourceId},
    security_policy::PolicyKind,
};
use clearance_plans::{
    fix,
    fix::{Options, Proposal},
};
use clearance_rules as rules;
use clearance_rules::{
    finding::{Finding, Property, Severity},
    survey::{Judged, Survey},
};
pub use files::Revision;
use foldhash::HashSet;
use itertools::Itertools;
use serde::Serialize;
use serde_json::Value;

use crate::{Loaded, config::Severities, report::weighed};

/// Each round cures at least one layer of objections, and there are few layers.
const MOST_ROUNDS: usize = 10;

/// Something that was done to an object, or is left to do.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Note {
    pub object: ObjectName,
    pub file: String,
    pub text: String,
    /// How it can change the way a program runs.
    pub risk: Option<&'static str>,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        self.risk.map_or(Ok(()), |risk| write!(f, " (may change behaviour: {risk})"))
    }
}

/// Plans the edits to files of plain manifests.
#[derive(Debug)]
pub(crate) struct FixPlanner<'p> {
    pub loaded: &'p Loaded,
    pub severities: &'p Severities,
    pub options: Options,
    /// The names of the files that cannot be changed, each with its reason, which may be empty.
    pub unwritable: BTreeMap<String, String>,
}

/// What `fix` would do.
#[derive(Debug)]
pub struct Fixed {
    /// The inputs that change.
    pub revisions: Vec<Revision>,
    pub done: Vec<Note>,
    /// The workloads that are still not admitted, and the errors that still stand.
    pub left: Vec<Note>,
    /// What could not be read, and is not mended.
    pub errors: Vec<ReadError>,
    /// How many workloads are under review, and how many are admitted before and after.
    pub workloads: usize,
    pub admitted_before: usize,
    pub admitted_after: usize,
}

/// What is compared from round to round. Edits add no workload, so a position names the same one throughout.
#[derive(Clone, PartialEq)]
struct AdmittedAs {
    admitted: bool,
    scc: Option<Text>,
}

/// The input as it stands after some rounds.
#[derive(Default)]
struct EditedInput {
    texts: BTreeMap<SourceId, String>,
    grants: BTreeMap<SourceId, Vec<Value>>,
    /// Each of those as text.
    granted: HashSet<(SourceId, String)>,
    done: Vec<(SourceId, Note)>,
}

struct Fixer<'f> {
    original: &'f Loaded,
    severities: &'f Severities,
    options: Options,
    /// The files that are left as they are, and why.
    unsafe_files: BTreeMap<SourceId, String>,
    /// The positions of the workloads that a cure would get refused.
    frozen: BTreeSet<usize>,
}

impl Fixed {
    /// Plans the fix of everything under review. Nothing is written.
    pub fn plan(loaded: &Loaded, severities: &Severities, options: Options) -> Self {
        FixPlanner { loaded, severities, options, unwritable: BTreeMap::new() }.plan()
    }
}

impl FixPlanner<'_> {
    pub(crate) fn plan(self) -> Fixed {
        let Self { loaded, severities, options, unwritable } = self;
        let sources = loaded.sources.iter();
        let unsafe_files =
            sources.filter_map(|(id, source)| Some((id, unwritable.get(&source.name)?.clone()))).collect();
        let mut fixer = Fixer { original: loaded, severities, options, unsafe_files, frozen: BTreeSet::new() };
        // An attempt fails only by setting a file or workload aside, so this ends.
        loop {
            if let Some(fixed) = fixer.attempt() {
                return fixed;
            }
        }
    }
}

fn is_rendered_hook(loaded: &Loaded, origin: Origin) -> bool {
    loaded.sources.get(origin.source).is_some_and(|source| source.is_rendered()) && loaded.sources.is_test_hook(origin)
}

fn admitted_as_all<'c>(survey: &Survey<'c>) -> Vec<AdmittedAs> {
    let admitted_as = |judged: &Judged<'c>| AdmittedAs {
        admitted: judged.trace.admitted() == Some(true),
        scc: judged
            .trace
            .verdict_of(PolicyKind::Scc)
            .and_then(|verdict| verdict.winner())
            .map(|winner| winner.policy.name().into()),
    };
    survey.each_reported().map(|(_, position)| admitted_as(&survey.judged[position])).collect()
}

impl Fixer<'_> {
    fn attempt(&mut self) -> Option<Fixed> {
        let (mut draft, mut revised, set_aside) = (EditedInput::default(), None, self.unsafe_files.len());
        let (mut at_first, mut before_grants) = (None, Vec::new());
        for round in 1.. {
            let loaded: &Loaded = revised.as_ref().unwrap_or(self.original);
            let survey = Survey::new(&loaded.cluster, None);
            let mut findings = weighed(
                rules::run(&survey, &self.severities.enabled(), rules::Edits::Kept),
                self.severities,
                &loaded.sources,
            );
            // A chart's values are not changed for the sake of its tests.
            findings.retain(|finding| !is_rendered_hook(loaded, finding.label.place.origin));
            findings.retain(|finding| {
                finding.waiver.is_none() && self.original.sources.get(finding.label.place.origin.source).is_some()
            });
            let now = admitted_as_all(&survey);
            let at_first = at_first.get_or_insert_with(|| now.clone());

            let mut proposals = pins(&survey, &std::mem::take(&mut before_grants), &now);
            proposals.extend(fix::edits(&survey, &findings, self.options));
            let mut proposals = self.permitted(&survey, proposals);
            if proposals.is_empty() {
                proposals = self.grant(&survey, &findings, &mut draft);
                before_grants.clone_from(&now);
            }
            if proposals.is_empty() || round > MOST_ROUNDS {
                let broken =
                    at_first.iter().zip(&now).positions(|(first, now)| first.admitted && !now.admitted).collect_vec();
                let is_sound = self.unsafe_files.len() == set_aside
                    && broken.iter().all(|position| self.frozen.contains(position));
                self.frozen.extend(broken);
                return is_sound.then(|| self.conclude(draft, loaded, &survey, &findings, at_first, &now));
            }
            self.apply(loaded, proposals, &mut draft);
            let next = self.original.changed(|id| draft.texts.get(&id).cloned(), draft.grants.values().flatten());
            drop(survey);
            revised = Some(next);
        }
        None
    }

    fn permitted(&self, survey: &Survey<'_>, mut proposals: Vec<Proposal>) -> Vec<Proposal> {
        let frozen: BTreeSet<Origin> = survey
            .each_reported()
            .enumerate()
            .filter(|(at, _)| self.frozen.contains(at))
            .map(|(_, (one, _))| one.origin)
            .collect();
        let may_edit = |origin: Origin| {
            survey.cluster.is_reported(origin)
                && !self.unsafe_files.contains_key(&origin.source)
                && !frozen.contains(&origin)
        };
        proposals.retain(|proposal| {
            may_edit(proposal.origin) && proposal.fix.edits.iter().all(|edit| may_edit(edit.place.origin))
        });
        proposals
    }

    /// Adds the new objects of the grants that are needed, and returns what else goes with them.
    fn grant(&self, survey: &Survey<'_>, findings: &[Finding], draft: &mut EditedInput) -> Vec<Proposal> {
        let mut proposals = Vec::new();
        for grant in fix::grants(survey, findings, self.options) {
            let is_held_back = self.options.only_safe && grant.proposal.fix.risk.is_some();
            if is_held_back || self.unsafe_files.contains_key(&grant.proposal.origin.source) {
                continue;
            }
            let source = grant.proposal.origin.source;
            let objects = draft.grants.entry(source).or_default();
            let new =
                grant.objects.into_iter().filter(|one| draft.granted.insert((source, one.to_string()))).collect_vec();
            proposals.extend((!new.is_empty() || !grant.proposal.fix.edits.is_empty()).then_some(grant.proposal));
            objects.extend(new);
        }
        proposals
    }

    fn apply(&mut self, loaded: &Loaded, proposals: Vec<Proposal>, draft: &mut EditedInput) {
        let edits = proposals
            .iter()
            .flat_map(|proposal| &proposal.fix.edits)
            .into_group_map_by(|edit| edit.place.origin.source);
        let touched = proposals.iter().map(|proposal| proposal.origin.source).chain(edits.keys().copied());
        for id in touched.collect::<BTreeSet<_>>() {
            match loaded
                .sources
                .get(id)
                .map_or(Err(Unsafe::Unreadable), |source| source.edited(edits.get(&id).map_or(&[], Vec::as_slice)))
            {
                Ok(text) => draft.texts.extend([(id, text)]),
                Err(reason) => self.unsafe_files.extend([(id, reason.to_string())]),
            }
        }
        for Proposal { object, origin, summary, fix } in proposals {
            draft.done.push((
                origin.source,
                Note { object, file: loaded.sources.name(origin.source).into(), text: summary, risk: fix.risk },
            ));
        }
    }

    fn conclude(
        &self,
        mut draft: EditedInput,
        loaded: &Loaded,
        survey: &Survey<'_>,
        findings: &[Finding],
        at_first: &[AdmittedAs],
        now: &[AdmittedAs],
    ) -> Fixed {
        let sources = &self.original.sources;
        let left = |object: ObjectName, source: SourceId, text: String| {
            let text = self
                .unsafe_files
                .get(&source)
                .filter(|reason| !reason.is_empty())
                .map_or(text.clone(), |reason| format!("{text}; the file is left as it is, because {reason}"));
            Note { object, file: sources.name(source).into(), text, risk: None }
        };
        let is_waived = |judged: &&Judged<'_>| {
            judged.workload.meta.waivers().any(|(rule, reason)| {
                clearance_rules::named(rule).is_some_and(|rule| rule.has(Property::Refusal))
                    && !reason.trim().is_empty()
            })
        };
        let refused = survey.reported().filter(|judged| judged.trace.admitted() != Some(true));
        let refused = refused
            .filter(|judged| !is_waived(judged) && !loaded.sources.is_test_hook(judged.workload.origin))
            .filter_map(|judged| Some((judged.workload, fix::obstacle(judged, self.options)?)))
            .collect_vec();
        let told: HashSet<_> = refused.iter().map(|(workload, _)| workload.origin).collect();
        let is_told = |one: &Finding| one.rule.has(Property::Refusal) && told.contains(&one.label.place.origin);
        let admitted_as = findings.iter().filter(|finding| finding.severity == Severity::Error && !is_told(finding));
        let refused =
            refused.into_iter().map(|(workload, text)| left(workload.full_name(), workload.origin.source, text));
        let errors = admitted_as.map(|one| {
            left(
                ObjectName::clone(&one.object),
                one.label.place.origin.source,
                format!("{}: {}", one.rule.name, one.message),
            )
        });
        let revised: HashSet<_> = draft.texts.keys().map(|id| sources.name(*id)).collect();
        let remains = |old: &&ReadError| {
            !revised.contains(old.file.as_str())
                || loaded.errors.iter().any(|new| (&new.file, &new.message) == (&old.file, &old.message))
        };
        let unread = self.original.errors.iter().filter(remains).cloned().collect();
        let revisions = draft.texts.into_iter().filter_map(|(id, text)| {
            Revision::new(sources.get(id)?, text, draft.grants.remove(&id).unwrap_or_default())
        });
        draft.done.sort_by(|(a, one), (b, other)| (a, &one.object).cmp(&(b, &other.object)));
        let admitted =
            |admitted_as_all: &[AdmittedAs]| admitted_as_all.iter().filter(|admitted_as| admitted_as.admitted).count();
        Fixed {
            revisions: revisions.collect(),
            done: draft.done.into_iter().map(|(_, note)| note).unique().collect(),
            left: refused.chain(errors).unique().collect(),
            errors: unread,
            workloads: now.len(),
            admitted_before: admitted(at_first),
            admitted_after: admitted(now),
        }
    }
}

/// A grant reaches every pod of its service account, so those that it would move to another SCC are pinned to their own.
fn pins(survey: &Survey<'_>, before: &[AdmittedAs], after: &[AdmittedAs]) -> Vec<Proposal> {
    let all = survey.each_reported().zip(before.iter().zip(after));
    let moved = all.filter(|(_, (before, after))| before.scc != after.scc);
    moved
        .filter_map(|((_, position), (before, _))| Proposal::pin(&survey.judged[position], before.scc.as_ref()?))
        .collect()
}
