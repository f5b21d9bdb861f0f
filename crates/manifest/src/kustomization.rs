//! The files and folders that a kustomization names, each read from the field that Kustomize reads it from.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::{documents_in, objects_in, paths::real_path};

const NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The keys that this project reads or writes, as Kustomize spells them. Kustomize takes them in any letter case.
const KEYS: &str = "\
    additionalValuesFiles apiVersion bases chartHome chartName chartRepoUrl chartVersion commonAnnotations components \
    configMapGenerator configurations crds env envs files generators helmChartInflationGenerator helmCharts helmGlobals \
    images includeCRDs kind labels literals name namePrefix nameSuffix nameTemplate namespace openapi patches \
    patchesJson6902 patchesStrategicMerge path paths releaseName replacements replicas repo resources secretGenerator \
    skipHooks skipTests targetFilePath transformers validators values valuesFile valuesInline valuesLocal valuesMerge \
    vars version";

/// The fields whose own keys are Kustomize's too.
const STRUCTURES: [&str; 9] = [
    "configMapGenerator",
    "helmChartInflationGenerator",
    "helmCharts",
    "helmGlobals",
    "openapi",
    "patches",
    "patchesJson6902",
    "replacements",
    "secretGenerator",
];

/// What a path is named for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathRole {
    /// A file of whole objects, a base or a component.
    Resource,
    /// The configuration of a generator or transformer, or a folder that makes some. It may stand there itself.
    Plugin,
    /// A strategic merge patch, which may stand there itself.
    MergePatch,
    Patch,
    /// `[KEY=]PATH`, for a ConfigMap or a Secret.
    Content {
        is_secret: bool,
    },
    /// Lines of `KEY=VALUE`, for a ConfigMap or a Secret.
    Variables {
        is_secret: bool,
    },
    Other,
}

#[derive(Clone, Debug, Default)]
pub struct Kustomization {
    /// In its real folder.
    pub file: PathBuf,
    /// Null if the file is no YAML mapping.
    pub fields: Value,
}

/// An entry of `helmCharts`.
#[derive(Clone, Debug)]
pub struct ChartEntry {
    /// Where Kustomize looks for the chart, and would unpack it.
    pub folder: PathBuf,
    pub fields: Value,
}

/// Go's JSON decoder also takes the long s and the Kelvin sign for their letters.
fn folded(key: &str) -> String {
    key.to_lowercase().replace('ſ', "s")
}

/// Gives the keys of a kustomization, or of a plugin's configuration, one spelling each.
pub fn normalize(fields: &mut Value) {
    fn respell(mapping: &mut Value) {
        let Value::Object(entries) = mapping else { return };
        // Kustomize decodes sorted keys, and the last of two spellings counts.
        let mut sorted: Vec<_> = std::mem::take(entries).into_iter().collect();
        sorted.sort_by(|(one, _), (other, _)| one.cmp(other));
        entries.extend(sorted.into_iter().map(|(key, value)| {
            let plain = folded(&key);
            (KEYS.split(' ').find(|known| known.eq_ignore_ascii_case(&plain)).map_or(key, String::from), value)
        }));
    }
    respell(fields);
    STRUCTURES.iter().for_each(|key| each(fields, key).for_each(respell));
}

/// The items at `key`, or the one value there.
fn each<'v>(holder: &'v mut Value, key: &str) -> impl Iterator<Item = &'v mut Value> + use<'v> {
    match holder.get_mut(key) {
        Some(Value::Array(items)) => items.iter_mut(),
        Some(one) => std::slice::from_mut(one).iter_mut(),
        None => [].iter_mut(),
    }
}

type Visitor<'v, E> = &'v mut dyn FnMut(PathRole, &mut String) -> Result<(), E>;

fn visit_key<E>(holder: &mut Value, key: &str, role: PathRole, visit: Visitor<'_, E>) -> Result<(), E> {
    each(holder, key).try_for_each(|item| match item {
        Value::String(name) if !name.is_empty() => visit(role, name),
        _ => Ok(()),
    })
}

fn visit_generator<E>(generator: &mut Value, is_secret: bool, visit: Visitor<'_, E>) -> Result<(), E> {
    visit_key(generator, "files", PathRole::Content { is_secret }, visit)?;
    ["envs", "env"].iter().try_for_each(|key| visit_key(generator, key, PathRole::Variables { is_secret }, visit))
}

/// Shows `visit` each path in the normalized `fields` of a kustomization, but for those of charts.
pub fn visit_paths<E>(fields: &mut Value, visit: Visitor<'_, E>) -> Result<(), E> {
    let lists = [
        (&["resources", "bases", "components"][..], PathRole::Resource),
        (&["generators", "transformers", "validators"], PathRole::Plugin),
        (&["patchesStrategicMerge", "patches"], PathRole::MergePatch),
        (&["crds", "configurations"], PathRole::Other),
    ];
    for (keys, role) in lists {
        keys.iter().try_for_each(|key| visit_key(fields, key, role, visit))?;
    }
    for (key, is_secret) in [("configMapGenerator", false), ("secretGenerator", true)] {
        each(fields, key).try_for_each(|generator| visit_generator(generator, is_secret, visit))?;
    }
    let holders = [
        ("patches", PathRole::Patch),
        ("patchesJson6902", PathRole::Patch),
        ("replacements", PathRole::Other),
        ("openapi", PathRole::Other),
    ];
    holders
        .into_iter()
        .try_for_each(|(key, role)| each(fields, key).try_for_each(|one| visit_key(one, "path", role, visit)))
}

/// The same for the normalized configuration of a built-in plugin. Its paths start where the kustomization is.
pub fn visit_plugin_paths<E>(plugin: &mut Value, visit: Visitor<'_, E>) -> Result<(), E> {
    for (key, role) in [("path", PathRole::Patch), ("paths", PathRole::MergePatch), ("targetFilePath", PathRole::Other)]
    {
        visit_key(plugin, key, role, visit)?;
    }
    let is_secret = plugin["kind"] == "SecretGenerator";
    visit_generator(plugin, is_secret, visit)?;
    each(plugin, "replacements").try_for_each(|one| visit_key(one, "path", PathRole::Other, visit))
}

/// What an entry stands for.
pub enum EntryTarget<'n> {
    /// A path from the kustomization's folder, with the key that a generator gives its content.
    Path(Option<&'n str>, &'n str),
    Remote(Option<&'n str>, &'n str),
    Inline(Vec<Value>),
}

impl<'n> EntryTarget<'n> {
    pub fn of(role: PathRole, entry: &'n str, folder: &Path) -> Self {
        let may_be_inline = matches!(role, PathRole::Plugin | PathRole::MergePatch) && entry.contains(':');
        if let Some(objects) = may_be_inline.then(|| objects_in(entry)).filter(|objects| !objects.is_empty()) {
            return Self::Inline(objects);
        }
        let keyed = entry.split_once('=').filter(|_| matches!(role, PathRole::Content { .. }));
        let (key, name) = keyed.map_or((None, entry), |(key, name)| (Some(key), name));
        if is_remote(name) && !folder.join(name).exists() { Self::Remote(key, name) } else { Self::Path(key, name) }
    }
}

fn is_remote(name: &str) -> bool {
    let name = name.to_lowercase();
    let has_user = name.split_once('@').is_some_and(|(user, _)| !user.is_empty() && !user.contains(['/', '.']));
    let hosts = ["git::", "github.com/", "github.com:", "gitlab.com/", "bitbucket.org/"];
    name.contains("://") || name.contains("?ref=") || has_user || hosts.iter().any(|start| name.starts_with(start))
}

impl ChartEntry {
    /// `home` is the `chartHome` that goes with `fields`, and `folder` that of the kustomization.
    pub fn new(fields: Value, home: &Value, folder: &Path) -> Self {
        let word = |key: &str| {
            fields[key]
                .as_str()
                .map_or_else(|| fields[key].as_number().map(ToString::to_string), |text| Some(text.into()))
        };
        let [name, repository, version] = ["name", "repo", "version"].map(|key| word(key).unwrap_or_default());
        let home = folder.join(home.as_str().filter(|home| !home.is_empty()).unwrap_or("charts"));
        let is_versioned = !repository.is_empty() && !version.is_empty();
        let home = if is_versioned { home.join(format!("{name}-{version}")) } else { home };
        Self { folder: real_path(&home.join(name)), fields }
    }

    /// The first takes the place of the chart's own values as the base of `valuesInline`.
    pub fn values_files(&self) -> impl Iterator<Item = &str> {
        let more = self.fields["additionalValuesFiles"].as_array().into_iter().flatten();
        [&self.fields["valuesFile"]].into_iter().chain(more).filter_map(Value::as_str).filter(|name| !name.is_empty())
    }
}

impl Kustomization {
    pub fn has_name(path: &Path) -> bool {
        path.file_name().is_some_and(|name| NAMES.iter().any(|known| name == *known))
    }

    /// The files in `folder` that may be one.
    pub fn candidates(folder: &Path) -> impl Iterator<Item = PathBuf> {
        NAMES.iter().map(|name| folder.join(name)).filter(|file| file.is_file())
    }

    /// `None` for Flux's kind of the same name, which is an object like any other.
    pub fn parse(file: &Path, text: &str) -> Option<Self> {
        let file = real_path(file.parent()?).join(file.file_name()?);
        let mut fields = documents_in(text).into_iter().find(Value::is_object).unwrap_or_default();
        normalize(&mut fields);
        let is_of_flux = fields["apiVersion"].as_str().is_some_and(|version| version.contains("fluxcd.io"));
        (!is_of_flux).then_some(Self { file, fields })
    }

    pub fn folder(&self) -> &Path {
        self.file.parent().unwrap_or(&self.file)
    }

    pub fn is_component(&self) -> bool {
        self.fields["kind"] == "Component"
    }

    /// The real path of each file or folder that it names, with those in the plugins that stand in it.
    pub fn paths(&self) -> Vec<(PathRole, PathBuf)> {
        let mut found = Vec::new();
        let Ok(()) = visit_paths(&mut self.fields.clone(), &mut |role, entry| {
            self.add_path(role, entry, &mut found);
            Ok::<_, std::convert::Infallible>(())
        });
        for chart in self.charts() {
            found.extend(chart.values_files().map(|name| (PathRole::Patch, real_path(&self.folder().join(name)))));
        }
        found
    }

    /// The real paths that the configuration of one of its plugins names.
    pub fn paths_of_plugin(&self, mut plugin: Value) -> Vec<(PathRole, PathBuf)> {
        let mut found = Vec::new();
        normalize(&mut plugin);
        let Ok(()) = visit_plugin_paths(&mut plugin, &mut |role, entry| {
            self.add_path(role, entry, &mut found);
            Ok::<_, std::convert::Infallible>(())
        });
        found
    }

    fn add_path(&self, role: PathRole, entry: &str, found: &mut Vec<(PathRole, PathBuf)>) {
        match EntryTarget::of(role, entry, self.folder()) {
            EntryTarget::Path(_, name) => found.push((role, real_path(&self.folder().join(name)))),
            EntryTarget::Inline(plugins) if role == PathRole::Plugin => {
                found.extend(plugins.into_iter().flat_map(|plugin| self.paths_of_plugin(plugin)));
            }
            EntryTarget::Inline(_) | EntryTarget::Remote(..) => {}
        }
    }

    /// The entries of `helmCharts`, and of the older field in that form.
    pub fn charts(&self) -> Vec<ChartEntry> {
        let list = |key: &str| self.fields[key].as_array().into_iter().flatten();
        let older = list("helmChartInflationGenerator");
        let older_home = older.clone().map(|old| &old["chartHome"]).rfind(|home| home.is_string());
        let home = older_home.unwrap_or(&self.fields["helmGlobals"]["chartHome"]);
        let converted = older.map(|old| {
            json!({
                "name": old["chartName"], "version": old["chartVersion"], "repo": old["chartRepoUrl"],
                "valuesFile": old["values"], "valuesInline": old["valuesLocal"], "valuesMerge": old["valuesMerge"],
                "releaseName": old["releaseName"],
            })
        });
        list("helmCharts").cloned().chain(converted).map(|one| ChartEntry::new(one, home, self.folder())).collect()
    }

    /// All that it names, which is then no input of its own.
    pub(crate) fn named(&self) -> Vec<PathBuf> {
        let charts = self.charts().into_iter().map(|chart| chart.folder);
        self.paths().into_iter().map(|(_, path)| path).chain(charts).collect()
    }
}
