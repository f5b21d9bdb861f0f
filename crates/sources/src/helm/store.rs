//! Remote charts: in the folders of `--charts`, in Helm's cache, or with `--pull` in their repositories.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::OnceLock,
    time::Duration,
};

use clearance_manifest::deployed::real_path;

use super::{chart::Metadata, version};
use crate::{
    Files, Options,
    downloads::Once,
    failure::{FailureCause, RenderFailure},
    program::ExternalProgram,
    scratch::Scratch,
};

/// Any other scheme would hand the address to whichever plugin of Helm claims it.
const SCHEMES: [&str; 5] = ["https", "http", "oci", "s3", "gs"];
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
    pub(crate) is_plain_http: bool,
}

type ChartIndex = Vec<(PathBuf, Metadata)>;

pub(crate) struct ChartStore {
    folders: Vec<PathBuf>,
    /// Holds those folders.
    disk: Files,
    may_pull: bool,
    timeout: Duration,
    given: OnceLock<ChartIndex>,
    /// Helm's folders for packages by name and by digest, and what is in them.
    cache: OnceLock<(Option<PathBuf>, ChartIndex)>,
    pulled: Once<Remote, Result<PathBuf, RenderFailure>>,
}

fn chart_index(path: &Path, depth: usize, disk: &Files) -> ChartIndex {
    let is_package = path.extension().is_some_and(|end| end == "tgz" || end == "chart") && path.is_file();
    if is_package || path.join("Chart.yaml").is_file() {
        return Metadata::at(path, disk).map(|metadata| (real_path(path), metadata)).into_iter().collect();
    }
    let entries = disk
        .bounds
        .resolve(path)
        .and_then(fs::read_dir)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| depth > 0 && entry.file_name() != PULLED);
    entries.flat_map(|entry| chart_index(&entry.path(), depth - 1, disk)).collect()
}

/// The folder in Helm's cache for what `--pull` fetches. It has one for each repository, since two may have namesakes.
const PULLED: &str = "clearance";

fn newest(chart_index: &ChartIndex, remote: &Remote) -> Option<PathBuf> {
    let fits = chart_index
        .iter()
        .filter(|(_, one)| one.name == remote.name && version::satisfies(&one.version, &remote.version));
    fits.max_by_key(|(path, one)| (version::parse(&one.version), std::cmp::Reverse(path))).map(|(path, _)| path.clone())
}

impl ChartStore {
    pub fn new(options: &Options) -> Self {
        let (folders, may_pull) = (options.chart_folders.clone(), options.pull);
        let (disk, timeout) = (Files { bounds: options.bounds.clone(), ..Files::default() }, options.timeout());
        Self {
            folders,
            disk,
            may_pull,
            timeout,
            given: OnceLock::new(),
            cache: OnceLock::new(),
            pulled: Once::default(),
        }
    }

    /// The chart's folder or package, and the files that it may name.
    pub fn find(&self, remote: &Remote) -> Result<(PathBuf, Files), RenderFailure> {
        let given = self
            .given
            .get_or_init(|| self.folders.iter().flat_map(|folder| chart_index(folder, DEPTH, &self.disk)).collect());
        match newest(given, remote) {
            Some(found) => Ok((found, self.disk.clone())),
            None => self.in_cache(remote).map(|found| (found.clone(), Files::only(&found))),
        }
    }

    fn in_cache(&self, remote: &Remote) -> Result<PathBuf, RenderFailure> {
        let (cache, cached) = self.cache.get_or_init(|| {
            let variables = Scratch::new()
                .map_err(RenderFailure::from)
                .and_then(|scratch| {
                    ExternalProgram::new("helm", scratch.path(), self.timeout).args(["env"]).run("failed")
                })
                .unwrap_or_default();
            let folder = |name| {
                variables
                    .lines()
                    .find_map(|line| line.strip_prefix(name))
                    .map(|path| PathBuf::from(path.trim_matches('"')))
            };
            let folders = ["HELM_REPOSITORY_CACHE=", "HELM_CONTENT_CACHE="].map(folder);
            (
                folders[0].clone(),
                folders.iter().flatten().flat_map(|folder| chart_index(folder, DEPTH, &Files::only(folder))).collect(),
            )
        });
        let cache =
            cache.as_ref().ok_or_else(|| RenderFailure::no_program("`helm` is not on the path", "install `helm`"))?;
        let own = cache.join(PULLED).join(remote.folder());
        let is_pinned = remote.has_digest() || version::is_exact(&remote.version);
        let kept = chart_index(&own, 1, &Files::only(&own));
        // A package need not be called as its OCI repository is.
        let by_tag =
            kept.iter().find(|(_, one)| remote.has_digest() || version::satisfies(&one.version, &remote.version));
        let found = newest(&kept, remote).or(by_tag.map(|(path, _)| path.clone()));
        let can_pull =
            self.may_pull && remote.repository.split_once("://").is_some_and(|(scheme, _)| SCHEMES.contains(&scheme));
        match found {
            Some(found) if is_pinned || !can_pull => Ok(found),
            _ if can_pull => self.pulled.get(remote.clone(), || remote.pull(&own, self.timeout)),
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

    fn absent(&self) -> RenderFailure {
        let cure = match self.repository.contains("://") {
            true => "fetch it with `--pull`, or name a folder that holds it with `--charts`",
            false => {
                "add its repository's object to the input and use `--pull`, or name a folder that holds it with `--charts`"
            }
        };
        RenderFailure::lacking(format!("chart {self} is not here"), cure)
    }

    fn pull(&self, folder: &Path, timeout: Duration) -> Result<PathBuf, RenderFailure> {
        let scratch = Scratch::new()?;
        let pull = |is_plain_http: bool| {
            let helm =
                ExternalProgram::new("helm", scratch.path(), timeout).env("TMPDIR", scratch.path()).args(["pull"]);
            let helm = helm.args(is_plain_http.then_some("--plain-http"));
            let helm = helm
                .args((!self.has_digest() && !self.version.is_empty()).then(|| format!("--version={}", self.version)));
            let reference = format!("{}/{}", self.repository.trim_end_matches('/'), self.name);
            let helm = match (self.repository.starts_with("oci://"), self.has_digest()) {
                (true, true) => helm.args([format!("{reference}@{}", self.version)]),
                (true, false) => helm.args([reference]),
                (false, _) => helm.args([&format!("--repo={}", self.repository), "--", &self.name]),
            };
            helm.run(&format!("could not fetch chart {self}"))
        };
        // As to container runtimes, a registry on this machine may speak plain HTTP.
        let is_local = ["localhost:", "127.0.0.1:", "[::1]:"].iter().any(|host| self.address().starts_with(host));
        pull(self.is_plain_http).or_else(|failure| if is_local { pull(true) } else { Err(failure) }).map_err(
            |failure| {
                let reason = failure.gap.reason.replace(&self.repository, self.address());
                let cause = if failure.cause == FailureCause::Broken { FailureCause::Lacking } else { failure.cause };
                RenderFailure {
                    cause,
                    ..RenderFailure::lacking(reason, "check its address and version, and that `helm` is logged in")
                }
            },
        )?;
        let package = Files::only(scratch.path())
            .under(scratch.path(), "", |inner| !inner.is_dir())?
            .pop()
            .ok_or_else(|| self.absent())?;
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
