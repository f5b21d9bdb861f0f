//! The folder that `clearance vendor` fills: one file for each remote chart, Git source and manifest, and a lock file
//! of their origins and digests.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
    sync::{Mutex, OnceLock, PoisonError},
};

use clearance_manifest::{
    VENDOR_FOLDER,
    deployed::{real_path, shown},
    settings_in, work_tree,
};
use serde::{Deserialize, Serialize};

use crate::{digest, failure::RenderFailure, files::Files, options::Options};

/// No YAML by its name, so that neither Flux nor Argo CD takes it for a manifest.
pub const LOCK_FILE: &str = "clearance.lock";
const VERSION: u32 = 1;
/// Of one file of the folder.
pub(crate) const MOST_BYTES: u64 = 1 << 30;

/// The folder of the repository that holds `path`.
pub fn usual_folder(path: &Path) -> PathBuf {
    work_tree(&real_path(path)).map_or_else(|| VENDOR_FOLDER.into(), |root| root.join(VENDOR_FOLDER))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RemoteKind {
    Chart,
    Git,
    File,
}

/// Something remote that the input names.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Need {
    pub kind: RemoteKind,
    /// Without credentials.
    pub origin: String,
    /// A version, a range or a revision, as the input has it.
    pub requested: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Locked {
    #[serde(flatten)]
    pub need: Need,
    /// The chart's version, or the commit.
    pub resolved: String,
    pub sha256: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    version: u32,
    /// By the names of their files.
    pub files: BTreeMap<String, Locked>,
}

/// What has become of a need in this run.
#[derive(Clone, Debug)]
pub enum State {
    Kept(Locked),
    Fetched(Locked),
    Absent,
    /// With the reason.
    Failed(String),
}

/// What to do with something that was fetched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Filling {
    #[default]
    Never,
    /// Put it into the folder. What is there already stays.
    Missing,
    /// Fetch everything again, so that ranges and branches move on.
    All,
}

/// Bytes, and the version or the commit that they are.
pub(crate) type Download = (Vec<u8>, String);

pub struct Vendor {
    folder: Option<PathBuf>,
    disk: Files,
    filling: Filling,
    lock: OnceLock<Result<Option<Lock>, RenderFailure>>,
    needs: Mutex<BTreeMap<String, (Need, State)>>,
}

impl Need {
    pub fn file_name(&self) -> String {
        let last = self.origin.trim_end_matches('/').rsplit(['/', ':']).next().unwrap_or_default();
        let stem: String = last.chars().take(60).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
        let end = match self.kind {
            RemoteKind::Chart => "chart",
            RemoteKind::Git => "git-tree",
            RemoteKind::File => "file",
        };
        format!("{stem}-{}.{end}", &digest::of_bytes(format!("{}\n{}", self.origin, self.requested).as_bytes())[..16])
    }
}

impl Lock {
    pub fn new(files: BTreeMap<String, Locked>) -> Self {
        Self { version: VERSION, files }
    }
}

impl Vendor {
    pub(crate) fn new(options: &Options) -> Self {
        let disk = Files { bounds: options.bounds.clone(), ..Files::default() };
        let (lock, needs) = Default::default();
        Self { folder: options.vendor.clone(), disk, filling: options.filling, lock, needs }
    }

    /// The lock file as the run found it.
    pub fn lock(&self) -> Result<Option<&Lock>, RenderFailure> {
        let read = || {
            let Some(file) = self.folder.as_ref().map(|folder| folder.join(LOCK_FILE)).filter(|file| file.exists())
            else {
                return Ok(None);
            };
            let unusable = |why: String| RenderFailure::aborted(format!("{} cannot be used: {why}", shown(&file)));
            let text = self.disk.text(&file).map_err(|error| unusable(error.to_string()))?;
            let version =
                settings_in::<serde_json::Value>(&text).map_err(|error| unusable(error.message))?["version"].take();
            if crate::json::scalar(&version) != VERSION.to_string() {
                return Err(unusable(format!("this release of clearance reads version {VERSION}, not {version}")));
            }
            serde_json::from_str(&text).map(Some).map_err(|error| unusable(error.to_string()))
        };
        self.lock.get_or_init(read).as_ref().map(Option::as_ref).map_err(Clone::clone)
    }

    /// All that the run has asked for, by the names of the files.
    pub fn needs(&self) -> BTreeMap<String, (Need, State)> {
        self.needs.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(crate) fn forget(&self, need: &Need) {
        self.needs.lock().unwrap_or_else(PoisonError::into_inner).remove(&need.file_name());
    }

    pub(crate) fn is_being_filled(&self) -> bool {
        self.filling != Filling::Never
    }

    /// From the folder, or else from `fetch`, which gives `None` where it may not ask the network.
    pub(crate) fn get(
        &self,
        need: Need,
        what: &str,
        fetch: impl FnOnce() -> Result<Option<Download>, RenderFailure>,
    ) -> Result<Vec<u8>, RenderFailure> {
        let (name, lock) = (need.file_name(), self.lock()?);
        let locked = lock.and_then(|lock| lock.files.get(&name)).filter(|_| self.filling != Filling::All);
        let kept = locked.and_then(|locked| {
            let bytes = self.read(&name).ok().filter(|bytes| digest::of_bytes(bytes) == locked.sha256)?;
            Some((bytes, State::Kept(locked.clone())))
        });
        let store = |(bytes, resolved): Download| {
            self.write(&name, &bytes)?;
            let locked = Locked { need: need.clone(), resolved, sha256: digest::of_bytes(&bytes) };
            Ok::<_, RenderFailure>((bytes, State::Fetched(locked)))
        };
        let (bytes, state) = match kept.map_or_else(|| fetch()?.map(store).transpose(), |kept| Ok(Some(kept))) {
            Ok(Some((bytes, state))) => (Ok(bytes), state),
            Ok(None) => (Err(self.absence(what, lock.is_some(), locked.is_some())), State::Absent),
            Err(failure) => (Err(failure.clone()), State::Failed(failure.gap.reason)),
        };
        self.needs.lock().unwrap_or_else(PoisonError::into_inner).insert(name, (need, state));
        bytes
    }

    fn absence(&self, what: &str, has_lock: bool, is_locked: bool) -> RenderFailure {
        let lock = self.folder.as_ref().map(|folder| shown(&folder.join(LOCK_FILE))).unwrap_or_default();
        let again = "run `clearance vendor --pull` again";
        match (has_lock, is_locked) {
            (_, true) => RenderFailure::lacking(
                format!("the copy of {what} is gone, or lacks the digest that {lock} has"),
                again,
            ),
            (true, _) => RenderFailure::lacking(format!("{lock} is out of date: it lacks {what}"), again),
            _ => RenderFailure::lacking(
                format!("{what} is not here"),
                "fetch it once with `clearance vendor --pull`, or pass `--pull`",
            ),
        }
    }

    fn path(&self, name: &str) -> io::Result<PathBuf> {
        self.disk.bounds.resolve(&self.folder.as_ref().ok_or(io::ErrorKind::NotFound)?.join(name))
    }

    fn read(&self, name: &str) -> io::Result<Vec<u8>> {
        let path = self.path(name)?;
        let is_readable = fs::metadata(&path).is_ok_and(|found| found.is_file() && found.len() <= MOST_BYTES);
        if is_readable { fs::read(path) } else { Err(io::ErrorKind::NotFound.into()) }
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<(), RenderFailure> {
        let write = || {
            // A link of that name is replaced, and not followed.
            let folder = self.path("")?;
            fs::create_dir_all(&folder)?;
            let mut builder = tempfile::Builder::new();
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644));
            let mut draft = builder.tempfile_in(&folder)?;
            io::Write::write_all(&mut draft, bytes)?;
            draft.persist(folder.join(name)).map(drop).map_err(io::Error::from)
        };
        let written = if self.is_being_filled() { write() } else { Ok(()) };
        written.map_err(|error| RenderFailure::aborted(format!("cannot write {name}: {error}")))
    }
}
