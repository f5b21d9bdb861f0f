//! The files of one revision of a remote Git repository, as one archive.

use std::{
    io::{self, Read},
    path::Path,
    time::Duration,
};

use flate2::{Compression, read::GzDecoder, write::GzEncoder};

use crate::{
    failure::RenderFailure,
    git::Git,
    helm::version,
    scratch::Scratch,
    vendor::{Download, MOST_BYTES},
};

pub(crate) fn fetch(url: &str, revision: &str, timeout: Duration) -> Result<Download, RenderFailure> {
    let scratch = Scratch::new()?;
    let git = Git { root: scratch.path(), timeout, may_fetch: true };
    git.ask(&["init", "--quiet", "--template="])?;
    git.ask(&["remote", "add", "--", "origin", url])?;
    let revision = &if is_range(revision) { newest_tag(&git, revision)? } else { revision.into() };
    let fetch = |more: &[&str]| git.ask(&[&["fetch", "--quiet"], more].concat());
    let is_commit = revision.len() >= 7 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
    let fetched = match fetch(&["--depth=1", "--", "origin", revision]) {
        Ok(_) => "FETCH_HEAD",
        // Not every server gives a commit by its name, and none does by a part of that.
        Err(_) if is_commit => fetch(&["--tags", "origin"]).map(|_| revision)?,
        // A server of plain files cannot give a shallow copy.
        Err(failure) if failure.gap.reason.contains("shallow") => {
            fetch(&["--", "origin", revision]).map(|_| "FETCH_HEAD")?
        }
        Err(failure) => return Err(failure),
    };
    git.without_filters().args(["checkout", "--quiet", fetched]).run("failed")?;
    if scratch.path().join(".gitmodules").exists() {
        git.without_filters().args(["submodule", "--quiet", "update", "--init", "--recursive"]).run("failed")?;
    }
    Ok((pack(scratch.path())?, git.ask(&["rev-parse", "HEAD"])?.trim_end().into()))
}

/// Git allows none of these signs in a name, bar the last two.
fn is_range(revision: &str) -> bool {
    revision.contains(['*', '~', '^', ' ']) || revision.starts_with(['<', '>', '=']) || revision.ends_with(".x")
}

fn newest_tag(git: &Git<'_>, range: &str) -> Result<String, RenderFailure> {
    let listed = git.ask(&["ls-remote", "--tags", "--refs", "origin"])?;
    let tags = listed.lines().filter_map(|line| Some(line.split_once("refs/tags/")?.1));
    let newest = tags.filter(|tag| version::satisfies(tag, range)).max_by_key(|tag| version::parse(tag));
    newest.map(|tag| format!("refs/tags/{tag}")).ok_or_else(|| RenderFailure::broken(format!("no tag is in `{range}`")))
}

/// The same files give the same bytes.
fn pack(root: &Path) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    archive.mode(tar::HeaderMode::Deterministic);
    archive.follow_symlinks(false);
    let (mut walk, mut size) = (ignore::WalkBuilder::new(root), 0);
    walk.standard_filters(false).sort_by_file_name(Ord::cmp).filter_entry(|entry| entry.file_name() != ".git");
    for entry in walk.build().skip(1) {
        let path = entry.map_err(io::Error::other)?.into_path();
        size += path.symlink_metadata()?.len();
        if size > MOST_BYTES {
            return Err(io::Error::other(format!("it is larger than the limit of {} GiB", MOST_BYTES >> 30)));
        }
        archive.append_path_with_name(&path, path.strip_prefix(root).map_err(io::Error::other)?)?;
    }
    archive.into_inner()?.finish()
}

pub(crate) fn unpack(archive: &[u8]) -> io::Result<Scratch> {
    let (scratch, mut archive) = (Scratch::new()?, tar::Archive::new(GzDecoder::new(archive).take(2 * MOST_BYTES)));
    for entry in archive.entries()? {
        let mut entry = entry?;
        let kind = entry.header().entry_type();
        if kind.is_file() || kind.is_symlink() {
            scratch.fill(|folder| entry.unpack_in(folder))?;
        }
    }
    Ok(scratch)
}
