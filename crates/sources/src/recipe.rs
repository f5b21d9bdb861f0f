//! The ways in which manifests are made, and all that goes into each.

use std::{
    hash::{BuildHasher, Hash, Hasher},
    path::{Path, PathBuf},
};

use clearance_manifest::{
    deployed::{RenderedDocument, WrittenIn},
    to_yaml,
};
use clearance_model::unjudged::Gap;
use foldhash::quality::FixedState;
use serde_json::Value;

use crate::{
    Build, HelmRelease, KustomizeTree, RenderContext,
    failure::RenderFailure,
    files::Files,
    helm::{Chart, Fetched},
    kustomize::Copy,
};

#[derive(Clone, Debug)]
pub enum Recipe {
    Chart(HelmRelease),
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
    copy: Option<Copy>,
    /// The bytes of each file outside a chart and that copy.
    texts: Vec<Vec<u8>>,
}

impl Recipe {
    /// The chart or the kustomization, if it is on disk.
    pub(crate) fn folder(&self) -> Option<&Path> {
        match self {
            Self::Chart(release) => release.local_chart(),
            Self::Kustomization(build) => Some(&build.folder),
            Self::Files(files) => files.first()?.parent(),
            Self::Objects(..) => None,
        }
    }

    /// The files that it reads, less those of charts.
    pub fn tree(&self, context: &RenderContext) -> KustomizeTree {
        match self {
            Self::Kustomization(build) => build.tree(context),
            Self::Files(files) => KustomizeTree::of(files, &context.files),
            Self::Chart(release) => KustomizeTree {
                files: release.values_files().map(Path::to_path_buf).collect(),
                ..KustomizeTree::default()
            },
            Self::Objects(..) => KustomizeTree::default(),
        }
    }

    /// Like [`Ingredients::digest`], for one whose ingredients are not all to be had.
    pub(crate) fn digest_of_parts(&self, tree: &KustomizeTree, root: Option<&Path>, disk: &Files) -> u64 {
        let chart = if let Self::Chart(release) = self { release.local_chart() } else { None };
        let of_chart = chart.and_then(|chart| disk.under(chart, "", |_| true).ok()).unwrap_or_default();
        let texts = tree.files.iter().chain(&of_chart).map(|file| disk.bytes(file).unwrap_or_default()).collect();
        Ingredients { recipe: self, fetched: None, copy: None, texts }.digest(root)
    }

    pub(crate) fn gather(
        &self,
        tree: &KustomizeTree,
        context: &RenderContext,
    ) -> Result<Ingredients<'_>, RenderFailure> {
        let fetched = if let Self::Chart(release) = self { Some(release.fetch(context)?) } else { None };
        let copy = if let Self::Kustomization(build) = self { Some(build.copy(context)?) } else { None };
        let texts = tree
            .files
            .iter()
            .filter(|_| copy.is_none())
            .map(|file| context.files.bytes(file).unwrap_or_default())
            .collect();
        Ok(Ingredients { recipe: self, fetched, copy, texts })
    }
}

impl Ingredients<'_> {
    /// The release and its chart, if that is what it renders.
    pub fn release(&self) -> Option<(&HelmRelease, &Fetched)> {
        if let Recipe::Chart(release) = self.recipe { Some((release, self.fetched.as_ref()?)) } else { None }
    }

    /// What the verdict on it lacks.
    pub fn gaps(&self, context: &RenderContext) -> Vec<Gap> {
        let inflated = self.copy.iter().flat_map(|copy| &copy.charts).map(|(_, one)| (&one.release, &one.fetched));
        self.release()
            .into_iter()
            .chain(inflated)
            .flat_map(|(release, fetched)| release.gaps(&fetched.chart, context))
            .collect()
    }

    /// Whether a Secret is written or generated in its files.
    pub fn has_secret(&self) -> bool {
        let mut texts = self.texts().map(String::from_utf8_lossy);
        texts.any(|text| text.contains("ecretGenerator") || crate::secrets::has_plain_secret(&text))
    }

    fn charts(&self) -> impl Iterator<Item = &Chart> {
        let inflated = self.copy.iter().flat_map(|copy| &copy.charts).map(|(_, one)| &one.fetched);
        self.fetched.iter().chain(inflated).flat_map(|fetched| fetched.chart.all()).map(|(_, chart)| chart)
    }

    fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.texts.iter().chain(self.copy.iter().flat_map(|copy| copy.texts())).map(Vec::as_slice)
    }

    fn described(&self) -> String {
        let inflated: Vec<_> = self.copy.iter().flat_map(|copy| &copy.charts).map(|(_, one)| &one.release).collect();
        format!("{:?} {inflated:?}", self.recipe)
    }

    /// The same for the same manifests, in whichever copy of the repository. `root` is where this copy starts.
    pub fn digest(&self, root: Option<&Path>) -> u64 {
        let (mut hasher, described) = (FixedState::default().build_hasher(), self.described());
        let root = root.map(|root| format!("{root:?}")).unwrap_or_default();
        described.replace(root.trim_matches('"'), "").hash(&mut hasher);
        self.texts().for_each(|text| text.hash(&mut hasher));
        self.charts().for_each(|chart| chart.files.hash(&mut hasher));
        hasher.finish()
    }

    /// Those of `words` that its files, templates or values hold.
    pub(crate) fn mentions(&self, words: &[&'static str]) -> Vec<&'static str> {
        let described = self.described();
        let of_charts =
            self.charts().flat_map(|chart| chart.templates().chain(chart.files.get("values.yaml").map(Vec::as_slice)));
        let all = self.texts().chain(of_charts).chain([described.as_bytes()]);
        let texts: Vec<_> = all.map(String::from_utf8_lossy).collect();
        words.iter().copied().filter(|word| texts.iter().any(|text| text.contains(word))).collect()
    }

    pub fn render(&self, context: &RenderContext) -> Result<Vec<RenderedDocument>, RenderFailure> {
        match (self.recipe, &self.fetched) {
            (Recipe::Chart(release), Some(fetched)) => release.render(fetched, context),
            (Recipe::Chart(_), None) => Ok(Vec::new()),
            (Recipe::Kustomization(_), _) => self.copy.as_ref().map_or(Ok(Vec::new()), |copy| copy.render(context)),
            (Recipe::Files(files), _) => {
                let document = |file: &PathBuf| {
                    Ok(RenderedDocument { text: context.files.text(file)?, written: WrittenIn::File(file.clone()) })
                };
                files.iter().map(document).collect()
            }
            (Recipe::Objects(objects, file), _) => {
                let written = file.clone().map_or(WrittenIn::Unknown, WrittenIn::File);
                Ok(objects
                    .iter()
                    .map(|object| RenderedDocument { text: to_yaml(object), written: written.clone() })
                    .collect())
            }
        }
    }
}
