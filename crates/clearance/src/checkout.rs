//! The input as it was at an earlier Git commit.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, ensure};
use clearance_engine::route::SourceId;
use clearance_manifest::{Input, Reader, deployed::real_path};

use crate::Loaded;

/// A commit's files in a temporary folder. The repository is not changed.
pub struct Checkout {
    repository: PathBuf,
    folder: tempfile::TempDir,
}

fn git(command: &mut Command) -> anyhow::Result<String> {
    let output = command.output().context("cannot run git")?;
    ensure!(output.status.success(), "git: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\r', '\n']).into())
}

impl Checkout {
    /// Copies out `commit` of the repository that holds `inside`.
    pub fn new(commit: &str, inside: &Path) -> anyhow::Result<Self> {
        let folder = inside.ancestors().find(|path| path.is_dir()).unwrap_or(Path::new("."));
        let repository =
            Path::new(&git(Command::new("git").arg("-C").arg(folder).args(["rev-parse", "--show-toplevel"]))?)
                .canonicalize()?;
        let checkout = Self { repository, folder: tempfile::tempdir()? };
        let in_repository = || {
            let mut command = Command::new("git");
            command.current_dir(&checkout.repository).env("GIT_INDEX_FILE", checkout.folder.path().join("index"));
            command
        };
        let tree =
            git(in_repository().args(["rev-parse", "--verify", "--end-of-options", &format!("{commit}^{{tree}}")]));
        git(in_repository().args(["read-tree", &tree.with_context(|| format!("cannot find `{commit}`"))?]))?;
        git(in_repository().args(["checkout-index", "--all", &format!("--prefix={}/", checkout.files().display())]))?;
        Ok(checkout)
    }

    fn files(&self) -> PathBuf {
        self.folder.path().join("files")
    }

    /// Where the repository starts, and where its copy does.
    pub(crate) fn roots(&self) -> (PathBuf, PathBuf) {
        (self.repository.clone(), real_path(&self.files()))
    }

    /// What `path` was: itself if it is outside the repository, and nothing if it did not exist yet.
    pub fn earlier(&self, path: &Path) -> Option<PathBuf> {
        match path.canonicalize().ok()?.strip_prefix(&self.repository) {
            Ok(relative) => Some(self.files().join(relative)).filter(|earlier| earlier.exists()),
            Err(_) => Some(path.into()),
        }
    }

    /// The cluster that `paths` and the facts of `current` made then.
    pub fn load(&self, current: &Loaded, paths: &[PathBuf], reader: &Reader) -> Loaded {
        let settings = &current.cluster.settings;
        let facts =
            (1..settings.first_reported.0).filter_map(|id| current.sources.get(SourceId(id))).filter_map(|source| {
                match &source.path {
                    Some(path) => self.earlier(path).map(Input::Path),
                    None => {
                        source.text().ok().map(|text| Input::Bytes { name: source.name.clone(), bytes: text.into() })
                    }
                }
            });
        let subjects = paths.iter().filter_map(|path| self.earlier(path)).map(Input::Path);
        Loaded::new(settings.clone(), reader.read(facts.collect(), subjects.collect()))
    }
}
