//! An Application: one source or several, each a chart, a kustomization or a folder of manifests.

use std::path::{Path, PathBuf};

use clearance_manifest::deployed::real_path;
use clearance_model::{
    json::{entries, given, items, name, text},
    wording::ticked,
};
use globset::Glob;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{build_environment::BuildEnvironment, kustomize, values_files::ValuesFiles};
use crate::{
    Files, HelmRelease, Recipe, Values,
    context::RenderContext,
    failure::RenderFailure,
    files,
    helm::{ChartSource, Remote},
    json::{is_zero, mapping_in, overlay, scalar},
    repository::Repository,
    unit::{Order, Orders},
};

struct Application<'a> {
    object: &'a Value,
    repository: &'a Repository,
    context: &'a RenderContext,
    namespace: Option<&'a str>,
}

/// `at` is the JSON pointer to the Application in its owner.
pub fn orders(object: &Value, at: &str, repository: &Repository, context: &RenderContext) -> Orders {
    let spec = &object["spec"];
    let application = Application { object, repository, context, namespace: given(&spec["destination"]["namespace"]) };
    let several =
        items(&spec["sources"]).iter().enumerate().map(|(index, source)| (format!("sources/{index}"), source));
    let mut sources: Vec<_> = several.collect();
    if sources.is_empty() {
        // The hydrator commits what it renders from this source, and that is then applied.
        let dry = spec["sourceHydrator"].get("drySource").map(|source| ("sourceHydrator/drySource".into(), source));
        sources.push(dry.unwrap_or(("source".into(), &spec["source"])));
    }
    // A source may be there only for its values files.
    sources.retain(|(_, source)| {
        given(&source["ref"]).is_none() || given(&source["path"]).or(given(&source["chart"])).is_some()
    });
    let shares_objects = (sources.len() > 1).then(|| name(object).to_owned());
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
            application: shares_objects.clone(),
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
                digest: version.starts_with("sha256:").then(|| version.clone()),
                version,
                is_plain_http: false,
            };
            self.release(ChartSource::Remote(remote), source, None)
        };
        if source.get("plugin").is_some() {
            return Err(RenderFailure::unsupported("its config management plugin"));
        }
        match (given(&source["chart"]), url.rsplit_once('/').filter(|_| url.starts_with("oci://"))) {
            (Some(chart), _) => return remote(url, chart),
            (None, Some((repository, chart))) => return remote(repository, chart),
            (None, None) => {}
        }
        let revision = format!("{}{}", text(&source["tagPrefix"]), scalar(&source["targetRevision"]));
        let (root, folder) = self.repository.find(Some(url), &revision, text(&source["path"]))?;
        let source = &overridden(source, &folder, name(self.object), &self.context.files)?;
        // Argo CD drops a block that says nothing, and then goes by the folder's files.
        let stated = ["kustomize", "helm", "directory"].into_iter().filter(|key| !is_zero(&source[key]));
        let kind = stated.at_most_one().map_err(|kinds| {
            RenderFailure::broken(format!("multiple application sources defined: {}", ticked(kinds)))
        })?;
        let found = || match self.context.files.kustomization_in(&folder) {
            Some(_) => "kustomize",
            None if folder.join("Chart.yaml").is_file() => "helm",
            None => "directory",
        };
        match kind.unwrap_or_else(found) {
            "kustomize" => Ok(Recipe::Kustomization(kustomize::build(folder, self.environment(source)))),
            "helm" => self.release(ChartSource::Local(folder), source, Some(&root)),
            _ => self.directory(&folder, &source["directory"]),
        }
    }

    fn environment<'s>(&'s self, source: &'s Value) -> BuildEnvironment<'s> {
        BuildEnvironment { application: self.object, source, release: &self.context.target().release }
    }

    fn release(&self, chart: ChartSource, source: &Value, root: Option<&Path>) -> Result<Recipe, RenderFailure> {
        let (helm, environment) = (&source["helm"], self.environment(source));
        let files = ValuesFiles { environment, repository: self.repository, context: self.context, root };
        let release_name = given(&helm["releaseName"]).unwrap_or(name(self.object));
        let namespace = given(&helm["namespace"]).or(self.namespace).unwrap_or("default");
        let mut release = HelmRelease::new(chart, Some(release_name.into()), namespace);
        (release.is_installed, release.has_crds) = (false, helm["skipCrds"] != true);
        let names = items(&helm["valueFiles"]).iter().map(text).collect_vec();
        release.values = files.layers(&names, helm["ignoreMissingValueFiles"] == true)?;
        let inline = helm.get("valuesObject").filter(|one| one.is_object()).cloned().map(Values::Inline);
        release.values.extend(inline.or_else(|| given(&helm["values"]).map(|text| Values::Text(text.into()))));
        for parameter in items(&helm["parameters"]) {
            let flag = if parameter["forceString"] == true { "set-string" } else { "set" };
            let value = environment.expand(&scalar(&parameter["value"]));
            let value = if value.starts_with('{') { value } else { value.replace("\\,", ",").replace(',', "\\,") };
            release.flags.push(format!("--{flag}={}={value}", text(&parameter["name"])));
        }
        for parameter in items(&helm["fileParameters"]) {
            let Some(Values::File(file)) = files.find(text(&parameter["path"]), false)?.pop() else {
                return Err(RenderFailure::unsupported("a file parameter from a remote chart"));
            };
            release.texts.push((text(&parameter["name"]).into(), self.context.files.text(&file)?));
        }
        release.flags.extend(given(&helm["kubeVersion"]).map(|version| format!("--kube-version={version}")));
        release
            .flags
            .extend(items(&helm["apiVersions"]).iter().map(|version| format!("--api-versions={}", text(version))));
        let switches = [("skipSchemaValidation", "--skip-schema-validation"), ("skipTests", "--skip-tests")];
        release.flags.extend(switches.into_iter().filter(|(key, _)| helm[key] == true).map(|(_, flag)| flag.into()));
        Ok(Recipe::Chart(release))
    }

    fn directory(&self, folder: &Path, settings: &Value) -> Result<Recipe, RenderFailure> {
        let glob = |key| {
            given(&settings[key]).map(Glob::new).transpose().map_err(|error| RenderFailure::broken(error.to_string()))
        };
        let [include, exclude] =
            [glob("include")?, glob("exclude")?].map(|glob| glob.map(|glob| glob.compile_matcher()));
        let recurses = settings["recurse"] == true;
        let mut all = self.context.files.under(folder, "", move |path| recurses || !path.is_dir())?;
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
        let mut manifests = Vec::new();
        for file in all
            .iter()
            .filter(|file| settings["disableExtensionFilter"] == true || has_end(file, &["yaml", "yml", "json"]))
        {
            let written = self.context.files.text(file)?;
            let is_manifest = ["apiVersion", "kind", "metadata"].iter().all(|key| written.contains(key));
            manifests
                .extend((is_manifest && !written.contains("+argocd:skip-file-rendering")).then(|| real_path(file)));
        }
        Ok(Recipe::Files(manifests))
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
