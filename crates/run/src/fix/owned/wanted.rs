//! What a fix wants of one chart, overlay or release.

use clearance_manifest::objects_in;
use clearance_sources::{change, change::ValueChange};
use foldhash::HashMap;
use serde_json::Value;

use super::patch;
use crate::{deployed::Deployed, fix::Fixed};

/// An object as it is rendered, and how it should differ.
pub(crate) struct RenderedEdit {
    pub object: Value,
    pub changes: Vec<ValueChange>,
}

pub(crate) struct WantedChanges {
    /// The unit's position and name.
    pub unit: usize,
    pub name: String,
    pub objects: Vec<RenderedEdit>,
    pub grants: Vec<Value>,
}

impl WantedChanges {
    /// Those of `fixed`, which was planned on `deployed`.
    pub fn all(fixed: &Fixed, deployed: &Deployed) -> Vec<Self> {
        let units: HashMap<_, _> =
            deployed.deployment.units.iter().enumerate().map(|(at, unit)| (&unit.name, at)).collect();
        let of_rendered = fixed.revisions.iter().filter(|revision| revision.path.is_none()).filter_map(|revision| {
            let unit = *units.get(&revision.name)?;
            let pairs = objects_in(&revision.before).into_iter().zip(objects_in(&revision.edited));
            let objects =
                pairs.map(|(object, after)| RenderedEdit { changes: change::between(&object, &after), object });
            let objects = objects.filter(|altered| !altered.changes.is_empty()).collect();
            Some(Self { unit, name: revision.name.clone(), objects, grants: revision.grants.clone() })
        });
        of_rendered.collect()
    }

    /// Whether `deployed` still renders each of its objects as it was.
    pub(crate) fn is_open_in(&self, deployed: &Deployed) -> bool {
        let own = deployed.deployment.units.iter().filter(|unit| unit.name == self.name);
        let with_pods = own.flat_map(|unit| unit.documents()).filter(|one| one.text.contains("containers"));
        let rendered: Vec<_> = with_pods.flat_map(|document| objects_in(&document.text)).collect();
        self.objects.iter().all(|one| rendered.contains(&one.object))
    }

    /// The changes as entries of a kustomization's `patches`.
    pub fn patches(&self) -> Vec<Value> {
        self.objects
            .iter()
            .map(|one| {
                patch::entry(
                    &one.object,
                    patch::target(
                        &one.object["kind"],
                        None,
                        one.object["metadata"]["name"].as_str().unwrap_or_default(),
                    ),
                    &one.changes,
                )
            })
            .collect()
    }
}
