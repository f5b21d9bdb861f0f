//! A remote entry of a kustomization: a file at a URL, or a folder of a Git repository.

use std::path::PathBuf;

use crate::{RenderContext, failure::RenderFailure};

pub(super) enum Download {
    File(Vec<u8>),
    /// A checkout, and the path in it.
    Folder {
        root: PathBuf,
        inner: String,
    },
}

pub(super) fn file(address: &str, context: &RenderContext) -> Result<Vec<u8>, RenderFailure> {
    context.downloads.file(address)
}

pub(super) fn fetch(address: &str, may_be_folder: bool, context: &RenderContext) -> Result<Download, RenderFailure> {
    let (path, is_http) = (address.split('?').next().unwrap_or(address), address.to_lowercase().starts_with("http"));
    if !may_be_folder || (is_http && [".yaml", ".yml", ".json"].iter().any(|end| path.ends_with(end))) {
        return file(address, context).map(Download::File);
    }
    let (url, inner, revision) = split(address);
    match context.downloads.repository(&url, &revision, "the remote base") {
        Ok(root) => Ok(Download::Folder { root, inner }),
        // Without the network, nothing tells that it is a file but the lock.
        Err(failure) if is_http && (context.options.pull || context.downloads.has_file(address)) => {
            file(address, context)
                .map(Download::File)
                .inspect(|_| context.downloads.forget(&url, &revision))
                .map_err(|_| failure)
        }
        Err(failure) => Err(failure),
    }
}

/// The repository's URL, the path in it, and the revision.
fn split(address: &str) -> (String, String, String) {
    let (address, query) = address.split_once('?').unwrap_or((address, ""));
    let parameter = |key: &str| query.split('&').find_map(|pair| pair.strip_prefix(key));
    let revision = parameter("ref=").or(parameter("version=")).unwrap_or("HEAD").replace("%2F", "/");
    let address = address.strip_prefix("git::").unwrap_or(address);
    let (scheme, rest) = match address.split_once("://") {
        Some((scheme, rest)) => (format!("{}://", scheme.to_lowercase()), rest),
        None if address.split([':', '/']).next().is_some_and(|host| host.contains('@')) => (String::new(), address),
        None => ("https://".into(), address),
    };
    let is_scp = scheme.is_empty() || rest.to_lowercase().starts_with("github.com:");
    let (host, path) = rest.split_once(if is_scp { &[':', '/'][..] } else { &['/'] }).unwrap_or((rest, ""));
    let after_segments =
        |from: usize, count: usize| path[from..].match_indices('/').nth(count - 1).map(|(at, _)| from + at);
    let end = match (path.find("_git/"), path.find("//"), path.find(".git")) {
        (Some(at), ..) => after_segments(at, 2),
        (_, Some(at), _) => Some(at),
        (.., Some(at)) => Some(at + ".git".len()),
        _ => after_segments(0, 2),
    };
    let (repository, inner) = path.split_at(end.unwrap_or(path.len()));
    let separator = if scheme.is_empty() { ':' } else { '/' };
    (format!("{scheme}{host}{separator}{repository}"), inner.trim_start_matches('/').into(), revision)
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_address_is_split_as_kustomize_splits_it() {
        for (address, parts) in [
            ("github.com/team/app/deploy/base?ref=v1", ["https://github.com/team/app", "deploy/base", "v1"]),
            ("https://host/a/b/c//base?timeout=9&ref=x", ["https://host/a/b/c", "base", "x"]),
            ("git@host:team/app.git/base", ["git@host:team/app.git", "base", "HEAD"]),
            ("git::ssh://git@host:22/team/app", ["ssh://git@host:22/team/app", "", "HEAD"]),
            ("https://host/org/project/_git/app/base?version=v2", ["https://host/org/project/_git/app", "base", "v2"]),
        ] {
            assert_eq!(<[String; 3]>::from(super::split(address)), parts);
        }
    }
}
