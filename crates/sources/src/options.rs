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

use crate::Checkout;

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
}

impl Options {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(crate::program::TIMEOUT)
    }

    /// The settings of the chart at this real path.
    pub(crate) fn of_chart(&self, chart: &Path) -> ChartSettings {
        let own = self.charts.iter().find(|(path, _)| real_path(path) == chart).map(|(_, own)| own.clone());
        let (own, every) = (own.unwrap_or_default(), self.every_chart.clone());
        ChartSettings {
            values: own.values.iter().chain(&every.values).map(|path| real_path(path)).collect(),
            set: [own.set, every.set].concat(),
            release_name: every.release_name.or(own.release_name),
            namespace: every.namespace.or(own.namespace).or(self.namespace.clone()),
        }
    }

    /// The same options for a copy of the repository.
    pub fn moved(&self, checkout: &Checkout) -> Self {
        let moved = |path: &Path| checkout.earlier(path);
        let settings = |own: &ChartSettings| ChartSettings {
            values: own.values.iter().filter_map(|path| moved(path)).collect(),
            ..own.clone()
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
