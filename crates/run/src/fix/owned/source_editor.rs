//! Carries the changes to rendered objects back to the files that they are rendered from.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use clearance_manifest::{
    Unsafe,
    deployed::{WrittenIn, shown},
    objects_in, rewritten,
};
use clearance_sources::{
    Files, HelmRelease, Holder, Owner, Recipe, Unit, change, change::ValueChange, overlay, values_search,
};
use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{
    Destination, patch, values,
    wanted::{RenderedEdit, WantedChanges},
};
use crate::{deployed::Deployed, fix::files::followed_by, output::mask::MARK};

/// The file beside a kustomization that holds the grants for its workloads.
const GRANTS_FILE: &str = "clearance-grants.yaml";

/// Why a change cannot be made, in words that follow "because".
type EditResult = Result<(), String>;

pub(crate) struct SourceEditor<'c> {
    deployed: &'c Deployed,
    destination: Destination,
    unwritable: &'c BTreeMap<String, String>,
    /// How many units read each file.
    readers: HashMap<&'c PathBuf, usize>,
    files: Files,
    more_values: BTreeMap<String, Value>,
    /// By the unit's name.
    pub refusals: BTreeMap<String, String>,
    /// The names of the units that got values.
    pub(crate) valued: BTreeSet<String>,
}

impl<'c> SourceEditor<'c> {
    pub fn new(deployed: &'c Deployed, destination: Destination, unwritable: &'c BTreeMap<String, String>) -> Self {
        let (renderer, deployment) = (&deployed.inputs.renderer, &deployed.deployment);
        let readers = deployment.judged().flat_map(|unit| &unit.tree.files).counts().into_iter().collect();
        let (files, more_values) = (renderer.context.files.clone(), renderer.more_values.clone());
        let (refusals, valued) = Default::default();
        Self { deployed, destination, unwritable, readers, files, more_values, refusals, valued }
    }

    /// The input with all that was carried. `None` if that is nothing.
    pub fn render(self) -> Option<Deployed> {
        let mut inputs = self.deployed.inputs.clone();
        if (&self.files.revised, &self.more_values)
            == (&inputs.renderer.context.files.revised, &inputs.renderer.more_values)
        {
            return None;
        }
        inputs.subjects.revise(|path| self.files.revised.get(path).cloned());
        (inputs.renderer.context.files, inputs.renderer.more_values) = (self.files, self.more_values);
        let reader = inputs.reader();
        let rendered = inputs.load(&reader);

        Some(rendered)
    }

    pub fn carry(&mut self, wanted_changes: &[WantedChanges]) {
        let found: Vec<_> = wanted_changes.par_iter().with_max_len(1).map(|wanted| self.search(wanted)).collect();
        for (wanted, values) in wanted_changes.iter().zip(found) {
            let name = values.as_ref().map(|_| wanted.name.clone());
            let untouched = self.files.revised.clone();
            match self.carry_one(wanted, values).inspect_err(|_| self.files.revised = untouched) {
                Ok(()) => self.valued.extend(name),
                Err(reason) => self.refusals.extend([(wanted.name.clone(), reason)]),
            }
        }
    }

    fn unit(&self, position: usize) -> &'c Unit {
        &self.deployed.deployment.units[position]
    }

    /// The values that grant a part of `wish`, if its unit is a chart.
    fn search(&self, wanted: &WantedChanges) -> Option<Value> {
        let Recipe::Chart(release) = self.unit(wanted.unit).recipe() else { return None };
        let goals = wanted.objects.iter().flat_map(|RenderedEdit { object, changes }| {
            changes.iter().map(move |change| values_search::Goal { object, change: change.clone() })
        });
        let goals = Some(goals.collect_vec()).filter(|goals| !goals.is_empty())?;
        Some(values_search::find(release, &goals, &self.deployed.inputs.renderer.context))
            .filter(|found| *found != json!({}))
    }

    fn carry_one(&mut self, wanted: &WantedChanges, values: Option<Value>) -> EditResult {
        let unit = self.unit(wanted.unit);
        match (unit.recipe(), values, self.destination) {
            (_, Some(values), Destination::Values) => {
                overlay(self.more_values.entry(unit.name.clone()).or_default(), &values)
            }
            (_, None, Destination::Values) => {}
            (Recipe::Chart(release), Some(values), _) => self.set_values(unit, release, &values)?,
            (Recipe::Chart(_), None, _) => {
                self.post_render(unit, wanted)?;
                self.grant(unit, &wanted.grants)?;
            }
            _ => {
                wanted.objects.iter().try_for_each(|one| self.alter(unit, &one.object, &one.changes))?;
                self.grant(unit, &wanted.grants)?;
            }
        }
        Ok(())
    }

    fn revise(&mut self, file: &Path, revised: impl FnOnce(&str) -> Result<String, Unsafe>) -> EditResult {
        let refusal = |reason: &dyn std::fmt::Display| format!("{} is left as it is: {reason}", shown(file));
        if self.files.bounds.is_fetched(file) {
            return Err("it is written in another repository".into());
        }
        if let Some(reason) = self.unwritable.get(&shown(file)) {
            return Err(refusal(reason));
        }
        let before = if self.files.exists(file) {
            self.files.text(file).map_err(|error| refusal(&error))?
        } else {
            String::new()
        };
        let after = revised(&before).map_err(|reason| refusal(&reason))?;
        let mask = &self.deployed.loaded.mask;
        if mask.hide(&after).matches(MARK).count() > mask.hide(&before).matches(MARK).count() {
            return Err(refusal(&"it would get the value of a Secret"));
        }
        self.files.revised.extend((after != before).then(|| (file.into(), after)));
        Ok(())
    }

    fn edit(&mut self, file: &Path, change: impl FnOnce(&mut Vec<Value>)) -> EditResult {
        self.revise(file, |text| rewritten(text, change))
    }

    fn set_values(&mut self, unit: &'c Unit, release: &HelmRelease, new: &Value) -> EditResult {
        let defaults =
            |subcharts_only| values_search::defaults(release, &self.deployed.inputs.renderer.context, subcharts_only);
        if let (Some(owner), Some(pointer)) = (&unit.owner, unit.values_at()) {
            // A null must also outweigh the layers under the owner's own, which nothing here takes out.
            let defaults = if release.values.len() > 1 { change::presence(new) } else { defaults(false) };
            let mut after = owner.object.clone();
            values::merge_into_field(change::reach(&mut after, pointer), new, &defaults)
                .map_err(|reason| format!("its values cannot be edited: {reason}"))?;
            // An Application's parameters win over its values.
            let beside = format!("{}/parameters", pointer.rsplit_once('/').unwrap_or_default().0);
            if let Some(Value::Array(parameters)) = after.pointer_mut(&beside) {
                parameters.retain(|one| !values_search::has_path(new, one["name"].as_str().unwrap_or_default()));
            }
            return self.alter_owner(owner, &after);
        }
        let own = release.local_chart().filter(|chart| chart.is_dir()).map(|chart| chart.join("values.yaml"));
        let (file, defaults) = match (release.values_files().collect_vec().as_slice(), own) {
            ([only], _) => (only.to_path_buf(), defaults(false)),
            ([.., last], _) => (last.to_path_buf(), change::presence(new)),
            ([], Some(own)) => (own, defaults(true)),
            ([], None) => return Err("the chart is a package; name a file with `--values`, or use `-o values`".into()),
        };
        self.edit(&file, |documents| values::merge_into_documents(documents, new, &defaults))
    }

    /// A HelmRelease can patch what no value reaches.
    fn post_render(&mut self, unit: &'c Unit, wanted: &WantedChanges) -> EditResult {
        let Some(owner) = unit.owner.as_ref().filter(|owner| owner.is_helm_release() && !wanted.objects.is_empty())
        else {
            return Ok(());
        };
        let mut after = owner.object.clone();
        patch::append(
            change::reach(&mut after, "/spec/postRenderers"),
            json!({"kustomize": {"patches": wanted.patches()}}),
        );
        self.alter_owner(owner, &after)
    }

    fn alter_owner(&mut self, owner: &Owner, after: &Value) -> EditResult {
        let changes = change::between(&owner.object, after);
        match (owner.holder, &owner.file) {
            (Holder::Unit(parent), _) => self.alter(self.unit(parent), &owner.object, &changes),
            (Holder::File(_), Some(file)) => self.edit_object(file, &owner.object, &changes),
            (Holder::File(_), None) => Err("its release or application is in no file".into()),
        }
    }

    /// Makes `changes` in one of the objects of `unit`.
    fn alter(&mut self, unit: &'c Unit, object: &Value, changes: &[ValueChange]) -> EditResult {
        let written = written_in(unit, object);
        let (build, folder) = match (unit.recipe(), &written) {
            (Recipe::Kustomization(build), _) => (build, &build.folder),
            (Recipe::Files(_) | Recipe::Objects(..), Some(file)) => return self.edit_object(file, object, changes),
            _ => return Err(format!("{} is made by {}", title(object), unit.name)),
        };
        let is_own = |file: &&PathBuf| file.starts_with(folder) && self.readers.get(file) == Some(&1);
        let own = unit.tree.layers.iter().rev().chain(&written).filter(is_own).cloned().collect_vec();
        let mut rest = Vec::new();
        for change in changes {
            // A field is changed where it gets the value that it has. One that is absent is added to the object itself.
            let now = change::at(object, &change.path);
            let gives_it = |file: &&PathBuf| {
                let is_source = now.is_some() || Some(*file) == written.as_ref();
                is_source
                    && self
                        .namesake(file, object)
                        .is_some_and(|found| change::at(&found, &change.path) == now && change.alters(&found))
            };
            let made =
                own.iter().find(gives_it).map(|file| self.edit_object(file, object, std::slice::from_ref(change)));
            rest.extend((made != Some(Ok(()))).then(|| change.clone()));
        }
        if rest.is_empty() {
            return Ok(());
        }
        let first = written.and_then(|file| self.namesake(&file, object));
        let outermost = build.outermost(&self.deployed.inputs.renderer.context);
        let entry = patch::entry(object, target(object, first.as_ref(), &outermost), &rest);
        match (self.kustomization_of(unit, folder), &unit.owner) {
            (Some(file), _) => self.edit(&file, |documents| append_to(documents, "patches", entry)),
            (None, Some(owner)) => {
                let mut after = owner.object.clone();
                patch::append(
                    change::reach(&mut after, unit.patches_at().ok_or("no file of yours can patch it")?),
                    entry,
                );
                self.alter_owner(owner, &after)
            }
            (None, None) => Err("other overlays share its kustomization".into()),
        }
    }

    /// The kustomization in `folder`, if no other unit builds on it.
    fn kustomization_of(&self, unit: &Unit, folder: &Path) -> Option<PathBuf> {
        let own = unit.tree.kustomizations.iter().find(|file| file.parent() == Some(folder));
        own.filter(|file| self.readers.get(file) == Some(&1)).cloned()
    }

    fn namesake(&self, file: &Path, object: &Value) -> Option<Value> {
        let mut documents = objects_in(&self.files.text(file).ok()?);
        namesake(&mut documents, object).map(Value::take)
    }

    fn edit_object(&mut self, file: &Path, object: &Value, changes: &[ValueChange]) -> EditResult {
        self.edit(file, |documents| {
            if let Some(found) = namesake(documents, object) {
                changes.iter().for_each(|change| _ = change.make(found));
            }
        })
    }

    /// Puts new objects where they are applied with the workloads of `unit`.
    fn grant(&mut self, unit: &'c Unit, grants: &[Value]) -> EditResult {
        if grants.is_empty() {
            return Ok(());
        }
        let file = match (unit.recipe(), &unit.owner) {
            (Recipe::Kustomization(build), _) if self.kustomization_of(unit, &build.folder).is_some() => {
                let own = self.kustomization_of(unit, &build.folder).unwrap_or_default();
                self.edit(&own, |documents| append_to(documents, "resources", json!(GRANTS_FILE)))?;
                build.folder.join(GRANTS_FILE)
            }
            (Recipe::Objects(_, Some(file)), Some(owner)) => {
                let mut after = owner.object.clone();
                grants.iter().for_each(|grant| patch::append(&mut after["objects"], grant.clone()));
                return self.edit_object(file, &owner.object, &change::between(&owner.object, &after));
            }
            (Recipe::Files(files), _) => {
                files.iter().rfind(|file| is_yaml(file)).ok_or("its folder has no YAML file")?.clone()
            }
            (_, Some(owner)) => match (owner.holder, &owner.file) {
                (Holder::Unit(parent), _) => return self.grant(self.unit(parent), grants),
                (Holder::File(_), file) => file.clone().filter(|file| is_yaml(file)).ok_or("it is in no YAML file")?,
            },
            (_, None) => return Ok(()),
        };
        self.revise(&file, |text| {
            let known = objects_in(text);
            Ok(followed_by(text, &grants.iter().filter(|grant| !known.contains(grant)).collect_vec(), false))
        })
    }
}

/// A patch runs after the bases of its kustomization have named `object`, and before the `outermost` fields do.
fn target(object: &Value, written: Option<&Value>, outermost: &Value) -> Value {
    let word = |key: &str| outermost[key].as_str().unwrap_or_default();
    let stem = name(object).strip_prefix(word("namePrefix")).and_then(|rest| rest.strip_suffix(word("nameSuffix")));
    // Flux fills in variables later still, and a patch also finds an object by its first name.
    let has_variable =
        |key: &str| written.and_then(|one| one["metadata"][key].as_str()).filter(|text| text.contains("${"));
    let namespace = object["metadata"]["namespace"]
        .as_str()
        .filter(|_| word("namespace").is_empty() && has_variable("namespace").is_none());
    patch::target(&object["kind"], namespace, has_variable("name").or(stem).unwrap_or(name(object)))
}

fn is_yaml(file: &Path) -> bool {
    file.extension().is_some_and(|end| end == "yaml" || end == "yml")
}

fn append_to(documents: &mut [Value], key: &str, item: Value) {
    documents
        .iter_mut()
        .find(|one| one.is_object())
        .into_iter()
        .for_each(|own| patch::append(&mut own[key], item.clone()));
}

fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

fn title(object: &Value) -> String {
    format!("{} `{}`", object["kind"].as_str().unwrap_or_default(), name(object))
}

/// The file in which a rendered object of `unit` is written.
fn written_in(unit: &Unit, object: &Value) -> Option<PathBuf> {
    let mut candidates = unit.documents().iter().filter(|document| document.text.contains(name(object)));
    let document = candidates.find(|document| objects_in(&document.text).contains(object))?;
    if let WrittenIn::File(file) = &document.written { Some(file.clone()) } else { None }
}

/// The written object that `object` is rendered from. Renderers add to names, and fill in variables.
fn namesake<'d>(documents: &'d mut [Value], object: &Value) -> Option<&'d mut Value> {
    let all = documents.iter_mut().flat_map(|document| {
        let holder =
            ["items", "objects"].into_iter().find(|key| document["kind"] != object["kind"] && document[key].is_array());
        match holder {
            Some(key) => document[key].as_array_mut().into_iter().flatten().collect(),
            None => vec![document],
        }
    });
    let likeness = |written: &Value| {
        let mut parts = name(written).split("${").map(|part| part.rsplit('}').next().unwrap_or_default());
        let length = parts.try_fold(0, |length, part| name(object).contains(part).then_some(length + part.len()))?;
        Some((length, written["metadata"]["namespace"] == object["metadata"]["namespace"]))
    };
    let of_kind = all.filter(|written| written["kind"] == object["kind"]);
    of_kind
        .filter_map(|written| Some((likeness(written)?, written)))
        .max_by_key(|(likeness, _)| *likeness)
        .map(|(_, written)| written)
}
