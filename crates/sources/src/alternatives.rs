//! Which units are never in one cluster together.
//!
//! Two overlays of one base are two answers to one question, and so are two releases of one name. Two folders that hold
//! Kustomizations or Applications of one name stand for two clusters. A unit has the answers of all that it comes from.

use std::{collections::BTreeMap, path::PathBuf};

use clearance_model::{json::name, overlay_scope::OverlayScope};
use foldhash::HashMap;
use itertools::Itertools;

use crate::{
    Holder, Owner, Recipe, Unit,
    unit::{Deployer, lineage},
};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Question {
    Base(PathBuf),
    /// A kind, a namespace and a name.
    Named(String, Option<String>, String),
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Answer {
    Unit(usize),
    Folder(Option<PathBuf>),
}

fn holder_of(owner: &Owner) -> Answer {
    match owner.holder {
        Holder::Unit(position) => Answer::Unit(position),
        Holder::File(_) => Answer::Folder(owner.file.as_ref().and_then(|file| file.parent()).map(Into::into)),
    }
}

fn own_questions(unit: &Unit) -> Vec<Question> {
    // The parts of one cluster often share a Namespace or a source, and are no alternatives for that.
    let deploys = |file: &&PathBuf| {
        unit.owner.is_none()
            || std::fs::read_to_string(file)
                .is_ok_and(|text| text.contains("containers") || text.contains("kind: HelmRelease"))
    };
    let bases = unit.tree.bases.iter().filter(deploys).cloned().map(Question::Base);
    let release = match unit.recipe() {
        Recipe::Chart(release) if unit.owner.is_some() => {
            release.name.clone().map(|name| Question::Named("release".into(), Some(release.namespace.clone()), name))
        }
        _ => None,
    };
    bases.chain(release).collect()
}

/// The standing of each unit. Its numbers start at `first`, so that those of two inputs do not meet.
pub(crate) fn overlay_scopes(units: &[Unit], first: u32) -> Vec<OverlayScope> {
    let mut asked: HashMap<Answer, Vec<Question>> =
        (0..units.len()).map(|at| (Answer::Unit(at), own_questions(&units[at]))).collect();
    let owners = units.iter().filter_map(|unit| unit.owner.as_deref());
    for owner in owners.filter(|owner| !matches!(owner.deployer, Deployer::Template | Deployer::HelmRelease)) {
        let question =
            Question::Named(format!("{:?}", owner.deployer), owner.namespace.clone(), name(&owner.object).into());
        asked.entry(holder_of(owner)).or_default().push(question);
    }
    let all =
        asked.iter().flat_map(|(answer, questions)| questions.iter().unique().map(move |question| (question, answer)));
    let disputed =
        all.into_group_map().into_iter().filter(|(_, answers)| answers.len() > 1).map(|(question, _)| question);
    let questions: HashMap<_, _> = disputed.zip(first..).collect();
    let answers: HashMap<_, _> = asked.keys().zip(first..).collect();
    let scope = |position: usize| {
        let descent = lineage(units, position).collect_vec();
        let folder = descent.last().and_then(|outermost| units[*outermost].owner.as_deref()).map(holder_of);
        let mut choices = BTreeMap::new();
        // Of two that answer one question, the outer counts.
        for answer in descent.iter().copied().map(Answer::Unit).chain(folder) {
            let own = asked.get(&answer).into_iter().flatten().filter_map(|question| questions.get(question));
            choices.extend(own.map(|question| (*question, answers[&answer])));
        }
        OverlayScope {
            install: units[position].order.install,
            lineage: descent.into_iter().map(|at| first + at as u32).collect(),
            choices: choices.into_iter().collect(),
        }
    };
    (0..units.len()).map(scope).collect()
}
