//! The Git repository that a release or an application points into.

use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
    time::Duration,
};

use clearance_manifest::{Bounds, deployed::real_path, work_tree};

use crate::{
    Options,
    failure::RenderFailure,
    git::Git,
    revision::{Revisions, is_trunk},
};

#[derive(Debug)]
pub struct Repository {
    /// The folders from which its paths may start: the root if that is known, then each above the file that asks.
    roots: Vec<PathBuf>,
    /// Where `git` can be asked about it.
    git: Option<PathBuf>,
    /// The addresses of its remotes.
    remotes: OnceLock<Vec<String>>,
    revisions: OnceLock<Revisions>,
    bounds: Bounds,
    timeout: Duration,
}

impl Repository {
    /// The one that holds `path`. In a `copy` of a commit, its remotes are those of the original.
    pub fn around(path: &Path, copy: Option<&(PathBuf, PathBuf)>, options: &Options) -> Self {
        let (root, git) = match copy.filter(|(_, copy)| path.starts_with(copy)) {
            Some((original, copy)) => (Some(copy.as_path()), Some(original.as_path())),
            None => [work_tree(path); 2].into(),
        };
        let here = real_path(Path::new("."));
        let top = root.unwrap_or(&here);
        // Without Git, and away from the working directory, nothing tells where the repository starts.
        let above = path
            .ancestors()
            .filter(|folder| folder.starts_with(top) || (!path.starts_with(top) && folder.iter().count() > 2));
        let roots = root.into_iter().chain(above).map(Path::to_path_buf).collect();
        Self {
            roots,
            git: git.map(Path::to_path_buf),
            remotes: OnceLock::new(),
            revisions: OnceLock::new(),
            bounds: options.bounds.clone(),
            timeout: options.timeout(),
        }
    }

    /// The folders that a path in it may start from, the most likely first.
    pub fn roots(&self) -> impl Iterator<Item = &Path> {
        self.roots.iter().map(PathBuf::as_path).filter(|root| root.is_dir())
    }

    /// The file or folder at `path` of the repository at `url`, in `revision`. No `url` means these files.
    pub fn find(&self, url: Option<&str>, revision: &str, path: &str) -> Result<PathBuf, RenderFailure> {
        let path = path.trim_start_matches('/');
        let inside =
            |root: &Path| Some(real_path(&root.join(path))).filter(|found| found.starts_with(root) && found.exists());
        let found = self.roots().find_map(inside);
        // With no remote to compare, a path that exists is the evidence, and every repository has a root.
        let is_evident = found.is_some() && !matches!(path.trim_end_matches('/'), "" | ".");
        if let Some(url) = url.filter(|url| !self.is_at(url).unwrap_or(is_evident)) {
            // Credentials may stand before the host.
            let address = url.rsplit('@').next().unwrap_or(url);
            let reason = format!("its source is another repository, {address}");
            return Err(RenderFailure::lacking(reason, "check it in that repository"));
        }
        if url.is_some() && !self.remotes().is_empty() && !self.stands_for(revision) {
            return Err(RenderFailure::lacking(
                format!("its source is `{revision}` of this repository, which is not checked out"),
                "check it in a checkout that builds on that revision, and has fetched it",
            ));
        }
        if let Some(root) = self.roots().next().filter(|_| found.is_none()) {
            self.bounds.resolve(&root.join(path))?;
        }
        found.ok_or_else(|| RenderFailure::lacking(format!("the repository has no `{path}`"), "correct the path"))
    }

    fn git(&self) -> Option<Git<'_>> {
        self.git.as_deref().map(|root| Git { root, timeout: self.timeout, may_fetch: false })
    }

    fn stands_for(&self, revision: &str) -> bool {
        let revisions = || self.git().map(|git| Revisions::at(&git)).unwrap_or_default();
        is_trunk(revision) || self.revisions.get_or_init(revisions).stands_for(revision)
    }

    /// Forks and mirrors keep a repository's name, so only that is compared. `None` if it has no remote on a server.
    fn is_at(&self, url: &str) -> Option<bool> {
        let on_servers = self.remotes().iter().filter(|own| own.contains(':') && !own.starts_with("file:"));
        let names: Vec<_> = on_servers.map(|own| name_of(own)).collect();
        (!names.is_empty()).then(|| names.contains(&name_of(url)))
    }

    fn remotes(&self) -> &[String] {
        self.remotes.get_or_init(|| {
            let ask = |git: Git<'_>| git.ask(&["config", "--get-regexp", r"^remote\..*\.url$"]).ok();
            let listed = self.git().and_then(ask).unwrap_or_default();
            listed.lines().filter_map(|line| line.split_once(' ')).map(|(_, url)| url.into()).collect()
        })
    }
}

fn name_of(url: &str) -> String {
    url.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']).next().unwrap_or_default().to_lowercase()
}
