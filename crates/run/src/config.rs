//! `.clearance.yaml`: default flags and rule severities.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    str::FromStr,
    sync::Arc,
};

use anyhow::Context;
use clearance_cluster::{Runtime, VolumeSettings};
use clearance_manifest::{Bounds, ReadError, deployed::real_path, read_settings_file, work_tree};
use clearance_model::{
    Text,
    level::Standard,
    recipe::Recipe,
    selinux::SelinuxSettings,
    version::{KubeVersion, OpenShiftVersion},
};
use clearance_rules as rules;
use clearance_rules::finding::{Finding, POLICY_PREFIX, Rule, Severity};
use clearance_sources::{ChartSettings, Options};
use serde::{Deserialize, Serialize, de::Error};
use serde_with::DeserializeFromStr;

use crate::output::Format;

/// The name under which the configuration is looked for.
pub(crate) const FILE_NAME: &str = ".clearance.yaml";

/// The `version` of a stored format, which must be `N`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FormatVersion<const N: i64>;

impl<const N: i64> Serialize for FormatVersion<N> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        N.serialize(serializer)
    }
}

impl<'de, const N: i64> Deserialize<'de> for FormatVersion<N> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match i64::deserialize(deserializer)? {
            found if found == N => Ok(Self),
            found => Err(D::Error::custom(format!("this release of clearance reads version {N}, not {found}"))),
        }
    }
}

/// A project's configuration.
#[derive(Debug, Default)]
pub struct Config {
    pub defaults: Defaults,
    pub rules: Severities,
    pub fail_on: Option<FailOn>,
    pub rendering: Options,
    pub nodes: NodeOptions,
    pub recipes: Arc<[Recipe]>,
    pub volumes: VolumeSettings,
    pub selinux_policy: SelinuxSettings,
    pub webhook: clearance_live::webhook::Options,
}

/// Values for the flags that the command line leaves out, under the flags' own names.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Defaults {
    pub with: Vec<PathBuf>,
    pub kube_version: Option<KubeVersion>,
    pub platform: Option<PlatformName>,
    pub openshift_version: Option<OpenShiftVersion>,
    pub no_builtin_sccs: bool,
    pub selinux: bool,
    pub level: Option<Standard>,
    #[serde(rename = "as")]
    pub user: Option<Text>,
    #[serde(rename = "as-group")]
    pub groups: Vec<Text>,
    pub namespace: Option<Text>,
    pub output: Option<Format>,
    pub baseline: Option<PathBuf>,
}

/// A distribution, without its version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum PlatformName {
    Kubernetes,
    Openshift,
}

/// What the configuration says of the nodes and their images.
#[derive(Debug, Default)]
pub struct NodeOptions {
    pub runtime: Option<Runtime>,
    pub images: Vec<PathBuf>,
    pub dockerfiles: BTreeMap<String, PathBuf>,
}

/// The least severity that fails a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    Note,
    Warning,
    #[default]
    Error,
    Never,
}

impl FailOn {
    pub fn includes(self, severity: Severity) -> bool {
        match self {
            Self::Note => true,
            Self::Warning => severity >= Severity::Warning,
            Self::Error => severity == Severity::Error,
            Self::Never => false,
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct ConfigFile {
    #[serde(rename = "version")]
    _version: FormatVersion<1>,
    #[serde(default)]
    defaults: Defaults,
    #[serde(default)]
    rules: Severities,
    #[serde(default)]
    volumes: VolumeSettings,
    #[serde(default)]
    selinux_policy: SelinuxSettings,
    #[serde(default)]
    webhook: clearance_live::webhook::Options,
    fail_on: Option<FailOn>,
    #[serde(default)]
    exclude: Vec<String>,
    #[serde(default)]
    charts: BTreeMap<PathBuf, ChartSettings>,
    #[serde(default)]
    chart_folders: Vec<PathBuf>,
    #[serde(default)]
    api_versions: Vec<String>,
    #[serde(default)]
    params: BTreeMap<String, String>,
    runtime: Option<Runtime>,
    #[serde(default)]
    images: Vec<PathBuf>,
    #[serde(default)]
    dockerfiles: BTreeMap<String, PathBuf>,
    #[serde(default)]
    recipes: Vec<CheckedRecipe>,
}

/// It is checked while it is read, so that a mistake has a line.
#[derive(Deserialize)]
#[serde(try_from = "Recipe")]
struct CheckedRecipe(Recipe);

impl TryFrom<Recipe> for CheckedRecipe {
    type Error = String;

    fn try_from(recipe: Recipe) -> Result<Self, String> {
        clearance_operators::check_recipe(&recipe).map(|()| Self(recipe))
    }
}

impl Config {
    /// The files and folders that it asks to have read.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let (defaults, rendering) = (&self.defaults, &self.rendering);
        let of_charts = rendering.charts.values().flat_map(ChartSettings::values_files).chain(&rendering.chart_folders);
        let plain =
            defaults.with.iter().chain(&defaults.baseline).chain(of_charts).chain(self.nodes.dockerfiles.values());
        plain
            .map(PathBuf::as_path)
            .chain(self.nodes.images.iter().map(|entry| clearance_images::name_and_path(entry).1))
    }

    /// The file at `named`, or else the one that [`Config::find`] finds. A file in a repository is that repository's,
    /// so it and its paths must stay within `bounds` and that repository.
    pub fn load(named: Option<&Path>, bounds: Bounds) -> anyhow::Result<Self> {
        let Some(path) = named.map(Path::to_path_buf).or_else(Config::find) else {
            return Ok(Self { rendering: Options { bounds, ..Options::default() }, ..Self::default() });
        };
        let folder = real_path(path.parent().unwrap_or(&path));
        let is_users_own = named.is_some() && work_tree(&folder).is_none() && bounds.resolve(&folder).is_err();
        let bounds = if is_users_own { bounds.with_path(&path) } else { bounds.with_repository(&folder) };
        let bounds = named.iter().fold(bounds, |bounds, path| bounds.with_path(path));
        bounds.resolve(&path)?;
        let mut project = Self::read(&path)?;
        let bounds = project.paths().filter(|_| is_users_own).fold(bounds, Bounds::with_path);
        project
            .paths()
            .try_for_each(|named| bounds.resolve(named).map(drop))
            .with_context(|| path.display().to_string())?;
        project.rendering.bounds = bounds;
        Ok(project)
    }

    /// The paths in it are relative to its folder.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let (mut file, folder): (ConfigFile, _) = (read_settings_file(path)?, path.parent().unwrap_or(Path::new("")));
        let of_charts =
            file.charts.values_mut().flat_map(ChartSettings::values_files_mut).chain(&mut file.chart_folders);
        let of_images = file.images.iter_mut().chain(file.dockerfiles.values_mut());
        for named in file.defaults.with.iter_mut().chain(&mut file.defaults.baseline).chain(of_charts).chain(of_images)
        {
            *named = folder.join(&named);
        }
        let failure = |message| ReadError { file: path.display().to_string(), line: None, message };
        let mut rendering = Options {
            charts: file.charts.into_iter().map(|(chart, settings)| (folder.join(chart), settings)).collect(),
            chart_folders: file.chart_folders,
            api_versions: file.api_versions,
            parameters: file.params,
            ..Options::default()
        };
        if let Some(absent) = rendering.charts.keys().find(|chart| !chart.exists()) {
            return Err(failure(format!("charts: there is no `{}`", absent.display())));
        }
        rendering.exclusions.add(folder, &file.exclude).map_err(|error| failure(format!("exclude: {error}")))?;
        let nodes = NodeOptions { runtime: file.runtime, images: file.images, dockerfiles: file.dockerfiles };
        let recipes = file.recipes.into_iter().map(|checked| checked.0).collect();
        let ConfigFile { defaults, rules, volumes, selinux_policy, webhook, fail_on, .. } = file;
        Ok(Self { defaults, rules, fail_on, rendering, nodes, recipes, volumes, selinux_policy, webhook })
    }

    /// The configuration in the working directory, or above it inside the same repository.
    pub fn find() -> Option<PathBuf> {
        let here = std::env::current_dir().ok()?;
        let above = here.ancestors().position(|folder| folder.join(".git").exists()).unwrap_or(0);
        let folders = (0..=above).map(|steps| std::iter::repeat_n("..", steps).collect::<PathBuf>());
        folders.map(|folder| folder.join(FILE_NAME)).find(|path| path.is_file())
    }
}

/// The name of a rule that exists, or `policy.NAME` for what one policy of the cluster says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, DeserializeFromStr)]
pub struct RuleName(pub &'static str);

impl FromStr for RuleName {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        if name.starts_with(POLICY_PREFIX) {
            return Ok(Self(name.to_owned().leak()));
        }
        rules::named(name).map(|rule| Self(rule.name)).ok_or_else(|| {
            let nearest = rules::all().min_by_key(|rule| strsim::osa_distance(rule.name, name));
            format!("no rule is named `{name}`; the nearest is `{}`", nearest.map_or("", |rule| rule.name))
        })
    }
}

/// What becomes of a rule's findings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RuleSetting {
    Off,
    Note,
    Warning,
    Error,
}

/// The rules whose severity differs from the usual one.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Severities(pub BTreeMap<RuleName, RuleSetting>);

impl Severities {
    /// Turns off every rule that is not wanted.
    pub fn only(is_wanted: impl Fn(&Rule) -> bool) -> Self {
        Self(rules::all().filter(|rule| !is_wanted(rule)).map(|rule| (RuleName(rule.name), RuleSetting::Off)).collect())
    }

    /// The rules that are not turned off.
    pub fn enabled(&self) -> Vec<&'static Rule> {
        rules::all().filter(|rule| self.0.get(&RuleName(rule.name)) != Some(&RuleSetting::Off)).collect()
    }

    /// Gives each finding its configured severity.
    pub fn apply(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        let of_policies: BTreeMap<_, _> =
            self.0.iter().filter_map(|(name, setting)| Some((name.0.strip_prefix(POLICY_PREFIX)?, setting))).collect();
        findings.retain_mut(|finding| {
            let of_policy = finding.policy.as_deref().and_then(|name| of_policies.get(name).copied());
            finding.severity = match of_policy.or(self.0.get(&RuleName(finding.rule.name))) {
                Some(RuleSetting::Note) => Severity::Note,
                Some(RuleSetting::Warning) => Severity::Warning,
                Some(RuleSetting::Error) => Severity::Error,
                Some(RuleSetting::Off) | None => finding.severity,
            };
            of_policy != Some(&RuleSetting::Off)
        });
        findings
    }
}
