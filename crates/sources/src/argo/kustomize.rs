//! An Application's `kustomize` settings, as the fields of a kustomization.

use std::{convert::Infallible, path::PathBuf};

use clearance_manifest::deployed::real_path;
use clearance_model::json::{entries, items, text};
use serde_json::{Value, json};

use super::build_environment::BuildEnvironment;
use crate::{
    Build,
    json::{map_strings, scalar},
};

const AS_THEY_ARE: [&str; 5] = ["namespace", "namePrefix", "nameSuffix", "patches", "commonAnnotations"];

pub(super) fn build(folder: PathBuf, environment: BuildEnvironment<'_>) -> Build {
    let mut settings = environment.source["kustomize"].clone();
    let of_annotations = (settings["commonAnnotationsEnvsubst"] == true).then_some("commonAnnotations");
    for key in ["images", "commonLabels"].into_iter().chain(of_annotations) {
        if let Some(written) = settings.get_mut(key) {
            let Ok(expanded) = map_strings::<Infallible>(written, &mut |text| Ok(environment.expand(text).into()));
            *written = expanded;
        }
    }
    let settings = &settings;
    let versions = items(&settings["apiVersions"]).iter().map(|version| format!("--api-versions={}", text(version)));
    let helm_flags = Some(
        versions.chain(settings["kubeVersion"].as_str().map(|version| format!("--kube-version={version}"))).collect(),
    );
    let given = entries(settings).filter(|(key, value)| AS_THEY_ARE.contains(&key.as_str()) && **value != "");
    let mut fields: Value = given.map(|(key, value)| (key.clone(), value.clone())).collect();
    fields["images"] = items(&settings["images"]).iter().map(|one| image(text(one))).collect();
    let count = |one: &Value| json!({"name": one["name"], "count": scalar(&one["count"]).parse::<u32>().ok()});
    fields["replicas"] = items(&settings["replicas"]).iter().map(count).collect();
    let labels = |pairs| {
        let (selectors, templates) =
            (settings["labelWithoutSelector"] != true, settings["labelIncludeTemplates"] == true);
        json!({"pairs": pairs, "includeSelectors": selectors, "includeTemplates": templates})
    };
    fields["labels"] = settings.get("commonLabels").map(labels).into_iter().collect();
    let components = items(&settings["components"]).iter().map(|way| real_path(&folder.join(text(way))));
    let components = components.filter(|path| settings["ignoreMissingComponents"] != true || path.exists()).collect();
    // Whether it is restricted is a setting of Argo CD, which the input does not show.
    Build { fields, components, helm_flags, is_unrestricted: true, ..Build::of(folder) }
}

/// `[OLD=]NAME[:TAG][@DIGEST]`, as for `kustomize edit set image`.
fn image(written: &str) -> Value {
    let (old, new) = written.split_once('=').map_or((None, written), |(old, new)| (Some(old), new));
    let (new, digest) = new.split_once('@').map_or((new, None), |(new, digest)| (new, Some(digest)));
    let tagged = new.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    let (name, tag) = tagged.map_or((new, None), |(name, tag)| (name, Some(tag)));
    json!({"name": old.unwrap_or(name), "newName": old.and(Some(name)), "newTag": tag, "digest": digest})
}
