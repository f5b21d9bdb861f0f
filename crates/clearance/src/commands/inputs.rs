//! The flags that say how the input is found and rendered.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{anyhow, ensure};
use clearance_sources::{ChartSettings, Filling, Options, vendor};

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "The input")]
pub struct InputArgs {
    /// Leave out the paths that match this pattern, as in .gitignore. Repeatable
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// A values file for every Helm chart that no HelmRelease or Application renders. Repeatable
    #[arg(long, value_name = "FILE")]
    values: Vec<PathBuf>,
    /// A value for those charts, as in `helm --set`. Repeatable
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// The release name for those charts [default: release-name]
    #[arg(long, value_name = "NAME")]
    release_name: Option<String>,
    /// An API version to add to charts' capabilities, such as cert-manager.io/v1. Repeatable
    #[arg(long, value_name = "GROUP/VERSION[/KIND]", value_delimiter = ',')]
    api_versions: Vec<String>,
    /// A folder with local copies of remote charts, packaged or not. Repeatable
    #[arg(long, value_name = "DIR")]
    charts: Vec<PathBuf>,
    /// The folder that `clearance vendor` fills [default: .clearance-vendor in the repository's root]
    #[arg(long, value_name = "DIR")]
    vendor: Option<PathBuf>,
    /// Render everything again, and cache no rendering or chart for later runs
    #[arg(long)]
    no_cache: bool,
    /// Set by `clearance vendor`.
    #[arg(skip)]
    pub(super) filling: Option<Filling>,
    /// Fetch remote charts, bases, Git sources and images; --pull=charts or --pull=images fetches only that kind
    #[arg(long, value_name = "KIND", num_args = 0..=1, require_equals = true, default_missing_value = "all")]
    pull: Option<Pull>,
    /// A parameter of OpenShift Templates. Repeatable
    #[arg(long, value_name = "NAME=VALUE", value_parser = parameter)]
    param: Vec<(String, String)>,
    /// Do not run helm, kustomize or kubectl
    #[arg(long, conflicts_with_all = ["values", "set"])]
    no_render: bool,
    /// Let links, bases and dependencies point to this file or folder outside the repository. Repeatable
    #[arg(long, value_name = "PATH")]
    allow_path: Vec<PathBuf>,
    /// How long one run of helm, kustomize or git may take [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Pull {
    All,
    Charts,
    Images,
}

fn parameter(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("expected NAME=VALUE")
}

impl InputArgs {
    pub fn pulls_images(&self) -> bool {
        matches!(self.pull, Some(Pull::All | Pull::Images)) && self.filling.is_none()
    }

    pub fn pulls_charts(&self) -> bool {
        matches!(self.pull, Some(Pull::All | Pull::Charts))
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.values.iter().chain(&self.charts).chain(&self.vendor).chain(&self.allow_path).map(PathBuf::as_path)
    }

    /// The `configured` options, with these flags and that of the `namespace` over them. `first` is the first path of the input.
    pub fn options(&self, configured: Options, namespace: Option<&str>, first: &Path) -> anyhow::Result<Options> {
        for folder in self.charts.iter().chain(&configured.chart_folders) {
            ensure!(folder.exists(), "there is no folder of charts `{}`", folder.display());
        }
        let every_chart = ChartSettings {
            values: self.values.clone(),
            set: self.set.clone(),
            release_name: self.release_name.clone(),
            namespace: namespace.map(String::from),
            ..ChartSettings::default()
        };
        let (pull, cache) = (self.pulls_charts(), clearance_sources::cache_of_user().filter(|_| !self.no_cache));
        let vendor = Some(self.vendor.clone().unwrap_or_else(|| vendor::usual_folder(first)));
        let timeout = self.timeout.map(|seconds| Duration::from_secs(seconds.into()));
        let mut options = Options {
            every_chart,
            pull,
            cache,
            vendor,
            filling: self.filling.unwrap_or_default(),
            timeout,
            no_render: self.no_render,
            ..configured
        };
        options.chart_folders.splice(..0, self.charts.clone());
        options.api_versions.extend(self.api_versions.clone());
        options.parameters.extend(self.param.clone());
        options.exclusions.add(Path::new("."), &self.exclude).map_err(|error| anyhow!("--exclude: {error}"))?;
        Ok(options)
    }
}
