//! All that an input deploys, and how that is handed to the reader.

use std::{hash::BuildHasher, path::PathBuf, sync::Arc};

use clearance_manifest::{
    ReadError, RenderProgram as Program, Unrendered,
    deployed::{Anchor, OpenedInputs, Provenance, RenderOutcome, Rendered, real_path, shown},
};
use clearance_model::{
    json::{given_namespace, name, text},
    overlay_scope::OverlayScope,
    unjudged::{Gap, Shortfall, ShortfallKind},
};
use foldhash::{HashMap, HashSet, fast::FixedState};

use crate::{
    Files, Holder, Owner, Recipe, Unit, alternatives,
    failure::{FailureCause, RenderFailure},
    json::mapping_in,
    shortfalls,
    unit::lineage,
};

#[derive(Debug, Default)]
pub struct Deployment {
    /// Each after the one that it comes from.
    pub units: Vec<Unit>,
    pub(crate) owners: Vec<Arc<Owner>>,
    /// What an owner asks for, and could not even be tried.
    /// The number is a digest of the files that it names.
    pub(crate) refused: Vec<(Arc<Owner>, RenderFailure, u64)>,
    /// The files of values that a change touches, and that no unit reads.
    pub(crate) unrendered_values: Vec<PathBuf>,
    /// The files and folders that an owner renders, and that are not judged a second time alone.
    pub(crate) consumed: HashSet<PathBuf>,
}

impl Deployment {
    /// How many units no change can reach.
    pub fn spared(&self) -> usize {
        self.units.iter().filter(|unit| unit.output.is_none()).count()
    }

    /// Whether something is broken that might have named more.
    pub fn has_failure(&self) -> bool {
        let mut failures =
            self.units.iter().filter_map(Unit::failure).chain(self.refused.iter().map(|(_, failure, _)| failure));
        failures.any(|failure| failure.cause != FailureCause::Lacking)
    }

    /// The units, less those that are judged only as a part of another.
    pub fn judged(&self) -> impl Iterator<Item = &Unit> {
        self.units.iter().filter(|unit| !self.is_part(unit))
    }

    fn is_part(&self, unit: &Unit) -> bool {
        unit.owner.is_none()
            && unit.order.choice.is_none()
            && unit.path().is_some_and(|path| self.consumed.contains(path))
    }

    /// `found`, with the rendered manifests in place of all that went into them. `first` numbers its units.
    pub fn onto(&self, mut found: OpenedInputs, first: u32, disk: &Files) -> OpenedInputs {
        for (owner, failure, _) in self.refused.iter().filter(|(_, failure, _)| failure.cause == FailureCause::Aborted)
        {
            let file = owner.file.as_deref().map_or_else(|| "<stdin>".into(), shown);
            let message = format!("{} `{}`: {failure}", text(&owner.object["kind"]), name(&owner.object));
            found.errors.push(ReadError { file, line: None, message });
        }
        let mut outcomes = self.outcomes();
        for (position, file) in found.files.iter_mut().enumerate() {
            file.set_outcomes(outcomes.remove(&Holder::File(position)).unwrap_or_default());
        }
        if !self.consumed.is_empty() {
            found.files.retain(|file| !file.path().is_some_and(|path| self.consumed.contains(&real_path(path))));
        }
        let folders = std::mem::take(&mut found.folders);
        if self.units.is_empty() && found.files.is_empty() {
            found.rendered.extend(folders.iter().filter_map(|folder| lone_component(folder, disk)));
        }
        for ((position, unit), scope) in
            self.units.iter().enumerate().zip(alternatives::overlay_scopes(&self.units, first))
        {
            let is_alone = unit.owner.is_none();
            if self.is_part(unit) {
                continue;
            }
            let mut rendered = self.rendered(position, scope, disk);
            let (kind, renderer) = match unit.recipe() {
                Recipe::Chart(_) => ("Chart", Program::Helm),
                _ => ("Kustomization", Program::Kustomize),
            };
            let own = |shortfall| (kind, unit.order.label.trim_start_matches("./").into(), shortfall);
            rendered.outcomes = outcomes.remove(&Holder::Unit(position)).unwrap_or_default();
            match unit.failure() {
                Some(failure) if failure.cause == FailureCause::Aborted => {
                    rendered.error = Some(failure.gap.reason.clone())
                }
                Some(_) if !is_alone => continue,
                None if !is_alone => {}
                None => {
                    let gaps = unit.order.gaps.iter().map(|gap| shortfalls::of_gap(gap, unit));
                    rendered.shortfalls = gaps.chain(shortfalls::of_inline_values(unit)).map(own).collect();
                }
                Some(failure)
                    if failure.cause == FailureCause::Broken && unit.order.gaps.is_empty() && !is_component(unit) =>
                {
                    rendered.error = Some(failure.gap.reason.clone());
                }
                Some(failure) => {
                    let gap = match unit.order.gaps.first() {
                        _ if is_component(unit) && failure.cause == FailureCause::Broken => unused_component(),
                        Some(gap) => Gap {
                            is_partial: false,
                            reason: format!("{}; {failure}", gap.reason),
                            cure: gap.cure.clone(),
                        },
                        None => failure.gap.clone(),
                    };
                    let mut shortfall = shortfalls::of_gap(&gap, unit);
                    // The configuration says that it is deployed in this way.
                    if unit.order.choice.is_some() {
                        let is_its_own = failure.cause == FailureCause::RefusedValues && unit.order.gaps.is_empty();
                        shortfall.kind = if is_its_own { ShortfallKind::Failed } else { ShortfallKind::Unrendered };
                    }
                    rendered.shortfalls = vec![own(shortfall)];
                    let folder = Unrendered { folder: unit.path().map(shown).unwrap_or_default().into(), renderer };
                    found.folders.extend((failure.cause == FailureCause::NoProgram).then_some(folder));
                }
            }
            found.rendered.push(rendered);
        }
        found.folders.dedup();
        found.rendered.extend(shortfalls::of_values_files(&self.judged().collect::<Vec<_>>(), |file| {
            !disk.bounds.is_fetched(file)
        }));
        let values_in = |file| mapping_in(&disk.text(file).unwrap_or_default());
        found
            .rendered
            .extend(self.unrendered_values.iter().map(|file| shortfalls::of_unrendered_values(file, &values_in(file))));
        found
    }

    /// What became of each owner, by its holder.
    fn outcomes(&self) -> HashMap<Holder, Vec<RenderOutcome>> {
        let owned = self.units.iter().filter_map(|unit| Some((unit, unit.owner.as_ref()?)));
        let of_units = owned.flat_map(|(unit, owner)| {
            let told: Vec<_> = match unit.failure().filter(|failure| failure.cause != FailureCause::Aborted) {
                Some(failure) => {
                    vec![shortfalls::of_failure(
                        &self.units,
                        owner,
                        unit.order.gaps.first(),
                        failure,
                        shortfalls::inputs(unit),
                    )]
                }
                None => unit
                    .order
                    .gaps
                    .iter()
                    .map(|gap| shortfalls::of_gap(gap, unit))
                    .chain(shortfalls::of_inline_values(unit))
                    .collect(),
            };
            told.into_iter().map(move |shortfall| (owner, Some(shortfall)))
        });
        let refused = self.refused.iter().map(|(owner, failure, inputs)| {
            let is_told = failure.cause != FailureCause::Aborted;
            (owner, is_told.then(|| shortfalls::of_failure(&self.units, owner, None, failure, *inputs)))
        });
        let mut outcomes: HashMap<_, Vec<_>> = HashMap::default();
        for (owner, shortfall) in self.owners.iter().map(|owner| (owner, None)).chain(refused).chain(of_units) {
            let object = &owner.object;
            let (kind, name, namespace) =
                (text(&object["kind"]).into(), name(object).into(), given_namespace(object).map(String::from));
            outcomes.entry(owner.holder).or_default().push(RenderOutcome { kind, namespace, name, shortfall });
        }
        outcomes
    }

    fn rendered(&self, position: usize, scope: OverlayScope, disk: &Files) -> Rendered {
        let unit = &self.units[position];
        let chart = if let Recipe::Chart(release) = unit.recipe() { Some(release) } else { None };
        let own_file = |name: &str| chart.and(unit.path()).map(|path| path.join(name)).filter(|file| file.is_file());
        let of_owner = unit.owner.as_ref().and_then(|owner| {
            let object = Some((text(&owner.object["kind"]).into(), name(&owner.object).into()));
            Some(Anchor { file: owner.file.clone()?, object, keys: Vec::new() })
        });
        let outermost = || own_file("Chart.yaml").or(unit.tree.layers.last().cloned()).or(unit.path().map(Into::into));
        let above = || lineage(&self.units, position).find_map(|one| self.units[one].owner.as_ref()?.file.clone());
        let anchor =
            of_owner.or_else(|| Some(Anchor { file: outermost().or_else(above)?, object: None, keys: Vec::new() }));

        let values = own_file("values.yaml")
            .into_iter()
            .chain(chart.into_iter().flat_map(|release| release.values_files().map(Into::into)));
        // An overlay may patch a release's values, or generate a ConfigMap of them.
        let of_parent = unit.parent().filter(|_| chart.is_some()).map(|parent| self.units[parent].tree.layers.clone());
        let layers =
            values.chain(unit.tree.layers.clone()).chain(unit.owner.iter().filter_map(|owner| owner.file.clone()));
        let provenance = Provenance {
            layers: layers
                .chain(of_parent.into_iter().flatten())
                .filter(|file| !disk.bounds.is_fetched(file))
                .collect(),
            anchor,
            scope,
            namespace: unit.order.namespace.clone(),
            is_chart_without_namespace: chart.is_some() && unit.order.namespace.is_none(),
            holds_secrets: !unit.order.secrets.is_empty(),
            is_incomplete: shortfalls::has_stand_ins(&self.units, unit),
        };
        let documents = unit.output.iter().flatten().next().cloned().unwrap_or_default();
        Rendered { name: unit.name.clone(), documents, provenance, ..Rendered::default() }
    }
}

fn is_component(unit: &Unit) -> bool {
    matches!(unit.recipe(), Recipe::Kustomization(build) if build.resources.is_empty())
}

fn unused_component() -> Gap {
    Gap {
        is_partial: false,
        reason: "it is a Component that nothing uses, and it does not build alone".into(),
        cure: "use it in an overlay".into(),
    }
}

/// A Component that only patches is passed over. Where the input holds nothing else, that would read as a pass.
fn lone_component(Unrendered { folder, .. }: &Unrendered, disk: &Files) -> Option<Rendered> {
    let own = disk.kustomization_in(folder).filter(|own| own.is_component())?;
    let (label, inputs) = (folder.display().to_string(), FixedState::default().hash_one(&own.fields));
    let gap = Gap {
        is_partial: false,
        reason: "it is a Component that brings no pods of its own".into(),
        cure: "check an overlay that uses it".into(),
    };
    Some(Rendered {
        name: format!("{label} (rendered)"),
        provenance: Provenance {
            anchor: Some(Anchor { file: own.file, object: None, keys: Vec::new() }),
            ..Provenance::default()
        },
        shortfalls: vec![(
            "Kustomization",
            label.trim_start_matches("./").into(),
            Shortfall { kind: ShortfallKind::Incomplete, gap, inputs },
        )],
        ..Rendered::default()
    })
}
