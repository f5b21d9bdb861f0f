//! All that one build reads, held in memory until it is rendered.

use std::{
    borrow::Cow,
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use clearance_manifest::{
    deployed::{RenderedDocument, WrittenIn},
    to_yaml,
};
use foldhash::HashMap;
use serde_json::json;

use super::charts::Inflation;
use crate::{RenderContext, failure::RenderFailure, kustomizer};

/// The folder under which the repository's files keep their absolute paths.
pub(super) const MIRROR: &str = "clearance-copy";

/// Its paths are relative.
#[derive(Default)]
pub(crate) struct Copy {
    pub(super) files: BTreeMap<PathBuf, Vec<u8>>,
    /// The file of the repository that each stands for.
    pub(super) originals: HashMap<PathBuf, PathBuf>,
    /// Each chart, with the folder that gets its manifests.
    pub charts: Vec<(PathBuf, Inflation)>,
    /// The folder to build.
    pub(super) top: PathBuf,
    pub(super) is_unrestricted: bool,
}

impl Copy {
    /// The same in any checkout, so without the outermost kustomization, which names absolute paths.
    pub fn texts(&self) -> impl Iterator<Item = &Vec<u8>> {
        self.files.iter().filter(|(name, _)| **name != self.top.join("kustomization.yaml")).map(|(_, bytes)| bytes)
    }

    pub fn render(&self, context: &RenderContext) -> Result<Vec<RenderedDocument>, RenderFailure> {
        self.build(&self.top, context)
    }

    pub(super) fn build(&self, folder: &Path, context: &RenderContext) -> Result<Vec<RenderedDocument>, RenderFailure> {
        let mut files: Vec<_> = self.files.iter().map(|(name, bytes)| (name.clone(), Cow::from(bytes))).collect();
        let mut templates = HashMap::default();
        for (home, inflation) in &self.charts {
            let mut names = Vec::new();
            for RenderedDocument { text, written } in inflation.render(context)? {
                let path = home.join(names.push_mut(format!("{}.yaml", names.len())));
                files.push((path.clone(), text.into_bytes().into()));
                templates.insert(path, written);
            }
            files.push((home.join("kustomization.yaml"), to_yaml(&json!({"resources": names})).into_bytes().into()));
        }
        let written = |way: &str| {
            let mut path = folder.to_path_buf();
            way.split('/')
                .filter(|part| *part != ".")
                .for_each(|part| if part == ".." { _ = path.pop() } else { path.push(part) });
            let original = self.originals.get(&path).cloned().map(WrittenIn::File);
            original.or_else(|| templates.get(&path).cloned()).unwrap_or(WrittenIn::Unknown)
        };
        kustomizer::build(&files, folder, self.is_unrestricted, context, written).map_err(|mut failure| {
            let root = format!("{}/", std::env::current_dir().unwrap_or_default().display());
            let reason =
                innermost(&failure.gap.reason).replace(&format!("../{MIRROR}"), "").replace(&format!("/{MIRROR}"), "");
            failure.gap.reason = if root.len() > 2 { reason.replace(&root, "") } else { reason };
            failure
        })
    }
}

/// Kustomize says at each level that the one below is neither a file nor a folder.
fn innermost(said: &str) -> String {
    let last = ["recursed accumulation of path", "accumulating components:", "couldn't make target for path"]
        .iter()
        .filter_map(|words| said.rfind(words))
        .max();
    match (said.split_once("could not render it: "), last) {
        (Some((program, _)), Some(last)) => format!("{program}could not render it: {}", &said[last..]),
        _ => said.into(),
    }
}
