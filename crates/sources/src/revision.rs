//! Whether the files on disk stand for a revision that a release or an application names.

use crate::git::Git;

/// A pull request's checkout is often too shallow to show which branch it is for.
const USUAL_TRUNKS: [&str; 4] = ["", "HEAD", "main", "master"];
/// Git's shortest usual abbreviation of a commit.
const COMMIT_DIGITS: usize = 7;

#[derive(Debug, Default)]
pub(crate) struct Revisions {
    commit: String,
    /// The default branches of its remotes, the branches that it builds on, and its own tags.
    names: Vec<String>,
}

impl Revisions {
    pub fn at(git: &Git<'_>) -> Self {
        let ask = |arguments: &[&str]| git.ask(arguments).unwrap_or_default();
        let listed = [
            ask(&["for-each-ref", "--format=%(symref:lstrip=3)", "refs/remotes/*/HEAD"]),
            ask(&["for-each-ref", "--format=%(refname:lstrip=3)", "--merged=HEAD", "refs/remotes"]),
            ask(&["for-each-ref", "--format=%(refname:lstrip=2)", "--merged=HEAD", "refs/heads"]),
            ask(&["tag", "--points-at=HEAD"]),
        ];
        let names = listed.iter().flat_map(|names| names.lines()).map(String::from).collect();
        Self { commit: ask(&["rev-parse", "HEAD"]), names }
    }

    pub fn stands_for(&self, revision: &str) -> bool {
        let name = short_name(revision);
        self.names.iter().any(|own| own == name) || (name.len() >= COMMIT_DIGITS && self.commit.starts_with(name))
    }
}

pub(crate) fn is_trunk(revision: &str) -> bool {
    USUAL_TRUNKS.contains(&short_name(revision))
}

fn short_name(revision: &str) -> &str {
    ["refs/heads/", "refs/tags/"].iter().find_map(|prefix| revision.strip_prefix(prefix)).unwrap_or(revision)
}
