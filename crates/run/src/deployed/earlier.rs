//! The input as it is and as it was, rendered only where the two can differ.

use std::path::PathBuf;

use clearance_manifest::{Input, Reader, deployed::OpenedInputs};
use clearance_sources::{Checkout, Deployment, Renderer};

use super::{Deployed, Inputs};

impl Inputs {
    /// Loads the input, and what `facts` and `subjects`, the paths that it was opened from, were in `checkout`.
    pub fn load_change(mut self, checkout: &Checkout, paths: [&[PathBuf]; 2], reader: &Reader) -> [Deployed; 2] {
        let options = self.renderer.context.options.moved(checkout);
        let named =
            paths.concat().into_iter().filter_map(|path| Some((path.clone(), checkout.earlier(&path)?))).collect();
        let [facts, subjects] =
            paths.map(|paths| paths.iter().filter_map(|path| checkout.earlier(path)).map(Input::Path).collect());
        let [mut facts, mut subjects] = OpenedInputs::open(facts, subjects, &options.exclusions, &options.bounds);
        // A live cluster and standard input are the same on both sides.
        facts.files.splice(..0, self.facts.files.iter().filter(|file| file.path().is_none()).cloned());
        let [current, mut renderer] = self.renderer.with_earlier(checkout.roots(), options);
        renderer.named = named;
        [&mut facts, &mut subjects].into_iter().for_each(|found| found.rename(|path| renderer.as_named(path)));
        self.renderer = current;
        let earlier = Self { facts, subjects, renderer, ..self.clone() };

        let of_facts = [&self, &earlier].map(|side| side.renderer.render(&side.facts));
        let have_facts_changed =
            !are_same_files(&self.facts, &earlier.facts) || texts(&of_facts[0]).ne(texts(&of_facts[1]));
        let renderers = [&self, &earlier].map(Self::renderer_of_subjects);
        let sides = [(&renderers[0], &self.subjects), (&renderers[1], &earlier.subjects)];
        let [now, then] = Renderer::render_change(sides, have_facts_changed);
        [self.read(&of_facts[0], now, reader), earlier.read(&of_facts[1], then, reader)]
    }
}

fn are_same_files(now: &OpenedInputs, then: &OpenedInputs) -> bool {
    let mut pairs = now.files.iter().zip(&then.files);
    now.files.len() == then.files.len()
        && pairs.all(|(now, then)| now.path() == then.path() || now.whole_text() == then.whole_text())
}

fn texts(deployment: &Deployment) -> impl Iterator<Item = &String> {
    deployment.units.iter().flat_map(|unit| unit.documents()).map(|document| &document.text)
}
