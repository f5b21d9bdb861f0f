//! Runs `git` so that nothing in a repository's files chooses a program for it to run.

use std::{path::Path, time::Duration};

use crate::{failure::RenderFailure, program::ExternalProgram};

/// A folder of a repository can pass for a bare one, with a configuration of its own.
const SETTINGS: [(&str, &str); 3] =
    [("safe.bareRepository", "explicit"), ("core.fsmonitor", "false"), ("core.hooksPath", "/dev/null")];

pub(crate) struct Git<'g> {
    /// The root of the work tree.
    pub root: &'g Path,
    pub timeout: Duration,
    pub(crate) may_fetch: bool,
}

impl Git<'_> {
    pub fn program(&self) -> ExternalProgram {
        let settings = SETTINGS.iter().flat_map(|(key, value)| ["-c".into(), format!("{key}={value}")]);
        ExternalProgram::new("git", self.root, self.timeout)
            .args(settings)
            .env("GIT_TERMINAL_PROMPT", "0")
            // A partial clone fetches what it lacks, unasked.
            .env("GIT_ALLOW_PROTOCOL", if self.may_fetch { "https:http:ssh:git" } else { "none" })
    }

    pub fn ask(&self, arguments: &[&str]) -> Result<String, RenderFailure> {
        self.program().args(arguments).run("failed")
    }

    /// For a command that writes files. `.gitattributes` would choose filters, and Git LFS fetches from where the
    /// repository tells it to.
    pub(crate) fn without_filters(&self) -> ExternalProgram {
        let defined = self.ask(&["config", "--name-only", "--get-regexp", r"^filter\."]).unwrap_or_default();
        let names = defined.lines().filter_map(|key| key.rsplit_once('.')).map(|(name, _)| name);
        let settings =
            names.flat_map(|name| ["smudge=", "process=", "required=false"].map(|one| format!("{name}.{one}")));
        self.program().args(settings.flat_map(|setting| ["-c".into(), setting]))
    }
}

/// Whether `path` goes through a link that Git tracks and that leads out of its work tree. The repository has then
/// chosen where it leads, though the user names it.
pub fn leaves_by_tracked_link(path: &Path, timeout: Duration) -> bool {
    use clearance_manifest::{Bounds, deployed::real_path, work_tree};

    path.ancestors().filter(|step| step.is_symlink()).any(|link| {
        let folder = real_path(link.parent().unwrap_or(link));
        let (Some(root), Some(name)) = (work_tree(&folder), link.file_name()) else { return false };
        let ask = || {
            let git = Git { root, timeout, may_fetch: false }.program();
            git.args(["--literal-pathspecs", "ls-files", "--"]).args([folder.join(name)]).run("failed")
        };
        Bounds::default().with_path(root).resolve(link).is_err() && ask().map_or(true, |listed| !listed.is_empty())
    })
}
