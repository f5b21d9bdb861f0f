//! The Git repository that a release or an application points into.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use clearance_manifest::{Bounds, deployed::real_path, work_tree};
use itertools::Itertools;

use crate::{
    context::RenderContext,
    downloads::Downloads,
    failure::{FailureCause, RenderFailure},
    git::Git,
    revision::{Revisions, is_trunk},
};

pub struct Repository {
    /// Its root. Without Git, each folder above the file that asks may be that.
    roots: Vec<PathBuf>,
    /// Where `git` can be asked about it.
    git: Option<PathBuf>,
    /// The addresses of its remotes.
    remotes: OnceLock<Vec<String>>,
    revisions: OnceLock<Revisions>,
    bounds: Bounds,
    timeout: Duration,
    downloads: Arc<Downloads>,
}

impl std::fmt::Debug for Repository {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.roots.fmt(f)
    }
}

impl Repository {
    /// The one that holds `path`. In a `copy` of a commit, its remotes are those of the original.
    pub fn around(path: &Path, copy: Option<&(PathBuf, PathBuf)>, context: &RenderContext) -> Self {
        let (root, git) = match copy.filter(|(_, copy)| path.starts_with(copy)) {
            Some((original, copy)) => (Some(copy.as_path()), Some(original.as_path())),
            None => [work_tree(path); 2].into(),
        };
        let above = || {
            let here = real_path(Path::new("."));
            // Away from the working directory, nothing tells where the repository starts.
            let may_be_root =
                |folder: &&Path| folder.starts_with(&here) || (!path.starts_with(&here) && folder.iter().count() > 2);
            path.ancestors().filter(may_be_root).filter(|folder| folder.is_dir()).map(Path::to_path_buf).collect()
        };
        Self {
            roots: root.map_or_else(above, |root| vec![root.into()]),
            git: git.map(Path::to_path_buf),
            remotes: OnceLock::new(),
            revisions: OnceLock::new(),
            bounds: context.files.bounds.clone(),
            timeout: context.options.timeout(),
            downloads: context.downloads.clone(),
        }
    }

    /// Equal for two that are one repository.
    pub fn roots(&self) -> &[PathBuf] {
        &self.roots
    }

    /// The root of the repository at `url`, in `revision`. No `url` means these files. `has_it` tells whether a folder
    /// holds what is looked for, which is the only evidence where the checkout has no remote.
    pub fn root(
        &self,
        url: Option<&str>,
        revision: &str,
        has_it: impl Fn(&Path) -> bool,
    ) -> Result<PathBuf, RenderFailure> {
        let holding = self.roots.iter().find(|root| has_it(root));
        match url.map(|url| (url, self.is_at(url))) {
            Some((url, is_at)) if !is_at.unwrap_or(holding.is_some()) => self.fetch(
                url,
                revision,
                "the other repository",
                "If this checkout is a fork or a mirror of it, add it as a Git remote",
            ),
            Some((url, _)) if !self.remotes().is_empty() && !self.stands_for(revision) => self.fetch(
                url,
                revision,
                "this repository",
                "Or check it in a checkout that builds on that revision, and has fetched it",
            ),
            _ => Ok(holding.or(self.roots.first()).cloned().unwrap_or_default()),
        }
    }

    fn fetch(&self, url: &str, revision: &str, role: &str, more_help: &str) -> Result<PathBuf, RenderFailure> {
        if url.is_empty() || url.starts_with(['/', '.']) || url.starts_with("file:") {
            return Err(RenderFailure::lacking(
                format!("its source `{url}` is not a repository on a server"),
                "correct its address",
            ));
        }
        self.downloads.repository(url, revision, role).map_err(|failure| match failure.cause {
            FailureCause::Lacking => {
                let cure = format!("{}. {more_help}", failure.gap.cure);
                failure.cured_by(cure)
            }
            _ => failure,
        })
    }

    /// The root, and the file or folder at `path` from there.
    pub fn find(&self, url: Option<&str>, revision: &str, path: &str) -> Result<(PathBuf, PathBuf), RenderFailure> {
        let path = path.trim_start_matches('/');
        // Every repository has a root, so that is no evidence.
        let is_root = matches!(path.trim_end_matches('/'), "" | ".");
        let root = self.root(url, revision, |root| !(is_root && url.is_some()) && root.join(path).exists())?;
        let found = self.within(&root, path)?.ok_or_else(|| self.lacks(path))?;
        Ok((root, found))
    }

    /// `None` if nothing is at `path`.
    pub fn within(&self, root: &Path, path: &str) -> Result<Option<PathBuf>, RenderFailure> {
        let real = self.bounds.resolve(&root.join(path.trim_start_matches('/')))?;
        Ok(Some(real).filter(|real| real.starts_with(root) && real.exists()))
    }

    pub fn lacks(&self, path: &str) -> RenderFailure {
        let reason = format!("the repository has no `{path}`");
        match self.git {
            Some(_) => {
                RenderFailure::broken(reason).cured_by("correct the path, which starts at the repository's root")
            }
            None => RenderFailure::lacking(reason, "correct the path, or run `clearance` in the repository's root"),
        }
    }

    fn git(&self) -> Option<Git<'_>> {
        self.git.as_deref().map(|root| Git { root, timeout: self.timeout, may_fetch: false })
    }

    fn stands_for(&self, revision: &str) -> bool {
        let revisions = || self.git().map(|git| Revisions::at(&git)).unwrap_or_default();
        is_trunk(revision) || self.revisions.get_or_init(revisions).stands_for(revision)
    }

    /// Whether one of its remotes is `url`. `None` if it has no remote on a server.
    pub fn is_at(&self, url: &str) -> Option<bool> {
        let on_servers = self.remotes().iter().filter(|own| own.contains(':') && !own.starts_with("file:"));
        let known: Vec<_> = on_servers.map(|own| identity(own)).collect();
        (!known.is_empty()).then(|| known.contains(&identity(url)))
    }

    fn remotes(&self) -> &[String] {
        self.remotes.get_or_init(|| {
            let ask = |git: Git<'_>| git.ask(&["config", "--get-regexp", r"^remote\..*\.url$"]).ok();
            let listed = self.git().and_then(ask).unwrap_or_default();
            listed.lines().filter_map(|line| line.split_once(' ')).map(|(_, url)| url.into()).collect()
        })
    }
}

/// The host and the path, less what differs between one server's addresses for SSH and for HTTPS.
fn identity(url: &str) -> String {
    let url = crate::vendor::public(url).to_lowercase();
    let (has_scheme, rest) = url.split_once("://").map_or((false, &*url), |(_, rest)| (true, rest));

    let (host, path) = rest.split_once(|sign| sign == '/' || (sign == ':' && !has_scheme)).unwrap_or((rest, ""));
    let host = host.split(':').next().unwrap_or(host);
    let host = ["ssh.", "altssh.", "www."].iter().find_map(|start| host.strip_prefix(start)).unwrap_or(host);
    // Azure DevOps and Bitbucket add these.
    let parts = path.trim_end_matches('/').trim_end_matches(".git").split('/').enumerate();
    let own = parts.filter(|(at, part)| !matches!((at, *part), (_, "" | "_git") | (0, "v3" | "scm")));
    [host].into_iter().chain(own.map(|(_, part)| part)).join("/")
}

#[cfg(test)]
mod tests {
    use super::identity;

    #[test]
    fn a_repository_is_its_host_owner_and_name() {
        for same in [
            "git@git.example:Team/app.git",
            "ssh://git@ssh.git.example:443/team/app",
            "https://u:p@git.example/team/app/",
        ] {
            assert_eq!(identity(same), "git.example/team/app");
        }
        assert_eq!(
            identity("git@ssh.dev.example:v3/org/project/app"),
            identity("https://dev.example/org/project/_git/app")
        );
        assert_ne!(identity("https://git.example/other/app"), identity("https://git.example/team/app"));
        assert_ne!(identity("https://other.example/team/app"), identity("https://git.example/team/app"));
    }
}
