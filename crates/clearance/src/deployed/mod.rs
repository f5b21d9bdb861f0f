//! From the files that the user names to the cluster that they deploy.

mod earlier;
mod target;

use clearance_engine::cluster::Settings;
use clearance_manifest::{Reader, deployed::Found};
use clearance_sources::{Deployment, Options, Renderer, Workshop};
pub use target::Following;

use crate::Loaded;

/// The inputs of a run, opened and not yet rendered.
#[derive(Clone)]
pub struct Inputs {
    pub settings: Settings,
    pub following: Following,
    pub facts: Found,
    pub subjects: Found,
    pub renderer: Renderer,
}

/// A cluster, and how the objects under review were made.
pub struct Deployed {
    pub inputs: Inputs,
    pub deployment: Deployment,
    pub loaded: Loaded,
}

impl Inputs {
    pub fn new(settings: Settings, following: Following, [facts, subjects]: [Found; 2], options: Options) -> Self {
        let files = Found { files: [&facts.files[..], &subjects.files].concat(), ..Found::default() };
        let of_target = settings.clone();
        let workshop = Workshop::new(options, move || target::of(files, of_target, following));
        Self { settings, following, facts, subjects, renderer: Renderer::new(workshop) }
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
        let facts = of_facts.onto(self.facts.clone(), 0);
        let subjects = deployment.onto(self.subjects.clone(), of_facts.units.len() as u32);
        let loaded = self.following.load(self.settings.clone(), reader.read_found([facts, subjects]));
        Deployed { inputs: self, deployment, loaded }
    }
}
