//! Compares the whole rendering before a fix with the whole rendering after it.

use std::{cell::OnceCell, collections::BTreeMap};

use clearance_admission::stages::validation;
use clearance_manifest::{is_test_hook, objects_in};
use clearance_model::ObjectName;
use clearance_rules::survey::Survey;
use clearance_sources::{
    Recipe, Unit, change,
    change::{ValueChange, ValueStep},
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use serde_json::Value;

use super::wanted::WantedChanges;
use crate::{Loaded, deployed::Deployed, fix::Note};

/// How many fields a note names.
const NAMED: usize = 4;
/// These kinds carry the values and patches of a fix to the units that they deploy.
const CARRIERS: [&str; 5] = ["HelmRelease", "Kustomization", "Application", "ApplicationSet", "Template"];

#[derive(Default)]
pub(crate) struct Proof {
    /// By the name of a source, why the fix may not be made, in words that follow "because".
    pub harms: BTreeMap<String, String>,
    /// What else the new values of a chart change.
    pub(crate) side_effects: Vec<Note>,
}

/// Kind, namespace and name.
type Key = [String; 3];

fn key(object: &Value) -> Key {
    [&object["kind"], &object["metadata"]["namespace"], &object["metadata"]["name"]]
        .map(|part| part.as_str().unwrap_or_default().into())
}

fn objects(unit: &Unit) -> BTreeMap<Key, Value> {
    unit.documents()
        .iter()
        .flat_map(|document| objects_in(&document.text))
        .map(|object| (key(&object), object))
        .collect()
}

fn unit<'d>(deployed: &'d Deployed, name: &str) -> Option<&'d Unit> {
    deployed.deployment.units.iter().find(|unit| unit.name == name)
}

fn field(path: &[ValueStep]) -> String {
    let steps = path.iter().map(|step| match step {
        ValueStep::Key(key) => format!(".{key}"),
        ValueStep::Item(index, _) => format!("[{index}]"),
    });
    steps.collect::<String>().trim_start_matches('.').into()
}

fn is_empty_mapping(value: Option<&Value>) -> bool {
    value.is_none_or(|value| value.is_null() || value.as_object().is_some_and(|fields| fields.is_empty()))
}

/// For each source, how many workloads are admitted, how many it has, and how many are invalid.
fn tally(loaded: &Loaded) -> HashMap<&str, [usize; 3]> {
    let (survey, mut counts) = (Survey::new(&loaded.cluster, None), HashMap::<_, [usize; 3]>::default());
    for judged in survey.reported() {
        let trace = &judged.trace;
        let [admitted, all, invalid] = counts.entry(loaded.sources.name(judged.workload.origin.source)).or_default();
        *admitted += usize::from(trace.admitted() == Some(true));
        *all += 1;
        *invalid += usize::from(trace.refusals().any(|(stage, _)| stage == validation::NAME));
    }
    counts
}

impl Proof {
    pub fn new(before: &Deployed, after: &Deployed, wanted_changes: &[WantedChanges]) -> Self {
        let mut proof = Self::default();
        // A chart may make up a password or a time on each rendering.
        let again = OnceCell::new();
        let render_again = || again.get_or_init(|| before.rendered_again());
        for old in before.deployment.judged() {
            let wanted = wanted_changes.iter().find(|wanted| wanted.name == old.name);
            let harm = match unit(after, &old.name) {
                None => Some(format!("{} would no longer be deployed", old.name)),
                Some(new) if new.failure().is_some() && old.failure().is_none() => {
                    new.failure().map(|why| format!("with it, {why}"))
                }
                Some(new) => {
                    proof.compare([old, new], wanted, wanted_changes, || unit(render_again(), &old.name).map(objects))
                }
            };
            proof.harms.extend(harm.map(|harm| (old.name.clone(), harm)));
        }
        let new = tally(&after.loaded);
        for (name, [admitted, all, invalid]) in tally(&before.loaded) {
            let harm = match new.get(name).copied().unwrap_or_default() {
                [_, _, now] if now > invalid => "it would make a pod invalid",
                [now, others, _] if now < admitted || others < all => "it would get another workload refused",
                _ => continue,
            };
            proof.harms.entry(name.into()).or_insert(harm.into());
        }
        for error in
            after.loaded.errors.iter().filter(|error| !before.loaded.errors.iter().any(|old| old.file == error.file))
        {
            proof.harms.entry(error.file.clone()).or_insert(format!("with it, {}", error.message));
        }
        proof
    }

    /// Returns the first difference that nobody asked for and that may do harm.
    fn compare(
        &mut self,
        [old, new]: [&Unit; 2],
        own: Option<&WantedChanges>,
        all_wanted: &[WantedChanges],
        again: impl Fn() -> Option<BTreeMap<Key, Value>>,
    ) -> Option<String> {
        if old.documents().iter().map(|one| &one.text).eq(new.documents().iter().map(|one| &one.text)) {
            return None;
        }
        let (before, after, again) = (objects(old), objects(new), std::cell::LazyCell::new(again));
        let is_chart = matches!(old.recipe(), Recipe::Chart(_));
        let wanted: HashMap<_, _> =
            own.iter().flat_map(|own| &own.objects).map(|one| (key(&one.object), &one.changes)).collect();
        for (name @ [kind, _, short], object) in
            before.iter().filter(|([kind, ..], _)| !CARRIERS.contains(&kind.as_str()))
        {
            let twin = || again.as_ref().filter(|_| is_chart).map_or(Some(object), |again| again.get(name));
            let Some(now) = after.get(name) else {
                // Kustomize names a generated ConfigMap after its content, which may be a chart's values.
                let is_renamed = kind == "ConfigMap" && !is_chart;
                if is_renamed || twin().is_none() {
                    continue;
                }
                return Some(format!("it would remove {kind} `{short}`"));
            };
            let asked = wanted.get(name).map_or(&[][..], |changes| changes);
            let mut others = change::between(object, now);
            others.retain(|one| {
                let is_asked = asked.iter().any(|wished| one.path.starts_with(&wished.path) && wished.is_made_in(now));
                let stays_empty =
                    is_empty_mapping(change::at(object, &one.path)) && is_empty_mapping(one.value.as_ref());
                !is_asked && !stays_empty
            });
            others.retain(|one| {
                !is_chart || twin().is_some_and(|twin| change::at(twin, &one.path) == change::at(object, &one.path))
            });
            let takes_away = |one: &&ValueChange| {
                let is_of_security = one.path.contains(&ValueStep::Key("securityContext".into()));
                asked.is_empty() && is_of_security && change::at(object, &one.path).is_some() && !is_test_hook(object)
            };
            let is_harm =
                |one: &&ValueChange| if is_chart { own.is_none() || takes_away(one) } else { kind != "ConfigMap" };
            if let Some(harm) = others.iter().find(is_harm) {
                return Some(format!("it would also change `{}` of {kind} `{short}`", field(&harm.path)));
            }
            self.tell(old, object, &others);
        }
        let grants: HashSet<_> =
            all_wanted.iter().flat_map(|wanted| &wanted.grants).map(|grant| grant["kind"].as_str()).collect();
        let added = after
            .iter()
            .filter(|(name, object)| !before.contains_key(*name) && !grants.contains(&object["kind"].as_str()));
        for (_, object) in
            added.filter(|_| is_chart && again.as_ref().is_none_or(|again| again.keys().eq(before.keys())))
        {
            self.side_effects.push(note(old, object, "the new values also add this object".into()));
        }
        None
    }

    fn tell(&mut self, unit: &Unit, object: &Value, changes: &[ValueChange]) {
        if !changes.is_empty() {
            let fields = changes.iter().take(NAMED).map(|one| format!("`{}`", field(&one.path))).join(", ");
            let more =
                changes.len().checked_sub(NAMED).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
            self.side_effects.push(note(
                unit,
                object,
                format!("the new values also change {fields}{}", more.unwrap_or_default()),
            ));
        }
    }
}

fn note(unit: &Unit, object: &Value, text: String) -> Note {
    let [kind, namespace, name] = key(object);
    let namespace = Some(namespace.as_str()).filter(|own| !own.is_empty()).or(unit.namespace()).unwrap_or("default");
    let object = ObjectName { kind: kind.leak(), namespace: namespace.into(), name: name.into() };
    Note { object, file: unit.name.clone(), text, risk: None }
}
