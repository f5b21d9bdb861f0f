//! Remote charts: in the folders of `--charts`, in the vendor folder, or with `--pull` in their repositories.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use clearance_download::cache::keep;
use clearance_manifest::deployed::real_path;

use super::chart::{CHART_BYTES, Chart, Metadata};
use crate::{
    Files, Options,
    failure::{FailureCause, RenderFailure},
    once::Once,
    program::ExternalProgram,
    scratch::Scratch,
    vendor::{Need, RemoteKind, Vendor, public},
    version,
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
    /// A range.
    pub version: String,
    /// Of an OCI manifest. It wins over the version.
    pub digest: Option<String>,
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
    vendor: Arc<Vendor>,
    /// Where `--pull` keeps packages, by their origins.
    cache: Option<PathBuf>,
    packages: Arc<Once<Remote, Result<Chart, RenderFailure>>>,
}

/// A chart, and what its `file://` dependencies may name.
pub(crate) struct Found {
    pub chart: Chart,
    pub path: PathBuf,
    pub disk: Files,
}

fn chart_index(path: &Path, depth: usize, disk: &Files) -> ChartIndex {
    let is_package = path.extension().is_some_and(|end| end == "tgz" || end == "chart") && path.is_file();
    if is_package || path.join("Chart.yaml").is_file() {
        return Metadata::at(path, disk).map(|metadata| (real_path(path), metadata)).into_iter().collect();
    }
    let entries =
        disk.bounds.resolve(path).and_then(fs::read_dir).into_iter().flatten().flatten().filter(|_| depth > 0);
    entries.flat_map(|entry| chart_index(&entry.path(), depth - 1, disk)).collect()
}

/// A change to what is stored takes a new name.
const PULLED: &str = "charts-1";

fn newest(chart_index: &ChartIndex, remote: &Remote) -> Option<PathBuf> {
    let fits = chart_index
        .iter()
        .filter(|(_, one)| one.name == remote.name && version::satisfies(&one.version, &remote.version));
    fits.max_by_key(|(path, one)| (version::parse(&one.version), std::cmp::Reverse(path))).map(|(path, _)| path.clone())
}

impl ChartStore {
    pub fn new(options: &Options, vendor: &Arc<Vendor>) -> Self {
        Self {
            folders: options.chart_folders.clone(),
            disk: Files { bounds: options.bounds.clone(), ..Files::default() },
            may_pull: options.pull,
            timeout: options.timeout(),
            given: OnceLock::new(),
            vendor: vendor.clone(),
            cache: options.cache.as_ref().map(|folder| folder.join(PULLED)),
            packages: Arc::default(),
        }
    }

    /// One with other folders, which fetches nothing a second time.
    pub fn with(&self, options: &Options) -> Self {
        Self { packages: self.packages.clone(), ..Self::new(options, &self.vendor) }
    }

    /// The chart in a folder of `--charts`. The user vouches for those, so their names and versions are enough.
    pub fn given(&self, remote: &Remote) -> Option<PathBuf> {
        let index = || self.folders.iter().flat_map(|folder| chart_index(folder, DEPTH, &self.disk)).collect();
        newest(self.given.get_or_init(index), remote)
    }

    /// `room` is how many bytes it may have, and is left with the rest.
    pub fn find(&self, remote: &Remote, room: &mut u64) -> Result<Found, RenderFailure> {
        if let Some(path) = self.given(remote) {
            return Ok(Found { chart: Chart::read(&path, &self.disk, room)?, path, disk: self.disk.clone() });
        }
        let unpack = || Ok(Chart::of_package(&self.package(remote)?, &mut CHART_BYTES.clone())?);
        let chart = self.packages.get(remote.clone(), unpack)?;
        chart.take_room(room)?;
        Ok(Found { chart, path: remote.need().file_name().into(), disk: Files::default() })
    }

    fn package(&self, remote: &Remote) -> Result<Vec<u8>, RenderFailure> {
        if !remote.repository.split_once("://").is_some_and(|(scheme, _)| SCHEMES.contains(&scheme)) {
            let cure = "add its HelmRepository to the input, or name a folder that holds the chart with `--charts`";
            return Err(RenderFailure::lacking(
                format!("chart {remote} is not here, and the input does not say where it is"),
                cure,
            ));
        }
        let kept = self.cache.as_ref().map(|folder| folder.join(remote.need().file_name()));
        let is_pinned = remote.digest.is_some() || version::is_exact(&remote.version);
        let with_version =
            |package: Vec<u8>| Some((Metadata::of_package(&package[..])?.version, package)).map(|(a, b)| (b, a));
        let fetch = || {
            // `clearance vendor` records only what it has had from the origin.
            let may_reuse = !self.vendor.is_being_filled() && (is_pinned || !self.may_pull);
            let earlier = kept.as_ref().filter(|_| may_reuse).and_then(|file| with_version(fs::read(file).ok()?));
            if earlier.is_some() || !self.may_pull {
                return Ok(earlier);
            }
            let package = remote.pull(self.timeout)?;
            // A cache that cannot be written only costs another pull.
            kept.iter().for_each(|file| _ = keep(file, &package));
            with_version(package)
                .map(Some)
                .ok_or_else(|| RenderFailure::broken(format!("{remote} is not a Helm chart")))
        };
        self.vendor.get(remote.need(), &format!("chart {remote}"), fetch)
    }
}

impl Remote {
    /// Without the scheme and any credentials.
    fn address(&self) -> &str {
        self.repository.rsplit("://").next().and_then(|rest| rest.rsplit('@').next()).unwrap_or_default()
    }

    fn need(&self) -> Need {
        let origin = format!("{}/{}", public(self.repository.trim_end_matches('/')), self.name);
        Need { kind: RemoteKind::Chart, origin, requested: self.digest.clone().unwrap_or(self.version.clone()) }
    }

    fn pull(&self, timeout: Duration) -> Result<Vec<u8>, RenderFailure> {
        let scratch = Scratch::new()?;
        let pull = |is_plain_http: bool| {
            let helm =
                ExternalProgram::new("helm", scratch.path(), timeout).env("TMPDIR", scratch.path()).args(["pull"]);
            let helm = helm.args(is_plain_http.then_some("--plain-http"));
            let helm = helm.args(
                (self.digest.is_none() && !self.version.is_empty()).then(|| format!("--version={}", self.version)),
            );
            let reference = format!("{}/{}", self.repository.trim_end_matches('/'), self.name);
            let helm = match (self.repository.starts_with("oci://"), &self.digest) {
                (true, Some(digest)) => helm.args([format!("{reference}@{digest}")]),
                (true, None) => helm.args([reference]),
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
        let disk = Files::only(scratch.path());
        let package = disk.under(scratch.path(), "", |inner| !inner.is_dir())?.pop();
        Ok(disk
            .bytes(&package.ok_or_else(|| RenderFailure::aborted(format!("helm fetched no file for chart {self}")))?)?)
    }
}

impl std::fmt::Display for Remote {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`", format!("{} {}", self.name, self.version).trim_end())
    }
}
