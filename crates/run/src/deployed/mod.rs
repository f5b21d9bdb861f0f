//! From the files that the user names to the cluster that they deploy.

mod earlier;
mod target;

use clearance_cluster::Settings;
use clearance_manifest::{Reader, deployed::OpenedInputs};
use clearance_sources::{Deployment, Options, RenderContext, Renderer};
pub use target::Following;

use crate::{Loaded, output::mask::Mask};

/// The inputs of a run, opened and not yet rendered.
#[derive(Clone)]
pub struct Inputs {
    pub settings: Settings,
    pub following: Following,
    pub facts: OpenedInputs,
    pub subjects: OpenedInputs,
    pub renderer: Renderer,
}

/// A cluster, and how the objects under review were made.
pub struct Deployed {
    pub inputs: Inputs,
    pub deployment: Deployment,
    pub loaded: Loaded,
}

impl Deployed {
    /// The same input, with each program run anew.
    pub(crate) fn rendered_again(&self) -> Self {
        let mut inputs = self.inputs.clone();
        inputs.renderer.context = inputs.renderer.context.forgetful();
        inputs.load(&self.inputs.reader())
    }
}

impl Inputs {
    pub fn new(
        settings: Settings,
        following: Following,
        [facts, subjects]: [OpenedInputs; 2],
        options: Options,
    ) -> Self {
        let files = OpenedInputs { files: [&facts.files[..], &subjects.files].concat(), ..OpenedInputs::default() };
        let of_target = settings.clone();
        let context = RenderContext::new(options, move || target::of(files, of_target, following));
        Self { settings, following, facts, subjects, renderer: Renderer::new(context) }
    }

    /// A reader for [`Inputs::load`], which another thread can ask for its progress.
    pub fn reader(&self) -> Reader {
        Reader::new(self.settings.default_namespace())
    }

    /// Renders and reads everything.
    pub fn load(self, reader: &Reader) -> Deployed {
        let of_facts = self.renderer.render(&self.facts);
        let deployment = self.renderer_of_subjects().render(&self.subjects);
        self.read(&of_facts, deployment, reader)
    }

    /// A release may take its source and its values from the facts.
    fn renderer_of_subjects(&self) -> Renderer {
        self.renderer.beside(&self.facts)
    }

    fn read(self, of_facts: &Deployment, deployment: Deployment, reader: &Reader) -> Deployed {
        let disk = &self.renderer.context.files;
        let facts = of_facts.onto(self.facts.clone(), 0, disk);
        let subjects = deployment.onto(self.subjects.clone(), of_facts.units.len() as u32, disk);
        let mut loaded = self.following.load(self.settings.clone(), reader.read_found([facts, subjects]));
        loaded.mask = self.mask(&deployment);
        Deployed { inputs: self, deployment, loaded }
    }

    fn mask(&self, deployment: &Deployment) -> Mask {
        let files = || self.facts.files.iter().chain(&self.subjects.files);
        let paths = files().filter_map(|file| file.path()?.to_str());
        let own_units = deployment.units.iter().filter(|unit| !unit.holds_secrets());
        let texts = files().filter_map(|file| file.text());
        let texts =
            texts.chain(own_units.clone().flat_map(|unit| unit.documents()).map(|one| one.text.as_str().into()));
        let public = texts.filter(|text| !text.contains("Secret") && !text.contains("secretGenerator"));
        let names = deployment
            .units
            .iter()
            .filter(|unit| unit.parent().is_none_or(|above| !deployment.units[above].holds_secrets()));
        Mask::new(self.renderer.context.secrets(), paths.chain(names.map(|unit| unit.name.as_str())), public)
    }
}
