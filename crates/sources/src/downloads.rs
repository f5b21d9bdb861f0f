//! Remote files and Git repositories, each found once in a run: in the vendor folder, or with `--pull` at its origin.

use std::{
    hash::Hash,
    path::PathBuf,
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::Duration,
};

use clearance_download::{Client, SILENCE};
use clearance_manifest::{FetchedFolders, limits::OBJECT_BYTES};
use foldhash::HashMap;

use crate::{
    Options,
    failure::{FailureCause, RenderFailure},
    git_tree,
    scratch::Scratch,
    vendor::{Need, RemoteKind, Vendor},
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

pub(crate) struct Downloads {
    pub vendor: Arc<Vendor>,
    pub folders: FetchedFolders,
    may_pull: bool,
    timeout: Duration,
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

fn refuse_local(address: &str) -> Result<(), RenderFailure> {
    match address.to_lowercase().starts_with("file:") {
        true => Err(RenderFailure::aborted(format!("`{address}` is outside the repository; name it by its path"))),
        false => Ok(()),
    }
}

fn unfetched(address: &str, reason: &str) -> RenderFailure {
    let reason = format!("{} could not be fetched: {}", public(address), reason.replace(address, &public(address)));
    RenderFailure::lacking(reason, "check its address, the network and your login")
}

impl Downloads {
    pub fn new(options: &Options) -> Self {
        let (folders, files, repositories) = Default::default();
        let vendor = Vendor::new(options).into();
        Self { vendor, folders, may_pull: options.pull, timeout: options.timeout(), files, repositories }
    }

    pub fn file(&self, address: &str) -> Result<Vec<u8>, RenderFailure> {
        refuse_local(address)?;
        let need = Need { kind: RemoteKind::File, origin: public(address), requested: String::new() };
        let fetch = || {
            let bytes = Client::new(SILENCE).get(address, OBJECT_BYTES);
            bytes.map(|bytes| (bytes, String::new())).map_err(|error| unfetched(address, &error.to_string()))
        };
        let what = format!("the remote base {}", need.origin);
        self.files.get(address.into(), || self.vendor.get(need, &what, || self.may_pull.then(fetch).transpose()))
    }

    pub fn has_file(&self, address: &str) -> bool {
        let need = Need { kind: RemoteKind::File, origin: public(address), requested: String::new() };
        self.vendor.lock().is_ok_and(|lock| lock.is_some_and(|lock| lock.files.contains_key(&need.file_name())))
    }

    /// For an address that has turned out to be no repository.
    pub fn forget(&self, url: &str, revision: &str) {
        self.vendor.forget(&Need { kind: RemoteKind::Git, origin: public(url), requested: revision.into() });
    }

    /// The root of a checkout of `revision`. `role` says what it is to the input, such as `the remote base`.
    pub fn repository(&self, url: &str, revision: &str, role: &str) -> Result<PathBuf, RenderFailure> {
        refuse_local(url)?;
        let revision = if revision.is_empty() { "HEAD" } else { revision };
        let need = Need { kind: RemoteKind::Git, origin: public(url), requested: revision.into() };
        let fetch = || {
            git_tree::fetch(url, revision, self.timeout).map_err(|failure| match failure.cause {
                FailureCause::Broken => unfetched(url, &failure.gap.reason),
                _ => failure,
            })
        };
        let unpack = || {
            let what = format!("{role} {} at `{revision}`", need.origin);
            let archive = self.vendor.get(need, &what, || self.may_pull.then(fetch).transpose())?;
            let scratch =
                git_tree::unpack(&archive).map_err(|error| RenderFailure::aborted(format!("{what}: {error}")))?;
            self.folders.write().unwrap_or_else(PoisonError::into_inner).push(scratch.path().into());
            Ok(Arc::new(scratch))
        };
        self.repositories.get((url.into(), revision.into()), unpack).map(|scratch| scratch.path().into())
    }
}
