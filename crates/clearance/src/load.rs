//! Inputs to an in-memory cluster.

use clearance_engine::{
    cluster::{Cluster, Settings},
    route::SourceId,
};
use clearance_manifest::{Input, ReadError, Reader, Reading, Sources, Unrendered};
use serde_json::Value;

use crate::{manifest::to_yaml, output::mask::Mask};

/// A cluster, and the inputs that it was read from.
#[derive(Debug)]
pub struct Loaded {
    pub cluster: Cluster,
    pub sources: Sources,
    /// What could not be read. The rest of the input is in the cluster all the same.
    pub errors: Vec<ReadError>,
    pub unrendered: Vec<Unrendered>,
    /// How many Kubernetes objects are under review.
    pub objects: usize,
    /// How many documents in directories were no Kubernetes objects.
    pub skipped: usize,
    /// Hides the values of the Secrets that went into a rendering.
    pub mask: Mask,
}

impl Loaded {
    /// Reads `facts`, and `subjects`, whose objects are facts too and are under review.
    pub fn read(settings: Settings, facts: Vec<Input>, subjects: Vec<Input>) -> Self {
        let reading = Reader::new(settings.default_namespace()).read(facts, subjects);
        Self::new(settings, reading)
    }

    /// The same input, with the texts that `revised` gives, and with `objects` in one more source under review.
    pub fn changed<'v>(
        &self,
        revised: impl Fn(SourceId) -> Option<String> + Sync,
        objects: impl IntoIterator<Item = &'v Value>,
    ) -> Self {
        let settings = self.cluster.settings.clone();
        let bytes = objects.into_iter().map(|object| format!("---\n{}", to_yaml(object))).collect::<String>().into();
        let added = vec![Input::Bytes { name: "the new grants".into(), bytes }];
        let reading =
            Reader::new(settings.default_namespace()).reread(&self.sources, settings.first_reported, revised, added);
        let loaded = Self { mask: self.mask.clone(), ..Self::new(settings, reading) };
        loaded.cluster.take_nodes_from(&self.cluster);
        loaded
    }

    /// Indexes what a [`Reader`] has read.
    pub fn new(settings: Settings, mut reading: Reading) -> Self {
        let annex = reading.take_annex();
        let Reading { objects, sources, first_reported, reported_objects, skipped, unrendered, errors } = reading;
        let cluster = Cluster::with_annex(Settings { first_reported, ..settings }, objects, annex);
        clearance_policy::install(&cluster);
        Self { cluster, sources, errors, unrendered, objects: reported_objects, skipped, mask: Mask::default() }
    }
}
