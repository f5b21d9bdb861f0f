//! An Application: one source or several, each a chart, a kustomization or a folder of manifests.

use std::path::{Path, PathBuf};

use clearance_manifest::deployed::real_path;
use clearance_model::json::{entries, given, items, name, text};
use globset::Glob;
use serde_json::{Value, json};

use super::kustomize;
use crate::{
    Files, HelmRelease, Recipe, Values,
    failure::{FailureCause, RenderFailure},
    files,
    helm::{ChartSource, Remote},
    json::{mapping_in, overlay, scalar},
    repository::Repository,
    unit::{Order, Orders},
};

struct Application<'a> {
    object: &'a Value,
    repository: &'a Repository,
    disk: &'a Files,
    namespace: Option<&'a str>,
}

/// `at` is the JSON pointer to the Application in its owner.
pub fn orders(object: &Value, at: &str, repository: &Repository, disk: &Files) -> Orders {
    let spec = &object["spec"];
    let application = Application { object, repository, disk, namespace: given(&spec["destination"]["namespace"]) };
    let several =
        items(&spec["sources"]).iter().enumerate().map(|(index, source)| (format!("sources/{index}"), source));
    let mut sources: Vec<_> = several.collect();
    if sources.is_empty() {
        sources.push(("source".into(), &spec["source"]));
    }
    // A source may be there only for its values files.
    sources.retain(|(_, source)| {
        given(&source["ref"]).is_none() || given(&source["path"]).or(given(&source["chart"])).is_some()
    });
    let order = |(key, source): (String, &Value)| {
        let recipe = application.recipe(source)?;
        let label = key.strip_prefix("sources/").map(|index| format!(", source {index}")).unwrap_or_default();
        let values = if source["helm"]["valuesObject"].is_null() && given(&source["helm"]["values"]).is_some() {
            "values"
        } else {
            "valuesObject"
        };
        Ok(Order {
            label,
            install: crate::install::of_application(spec),
            values_at: Some(format!("{at}/spec/{key}/helm/{values}")),
            patches_at: Some(format!("{at}/spec/{key}/kustomize/patches")),
            ..Order::new(recipe, application.namespace)
        })
    };
    sources.into_iter().map(order).chain(application.managed_namespace().map(Ok)).collect()
}

impl Application<'_> {
    /// The Namespace that Argo CD makes, if it gives it labels or annotations.
    fn managed_namespace(&self) -> Option<Order> {
        let policy = &self.object["spec"]["syncPolicy"];
        let is_made = items(&policy["syncOptions"]).contains(&json!("CreateNamespace=true"));
        let mut metadata = policy.get("managedNamespaceMetadata").filter(|one| is_made && one.is_object())?.clone();
        metadata["name"] = json!(self.namespace?);
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
        Some(Order { label: ", its namespace".into(), ..Order::new(Recipe::Objects(vec![namespace], None), None) })
    }

    fn recipe(&self, source: &Value) -> Result<Recipe, RenderFailure> {
        let (url, version) = (text(&source["repoURL"]), scalar(&source["targetRevision"]));
        let remote = |repository: &str, name: &str| {
            let scheme = if repository.contains("://") { "" } else { "oci://" };
            let remote = Remote {
                repository: format!("{scheme}{repository}"),
                name: name.into(),
                version,
                is_plain_http: false,
            };
            self.release(ChartSource::Remote(remote), source)
        };
        if source.get("plugin").is_some() {
            return Err(RenderFailure::unsupported("its config management plugin"));
        }
        match (given(&source["chart"]), url.rsplit_once('/').filter(|_| url.starts_with("oci://"))) {
            (Some(chart), _) => return remote(url, chart),
            (None, Some((repository, chart))) => return remote(repository, chart),
            (None, None) => {}
        }
        let folder = self.find(source, text(&source["path"]))?;
        let source = &overridden(source, &folder, name(self.object), self.disk)?;
        if source.get("directory").is_some() {
            self.directory(&folder, &source["directory"])
        } else if folder.join("Chart.yaml").is_file() && source.get("kustomize").is_none() {
            self.release(ChartSource::Local(folder), source)
        } else if self.disk.kustomization_in(&folder).is_some() {
            Ok(Recipe::Kustomization(kustomize::build(folder, &source["kustomize"])))
        } else {
            self.directory(&folder, &Value::Null)
        }
    }

    fn find(&self, source: &Value, path: &str) -> Result<PathBuf, RenderFailure> {
        self.repository.find(Some(text(&source["repoURL"])), &scalar(&source["targetRevision"]), path)
    }

    fn release(&self, chart: ChartSource, source: &Value) -> Result<Recipe, RenderFailure> {
        let helm = &source["helm"];
        let release_name = given(&helm["releaseName"]).unwrap_or(name(self.object));
        let namespace = given(&helm["namespace"]).or(self.namespace).unwrap_or("default");
        let mut release = HelmRelease::new(chart, Some(release_name.into()), namespace);
        let may_lack = helm["ignoreMissingValueFiles"] == true;
        for file in items(&helm["valueFiles"]).iter().map(text) {
            let found = self.values_file(file, release.local_chart(), source, may_lack);
            release.values.extend(
                Some(found)
                    .filter(|found| {
                        !may_lack || !found.as_ref().is_err_and(|failure| failure.cause == FailureCause::Lacking)
                    })
                    .transpose()?,
            );
        }
        let inline = helm.get("valuesObject").filter(|one| one.is_object()).cloned();
        release.values.extend(inline.or_else(|| given(&helm["values"]).map(mapping_in)).map(Values::Inline));
        for parameter in items(&helm["parameters"]) {
            let flag = if parameter["forceString"] == true { "set-string" } else { "set" };
            let value = scalar(&parameter["value"]);
            let value = if value.starts_with('{') { value } else { value.replace("\\,", ",").replace(',', "\\,") };
            release.flags.push(format!("--{flag}={}={value}", text(&parameter["name"])));
        }
        for parameter in items(&helm["fileParameters"]) {
            let Values::File(file) =
                self.values_file(text(&parameter["path"]), release.local_chart(), source, false)?
            else {
                return Err(RenderFailure::unsupported("a file parameter from a remote chart"));
            };
            release.texts.push((text(&parameter["name"]).into(), self.disk.text(&file)?));
        }
        release.flags.extend(given(&helm["kubeVersion"]).map(|version| format!("--kube-version={version}")));
        release
            .flags
            .extend(items(&helm["apiVersions"]).iter().map(|version| format!("--api-versions={}", text(version))));
        let switches = [("skipSchemaValidation", "--skip-schema-validation"), ("skipTests", "--skip-tests")];
        release.flags.extend(switches.into_iter().filter(|(key, _)| helm[key] == true).map(|(_, flag)| flag.into()));
        Ok(Recipe::Chart(release))
    }

    /// A path starts at the chart, at the repository's root with `/`, or at another source's with `$NAME/`.
    fn values_file(
        &self,
        file: &str,
        chart: Option<&Path>,
        source: &Value,
        may_lack: bool,
    ) -> Result<Values, RenderFailure> {
        let in_source = |source: &Value, path: &str| self.find(source, path).map(Values::File);
        if let Some((reference, path)) = file.strip_prefix('$').and_then(|rest| rest.split_once('/')) {
            let other = items(&self.object["spec"]["sources"]).iter().find(|other| other["ref"] == reference);
            return in_source(
                other.ok_or_else(|| RenderFailure::broken(format!("no source has `ref: {reference}`")))?,
                path,
            );
        }
        match chart {
            _ if file.contains("://") => Err(RenderFailure::unsupported("a values file at a URL")),
            Some(_) if file.starts_with('/') => in_source(source, file),
            Some(_) => in_source(source, &format!("{}/{file}", text(&source["path"]))),
            None => Ok(Values::InChart(file.trim_start_matches("./").into(), may_lack)),
        }
    }

    fn directory(&self, folder: &Path, settings: &Value) -> Result<Recipe, RenderFailure> {
        let glob = |key| {
            given(&settings[key]).map(Glob::new).transpose().map_err(|error| RenderFailure::broken(error.to_string()))
        };
        let [include, exclude] =
            [glob("include")?, glob("exclude")?].map(|glob| glob.map(|glob| glob.compile_matcher()));
        let recurses = settings["recurse"] == true;
        let mut all = self.disk.under(folder, "", move |path| recurses || !path.is_dir())?;
        all.retain(|file| {
            let name = files::relative(file, folder);
            include.as_ref().is_none_or(|glob| glob.is_match(&name))
                && !exclude.as_ref().is_some_and(|glob| glob.is_match(&name))
        });
        let has_end =
            |file: &PathBuf, ends: &[&str]| file.extension().is_some_and(|own| ends.iter().any(|end| own == *end));
        if all.iter().any(|file| has_end(file, &["jsonnet"])) {
            return Err(RenderFailure::unsupported("Jsonnet"));
        }
        let is_manifest = |text: String| {
            ["apiVersion", "kind", "metadata"].iter().all(|key| text.contains(key))
                && !text.contains("+argocd:skip-file-rendering")
        };
        all.retain(|file| has_end(file, &["yaml", "yml", "json"]) && self.disk.text(file).is_ok_and(is_manifest));
        Ok(Recipe::Files(all.iter().map(|file| real_path(file)).collect()))
    }
}

/// The source, with what the files `.argocd-source*.yaml` in its folder say over it.
fn overridden(source: &Value, folder: &Path, application: &str, disk: &Files) -> Result<Value, RenderFailure> {
    let mut source = source.clone();
    for name in [".argocd-source.yaml".into(), format!(".argocd-source-{application}.yaml")] {
        let Some(file) = Some(folder.join(name)).filter(|file| file.exists()) else { continue };
        let over = mapping_in(&disk.text(&file)?);
        let settings = entries(&over).filter(|(key, _)| ["helm", "kustomize", "directory"].contains(&key.as_str()));
        settings.for_each(|(key, value)| overlay(&mut source[key], value));
    }
    Ok(source)
}
