//! Inputs to an in-memory cluster.

use clearance_engine::cluster::{Cluster, Settings};
use clearance_manifest::{Input, ReadError, Reader, Reading, Sources, Unrendered};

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
}

impl Loaded {
    /// Reads `facts`, and `subjects`, whose objects are facts too and are under review.
    pub fn read(settings: Settings, facts: Vec<Input>, subjects: Vec<Input>) -> Self {
        let reading = Reader::new(settings.default_namespace()).read(facts, subjects);
        Self::new(settings, reading)
    }

    /// Indexes what a [`Reader`] has read.
    pub fn new(settings: Settings, mut reading: Reading) -> Self {
        let annex = reading.take_annex();
        let Reading { objects, sources, first_reported, reported_objects, skipped, unrendered, errors } = reading;
        let cluster = Cluster::with_annex(Settings { first_reported, ..settings }, objects, annex);
        clearance_policy::install(&cluster);
        Self { cluster, sources, errors, unrendered, objects: reported_objects, skipped }
    }
}
