//! The files that an Application's `valueFiles` and `fileParameters` name.

use std::path::{Path, PathBuf};

use clearance_model::json::{items, text};
use globset::GlobBuilder;
use itertools::Itertools;

use super::build_environment::BuildEnvironment;
use crate::{
    context::RenderContext, failure::RenderFailure, files, helm::Values, json::scalar, repository::Repository,
};

pub(super) struct ValuesFiles<'a> {
    pub environment: BuildEnvironment<'a>,
    pub repository: &'a Repository,
    pub context: &'a RenderContext,
    /// The root of the source's repository. `None` for a remote chart.
    pub root: Option<&'a Path>,
}

impl ValuesFiles<'_> {
    /// A file that is named by itself keeps its place, though a pattern fits it too.
    pub fn layers(&self, names: &[&str], may_lack: bool) -> Result<Vec<Values>, RenderFailure> {
        let found: Vec<_> = names
            .iter()
            .map(|name| Ok::<_, RenderFailure>((is_pattern(name), self.find(name, may_lack)?)))
            .try_collect()?;
        let path = |layer: &Values| if let Values::File(path) = layer { Some(path.clone()) } else { None };
        let named = found
            .iter()
            .filter(|(is_pattern, _)| !is_pattern)
            .flat_map(|(_, layers)| layers)
            .filter_map(path)
            .collect_vec();
        let all =
            found.into_iter().flat_map(|(is_pattern, layers)| layers.into_iter().map(move |layer| (is_pattern, layer)));
        let kept = all.filter(|(is_pattern, layer)| !is_pattern || path(layer).is_none_or(|own| !named.contains(&own)));
        Ok(kept
            .map(|(_, layer)| layer)
            .enumerate()
            .unique_by(|(at, layer)| path(layer).ok_or(*at))
            .map(|(_, layer)| layer)
            .collect())
    }

    /// A path starts at the chart, at the repository's root with `/`, or at another source's with `$NAME/`.
    pub fn find(&self, name: &str, may_lack: bool) -> Result<Vec<Values>, RenderFailure> {
        let BuildEnvironment { application, source, .. } = self.environment;
        let (first, rest) = name.split_once('/').unwrap_or((name, ""));
        let sources = items(&application["spec"]["sources"]);
        if let Some(other) =
            first.strip_prefix('$').and_then(|reference| sources.iter().find(|other| other["ref"] == reference))
        {
            let path = self.environment.expand(rest);
            let has_it = |root: &Path| {
                root.join(fixed_start(&path)).exists()
                    || (may_lack && self.root == Some(root) && other["repoURL"] == source["repoURL"])
            };
            let root =
                self.repository.root(Some(text(&other["repoURL"])), &scalar(&other["targetRevision"]), has_it)?;
            return self.in_repository(&root, &path, may_lack);
        }
        let name = self.environment.expand(name);
        match (name.split_once("://"), self.root) {
            (Some(("http" | "https", _)), _) => {
                Ok(vec![Values::Text(String::from_utf8_lossy(&self.context.downloads.file(&name)?).into())])
            }
            // helm-secrets decrypts the file at the end.
            (Some((scheme, path)), Some(_)) if scheme.starts_with("secrets") => {
                self.find(path.rsplit('?').next().unwrap_or(path), may_lack)
            }
            (Some((scheme, _)), _) => Err(RenderFailure::unsupported(format!("a values file at a `{scheme}` address"))),
            (None, Some(root)) if name.starts_with('/') => self.in_repository(root, &name, may_lack),
            (None, Some(root)) => self.in_repository(root, &format!("{}/{name}", text(&source["path"])), may_lack),
            (None, None) if is_pattern(&name) => {
                Err(RenderFailure::unsupported("a pattern of values files in a remote chart"))
            }
            (None, None) => {
                Ok(vec![Values::InChart(name.trim_start_matches("./").trim_start_matches('/').into(), may_lack)])
            }
        }
    }

    fn in_repository(&self, root: &Path, path: &str, may_lack: bool) -> Result<Vec<Values>, RenderFailure> {
        let start = fixed_start(path);
        let found = match self.repository.within(root, start)? {
            Some(folder) if is_pattern(path) => {
                let glob =
                    GlobBuilder::new(path[start.len()..].trim_start_matches('/')).literal_separator(true).build();
                let glob = glob.map_err(|error| RenderFailure::broken(error.to_string()))?.compile_matcher();
                let all = self.context.files.under(&folder, "", |_| true)?.into_iter();
                let fitting = all.filter(|file| glob.is_match(files::relative(file, &folder)));
                // The files of a folder come before those of the folders in it.
                fitting.sorted_by_key(|file| file.parent().map(PathBuf::from)).collect()
            }
            found => Vec::from_iter(found),
        };
        match found.is_empty() && !may_lack {
            true => Err(self.repository.lacks(path)),
            false => Ok(found.into_iter().map(Values::File).collect()),
        }
    }
}

fn is_pattern(path: &str) -> bool {
    path.contains(['*', '?', '['])
}

/// The folders before the first wildcard, or all of a path without one.
pub(super) fn fixed_start(path: &str) -> &str {
    path.find(['*', '?', '[']).map_or(path, |at| &path[..path[..at].rfind('/').unwrap_or(0)])
}
