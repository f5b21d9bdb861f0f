//! Files of values that a change touches, and that nothing is rendered with.

use std::path::{Path, PathBuf};

use clearance_manifest::{
    deployed::{OpenedInputs, real_path},
    documents_in, syntax_error,
};
use clearance_model::json::entries;
use foldhash::HashSet;
use itertools::Itertools;
use serde_json::Value;

use crate::{
    context::RenderContext,
    deployment::Deployment,
    files::{self, Files},
    json::mapping_in,
    recipe::Recipe,
};

/// The folders of a chart that Helm reads, or that hold its unit tests.
const OWN_FOLDERS: [&str; 4] = ["templates", "crds", "charts", "tests"];

/// `roots` are those of the repository and of its earlier copy, which `contexts` can read.
pub(crate) fn changed(
    found: &OpenedInputs,
    now: &Deployment,
    roots: &(PathBuf, PathBuf),
    contexts: [&RenderContext; 2],
) -> Vec<PathBuf> {
    let [disk, earlier] = contexts.map(|context| &context.files);
    let used: HashSet<_> = now.units.iter().flat_map(|unit| &unit.tree.files).collect();
    let is_changed = |file: &Path| {
        let content = |disk: &Files, file: &Path| {
            disk.text(file).ok().map(|text| (documents_in(&text), syntax_error(&text).is_some()))
        };
        file.strip_prefix(&roots.0).is_ok_and(|inner| {
            let before = roots.1.join(inner);
            disk.bytes(file).ok() != earlier.bytes(&before).ok() && content(disk, file) != content(earlier, &before)
        })
    };
    let is_candidate = |file: &PathBuf| {
        let is_yaml = file.extension().is_some_and(|end| end == "yaml" || end == "yml");
        is_yaml && !used.contains(file) && !contexts[0].options.exclusions.excludes(file) && is_changed(file)
    };
    let is_named_so =
        |file: &Path| file.iter().rev().take(2).any(|part| part.to_string_lossy().to_lowercase().contains("values"));
    let loose = found.files.iter().filter_map(|file| file.path()).filter(|file| is_named_so(file)).map(real_path);
    let loose = loose.filter(is_candidate).filter(|file| values_in(file, disk).is_some());
    let charts =
        now.units.iter().filter(|unit| matches!(unit.recipe(), Recipe::Chart(_))).filter_map(|unit| unit.path());
    let of_charts = charts.unique().filter(|chart| chart.is_dir()).flat_map(|chart| {
        let own = OWN_FOLDERS.map(|folder| chart.join(folder));
        let all = disk.under(chart, "", move |path| !own.iter().any(|folder| folder == path)).unwrap_or_default();
        // A link stands for the file that it leads to.
        all.into_iter()
            .filter(|file| !file.is_symlink())
            .filter(is_candidate)
            .filter(move |file| is_of_chart(file, chart, is_named_so(file), disk))
    });
    loose.chain(of_charts).sorted().dedup().collect()
}

/// `None` for a manifest.
fn values_in(file: &Path, disk: &Files) -> Option<Value> {
    Some(mapping_in(&disk.text(file).ok()?)).filter(|values| values.get("apiVersion").and(values.get("kind")).is_none())
}

/// Whether `file` is another file of values for `chart`, and no data that its templates read.
fn is_of_chart(file: &Path, chart: &Path, is_named_so: bool, disk: &Files) -> bool {
    let name = files::relative(file, chart);
    let Some(values) =
        values_in(file, disk).filter(|_| !["Chart.yaml", "values.yaml", "requirements.yaml"].contains(&&*name))
    else {
        return false;
    };
    let defaults = mapping_in(&disk.text(&chart.join("values.yaml")).unwrap_or_default());
    let start = format!("\"{}", name.split_inclusive('/').next().unwrap_or(&name));
    let templates = disk.under(&chart.join("templates"), "", |_| true).unwrap_or_default();
    let mut texts = templates.iter().filter_map(|template| disk.text(template).ok());
    (is_named_so || entries(&values).any(|(key, _)| defaults.get(key).is_some()))
        && !texts.any(|text| text.contains(".Files") && text.contains(&start))
}
