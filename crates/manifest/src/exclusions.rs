//! The paths that the user leaves out.

use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::paths::real_path;

/// Patterns as in `.gitignore`, each set with the folder that it starts from.
#[derive(Clone, Debug, Default)]
pub struct Exclusions(Vec<(PathBuf, Gitignore)>);

impl Exclusions {
    pub fn add(&mut self, folder: &Path, patterns: &[String]) -> Result<(), String> {
        let mut builder = GitignoreBuilder::new("");
        for pattern in patterns {
            let anchored = pattern.strip_prefix('.').filter(|rest| rest.starts_with('/'));
            builder.add_line(None, anchored.unwrap_or(pattern)).map_err(|error| error.to_string())?;
        }
        let built = builder.build().map_err(|error| error.to_string())?;
        self.0.extend((!patterns.is_empty()).then(|| (real_path(folder), built)));
        Ok(())
    }

    pub fn excludes(&self, path: &Path) -> bool {
        self.0.iter().any(|(folder, patterns)| {
            let way =
                pathdiff::diff_paths(real_path(path), folder).filter(|way| way.is_relative() && way != Path::new(""));
            way.is_some_and(|way| patterns.matched_path_or_any_parents(way, path.is_dir()).is_ignore())
        })
    }

    /// The same for a copy of the repository, in which `moved` finds a folder.
    #[must_use]
    pub fn moved(&self, moved: impl Fn(&Path) -> Option<PathBuf>) -> Self {
        Self(
            self.0
                .iter()
                .filter_map(|(folder, patterns)| Some((real_path(&moved(folder)?), patterns.clone())))
                .collect(),
        )
    }
}
