//! All that one build reads, held in memory until it is rendered.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use clearance_manifest::{
    deployed::{RenderedDocument, WrittenIn, real_path},
    to_yaml,
};
use foldhash::HashMap;
use serde_json::json;

use super::charts::Inflation;
use crate::{RenderContext, failure::RenderFailure, kustomizer, scratch::Scratch};

/// The folder under which the repository's files keep their absolute paths.
pub(super) const MIRROR: &str = "copy";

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
        let (scratch, mut templates) = (Scratch::new()?, HashMap::default());
        for (name, bytes) in &self.files {
            scratch.write(name, bytes)?;
        }
        for (home, inflation) in &self.charts {
            let mut names = Vec::new();
            for RenderedDocument { text, written } in inflation.render(context)? {
                let name = names.push_mut(format!("{}.yaml", names.len()));
                templates.insert(scratch.write(home.join(name), text.as_bytes())?, written);
            }
            scratch.write(home.join("kustomization.yaml"), to_yaml(&json!({"resources": names})).as_bytes())?;
        }
        let written = |way: &str| {
            let path = real_path(&scratch.path().join(folder).join(way));
            let original = path.strip_prefix(scratch.path()).ok().and_then(|name| self.originals.get(name));
            original
                .cloned()
                .map(WrittenIn::File)
                .or_else(|| templates.get(&path).cloned())
                .unwrap_or(WrittenIn::Unknown)
        };
        kustomizer::build(&scratch, folder, self.is_unrestricted, context, written).map_err(|mut failure| {
            let mirror = scratch.path().join(MIRROR).display().to_string();
            failure.gap.reason = innermost(&failure.gap.reason).replace(&mirror, "");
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
