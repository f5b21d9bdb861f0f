//! An entry of `helmCharts`. It is rendered here, since Kustomize would hand its words to `helm` as they are.

use clearance_manifest::{deployed::RenderedDocument, kustomization::ChartEntry, objects_in, to_yaml};
use clearance_model::json::{entries, given, items, text};
use serde_json::json;

use crate::{
    Files, HelmRelease, RenderContext, Values,
    failure::RenderFailure,
    helm::{ChartSource, Fetched, Remote},
    json::{mapping_in, overlay, scalar},
};

/// From Kustomize 5.8, `namespace` leaves the objects with this annotation to Helm.
const MARK: &str = "internal.config.kubernetes.io/helm-generated";

pub(crate) struct Inflation {
    pub release: HelmRelease,
    pub fetched: Fetched,
}

impl Inflation {
    /// `files` are the texts of the entry's values files, and `namespace` is that of its kustomization.
    pub fn new(
        ChartEntry { folder, fields }: &ChartEntry,
        mut files: Vec<String>,
        namespace: Option<&str>,
        disk: &Files,
        context: &RenderContext,
    ) -> Result<Self, RenderFailure> {
        let [name, repository, version] = ["name", "repo", "version"].map(|key| scalar(&fields[key]));
        let source = match folder.exists() || repository.is_empty() {
            true => ChartSource::Local(folder.clone()),
            false => ChartSource::Remote(Remote { repository, name, version, ..Remote::default() }),
        };
        // Helm would run it as a template that can read the environment.
        if text(&fields["nameTemplate"]).contains("{{") {
            return Err(RenderFailure::unsupported("the `nameTemplate` of its chart"));
        }
        let release_name = given(&fields["releaseName"]).or(given(&fields["nameTemplate"])).map(String::from);
        let namespace = given(&fields["namespace"]).or(namespace).unwrap_or("default");
        let mut release = HelmRelease {
            has_crds: fields["includeCRDs"] == true,
            is_installed: false,
            ..HelmRelease::new(source, release_name, namespace)
        };
        let switches = [("skipHooks", "--no-hooks"), ("skipTests", "--skip-tests")];
        release.flags.extend(switches.into_iter().filter(|(key, _)| fields[key] == true).map(|(_, flag)| flag.into()));
        release.flags.extend(given(&fields["kubeVersion"]).map(|version| format!("--kube-version={version}")));
        release
            .flags
            .extend(items(&fields["apiVersions"]).iter().map(|version| format!("--api-versions={}", text(version))));
        let fetched = release.fetch_from(disk, context)?;

        if entries(&fields["valuesInline"]).next().is_some() {
            let base = if given(&fields["valuesFile"]).is_some() {
                files.remove(0)
            } else {
                fetched.chart.text("values.yaml")
            };
            let (base, inline) = (mapping_in(&base), fields["valuesInline"].clone());
            let (mut merged, over) = match text(&fields["valuesMerge"]) {
                "" | "override" => (base, inline),
                "merge" => (inline, base),
                "replace" => (inline, json!({})),
                other => {
                    return Err(RenderFailure::broken(format!(
                        "`valuesMerge` is `{other}`, and not `merge`, `override` or `replace`"
                    )));
                }
            };
            json_patch::merge(&mut merged, &over);
            release.values.push(Values::Inline(merged));
        }
        release.values.extend(files.into_iter().map(Values::Text));
        Ok(Self { release, fetched })
    }

    pub fn render(&self, context: &RenderContext) -> Result<Vec<RenderedDocument>, RenderFailure> {
        let documents = self.release.render(&self.fetched, context)?;
        let marked = documents.iter().flat_map(|document| {
            objects_in(&document.text).into_iter().map(|mut object| {
                overlay(&mut object, &json!({"metadata": {"annotations": {MARK: "true"}}}));
                RenderedDocument { text: to_yaml(&object), written: document.written.clone() }
            })
        });
        Ok(marked.collect())
    }
}
