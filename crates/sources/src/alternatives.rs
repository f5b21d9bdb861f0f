//! Which units are never in one cluster together.
//!
//! Two overlays of one base are two answers to one question, and so are two releases of one name. Two folders that hold
//! Kustomizations or Applications of one name stand for two clusters. A unit has the answers of all that it comes from.

use std::{collections::BTreeMap, path::PathBuf};

use clearance_model::{json::name, overlay_scope::OverlayScope};
use foldhash::HashMap;
use itertools::Itertools;

use crate::{
    Holder, Owner, Recipe, Unit, shortfalls,
    unit::{Deployer, lineage},
};

#[derive(Clone, PartialEq, Eq, Hash)]
enum Question {
    Base(PathBuf),
    /// A kind, a namespace and a name.
    Named(String, Option<String>, String),
    /// Which environment, or which cluster.
    Choice(&'static str),
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Answer {
    Unit(usize),
    Folder(Option<PathBuf>),
    Chosen(&'static str, String),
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
        Recipe::Chart(release) if unit.owner.is_some() && !release.is_upgrade => {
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
    let chosen = |unit: &Unit| unit.order.choice.clone().map(|(question, answer)| Answer::Chosen(question, answer));
    for unit in units {
        asked
            .extend(chosen(unit).zip(unit.order.choice.as_ref().map(|(question, _)| vec![Question::Choice(question)])));
    }
    let all =
        asked.iter().flat_map(|(answer, questions)| questions.iter().unique().map(move |question| (question, answer)));
    let disputed =
        all.into_group_map().into_iter().filter(|(_, answers)| answers.len() > 1).map(|(question, _)| question);
    let questions: HashMap<_, _> = disputed.zip(first..).collect();
    let answers: HashMap<_, _> = asked.keys().zip(first..).collect();
    let lacks_bootstrap = units.iter().any(shortfalls::lacks_bootstrap_values);
    let scope = |position: usize| {
        // An upgrade is in the cluster of its install.
        let descent = lineage(units, units[position].order.upgrades.unwrap_or(position)).collect_vec();
        let folder = descent.last().and_then(|outermost| units[*outermost].owner.as_deref()).map(holder_of);
        let mut choices = BTreeMap::new();
        // Of two that answer one question, the outer counts.
        for answer in
            descent.iter().flat_map(|at| [Some(Answer::Unit(*at)), chosen(&units[*at])]).flatten().chain(folder)
        {
            let own = asked.get(&answer).into_iter().flatten().filter_map(|question| questions.get(question));
            choices.extend(own.map(|question| (*question, answers[&answer])));
        }
        OverlayScope {
            install: units[position].order.install,
            has_stand_ins: shortfalls::has_stand_ins(units, &units[position]),
            may_get_values: lacks_bootstrap && units[position].has_only_defaults(),
            is_unnamed: matches!(units[position].recipe(), Recipe::Chart(release) if release.name.is_none()),
            lineage: descent.into_iter().map(|at| first + at as u32).collect(),
            choices: choices.into_iter().collect(),
        }
    };
    (0..units.len()).map(scope).collect()
}
