//! The ways in which manifests are made, and all that goes into each.

use std::{
    hash::{BuildHasher, Hash, Hasher},
    path::{Path, PathBuf},
};

use clearance_manifest::{
    deployed::{Document, Written, shown},
    to_yaml,
};
use foldhash::quality::FixedState;
use serde_json::Value;

use crate::{
    Build, Release, Tree, Workshop,
    helm::{Chart, Fetched},
    kustomize,
    program::Failure,
};

#[derive(Clone, Debug)]
pub enum Recipe {
    Chart(Release),
    Kustomization(Build),
    /// Files that are applied as they are.
    Files(Vec<PathBuf>),
    /// Objects that are made already, and the file in which they are written.
    Objects(Vec<Value>, Option<PathBuf>),
}

/// A recipe with everything read that it needs.
pub(crate) struct Ingredients<'r> {
    recipe: &'r Recipe,
    fetched: Option<Fetched>,
    tree: Tree,
    /// Those of `helmCharts`.
    charts: Vec<(PathBuf, Chart)>,
    /// The bytes of each file outside a chart.
    texts: Vec<Vec<u8>>,
}

impl Recipe {
    /// The files that it reads, less those of charts.
    pub fn tree(&self, workshop: &Workshop) -> Tree {
        match self {
            Self::Kustomization(build) => build.tree(workshop),
            Self::Files(files) => Tree::of(files, &workshop.files),
            Self::Chart(release) => {
                Tree { files: release.values_files().map(Path::to_path_buf).collect(), ..Tree::default() }
            }
            Self::Objects(..) => Tree::default(),
        }
    }

    pub(crate) fn gather(&self, tree: &Tree, workshop: &Workshop) -> Result<Ingredients<'_>, Failure> {
        let fetched = if let Self::Chart(release) = self { Some(release.fetch(workshop)?) } else { None };
        let charts = tree.charts.iter().map(|entry| kustomize::chart_of(entry, workshop)).collect::<Result<_, _>>()?;
        let texts = tree.files.iter().map(|file| workshop.files.bytes(file).unwrap_or_default()).collect();
        Ok(Ingredients { recipe: self, fetched, tree: tree.clone(), charts, texts })
    }
}

impl Ingredients<'_> {
    fn charts(&self) -> impl Iterator<Item = &Chart> {
        let outermost =
            self.fetched.iter().map(|fetched| &fetched.chart).chain(self.charts.iter().map(|(_, chart)| chart));
        outermost.flat_map(Chart::all).map(|(_, chart)| chart)
    }

    /// The same for the same manifests, in whichever copy of the repository. `root` is where this copy starts.
    pub fn digest(&self, root: Option<&Path>) -> u64 {
        let (mut hasher, described) = (FixedState::default().build_hasher(), format!("{:?}", self.recipe));
        let root = root.map(|root| format!("{root:?}")).unwrap_or_default();
        (described.replace(root.trim_matches('"'), ""), &self.texts).hash(&mut hasher);
        self.charts().for_each(|chart| chart.files.hash(&mut hasher));
        hasher.finish()
    }

    /// Those of `words` that its files, templates or values hold.
    pub fn mentions(&self, words: &[&'static str]) -> Vec<&'static str> {
        let described = format!("{:?}", self.recipe);
        let of_charts =
            self.charts().flat_map(|chart| chart.templates().chain(chart.files.get("values.yaml").map(Vec::as_slice)));
        let all = self.texts.iter().map(Vec::as_slice).chain(of_charts).chain([described.as_bytes()]);
        let texts: Vec<_> = all.map(String::from_utf8_lossy).collect();
        words.iter().copied().filter(|word| texts.iter().any(|text| text.contains(word))).collect()
    }

    pub fn render(&self, workshop: &Workshop) -> Result<Vec<Document>, Failure> {
        match (self.recipe, &self.fetched) {
            (Recipe::Chart(release), Some(fetched)) => release.render(fetched, workshop),
            (Recipe::Chart(_), None) => Ok(Vec::new()),
            (Recipe::Kustomization(build), _) => build.render(&self.tree, &self.charts, workshop),
            (Recipe::Files(files), _) => {
                let document = |file: &PathBuf| match workshop.files.text(file) {
                    Ok(text) => Ok(Document { text, written: Written::File(file.clone()) }),
                    Err(error) => Err(Failure::broken(format!("{}: {error}", shown(file)))),
                };
                files.iter().map(document).collect()
            }
            (Recipe::Objects(objects, file), _) => {
                let written = file.clone().map_or(Written::Unknown, Written::File);
                Ok(objects.iter().map(|object| Document { text: to_yaml(object), written: written.clone() }).collect())
            }
        }
    }
}
