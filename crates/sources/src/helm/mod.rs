//! Renders a chart with the user's own `helm`.

pub(crate) mod bootstrap;
mod dependencies;
mod guesses;
mod served_versions;
pub(crate) mod set_flag;
pub(crate) mod unread;
pub mod values_search;

use std::{
    borrow::Cow,
    path::{Path, PathBuf},
    sync::Arc,
};

use clearance_manifest::{
    deployed::{RenderedDocument, WrittenIn, shown},
    objects_in,
};
use clearance_model::unjudged::Gap;
use dependencies::Completion;
use itertools::Itertools;
use serde_json::Value;

use crate::{
    Files, RenderContext,
    charts::{CHART_BYTES, Chart, Found, Remote},
    encrypted,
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
    /// Whether hooks go through those too.
    pub(crate) post_renders_hooks: bool,
    /// Helm installs it, and so asks the cluster. Argo CD and Kustomize only run `helm template`.
    pub(crate) is_installed: bool,
    pub(crate) is_upgrade: bool,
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
            post_renders_hooks: true,
            is_installed: true,
            is_upgrade: false,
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
        let mut room = CHART_BYTES;
        let Found { mut chart, path, disk } = match &self.chart {
            ChartSource::Local(path) => {
                Found { chart: Chart::read(path, disk, &mut room)?, path: path.clone(), disk: disk.clone() }
            }
            ChartSource::Remote(remote) => context.store.find(remote, &mut room)?,
        };
        chart.files.retain(|name, _| self.has_defaults || name != "values.yaml");
        let completion = Completion::of(&mut chart, &path, &disk, &mut room, context)?;
        Ok(Fetched { chart, path, is_local: self.local_chart().is_some(), completion })
    }

    /// What the verdict on it lacks.
    pub(crate) fn gaps(&self, chart: &Chart, context: &RenderContext) -> Vec<Gap> {
        let layers = self.values.iter().zip(self.written_layers(chart, context).unwrap_or_default());
        let encrypted = layers.filter(|(_, text)| encrypted::is_in(text)).map(|(layer, _)| match layer {
            Values::File(file) => encrypted::gap(shown(file)),
            _ => encrypted::gap("its `values`"),
        });
        let unproven = match &self.chart {
            ChartSource::Remote(remote) if remote.digest.is_some() && context.store.given(remote).is_some() => {
                Some(Gap {
                    is_partial: true,
                    reason: format!(
                        "it names chart {remote} by a digest, which cannot be verified for a copy in `--charts`"
                    ),
                    cure: "take that copy out, and fetch the chart with `clearance vendor --pull`".into(),
                })
            }
            _ => None,
        };
        encrypted.chain(unproven).unique().collect()
    }

    /// The same release as an upgrade, if a template can tell that from an install.
    pub(crate) fn as_upgrade(&self, chart: &Chart) -> Option<Self> {
        let mut templates = chart.all_templates().filter(|(chart, name, text)| {
            // Libraries ask it to refuse an upgrade whose passwords they cannot look up.
            let only_refuses = chart.metadata.is_library() && text.contains("fail");
            !only_refuses && !name.ends_with("NOTES.txt")
        });
        let asks = |text: &str| text.contains(".IsUpgrade") || text.contains(".IsInstall");
        (self.is_installed && !self.is_upgrade && templates.any(|(.., text)| asks(text)))
            .then(|| Self { is_upgrade: true, ..self.clone() })
    }

    /// The text of each layer of values, less what is encrypted.
    fn layers(&self, chart: &Chart, context: &RenderContext) -> Result<Vec<String>, RenderFailure> {
        let mut layers = self.written_layers(chart, context)?;
        for text in layers.iter_mut().filter(|text| encrypted::is_in(text)) {
            let mut values = mapping_in(text);
            encrypted::remove(&mut values);
            *text = values.to_string();
        }
        Ok(layers)
    }

    /// `layers` and its flags, merged.
    fn own_values(&self, layers: &[String]) -> Value {
        let mut values = serde_json::json!({});
        layers.iter().for_each(|text| overlay(&mut values, &mapping_in(text)));
        let of_flags = self.flags.iter().flat_map(|flag| set_flag::of_flag(flag));
        of_flags.for_each(|(path, value)| set_flag::set(&mut values, &path, value));
        values
    }

    fn written_layers(&self, chart: &Chart, context: &RenderContext) -> Result<Vec<String>, RenderFailure> {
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
        let mut values = chart.defaults();
        overlay(&mut values, &self.own_values(&self.layers(chart, context)?));
        Ok(values)
    }

    pub(crate) fn render(
        &self,
        fetched: &Fetched,
        context: &RenderContext,
    ) -> Result<Vec<RenderedDocument>, RenderFailure> {
        let (layers, target) =
            (self.layers(&fetched.chart, context)?, (&context.target().release, context.api_versions().collect_vec()));
        let switches = [self.has_crds, self.is_installed, self.is_upgrade];
        let inputs = (&fetched.chart, &layers, &self.name, &self.namespace, &self.flags, &self.texts, switches, target);
        let output = context.output(&["helm"], inputs, || self.run(&fetched.chart, &layers, context));
        let output = output.map_err(|failure| fetched.classify(fetched.completion.explain(failure), self))?;
        let documents = fetched.documents(&output, &self.merged_values(&fetched.chart, context)?.into());
        let is_spared = |one: &RenderedDocument| {
            let is_hook = |object: &Value| object["metadata"]["annotations"].get("helm.sh/hook").is_some();
            !self.post_renders_hooks && objects_in(&one.text).iter().any(is_hook)
        };
        let (hooks, others): (Vec<_>, Vec<_>) = documents.into_iter().partition(is_spared);
        let post_render = |documents: Vec<_>, fields| kustomizer::post_render(&documents, fields, context);
        Ok([self.post_renderers.iter().try_fold(others, post_render)?, hooks].concat())
    }

    fn run(&self, chart: &Chart, layers: &[String], context: &RenderContext) -> Result<String, RenderFailure> {
        let scratch = Scratch::new()?;
        let mut flags =
            vec![format!("--namespace={}", self.namespace), format!("--kube-version={}", context.target().release)];
        flags.extend(self.has_crds.then(|| "--include-crds".into()));
        flags.extend(self.is_upgrade.then(|| "--is-upgrade".into()));
        let mut chart = Cow::Borrowed(chart);
        if self.is_installed && served_versions::is_asked_by(&chart) {
            served_versions::restrict(chart.to_mut());
            flags.push(format!("--api-versions={}", served_versions::FIRST));
        }
        // Each argument holds only so much.
        flags.extend(
            context.api_versions().chunks(500).into_iter().map(|mut some| format!("--api-versions={}", some.join(","))),
        );
        for (number, text) in layers.iter().enumerate() {
            scratch.write(format!("values-{number}.yaml"), text.as_bytes())?;
            flags.push(format!("--values=values-{number}.yaml"));
        }
        for (number, (path, text)) in self.texts.iter().enumerate() {
            // The rest would be another value, from any file or address.
            if path.contains(['=', ',']) || path.ends_with('\\') {
                return Err(RenderFailure::aborted(format!("`{path}` is not a valid name for a value")));
            }
            scratch.write(format!("text-{number}"), text.as_bytes())?;
            flags.push(format!("--set-file={path}=text-{number}"));
        }
        chart.write_to(&scratch, Path::new("chart"))?;
        let helm = ExternalProgram::isolated("helm", &scratch, context.options.timeout()).args(["template"]);
        let helm = helm.args(flags).args(&self.flags).args(["--"]).args(&self.name).args(["./chart"]);
        helm.run("could not render it").map_err(|mut failure| {
            for (number, layer) in self.values.iter().enumerate() {
                let place = if let Values::File(file) = layer { shown(file) } else { "its values".into() };
                failure.gap.reason = failure.gap.reason.replace(&format!("values-{number}.yaml"), &place);
            }
            failure
        })
    }
}

impl Fetched {
    /// Tells a chart that is broken from one that refuses its values, and from one that wants more of the cluster.
    fn classify(&self, failure: RenderFailure, release: &HelmRelease) -> RenderFailure {
        let reason = failure.gap.reason.clone();
        let said =
            |words: &[&str]| failure.cause == FailureCause::Broken && words.iter().any(|one| reason.contains(one));
        let mut templates = self.chart.all_templates();
        let looks_up = |(_, name, text): (_, &str, &str)| {
            text.contains("lookup ") && (release.is_upgrade || reason.contains(name))
        };
        if said(&["chart requires kubeVersion"]) {
            RenderFailure::lacking(reason, "name a release that it supports with `--kube-version`")
        } else if said(&["execution error at", "nil pointer"]) && release.is_installed && templates.any(looks_up) {
            RenderFailure::lacking(
                reason,
                "the chart uses `lookup` to read from the cluster; pass that data as a value",
            )
        } else if said(&["execution error at"]) && said(&["/v1", "/v2", "CRD", "CustomResourceDefinition"]) {
            RenderFailure::lacking(reason, "if the cluster serves that API, name it with `--api-versions`")
        } else if said(&["execution error at", "don't meet the specifications"]) {
            RenderFailure {
                cause: FailureCause::RefusedValues,
                ..failure.cured_by("give the chart the values that it asks for")
            }
        } else {
            failure
        }
    }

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
