//! Flux's Kustomizations and HelmReleases.

pub mod artifact;
pub mod kustomization;
pub(crate) mod post_build;
pub mod release;

use std::path::PathBuf;

use clearance_model::json::{given, text};
use serde_json::Value;

use crate::{catalogue::Lookup, failure::RenderFailure};

/// The source that `flux bootstrap` makes for the repository itself.
const OWN_SOURCE: &str = "flux-system";
/// The fields of a GitRepository's `ref`, each before those that it overrides.
const REVISION_KEYS: [&str; 5] = ["commit", "name", "semver", "tag", "branch"];

/// The file or folder at `path` in the source that `reference` names.
fn in_source(lookup: &Lookup<'_>, reference: &Value, path: &str) -> Result<PathBuf, RenderFailure> {
    if let Some(generator) = lookup.find(reference).filter(|found| found["kind"] == "ArtifactGenerator") {
        let (source, path) = artifact::origin(generator, text(&reference["name"]), path)?;
        return in_repository(lookup, source, path.trim_end_matches('/'));
    }
    in_repository(lookup, reference, path)
}

fn in_repository(lookup: &Lookup<'_>, reference: &Value, path: &str) -> Result<PathBuf, RenderFailure> {
    let (kind, name) = (text(&reference["kind"]), text(&reference["name"]));
    let source = lookup.find(reference).filter(|_| name != OWN_SOURCE).map_or(&Value::Null, |source| &source["spec"]);
    if kind != "GitRepository" && name != OWN_SOURCE {
        return Err(RenderFailure::lacking(
            format!("its source is {kind} `{name}`"),
            "check it in the repository that this is made from",
        ));
    }
    let revision = REVISION_KEYS.iter().find_map(|key| given(&source["ref"][key])).unwrap_or_default();
    lookup.owner.repository.find(given(&source["url"]), revision, path)
}
