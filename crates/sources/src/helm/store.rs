//! Remote charts: in the folders of `--charts`, in Helm's cache, or with `--pull` in their repositories.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use clearance_manifest::deployed::real_path;
use foldhash::HashMap;

use super::{chart::Metadata, version};
use crate::{
    Options, files,
    program::{Cause, Failure, run},
};

/// How deep in a folder a chart is looked for.
const DEPTH: usize = 4;

/// A chart in a repository or a registry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Remote {
    /// Empty if the input does not say. An OCI address is without the chart's name.
    pub repository: String,
    pub name: String,
    /// A range, or an OCI digest.
    pub version: String,
    pub is_plain_http: bool,
}

type Shelf = Vec<(PathBuf, Metadata)>;
type Pulled = Arc<OnceLock<Result<PathBuf, Failure>>>;

pub struct Store {
    folders: Vec<PathBuf>,
    may_pull: bool,
    given: OnceLock<Shelf>,
    /// Helm's folders for packages by name and by digest, and what is in them.
    cache: OnceLock<(Option<PathBuf>, Shelf)>,
    pulled: Mutex<HashMap<Remote, Pulled>>,
}

fn shelf(path: &Path, depth: usize) -> Shelf {
    let is_package = path.extension().is_some_and(|end| end == "tgz" || end == "chart") && path.is_file();
    if is_package || path.join("Chart.yaml").is_file() {
        return Metadata::at(path).map(|metadata| (real_path(path), metadata)).into_iter().collect();
    }
    let entries =
        fs::read_dir(path).into_iter().flatten().flatten().filter(|entry| depth > 0 && entry.file_name() != PULLED);
    entries.flat_map(|entry| shelf(&entry.path(), depth - 1)).collect()
}

/// The folder in Helm's cache for what `--pull` fetches. It has one for each repository, since two may have namesakes.
const PULLED: &str = "clearance";

fn newest(shelf: &Shelf, remote: &Remote) -> Option<PathBuf> {
    let fits =
        shelf.iter().filter(|(_, one)| one.name == remote.name && version::satisfies(&one.version, &remote.version));
    fits.max_by_key(|(path, one)| (version::parse(&one.version), std::cmp::Reverse(path))).map(|(path, _)| path.clone())
}

impl Store {
    pub fn new(options: &Options) -> Self {
        let (folders, may_pull) = (options.chart_folders.clone(), options.pull);
        Self { folders, may_pull, given: OnceLock::new(), cache: OnceLock::new(), pulled: Mutex::default() }
    }

    pub fn find(&self, remote: &Remote) -> Result<PathBuf, Failure> {
        let given = self.given.get_or_init(|| self.folders.iter().flat_map(|folder| shelf(folder, DEPTH)).collect());
        if let Some(found) = newest(given, remote) {
            return Ok(found);
        }
        let (cache, cached) = self.cache.get_or_init(|| {
            let variables = run(Command::new("helm").arg("env")).unwrap_or_default();
            let folder = |name| {
                variables
                    .lines()
                    .find_map(|line| line.strip_prefix(name))
                    .map(|path| PathBuf::from(path.trim_matches('"')))
            };
            let folders = ["HELM_REPOSITORY_CACHE=", "HELM_CONTENT_CACHE="].map(folder);
            (folders[0].clone(), folders.iter().flatten().flat_map(|folder| shelf(folder, DEPTH)).collect())
        });
        let cache = cache.as_ref().ok_or_else(|| Failure::no_program("`helm` is not on the path", "install `helm`"))?;
        let own = cache.join(PULLED).join(remote.folder());
        let is_pinned = remote.has_digest() || version::is_exact(&remote.version);
        let kept = shelf(&own, 1);
        // A package need not be called as its OCI repository is.
        let by_tag =
            kept.iter().find(|(_, one)| remote.has_digest() || version::satisfies(&one.version, &remote.version));
        let found = newest(&kept, remote).or(by_tag.map(|(path, _)| path.clone()));
        let can_pull = self.may_pull && remote.repository.contains("://");
        match found {
            Some(found) if is_pinned || !can_pull => Ok(found),
            _ if can_pull => {
                let once = self
                    .pulled
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .entry(remote.clone())
                    .or_default()
                    .clone();
                once.get_or_init(|| remote.pull(&own)).clone()
            }
            _ => newest(cached, remote).ok_or_else(|| remote.absent()),
        }
    }
}

impl Remote {
    fn has_digest(&self) -> bool {
        self.version.starts_with("sha256:")
    }

    /// Without the scheme and any credentials.
    fn address(&self) -> &str {
        self.repository.rsplit("://").next().and_then(|rest| rest.rsplit('@').next()).unwrap_or_default()
    }

    fn folder(&self) -> String {
        let digest = if self.has_digest() { &self.version } else { "" };
        format!("{}/{}{digest}", self.address().trim_end_matches('/'), self.name)
            .replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
    }

    fn absent(&self) -> Failure {
        let cure = match self.repository.contains("://") {
            true => "fetch it with `--pull`, or name a folder that holds it with `--charts`",
            false => {
                "add its repository's object to the input and use `--pull`, or name a folder that holds it with `--charts`"
            }
        };
        Failure::lacking(format!("chart {self} is not here"), cure)
    }

    fn pull(&self, folder: &Path) -> Result<PathBuf, Failure> {
        let scratch = tempfile::tempdir()?;
        let pull = |is_plain_http: bool| {
            let mut helm = Command::new("helm");
            helm.args(["pull", "--destination"]).arg(scratch.path()).args(is_plain_http.then_some("--plain-http"));
            helm.args((!self.has_digest() && !self.version.is_empty()).then(|| format!("--version={}", self.version)));
            let reference = format!("{}/{}", self.repository.trim_end_matches('/'), self.name);
            run(match (self.repository.starts_with("oci://"), self.has_digest()) {
                (true, true) => helm.arg(format!("{reference}@{}", self.version)),
                (true, false) => helm.arg(reference),
                (false, _) => helm.arg(format!("--repo={}", self.repository)).args(["--", &self.name]),
            })
        };
        // As to container runtimes, a registry on this machine may speak plain HTTP.
        let is_local = ["localhost:", "127.0.0.1:", "[::1]:"].iter().any(|host| self.address().starts_with(host));
        pull(self.is_plain_http).or_else(|failure| if is_local { pull(true) } else { Err(failure) }).map_err(
            |failure| {
                let said = failure.gap.reason.replace(&self.repository, self.address());
                let reason = said.replace("could not render it", &format!("could not fetch chart {self}"));
                Failure {
                    cause: Cause::Lacking,
                    ..Failure::lacking(reason, "check its address and version, and that `helm` is logged in")
                }
            },
        )?;
        let package = files::under(scratch.path(), "", |_| true).pop().ok_or_else(|| self.absent())?;
        let kept = folder.join(package.file_name().unwrap_or_default());
        fs::create_dir_all(folder)?;
        // Another run may be reading the cache.
        let draft = tempfile::NamedTempFile::new_in(folder)?;
        fs::copy(&package, &draft)?;
        draft.persist(&kept).map_err(std::io::Error::from)?;
        Ok(kept)
    }
}

impl std::fmt::Display for Remote {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`", format!("{} {}", self.name, self.version).trim_end())
    }
}
