//! The input as it was at an earlier Git commit.

use std::path::{Path, PathBuf};

use clearance_manifest::{deployed::real_path, work_tree};

use crate::{Options, failure::RenderFailure, git::Git, scratch::Scratch};

/// A commit's files in a temporary folder. The repository is not changed.
pub struct Checkout {
    repository: PathBuf,
    scratch: Scratch,
}

impl Checkout {
    /// Copies out `commit` of the repository that holds `inside`.
    pub fn new(commit: &str, inside: &Path, options: &Options) -> Result<Self, RenderFailure> {
        let outside = || RenderFailure::broken(format!("`{}` is not in a Git repository", inside.display()));
        let repository = work_tree(&real_path(inside)).ok_or_else(outside)?.to_path_buf();
        let checkout = Self { repository, scratch: Scratch::new()? };
        let git = Git { root: &checkout.repository, timeout: options.timeout(), may_fetch: options.pull };
        let find = git.program().args(["rev-parse", "--verify", "--end-of-options", &format!("{commit}^{{tree}}")]);
        let tree = find
            .run("failed")
            .map_err(|failure| RenderFailure::broken(format!("cannot find `{commit}`: {failure}")))?;
        let index = checkout.scratch.path().join("index");
        let action = format!("cannot copy out `{commit}` (in a partial clone, that needs `--pull`)");
        git.program().env("GIT_INDEX_FILE", &index).args(["read-tree", tree.trim_end()]).run(&action)?;
        let prefix = format!("--prefix={}/", checkout.files().display());
        git.without_filters().env("GIT_INDEX_FILE", &index).args(["checkout-index", "--all", &prefix]).run(&action)?;
        Ok(checkout)
    }

    fn files(&self) -> PathBuf {
        self.scratch.path().join("files")
    }

    /// Where the repository starts, and where its copy does.
    pub fn roots(&self) -> (PathBuf, PathBuf) {
        (self.repository.clone(), self.files())
    }

    /// What `path` was: itself if it is outside the repository, and nothing if it did not exist yet.
    pub fn earlier(&self, path: &Path) -> Option<PathBuf> {
        match path.canonicalize().ok()?.strip_prefix(&self.repository) {
            // It may have been a link then.
            Ok(relative) => {
                self.files().join(relative).canonicalize().ok().filter(|then| then.starts_with(self.files()))
            }
            Err(_) => Some(path.into()),
        }
    }
}
