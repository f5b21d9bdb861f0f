//! Renders a chart with the user's own `helm`.

mod chart;
mod dependencies;
mod guesses;
mod schema;
pub(crate) mod set_flag;
mod store;
pub mod values_search;
mod version;

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
    sync::Arc,
};

pub(crate) use chart::{Chart, Metadata};
use clearance_manifest::deployed::{RenderedDocument, WrittenIn};
use dependencies::Completion;
use itertools::Itertools;
use serde_json::Value;
pub(crate) use store::{ChartStore, Remote};

use crate::{
    Files, RenderContext,
    failure::{FailureCause, RenderFailure},
    json::{mapping_in, overlay},
    kustomizer,
    program::ExternalProgram,
    scratch::Scratch,
};

#[derive(Clone, Debug)]
pub(crate) enum ChartSource {
    /// A folder or a package.
    Local(PathBuf),
    Remote(Remote),
}

/// One layer of values.
#[derive(Clone, Debug)]
pub enum Values {
    File(PathBuf),
    /// A file of the chart itself, and whether it may be absent.
    InChart(String, bool),
    Inline(Value),
    Text(String),
}

/// A chart, and how it is installed.
#[derive(Clone, Debug)]
pub struct HelmRelease {
    pub(crate) chart: ChartSource,
    pub name: Option<String>,
    pub namespace: String,
    /// The last wins.
    pub values: Vec<Values>,
    /// Whether the chart's own `values.yaml` lies under them.
    pub(crate) has_defaults: bool,
    /// More for `helm template`, such as `--set=a=b`.
    pub(crate) flags: Vec<String>,
    /// For `--set-file`: a value's path, and the text that it gets.
    pub(crate) texts: Vec<(String, String)>,
    /// Whether the chart's folder `crds` is installed.
    pub(crate) has_crds: bool,
    /// The fields of a kustomization each.
    pub(crate) post_renderers: Vec<Value>,
}

/// A release's chart, with its dependencies.
pub(crate) struct Fetched {
    pub chart: Chart,
    path: PathBuf,
    is_local: bool,
    completion: Completion,
}

impl HelmRelease {
    pub(crate) fn new(chart: ChartSource, name: Option<String>, namespace: &str) -> Self {
        Self {
            chart,
            name,
            namespace: namespace.into(),
            values: Vec::new(),
            has_defaults: true,
            flags: Vec::new(),
            texts: Vec::new(),
            has_crds: true,
            post_renderers: Vec::new(),
        }
    }

    /// The chart's folder or package, if it is in the repository.
    pub fn local_chart(&self) -> Option<&Path> {
        if let ChartSource::Local(path) = &self.chart { Some(path) } else { None }
    }

    pub fn values_files(&self) -> impl DoubleEndedIterator<Item = &Path> {
        self.values.iter().filter_map(|layer| if let Values::File(path) = layer { Some(path.as_path()) } else { None })
    }

    pub(crate) fn fetch(&self, context: &RenderContext) -> Result<Fetched, RenderFailure> {
        self.fetch_from(&context.files, context)
    }

    /// `disk` holds the chart, if that is a local one.
    pub(crate) fn fetch_from(&self, disk: &Files, context: &RenderContext) -> Result<Fetched, RenderFailure> {
        context.may_run_programs()?;
        let (path, disk) = match &self.chart {
            ChartSource::Local(path) => (path.clone(), Cow::Borrowed(disk)),
            ChartSource::Remote(remote) => context.store.find(remote).map(|(path, disk)| (path, Cow::Owned(disk)))?,
        };
        let mut room = chart::CHART_BYTES;
        let mut chart = Chart::read(&path, &disk, &mut room)?;
        chart.files.retain(|name, _| self.has_defaults || name != "values.yaml");
        let completion = Completion::of(&mut chart, &path, &disk, &mut room, context)?;
        Ok(Fetched { chart, path, is_local: self.local_chart().is_some(), completion })
    }

    /// The text of each layer of values.
    fn layers(&self, chart: &Chart, context: &RenderContext) -> Result<Vec<String>, RenderFailure> {
        let text = |layer: &Values| match layer {
            Values::File(path) => {
                context.files.text(path).map_err(|error| RenderFailure::from(error).during("helm could not render it"))
            }
            Values::Text(text) => Ok(text.clone()),
            Values::InChart(name, is_optional) if *is_optional || chart.files.contains_key(name) => {
                Ok(chart.text(name))
            }
            Values::InChart(name, _) => Err(RenderFailure::broken(format!("the chart has no file `{name}`"))),
            Values::Inline(values) => Ok(values.to_string()),
        };
        self.values.iter().map(text).collect()
    }

    /// The chart's defaults, with the release's own values over them.
    pub(crate) fn merged_values(&self, chart: &Chart, context: &RenderContext) -> Result<Value, RenderFailure> {
        let (mut values, layers) = (chart.defaults(), self.layers(chart, context)?);
        let of_flags = self
            .flags
            .iter()
            .flat_map(|flag| set_flag::pairs(flag))
            .map(|(path, value)| set_flag::at_path(path, value));
        layers.iter().map(|text| mapping_in(text)).chain(of_flags).for_each(|layer| overlay(&mut values, &layer));
        Ok(values)
    }

    pub(crate) fn render(
        &self,
        fetched: &Fetched,
        context: &RenderContext,
    ) -> Result<Vec<RenderedDocument>, RenderFailure> {
        let scratch = Scratch::new()?;
        let mut flags =
            vec![format!("--namespace={}", self.namespace), format!("--kube-version={}", context.target().release)];
        flags.extend(self.has_crds.then(|| "--include-crds".into()));
        // Each argument holds only so much.
        flags.extend(
            context.api_versions().chunks(500).into_iter().map(|mut some| format!("--api-versions={}", some.join(","))),
        );
        for (number, text) in self.layers(&fetched.chart, context)?.iter().enumerate() {
            scratch.write(format!("values-{number}.yaml"), text.as_bytes())?;
            flags.push(format!("--values=values-{number}.yaml"));
        }
        for (number, (path, text)) in self.texts.iter().enumerate() {
            // The rest would be another value, from any file or address.
            if path.contains(['=', ',']) || path.ends_with('\\') {
                return Err(RenderFailure::aborted(format!("`{path}` is no name of a value")));
            }
            scratch.write(format!("text-{number}"), text.as_bytes())?;
            flags.push(format!("--set-file={path}=text-{number}"));
        }
        fetched.chart.write_to(&scratch, Path::new("chart"))?;
        let helm = ExternalProgram::isolated("helm", &scratch, context.options.timeout()).args(["template"]);
        let helm = helm.args(flags).args(&self.flags).args(["--"]).args(&self.name).args(["./chart"]);
        let output =
            helm.run("could not render it").map_err(|failure| wants_values(fetched.completion.explain(failure)))?;
        let documents = fetched.documents(&output, &self.merged_values(&fetched.chart, context)?.into());
        self.post_renderers
            .iter()
            .try_fold(documents, |documents, fields| kustomizer::post_render(&documents, fields, context))
    }
}

/// A chart that refuses its own defaults, or this cluster, is not broken.
fn wants_values(failure: RenderFailure) -> RenderFailure {
    let said = |words: &[&str]| {
        failure.cause == FailureCause::Broken && words.iter().any(|one| failure.gap.reason.contains(one))
    };
    let cure = if said(&["chart requires kubeVersion"]) {
        "name a release that it supports with `--kube-version`"
    } else if said(&["execution error at", "don't meet the specifications"]) {
        "give it the values or the `--api-versions` that it asks for"
    } else {
        return failure;
    };
    RenderFailure::lacking(failure.gap.reason, cure)
}

impl Fetched {
    fn documents(&self, output: &str, values: &Arc<Value>) -> Vec<RenderedDocument> {
        let (mut written, mut last) = (WrittenIn::Unknown, "");
        let documents = output.split("\n---\n").map(|text| {
            // One file of CRDs may hold several documents, and only the first says where it is from.
            if let Some(source) =
                text.lines().take(3).find_map(|line| line.strip_prefix("# Source: ")).filter(|source| *source != last)
            {
                (written, last) = (self.template(source, values).unwrap_or(WrittenIn::Unknown), source);
            }
            RenderedDocument { text: text.strip_prefix("---\n").unwrap_or(text).into(), written: written.clone() }
        });
        documents.collect()
    }

    /// Helm's path starts with the chart's name, and has `charts/ALIAS` for each subchart.
    fn template(&self, source: &str, values: &Arc<Value>) -> Option<WrittenIn> {
        let (mut chart, mut file, mut rest, mut keys) =
            (&self.chart, self.path.clone(), source.split_once('/')?.1, String::new());
        while let Some((key, inner)) = rest.strip_prefix("charts/").and_then(|inner| inner.split_once('/')) {
            (chart, rest) = (chart.subchart(key)?, inner);
            file = file.join("charts").join(&chart.metadata.name);
            keys += &format!("{key}.");
        }
        let file = Some(file.join(rest)).filter(|file| self.is_local && file.is_file());
        let name = format!("{rest} of chart {} {}", chart.metadata.name, chart.metadata.version);
        Some(WrittenIn::Template { file, name, text: chart.text(rest).into(), keys, values: values.clone() })
    }
}
