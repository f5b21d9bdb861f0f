//! The files of a GitRepository, as Flux hands them on.

use std::path::{Path, PathBuf};

use clearance_model::json::{given, items, text};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde_json::Value;

use super::artifact;
use crate::{
    catalogue::{self, Lookup},
    failure::RenderFailure,
    files::Files,
};

/// The source that `flux bootstrap` makes for the repository itself.
const OWN_SOURCE: &str = "flux-system";
/// The fields of a GitRepository's `ref`, each before those that it overrides.
const REVISION_KEYS: [&str; 5] = ["commit", "name", "semver", "tag", "branch"];
const IGNORE_FILE: &str = ".sourceignore";
/// What Flux leaves out where a source has no `ignore`, as far as it may be YAML.
const USUALLY_IGNORED: &str = ".github/ .circleci/ .travis.yml .gitlab-ci.yml appveyor.yml .drone.yml cloudbuild.yaml \
    codeship-services.yml codeship-steps.yml .goreleaser.yml .sops.yaml .flux.yaml";

/// A file or folder of a source.
pub(super) struct InSource<'c> {
    pub path: PathBuf,
    root: PathBuf,
    spec: &'c Value,
}

/// What is at `path` in the source that `reference` names.
pub(super) fn find<'c>(lookup: &Lookup<'c>, reference: &Value, path: &str) -> Result<InSource<'c>, RenderFailure> {
    match lookup.find(reference).filter(|found| found["kind"] == "ArtifactGenerator") {
        Some(generator) => {
            let (source, path) = artifact::origin(generator, text(&reference["name"]), path)?;
            in_repository(lookup, source, path.trim_end_matches('/'))
        }
        None => in_repository(lookup, reference, path),
    }
}

fn in_repository<'c>(lookup: &Lookup<'c>, reference: &Value, path: &str) -> Result<InSource<'c>, RenderFailure> {
    let (repository, title) = (&lookup.owner.repository, catalogue::title(reference));
    let spec = lookup.find(reference).map_or(&Value::Null, |source| &source["spec"]);
    let url = given(&spec["url"]).filter(|_| reference["kind"] == "GitRepository");
    let is_own = reference["name"] == OWN_SOURCE && url.is_none_or(|url| repository.is_at(url) != Some(false));
    if !is_own && reference["kind"] != "GitRepository" {
        return Err(RenderFailure::lacking(
            format!("its source is {title}"),
            "check it in the repository that this is made from",
        ));
    }
    if !is_own && url.is_none() {
        let cure = "check the folder that holds that object too, or pass it with `--with`";
        return Err(RenderFailure::lacking(format!("its source, {title}, is not in the input"), cure));
    }
    if !items(&spec["include"]).is_empty() {
        return Err(RenderFailure::unsupported(format!("the `include` of {title}")));
    }
    let revision = REVISION_KEYS.iter().find_map(|key| given(&spec["ref"][key])).unwrap_or("master");
    let (root, path) = repository.find(url.filter(|_| !is_own), revision, path)?;
    Ok(InSource { path, root, spec })
}

impl InSource<'_> {
    /// Tells whether Flux leaves a file out of the source.
    pub fn ignored<'a>(&'a self, disk: &'a Files) -> impl FnMut(&Path) -> bool + 'a {
        let matcher = |folder: &Path, lines: &mut dyn Iterator<Item = &str>| {
            let mut builder = GitignoreBuilder::new(folder);
            // Flux passes over a line that is no pattern.
            lines.for_each(|line| _ = builder.add_line(None, line));
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        };
        let own = matcher(&self.root, &mut text(&self.spec["ignore"]).lines());
        let usual = matcher(&self.root, &mut USUALLY_IGNORED.split(' ').filter(|_| self.spec.get("ignore").is_none()));
        let mut of_folders = foldhash::HashMap::<PathBuf, Gitignore>::default();
        move |file| {
            let Ok(inner) = file.strip_prefix(&self.root) else { return false };
            let sparse = items(&self.spec["sparseCheckout"]);
            let is_checked_out =
                sparse.is_empty() || sparse.iter().any(|one| inner.starts_with(text(one).trim_start_matches("./")));
            let say = |rules: &Gitignore| {
                Some(rules.matched_path_or_any_parents(file, false))
                    .filter(|said| !said.is_none())
                    .map(|said| said.is_ignore())
            };
            let mut folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.root));
            let of_files = || {
                folders.find_map(|folder| {
                    let read =
                        || matcher(folder, &mut disk.text(&folder.join(IGNORE_FILE)).unwrap_or_default().lines());
                    say(of_folders.entry(folder.into()).or_insert_with(read))
                })
            };
            !is_checked_out || say(&own).or_else(of_files).or_else(|| say(&usual)) == Some(true)
        }
    }
}
