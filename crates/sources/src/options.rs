//! What the user says about rendering.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    time::Duration,
};

use clearance_manifest::{
    Bounds,
    deployed::{Exclusions, real_path},
};
use clearance_model::{data::api_versions, version::KubeVersion};
use serde::Deserialize;

use crate::{Checkout, vendor::Filling};

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// For each chart that no release or application renders.
    pub every_chart: ChartSettings,
    /// For the one at each path. `every_chart` adds to it, and wins.
    pub charts: BTreeMap<PathBuf, ChartSettings>,
    /// Of a chart for which neither names one.
    pub namespace: Option<String>,
    /// Where remote charts are kept.
    pub chart_folders: Vec<PathBuf>,
    /// Beside the target's own.
    pub api_versions: Vec<String>,
    /// Of OpenShift Templates.
    pub parameters: BTreeMap<String, String>,
    /// Remote charts and bases may be fetched.
    pub pull: bool,
    /// The folder that `clearance vendor` fills. It need not exist.
    pub vendor: Option<PathBuf>,
    pub filling: Filling,
    /// Where renderings are kept for later runs.
    pub cache: Option<PathBuf>,
    /// No other program may run.
    pub no_render: bool,
    pub exclusions: Exclusions,
    pub bounds: Bounds,
    /// How long one run of a program may take, if not the usual time.
    pub timeout: Option<Duration>,
}

/// How one chart is installed.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ChartSettings {
    pub values: Vec<PathBuf>,
    pub set: Vec<String>,
    pub release_name: Option<String>,
    pub namespace: Option<String>,
    /// By name. The chart is judged once in each, and not without one.
    pub environments: BTreeMap<String, Environment>,
}

/// What one environment adds to the settings of its chart.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Environment {
    values: Vec<PathBuf>,
    set: Vec<String>,
    release_name: Option<String>,
    namespace: Option<String>,
}

impl ChartSettings {
    pub fn values_files(&self) -> impl Iterator<Item = &PathBuf> {
        self.values.iter().chain(self.environments.values().flat_map(|one| &one.values))
    }

    pub fn values_files_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        self.values.iter_mut().chain(self.environments.values_mut().flat_map(|one| &mut one.values))
    }
}

impl Options {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(crate::program::TIMEOUT)
    }

    /// Each way in which the chart at this real path is installed, with the name of its environment.
    pub(crate) fn of_chart(&self, chart: &Path) -> Vec<(Option<String>, ChartSettings)> {
        let own = self.charts.iter().find(|(path, _)| real_path(path) == chart).map(|(_, own)| own.clone());
        let (own, every) = (own.unwrap_or_default(), &self.every_chart);
        let with = |more: &Environment| ChartSettings {
            values: own.values.iter().chain(&more.values).chain(&every.values).map(|path| real_path(path)).collect(),
            set: [&own.set[..], &more.set, &every.set].concat(),
            release_name: [&every.release_name, &more.release_name, &own.release_name]
                .into_iter()
                .find_map(Clone::clone),
            namespace: [&every.namespace, &more.namespace, &own.namespace, &self.namespace]
                .into_iter()
                .find_map(Clone::clone),
            environments: BTreeMap::new(),
        };
        let named = own.environments.iter().map(|(name, more)| (Some(name.clone()), with(more)));
        named.chain(own.environments.is_empty().then(|| (None, with(&Environment::default())))).collect()
    }

    /// The same options for a copy of the repository.
    pub fn moved(&self, checkout: &Checkout) -> Self {
        let moved = |path: &Path| checkout.earlier(path);
        let all_moved = |paths: &[PathBuf]| paths.iter().filter_map(|path| moved(path)).collect();
        let settings = |own: &ChartSettings| {
            let mut own = ChartSettings { values: all_moved(&own.values), ..own.clone() };
            own.environments.values_mut().for_each(|one| one.values = all_moved(&one.values));
            own
        };
        Self {
            every_chart: settings(&self.every_chart),
            charts: self.charts.iter().filter_map(|(path, own)| Some((moved(path)?, settings(own)))).collect(),
            // Charts that were fetched into the repository are in no commit.
            chart_folders: self
                .chart_folders
                .iter()
                .flat_map(|path| moved(path).into_iter().chain([path.clone()]))
                .collect(),
            exclusions: self.exclusions.moved(moved),
            bounds: self.bounds.clone().with_path(&checkout.roots().1),
            ..self.clone()
        }
    }
}

/// The cluster, as a chart sees it.
#[derive(Clone, Debug)]
pub struct RenderTarget {
    /// In full, such as `1.33.0`.
    pub release: String,
    pub api_versions: Vec<String>,
}

impl RenderTarget {
    /// What a cluster of this release serves from the start.
    pub fn stock(version: KubeVersion, is_openshift: bool) -> Self {
        Self { release: format!("{version}.0"), api_versions: api_versions::served(version, is_openshift).collect() }
    }
}
