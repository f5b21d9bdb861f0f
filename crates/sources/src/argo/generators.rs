//! The generators of an ApplicationSet. Each gives the parameters of some Applications.

use std::{
    cell::RefCell,
    fs,
    path::{Path, PathBuf},
};

use clearance_model::{
    json::{entries, given, items, text},
    selector::LabelSelector,
    unjudged::Gap,
};
use foldhash::HashMap;
use globset::{GlobBuilder, GlobMatcher};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    go_template::normalized,
    templating::{Templating, flattened},
    values_files::fixed_start,
};
use crate::{
    catalogue::{self, Lookup},
    encrypted,
    failure::RenderFailure,
    files::{self, Files},
    json::{first_document, is_zero, map_strings, overlay, scalar},
};

/// A matrix multiplies.
const MOST_APPLICATIONS: usize = 10_000;
const OWN_SERVER: &str = "https://kubernetes.default.svc";

type Generated = Result<Vec<Value>, RenderFailure>;

pub(super) struct Generators<'g> {
    pub lookup: &'g Lookup<'g>,
    pub disk: &'g Files,
    pub templating: Templating,
    /// Why there may be more Applications than these.
    pub gaps: RefCell<Vec<Gap>>,
}

fn selects(selector: &Value, labels: &Value) -> Result<bool, RenderFailure> {
    let invalid = |error| RenderFailure::broken(format!("a `selector` is invalid: {error}"));
    let labels =
        Deserialize::deserialize(if labels.is_object() { labels.clone() } else { json!({}) }).map_err(invalid)?;
    Ok(is_zero(selector) || LabelSelector::deserialize(selector).map_err(invalid)?.matches(&labels))
}

impl Generators<'_> {
    pub fn generate(&self, generator: &Value) -> Generated {
        let kinds = entries(generator).filter(|(kind, own)| *kind != "selector" && !own.is_null());
        let mut all = Vec::new();
        for (kind, own) in kinds {
            all.extend(match kind.as_str() {
                "list" => self.list(own),
                "git" => self.git(own),
                "clusters" => self.clusters(own),
                "matrix" => self.matrix(own),
                "merge" => self.merge(own),
                other => {
                    Err(RenderFailure::unsupported(format!("its generator `{other}`, which asks another server,")))
                }
            }?);
        }
        let Some(selector) = generator.get("selector") else { return Ok(all) };
        let selected = all.into_iter().map(|own| Ok(selects(selector, &flattened(&own).into())?.then_some(own)));
        selected.flatten_ok().collect()
    }

    fn list(&self, list: &Value) -> Generated {
        let more = first_document(text(&list["elementsYaml"]), "`elementsYaml`")?;
        Ok(items(&list["elements"])
            .iter()
            .chain(items(&more))
            .map(|one| self.templating.parameters(one.clone()))
            .collect())
    }

    /// `parameters`, with the generator's `values`, which may use them.
    fn with_values(&self, generator: &Value, mut parameters: Value) -> Result<Value, RenderFailure> {
        if let Some(values) = generator.get("values") {
            let values = json!({"values": self.templating.fill_all(values, &parameters)?});
            overlay(&mut parameters, &self.templating.parameters(values));
        }
        Ok(parameters)
    }

    fn clusters(&self, generator: &Value) -> Generated {
        let secrets = self.lookup.secrets_with("argocd.argoproj.io/secret-type", "cluster");
        let mut all = Vec::new();
        for secret in &secrets {
            if !selects(&generator["selector"], &secret["metadata"]["labels"])? {
                continue;
            }
            let data = catalogue::data(secret);
            let [name, server, project] =
                ["name", "server", "project"].map(|key| data.get(key).map_or("", String::as_str));
            if [name, server].into_iter().any(encrypted::is_in) {
                self.gaps
                    .borrow_mut()
                    .push(encrypted::gap(format!("Secret `{}`", clearance_model::json::name(secret))));
                continue;
            }
            let metadata: Value = entries(&secret["metadata"])
                .filter(|(key, _)| ["labels", "annotations"].contains(&key.as_str()))
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect();
            all.push(json!({"name": name, "nameNormalized": normalized(name), "server": server, "project": project, "metadata": metadata}));
        }
        let has_own = is_zero(&generator["selector"]) && all.iter().all(|one| one["server"] != OWN_SERVER);
        all.extend(has_own.then(
            || json!({"name": "in-cluster", "nameNormalized": "in-cluster", "server": OWN_SERVER, "project": ""}),
        ));
        if secrets.is_empty() {
            let cure =
                "pass a Secret for each cluster with `--with`: its labels, `name` and `server`, and no credentials";
            let mut absence = RenderFailure::lacking("the clusters that Argo CD knows are not in the input", cure);
            if !has_own {
                return Err(absence);
            }
            absence.gap.is_partial = true;
            self.gaps.borrow_mut().push(absence.gap);
        }
        let all: Vec<_> =
            all.into_iter().map(|own| self.with_values(generator, self.templating.parameters(own))).try_collect()?;
        Ok(if generator["flatList"] == true { vec![json!({"clusters": all})] } else { all })
    }

    fn matrix(&self, matrix: &Value) -> Generated {
        let (first, second) = items(&matrix["generators"])
            .iter()
            .collect_tuple()
            .ok_or_else(|| RenderFailure::broken("a matrix takes two generators"))?;
        let mut all = Vec::new();
        for outer in self.generate(first)? {
            // The second may use the first's parameters, and in `values` its own.
            let mut second = second.clone();
            for (key, field) in
                second.as_object_mut().into_iter().flatten().filter_map(|(_, own)| own.as_object_mut()).flatten()
            {
                let fill = |text: &str| match self.templating.fill(text, &outer) {
                    Ok(filled) if !filled.contains("<no value>") => Ok(json!(filled)),
                    Err(failure) if key != "values" && key != "generators" => Err(failure),
                    _ => Ok(json!(text)),
                };
                *field = map_strings(field, &mut { fill })?;
            }
            for mut both in self.generate(&second)? {
                overlay(&mut both, &outer);
                all.push(both);
            }
            if all.len() > MOST_APPLICATIONS {
                return Err(RenderFailure::unsupported(format!(
                    "a matrix of more than {MOST_APPLICATIONS} Applications"
                )));
            }
        }
        Ok(all)
    }

    /// The first generator gives the Applications, and each later one changes those that agree in the `mergeKeys`.
    fn merge(&self, merge: &Value) -> Generated {
        let (keys, [first, later @ ..]) = (items(&merge["mergeKeys"]), items(&merge["generators"])) else {
            return Err(RenderFailure::broken("a merge takes two generators or more"));
        };
        if keys.is_empty() || later.is_empty() {
            return Err(RenderFailure::broken("a merge takes `mergeKeys`, and two generators or more"));
        }
        let key_of = |own: &Value| keys.iter().map(|key| own[text(key)].to_string()).join(", ");
        let distinct = |all: Vec<Value>| match all.iter().map(key_of).duplicates().next() {
            Some(key) => Err(RenderFailure::broken(format!(
                "the parameters from a generator were not unique by the given mergeKeys: {key}"
            ))),
            None => Ok(all),
        };
        let mut all = distinct(self.generate(first)?)?;
        for generator in later {
            let overrides: HashMap<_, _> =
                distinct(self.generate(generator)?)?.into_iter().map(|own| (key_of(&own), own)).collect();
            all.iter_mut().for_each(|own| overrides.get(&key_of(own)).into_iter().for_each(|over| overlay(own, over)));
        }
        Ok(all)
    }

    fn git(&self, git: &Value) -> Generated {
        let is_of_files = items(&git["directories"]).is_empty();
        let mut rules = Vec::new();
        for entry in items(&git[if is_of_files { "files" } else { "directories" }]) {
            // For folders, no star passes a slash. For files, each does.
            let path = text(&entry["path"]).trim_start_matches("./").replace("**", "*");
            let glob = GlobBuilder::new(&path)
                .literal_separator(!is_of_files)
                .build()
                .map_err(|error| RenderFailure::broken(error.to_string()))?;
            rules.push(PathRule { glob: glob.compile_matcher(), excludes: entry["exclude"] == true, path });
        }
        let fits =
            |path: &str, excludes: bool| rules.iter().any(|rule| rule.excludes == excludes && rule.glob.is_match(path));
        let under = |root: &Path| {
            let found =
                rules.iter().filter(|rule| !rule.excludes).map(|rule| match root.join(fixed_start(&rule.path)) {
                    start if !start.exists() => Ok(Vec::new()),
                    start if is_of_files => self.disk.under(&start, "", |_| true),
                    _ => Ok(folders_at(root, rule.path.split('/').count())),
                });
            let paths: Vec<_> = found.flatten_ok().map_ok(|path| files::relative(&path, root)).try_collect()?;
            std::io::Result::Ok(paths.into_iter().filter(|path| fits(path, false)).sorted().dedup().collect_vec())
        };
        let has_some = |root: &Path| under(root).is_ok_and(|paths| !paths.is_empty());
        let root =
            self.lookup.owner.repository.root(Some(text(&git["repoURL"])), &scalar(&git["revision"]), has_some)?;
        let mut all = Vec::new();
        for path in under(&root)?.iter().filter(|path| !fits(path, true)) {
            let (folder, file) =
                if is_of_files { path.rsplit_once('/').unwrap_or((".", path)) } else { (path.as_str(), "") };
            let content =
                if is_of_files { first_document(&self.disk.text(&root.join(path))?, path)? } else { Value::Null };
            for own in if content.is_array() { items(&content) } else { std::slice::from_ref(&content) } {
                let mut parameters = self.templating.parameters(if own.is_object() { own.clone() } else { json!({}) });
                for (key, value) in entries(&self.path_parameters(folder, file, given(&git["pathParamPrefix"]))) {
                    parameters[key] = value.clone();
                }
                all.push(self.with_values(git, parameters)?);
            }
        }
        Ok(all)
    }

    fn path_parameters(&self, folder: &str, file: &str, prefix: Option<&str>) -> Value {
        let base = folder.rsplit('/').next().unwrap_or_default();
        let mut own = json!({"basename": base, "basenameNormalized": normalized(base)});
        if !file.is_empty() {
            overlay(&mut own, &json!({"filename": file, "filenameNormalized": normalized(file)}));
        }
        if self.templating.is_go {
            overlay(&mut own, &json!({"path": folder, "segments": folder.split('/').collect_vec()}));
            return prefix.into_iter().fold(json!({"path": own}), |inner, prefix| json!({prefix: inner}));
        }
        let key = prefix.map_or("path".into(), |prefix| format!("{prefix}.path"));
        let mut flat = flattened(&json!({&key: own}));
        flat.extend(folder.split('/').enumerate().map(|(at, segment)| (format!("{key}[{at}]"), json!(segment))));
        flat.insert(key, json!(folder));
        flat.into()
    }
}

struct PathRule {
    path: String,
    glob: GlobMatcher,
    excludes: bool,
}

/// The folders that are `depth` below `folder`.
fn folders_at(folder: &Path, depth: usize) -> Vec<PathBuf> {
    let Some(depth) = depth.checked_sub(1) else { return vec![folder.into()] };
    let inner = fs::read_dir(folder).into_iter().flatten().flatten();
    let visible = inner.filter(|one| {
        !one.file_name().as_encoded_bytes().starts_with(b".") && one.file_type().is_ok_and(|kind| kind.is_dir())
    });
    visible.flat_map(|one| folders_at(&one.path(), depth)).collect()
}
