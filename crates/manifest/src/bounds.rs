//! The files that a repository may make `clearance` read or write.

use std::{
    fmt, io,
    path::{Path, PathBuf},
    sync::{Arc, PoisonError, RwLock},
};

use crate::paths::{real_path, shown};

/// Real paths, each with all that is below it.
#[derive(Clone, Debug, Default)]
pub struct Bounds {
    roots: Arc<Vec<PathBuf>>,
    fetched: Option<FetchedFolders>,
}

/// The temporary folders into which a run has fetched other repositories so far.
pub type FetchedFolders = Arc<RwLock<Vec<PathBuf>>>;

/// A path that leads out of the bounds.
#[derive(Debug)]
pub struct OutOfBounds {
    named: PathBuf,
    real: PathBuf,
}

impl fmt::Display for OutOfBounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.named.is_symlink() {
            true => write!(f, "the link `{}` leads to `{}`, which", self.named.display(), self.real.display())?,
            false => write!(f, "`{}`", shown(&self.real))?,
        }
        write!(f, " is outside the repository; to let it be read, pass `--allow-path` with it or its folder")
    }
}

impl std::error::Error for OutOfBounds {}

impl OutOfBounds {
    pub fn is_cause_of(error: &io::Error) -> bool {
        error.get_ref().is_some_and(|inner| inner.is::<Self>())
    }
}

/// The root of the Git work tree that holds the real path `path`.
pub fn work_tree(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

impl Bounds {
    /// Adds a path that the user names, and nothing around it.
    #[must_use]
    pub fn with_path(mut self, path: &Path) -> Self {
        self.add(real_path(path));
        self
    }

    /// Adds a path with its Git work tree. Without Git, the working directory stands in if it holds the path, unless
    /// it holds the user's home too.
    #[must_use]
    pub fn with_repository(mut self, path: &Path) -> Self {
        let real = real_path(path);
        let stand_in = || {
            let here = std::env::current_dir().ok().filter(|here| real.starts_with(here) && here.parent().is_some())?;
            (!std::env::home_dir().is_some_and(|home| real_path(&home).starts_with(&here))).then_some(here)
        };
        let around = work_tree(&real).map(Path::to_path_buf).or_else(stand_in);
        around.into_iter().chain([real]).for_each(|root| self.add(root));
        self
    }

    #[must_use]
    pub fn with_fetched(self, fetched: FetchedFolders) -> Self {
        Self { fetched: Some(fetched), ..self }
    }

    /// Whether the real path `real` is in another repository, which nobody can open or change once the run ends.
    pub fn is_fetched(&self, real: &Path) -> bool {
        let fetched = self.fetched.as_ref().map(|all| all.read().unwrap_or_else(PoisonError::into_inner));
        fetched.is_some_and(|all| all.iter().any(|root| is_within(real, root)))
    }

    fn add(&mut self, root: PathBuf) {
        if !self.holds(&root) {
            Arc::make_mut(&mut self.roots).push(root);
        }
    }

    fn holds(&self, real: &Path) -> bool {
        self.roots.iter().any(|root| is_within(real, root)) || self.is_fetched(real)
    }

    /// The real path of `path`, which need not exist. Every path that a repository names goes through here.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        let real = real_path(path);
        match self.holds(&real) {
            true => Ok(real),
            false => Err(io::Error::other(OutOfBounds { named: path.into(), real })),
        }
    }
}

/// Git's own folder holds the credentials of a CI job, and is no part of the work tree.
fn is_within(real: &Path, root: &Path) -> bool {
    real.strip_prefix(root).is_ok_and(|inner| !inner.iter().any(|part| part.eq_ignore_ascii_case(".git")))
}
