//! Two renderings that give one object: the sources of an Application, and a release's install and upgrade.

use std::sync::Arc;

use clearance_manifest::{deployed::RenderedDocument, objects_in, to_yaml};
use clearance_model::json::{given_namespace, group, name, text};
use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::unit::Unit;

type Key = [String; 4];

fn key(object: &Value, unit: &Unit) -> Key {
    let namespace = given_namespace(object).or(unit.namespace()).unwrap_or_default();
    [group(object), text(&object["kind"]), namespace, name(object)].map(String::from)
}

fn objects(unit: &Unit) -> impl Iterator<Item = (Key, Value)> {
    unit.documents().iter().flat_map(|document| objects_in(&document.text)).map(|object| (key(&object, unit), object))
}

fn retain(unit: &mut Unit, is_kept: impl Fn(&Key, &Value) -> bool) {
    let kept = unit.documents().iter().flat_map(|document| {
        let all = objects_in(&document.text);
        let own: Vec<_> = all.iter().filter(|object| is_kept(&key(object, unit), object)).collect();
        let rewritten = |object| RenderedDocument { text: to_yaml(object), written: document.written.clone() };
        if own.len() == all.len() && !own.is_empty() {
            vec![document.clone()]
        } else {
            own.into_iter().map(rewritten).collect()
        }
    });
    let kept: Arc<[_]> = kept.collect();
    unit.output.iter_mut().flatten().for_each(|documents| *documents = kept.clone());
}

/// Of one object in several sources of an Application, Argo CD applies the last.
pub(crate) fn keep_last_source(units: &mut [Unit]) {
    let mut later = HashMap::<_, HashSet<Key>>::default();
    for unit in units.iter_mut().rev() {
        let Some(application) = unit.order.application.clone() else { continue };
        let known = later.entry((unit.owner.as_ref().map(Arc::as_ptr), application)).or_default();
        retain(unit, |key, _| !known.contains(key));
        known.extend(objects(unit).map(|(key, _)| key).filter(|[.., name]| !name.is_empty()));
    }
}

/// Leaves in `upgrade` only the objects that `install` lacks, or has with another `spec`.
pub(crate) fn keep_what_upgrade_adds(upgrade: &mut Unit, install: &Unit) {
    let spec = |object: &Value| {
        let mut spec = object["spec"].clone();
        // Charts put digests of random passwords here.
        spec.pointer_mut("/template/metadata/annotations").map(Value::take);
        spec
    };
    let installed: HashMap<_, _> = objects(install).map(|(key, object)| (key, spec(&object))).collect();
    retain(upgrade, |key, object| installed.get(key) != Some(&spec(object)));
}
