//! An ApplicationSet: a template of an Application, and generators of its parameters.

use std::{fs, path::Path, sync::LazyLock};

use clearance_model::{
    json::{entries, given, items, name, text},
    pattern::pattern,
};
use globset::GlobBuilder;
use itertools::Itertools;
use regex_lite::Regex;
use serde_json::{Value, json};

use super::application;
use crate::{
    Files,
    failure::RenderFailure,
    files,
    json::{map_strings, overlay, scalar},
    repository::Repository,
    unit::{Order, Orders},
};

/// A matrix multiplies.
const MOST_APPLICATIONS: usize = 10_000;

pub fn orders(object: &Value, repository: &Repository, disk: &Files) -> Orders {
    let spec = &object["spec"];
    if spec.get("templatePatch").is_some() {
        return vec![Err(RenderFailure::unsupported("`templatePatch`"))];
    }
    let is_go = spec["goTemplate"] == true;
    let applications = |generator: &Value| {
        let mut template = spec["template"].clone();
        entries(generator).filter_map(|(_, own)| own.get("template")).for_each(|own| overlay(&mut template, own));
        let all = generate(generator, repository, is_go)?;
        all.iter()
            .map(|parameters| map_strings(&template, &mut |text| fill(text, parameters, is_go)))
            .collect::<Result<Vec<_>, _>>()
    };
    let of_application = |made: Value| {
        let labelled = |order: Order| Order { label: format!(", {}{}", name(&made), order.label), ..order };
        application::orders(&made, "/spec/template", repository, disk)
            .into_iter()
            .map(|order| order.map(labelled))
            .collect_vec()
    };
    let all = items(&spec["generators"]).iter().map(applications).flatten_ok();
    all.flat_map(|made| made.map_or_else(|failure| vec![Err(failure)], of_application)).collect()
}

/// The parameters of each Application.
fn generate(generator: &Value, repository: &Repository, is_go: bool) -> Result<Vec<Value>, RenderFailure> {
    match entries(generator).collect_vec()[..] {
        [(kind, list)] if kind == "list" && list.get("elementsYaml").is_none() => Ok(items(&list["elements"]).into()),
        [(kind, git)] if kind == "git" && git.get("directories").is_some() => directories(git, repository, is_go),
        [(kind, matrix)] if kind == "matrix" => {
            let Some((first, second)) = items(&matrix["generators"]).iter().collect_tuple() else {
                return Err(RenderFailure::broken("a matrix takes two generators"));
            };
            let mut all = Vec::new();
            for outer in generate(first, repository, is_go)? {
                // The second may use the first's parameters.
                let second = map_strings(second, &mut |text| {
                    fill(text, &outer, is_go).or_else(|_| Ok::<_, RenderFailure>(json!(text)))
                })?;
                for mut both in generate(&second, repository, is_go)? {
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
        [(kind, _)] if kind == "git" => Err(RenderFailure::unsupported("its generator `git.files`")),
        ref others => Err(RenderFailure::unsupported(format!(
            "its generator `{}`",
            others.iter().map(|(kind, _)| kind).join("` with `")
        ))),
    }
}

/// The folders that are `depth` below `folder`.
fn folders_at(folder: &Path, depth: usize) -> Vec<std::path::PathBuf> {
    let Some(depth) = depth.checked_sub(1) else { return vec![folder.into()] };
    let inner = fs::read_dir(folder).into_iter().flatten().flatten();
    let visible = inner.filter(|one| {
        !one.file_name().as_encoded_bytes().starts_with(b".") && one.file_type().is_ok_and(|kind| kind.is_dir())
    });
    visible.flat_map(|one| folders_at(&one.path(), depth)).collect()
}

fn directories(git: &Value, repository: &Repository, is_go: bool) -> Result<Vec<Value>, RenderFailure> {
    let mut rules = Vec::new();
    for entry in items(&git["directories"]) {
        // As in Go's `path.Match`, no star passes a slash.
        let path = text(&entry["path"]).trim_start_matches("./").replace("**", "*");
        let glob = GlobBuilder::new(&path)
            .literal_separator(true)
            .build()
            .map_err(|error| RenderFailure::broken(error.to_string()))?;
        rules.push((glob.compile_matcher(), path.split('/').count(), entry["exclude"] == true));
    }
    let matches =
        |path: &str, excludes: bool| rules.iter().any(|(glob, _, own)| *own == excludes && glob.is_match(path));
    let under = |root: &Path| {
        let all = rules.iter().map(|(_, depth, _)| *depth).unique().flat_map(|depth| folders_at(root, depth));
        all.map(|folder| files::relative(&folder, root)).filter(|path| matches(path, false)).sorted().collect_vec()
    };
    let mut paths = repository.roots().map(under).find(|paths| !paths.is_empty()).unwrap_or_default();
    repository.find(
        Some(text(&git["repoURL"])),
        &scalar(&git["revision"]),
        paths.first().map_or("", String::as_str),
    )?;
    paths.retain(|path| !matches(path, true));
    let parameters = |path: &String| {
        let base = path.rsplit('/').next().unwrap_or_default();
        let segments = path.split('/').collect_vec();
        let mut own = json!({"path": {"path": path, "basename": base, "basenameNormalized": normalized(base), "segments": segments}});
        if let Some(prefix) = given(&git["pathParamPrefix"]) {
            own = json!({prefix: own});
        }
        let values =
            git.get("values").map(|values| map_strings(values, &mut |text| fill(text, &own, is_go))).transpose()?;
        own["values"] = values.unwrap_or_default();
        Ok(own)
    };
    paths.iter().map(parameters).collect()
}

/// As a name in DNS.
fn normalized(text: &str) -> String {
    let plain = text.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c), "-");
    plain[..plain.len().min(253)].trim_matches(['-', '.']).into()
}

/// `text` with each `{{ … }}` replaced.
fn fill(written: &str, parameters: &Value, is_go: bool) -> Result<Value, RenderFailure> {
    static ACTION: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{\{-?\s*(.*?)\s*-?\}\}"));
    let (mut filled, mut done) = (String::new(), 0);
    for found in ACTION.captures_iter(written).filter(|_| written.contains("{{")) {
        let Some(whole) = found.get(0) else { continue };
        let value = match is_go {
            true => evaluate(&found[1], parameters)
                .ok_or_else(|| RenderFailure::unsupported(format!("the Go template `{}`", whole.as_str())))?,
            // Argo CD leaves what it does not know.
            false => look_up(&found[1], parameters).map_or(whole.as_str().into(), scalar),
        };
        filled.extend([&written[done..whole.start()], &value]);
        done = whole.end();
    }
    Ok(json!(filled + &written[done..]))
}

/// The parameter `a.b` or `path[1]`. Without Go templates, `path` alone is the whole path.
fn look_up<'p>(key: &str, parameters: &'p Value) -> Option<&'p Value> {
    let pointer = format!("/{}", key.replace("path[", "path.segments.").replace(']', "").replace('.', "/"));
    let found = parameters.get(key).or_else(|| parameters.pointer(&pointer))?;
    Some(found.get("path").unwrap_or(found))
}

/// A field or an `index`, and the functions on strings that names are commonly made with.
fn evaluate(action: &str, parameters: &Value) -> Option<String> {
    let field = |word: &str| parameters.pointer(&word.replace('.', "/")).filter(|_| word.starts_with('.'));
    let literal = |word: &str| serde_json::from_str::<String>(word).ok();
    let mut stages = action.split('|').map(|stage| stage.split_whitespace().collect_vec());
    let first = match stages.next()?[..] {
        [word] if word.starts_with('.') => field(word),
        ["index", list, key] => {
            key.parse::<usize>().ok().map_or_else(|| field(list)?.get(literal(key)?), |index| field(list)?.get(index))
        }
        _ => return None,
    };
    let piped = stages.try_fold(first.map(scalar), |value, stage| match stage[..] {
        ["default", other] => Some(value.filter(|text| !text.is_empty()).or(literal(other))),
        ["lower"] => Some(value.map(|text| text.to_lowercase())),
        ["normalize"] => Some(value.map(|text| normalized(&text))),
        ["trimPrefix", start] => value.map(|text| Some(text.strip_prefix(&literal(start)?).unwrap_or(&text).into())),
        ["trimSuffix", end] => value.map(|text| Some(text.strip_suffix(&literal(end)?).unwrap_or(&text).into())),
        ["upper"] => Some(value.map(|text| text.to_uppercase())),
        ["replace", old, new] => Some(Some(value?.replace(&literal(old)?, &literal(new)?))),
        _ => None,
    });
    piped.flatten()
}
