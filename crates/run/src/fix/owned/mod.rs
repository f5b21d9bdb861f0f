//! Fixes rendered workloads in the files that the user owns.
//!
//! The fix is planned on the rendered manifests, carried back to values, patches and files, and rendered again. Only
//! what that rendering bears out counts as done.

mod patch;
mod proof;
mod source_editor;
mod values;
mod wanted;

use std::collections::{BTreeMap, BTreeSet};

use clearance_manifest::{
    Input,
    deployed::{real_path, shown},
};
use clearance_model::route::SourceId;
use clearance_plans::fix::Options;
use clearance_sources::{Files, Recipe};
use foldhash::HashSet;
use itertools::Itertools;
use proof::Proof;
use serde::Serialize;
use serde_json::Value;
use source_editor::SourceEditor;
use wanted::WantedChanges;

use super::{FixPlanner, Fixed, Note, Revision};
use crate::{Loaded, config::Severities, deployed::Deployed};

/// A value that turns a security context on brings more fields, and a patch may hide one in the file under it.
const MOST_ROUNDS: usize = 4;

const UNHEEDED: &str = "Helm ignores the values there: `--set` wins over them, and a subchart's default may be \
    removable only by a null in a `--values` file";

/// Where a chart's new values go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    Files,
    /// Into [`SourceFix::values`]. No file changes.
    Values,
}

/// What to fix, and how far to go.
pub struct SourceFixPlanner<'p> {
    pub deployed: &'p Deployed,
    pub severities: &'p Severities,
    pub options: Options,
    pub destination: Destination,
    /// The names of the files that cannot be changed, and why.
    pub unwritable: &'p BTreeMap<String, String>,
}

pub struct SourceFix {
    pub fixed: Fixed,
    /// By the name of the chart or release.
    pub values: BTreeMap<String, Value>,
    pub unreached: Vec<PostRenderPatches>,
}

impl From<Fixed> for SourceFix {
    fn from(fixed: Fixed) -> Self {
        Self { fixed, values: BTreeMap::new(), unreached: Vec::new() }
    }
}

/// What no value of a chart reaches, as the fields of a kustomization for a post-renderer.
#[derive(Debug, Serialize)]
pub struct PostRenderPatches {
    pub chart: String,
    pub patches: Vec<Value>,
    /// Roles, bindings and SCCs to apply beside it.
    pub grants: Vec<Value>,
}

fn rendered_names(loaded: &Loaded) -> impl Iterator<Item = &String> {
    let all = (1..).map_while(|id| loaded.sources.get(SourceId(id)));
    all.filter(|source| source.is_rendered()).map(|source| &source.name)
}

impl SourceFixPlanner<'_> {
    /// Nothing is written.
    pub fn plan(&self) -> SourceFix {
        let (mut state, mut wanted) = (None, self.plan_on(self.deployed, false));
        if self.deployed.deployment.units.is_empty() {
            return wanted.into();
        }
        let (admitted_before, mut proposed) = (wanted.admitted_before, Vec::new());
        let (mut set_aside, mut reasons) = (BTreeSet::new(), BTreeMap::new());
        let (mut rounds, mut side_effects) = (0, Vec::new());
        while rounds < MOST_ROUNDS {
            let now: &Deployed = state.as_ref().unwrap_or(self.deployed);
            let mut wanted_changes = WantedChanges::all(&wanted, now);
            wanted_changes.retain(|wanted| !set_aside.contains(&wanted.name));
            let mut editor = SourceEditor::new(now, self.destination, self.unwritable);
            editor.carry(&wanted_changes);
            reasons.append(&mut editor.refusals);
            let (valued, next) = (std::mem::take(&mut editor.valued), editor.render());
            let is_unheeded = |wanted: &&WantedChanges| {
                valued.contains(&wanted.name) && wanted.is_open_in(next.as_ref().unwrap_or(now))
            };
            let unheeded = wanted_changes.iter().filter(is_unheeded).map(|wanted| wanted.name.clone()).collect_vec();
            reasons.extend(unheeded.iter().map(|name| (name.clone(), UNHEEDED.into())));
            let Some(next) = next else { break };
            if !unheeded.is_empty() {
                set_aside.extend(unheeded);
                continue;
            }
            let proof = Proof::new(now, &next, &wanted_changes);
            if proof.harms.is_empty() {
                side_effects.extend(proof.side_effects);
                proposed.append(&mut wanted.done);
                wanted = self.plan_on(&next, false);
                (state, rounds) = (Some(next), rounds + 1);
                continue;
            }
            // Where the harm is to a unit that needed no change, any change may be the cause.
            let (guilty, others): (Vec<_>, Vec<_>) =
                wanted_changes.into_iter().map(|wanted| wanted.name).partition(|name| proof.harms.contains_key(name));
            for name in if guilty.is_empty() { others } else { guilty } {
                let harm = proof.harms.get(&name).or(proof.harms.values().next());
                reasons.extend(harm.map(|harm| (name.clone(), harm.clone())));
                set_aside.insert(name);
            }
        }
        let now = state.as_ref().unwrap_or(self.deployed);
        let mut fixed = Fixed { admitted_before, ..self.plan_on(now, true) };
        let rendered: HashSet<_> = rendered_names(&now.loaded).collect();
        let pending = wanted.done.iter().filter(|note| rendered.contains(&note.file)).collect_vec();
        let is_pending: HashSet<_> = pending.iter().copied().collect();
        let made = proposed.into_iter().filter(|note| rendered.contains(&note.file) && !is_pending.contains(note));
        fixed.done.extend(
            made.chain(side_effects).unique().sorted_by_cached_key(|note| (note.file.clone(), note.object.clone())),
        );
        fixed.left.extend(pending.into_iter().map(|note| unmade(note, reasons.get(&note.file), now)));
        fixed.left.sort_by(|one, other| (&one.file, &one.object).cmp(&(&other.file, &other.object)));
        fixed.revisions = with_revised(fixed.revisions, &now.inputs.renderer.context.files);
        let is_unreached = |wanted: &WantedChanges| is_chart(&wanted.name, now) && !reasons.contains_key(&wanted.name);
        let of_charts = WantedChanges::all(&wanted, now).into_iter().filter(is_unreached);
        let unreached = of_charts.map(|wanted| PostRenderPatches {
            patches: wanted.patches(),
            chart: wanted.name,
            grants: wanted.grants,
        });
        SourceFix { fixed, values: now.inputs.renderer.more_values.clone(), unreached: unreached.collect() }
    }

    /// With `is_final`, what is rendered stays as it is, so that what is left is what `check` would report.
    fn plan_on(&self, deployed: &Deployed, is_final: bool) -> Fixed {
        let (loaded, mut unwritable) = (&deployed.loaded, self.unwritable.clone());
        let all = (1..).map_while(|id| loaded.sources.get(SourceId(id)));
        let stays =
            all.filter(|source| if source.is_rendered() { is_final } else { self.destination == Destination::Values });
        unwritable.extend(stays.map(|source| (source.name.clone(), String::new())));
        FixPlanner { loaded, severities: self.severities, options: self.options, unwritable }.plan()
    }
}

fn is_chart(name: &str, deployed: &Deployed) -> bool {
    deployed.deployment.units.iter().any(|unit| unit.name == name && matches!(unit.recipe(), Recipe::Chart(_)))
}

fn unmade(note: &Note, reason: Option<&String>, deployed: &Deployed) -> Note {
    let text = match reason {
        Some(reason) => format!("not made, because {reason}: {}", note.text),
        None if is_chart(&note.file, deployed) => format!("no value reaches this: {}", note.text),
        None => format!("no file of yours reaches this: {}", note.text),
    };
    Note { text, ..note.clone() }
}

/// The `revisions` of plain files, which start from the texts in `files`, joined with those.
fn with_revised(revisions: Vec<Revision>, files: &Files) -> Vec<Revision> {
    let on_disk = |path: &std::path::Path| Input::Path(path.into()).text().unwrap_or_default();
    let bounds = &files.bounds;
    let mut files = files.revised.clone();
    let mut all = revisions;
    for revision in &mut all {
        if let Some(path) = revision.path.as_deref().filter(|path| files.remove(&real_path(path)).is_some()) {
            revision.before = on_disk(path);
        }
    }
    all.extend(files.into_iter().map(|(path, edited)| {
        let name = shown(&path);
        Revision {
            before: on_disk(&path),
            path: Some(name.clone().into()),
            name,
            edited,
            grants: Vec::new(),
            bounds: bounds.clone(),
        }
    }));
    all.retain(|revision| revision.before != revision.edited || !revision.grants.is_empty());
    all
}
