//! Inputs to an in-memory cluster.

use clearance_cluster::{Cluster, Settings};
use clearance_manifest::{
    Input, ReadError, Reader, Reading, Sources, Unrendered,
    deployed::{OpenedInputs, bounds_around},
    to_yaml,
};
use clearance_model::route::SourceId;
use clearance_sources::Options;
use serde_json::Value;

use crate::{
    deployed::{Following, Inputs},
    output::mask::Mask,
};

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
    /// Charts, kustomizations and releases are rendered, as `clearance check` renders them.
    pub fn read(settings: Settings, facts: Vec<Input>, subjects: Vec<Input>) -> Self {
        let bounds = bounds_around(facts.iter().chain(&subjects).filter_map(Input::path));
        let vendor = subjects.iter().find_map(Input::path).map(clearance_sources::vendor::usual_folder);
        let options = Options {
            bounds,
            vendor,
            namespace: settings.namespace.as_deref().map(String::from),
            ..Options::default()
        };
        let opened = OpenedInputs::open(facts, subjects, &options.exclusions, &options.bounds);
        let platform = settings.openshift().is_none();
        let following = Following { release: platform && settings.kube_version.is_none(), platform };
        let inputs = Inputs::new(settings, following, opened, options);
        let reader = inputs.reader();
        inputs.load(&reader).loaded
    }

    /// Reads `inputs` as they are written, and runs no program.
    pub fn of_files(settings: Settings, facts: Vec<Input>, subjects: Vec<Input>) -> Self {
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
        Self { mask: self.mask.clone(), ..Self::new(settings, reading) }
    }

    /// Indexes what a [`Reader`] has read.
    pub fn new(settings: Settings, reading: Reading) -> Self {
        let Reading { objects, sources, first_reported, reported_objects, skipped, unrendered, errors } = reading;
        let mut cluster = Cluster::new(Settings { first_reported, ..settings }, objects);
        clearance_operators::add_workloads(&mut cluster);
        Self { cluster, sources, errors, unrendered, objects: reported_objects, skipped, mask: Mask::default() }
    }
}
