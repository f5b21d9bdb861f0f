//! A Kustomization: a folder, with the fields of a kustomization around it.

use std::path::{Path, PathBuf};

use clearance_manifest::{
    deployed::{real_path, shown},
    to_yaml,
};
use clearance_model::json::{given, items, text};
use itertools::Itertools;
use serde_json::{Value, json};

use super::source;
use crate::{
    Build, Files, KustomizeTree, Recipe, catalogue::Lookup, failure::RenderFailure, json::overlay, unit::Order,
};

pub fn order(lookup: &Lookup<'_>, disk: &Files) -> Result<Order, RenderFailure> {
    let spec = &lookup.owner.object["spec"];
    let source = source::find(lookup, &spec["sourceRef"], text(&spec["path"]))?;
    let (folder, mut is_ignored) = (source.path.clone(), source.ignored(disk));
    let mut fields = patches(spec);
    fields["transformers"] = common_metadata(spec).into();
    for (key, own) in [("namespace", "targetNamespace"), ("namePrefix", "namePrefix"), ("nameSuffix", "nameSuffix")] {
        given(&spec[own]).into_iter().for_each(|value| fields[key] = json!(value));
    }
    let components = items(&spec["components"]).iter().map(|way| real_path(&folder.join(text(way))));
    let components = components.filter(|path| spec["ignoreMissingComponents"] != true || path.exists()).collect();
    let resources = resources(&folder, disk, &mut is_ignored)?;
    let build = Build { resources, components, fields, is_unrestricted: true, helm_flags: None, folder };
    let named = KustomizeTree::of(build.resources.iter().chain(&build.components), disk).files;
    if let Some(file) = named.iter().find(|file| is_ignored(file)) {
        let reason = format!("it needs {}, which Flux leaves out of its source", shown(file));
        return Err(RenderFailure::broken(reason)
            .cured_by("change `.sourceignore`, or the source's `ignore` or `sparseCheckout`"));
    }
    Ok(Order {
        install: crate::install::of_kustomization(spec),
        patches_at: Some("/spec/patches".into()),
        ..Order::new(Recipe::Kustomization(build), given(&spec["targetNamespace"]))
    })
}

/// The fields of a kustomization for the patches and images of a Kustomization or a post-renderer.
pub fn patches(spec: &Value) -> Value {
    let merges = items(&spec["patchesStrategicMerge"]).iter().map(|patch| json!({"patch": patch.to_string()}));
    let operations = items(&spec["patchesJson6902"])
        .iter()
        .map(|one| json!({"patch": one["patch"].to_string(), "target": one["target"]}));
    // Flux's own kind has no `path`.
    let inline = items(&spec["patches"]).iter().map(|one| json!({"patch": one["patch"], "target": one["target"]}));
    let all: Value = inline.chain(merges).chain(operations).collect();
    json!({"patches": all, "images": items(&spec["images"]).iter().map(image).collect::<Value>()})
}

/// A tag takes the place of a digest, and a digest that of a tag.
fn image(entry: &Value) -> Value {
    let has_version = given(&entry["newTag"]).or(given(&entry["digest"])).is_some();
    let mut image = if has_version { json!({"newTag": null, "digest": null}) } else { json!({}) };
    overlay(&mut image, entry);
    image
}

/// The transformers for `commonMetadata`, which goes on each object and not on its pods.
pub(crate) fn common_metadata(spec: &Value) -> Vec<String> {
    let transformer = |(key, kind): (&str, &str)| {
        let (own, place) =
            (spec["commonMetadata"].get(key)?, json!({"path": format!("metadata/{key}"), "create": true}));
        let metadata = json!({"name": "common-metadata"});
        Some(to_yaml(
            &json!({"apiVersion": "builtin", "kind": kind, "metadata": metadata, key: own, "fieldSpecs": [place]}),
        ))
    };
    [("labels", "LabelTransformer"), ("annotations", "AnnotationsTransformer")]
        .into_iter()
        .filter_map(transformer)
        .collect()
}

/// Without a kustomization, Flux takes every YAML file, and each folder below that has one.
fn resources(folder: &Path, disk: &Files, is_ignored: &mut impl FnMut(&Path) -> bool) -> std::io::Result<Vec<PathBuf>> {
    let has_one = |folder: &Path| disk.kustomization_in(folder).is_some();
    if has_one(folder) {
        return Ok(vec![folder.into()]);
    }
    let is_manifest = |file: &Path| file.extension().is_some_and(|end| end == "yaml" || end == "yml");
    let mut all = disk.under(folder, "", |_| true)?;
    all.retain(|file| !is_ignored(file));
    let resource = |file: PathBuf| {
        let outermost =
            file.ancestors().skip(1).take_while(|above| *above != folder).filter(|above| has_one(above)).last();
        outermost.map(Path::to_path_buf).or_else(|| is_manifest(&file).then(|| file.clone()))
    };
    Ok(all.into_iter().filter_map(resource).map(|path| real_path(&path)).unique().collect())
}
