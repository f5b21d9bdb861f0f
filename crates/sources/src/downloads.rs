//! Remote files and Git repositories, each fetched once in a run, and only with `--pull`.

use std::{
    hash::Hash,
    path::PathBuf,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use clearance_download::{Client, SILENCE};
use clearance_manifest::limits::OBJECT_BYTES;
use foldhash::HashMap;

use crate::{
    Options,
    failure::{FailureCause, RenderFailure},
    git::Git,
    scratch::Scratch,
};

/// Values that are each worked out once, by whichever thread asks first.
pub(crate) struct Once<K, V>(Mutex<HashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Once<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, V: Clone> Once<K, V> {
    pub fn get(&self, key: K, make: impl FnOnce() -> V) -> V {
        let cell = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        cell.get_or_init(make).clone()
    }
}

#[derive(Default)]
pub(crate) struct Downloads {
    files: Once<String, Result<Vec<u8>, RenderFailure>>,
    repositories: Once<(String, String), Result<Arc<Scratch>, RenderFailure>>,
}

/// `address` without the credentials that may stand before its host.
pub(crate) fn public(address: &str) -> String {
    let (scheme, rest) = address.split_once("://").map_or((None, address), |(scheme, rest)| (Some(scheme), rest));
    let host_end = rest.find('/').unwrap_or(rest.len());
    let rest = &rest[rest[..host_end].rfind('@').map_or(0, |at| at + 1)..];
    scheme.map_or_else(|| rest.into(), |scheme| format!("{scheme}://{rest}"))
}

fn permit(address: &str, options: &Options) -> Result<(), RenderFailure> {
    if address.to_lowercase().starts_with("file:") {
        return Err(RenderFailure::aborted(format!("`{address}` is outside the repository; name it by its path")));
    }
    let needs = || {
        RenderFailure::lacking(
            format!("it needs the remote base {}", public(address)),
            "allow fetching it with `--pull`",
        )
    };
    options.pull.then_some(()).ok_or_else(needs)
}

fn unfetched(address: &str, reason: &str) -> RenderFailure {
    let reason = format!("{} could not be fetched: {}", public(address), reason.replace(address, &public(address)));
    RenderFailure::lacking(reason, "check its address, the network and your login")
}

impl Downloads {
    pub fn file(&self, address: &str, options: &Options) -> Result<Vec<u8>, RenderFailure> {
        permit(address, options)?;
        let fetch =
            || Client::new(SILENCE).get(address, OBJECT_BYTES).map_err(|error| unfetched(address, &error.to_string()));
        self.files.get(address.into(), fetch)
    }

    /// The root of a checkout of `revision`.
    pub fn repository(&self, url: &str, revision: &str, options: &Options) -> Result<PathBuf, RenderFailure> {
        permit(url, options)?;
        let fetch = || {
            let scratch = Scratch::new()?;
            let git = Git { root: scratch.path(), timeout: options.timeout(), may_fetch: true };
            git.ask(&["init", "--quiet", "--template="])?;
            git.ask(&["remote", "add", "--", "origin", url])?;
            // A server of plain files cannot give a shallow copy.
            let fetch = |depth: &[&str]| git.ask(&[&["fetch", "--quiet"], depth, &["--", "origin", revision]].concat());
            fetch(&["--depth=1"])
                .or_else(|failure| if failure.gap.reason.contains("shallow") { fetch(&[]) } else { Err(failure) })?;
            git.without_filters().args(["checkout", "--quiet", "FETCH_HEAD"]).run("failed")?;
            if scratch.path().join(".gitmodules").exists() {
                git.without_filters()
                    .args(["submodule", "--quiet", "update", "--init", "--recursive"])
                    .run("failed")?;
            }
            Ok(Arc::new(scratch))
        };
        let fetched = self.repositories.get((url.into(), revision.into()), fetch);
        fetched.map(|scratch| scratch.path().into()).map_err(|failure: RenderFailure| match failure.cause {
            FailureCause::Broken => unfetched(url, &failure.gap.reason),
            _ => failure,
        })
    }
}
