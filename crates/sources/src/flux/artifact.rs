//! An ArtifactGenerator's artifact that is a part of one repository, with its folders where they were.

use clearance_model::json::{items, text};
use itertools::Itertools;
use serde_json::Value;

use crate::failure::RenderFailure;

/// A folder of a source, and where in the artifact its files go.
struct Copied<'c> {
    alias: &'c str,
    from: &'c str,
    to: &'c str,
}

fn copied(copy: &Value) -> Option<Copied<'_>> {
    let (alias, from) = text(&copy["from"]).strip_prefix('@')?.strip_suffix("**")?.split_once('/')?;
    let to = text(&copy["to"]).strip_prefix("@artifact/")?;
    let is_plain = !from.contains('*') && copy.get("exclude").is_none() && copy.get("strategy").is_none();
    is_plain.then_some(Copied { alias, from, to })
}

/// The folders that the generator with this `spec` copies.
pub fn folders(spec: &Value) -> impl Iterator<Item = &str> {
    items(&spec["artifacts"]).iter().flat_map(|one| items(&one["copy"])).filter_map(copied).map(|one| one.from)
}

/// The reference to the source, and the path there, of what is at `path` in the artifact `name` of `generator`.
pub fn origin<'g>(generator: &'g Value, name: &str, path: &str) -> Result<(&'g Value, String), RenderFailure> {
    let spec = &generator["spec"];
    let inner = format!("{}/", path.trim_start_matches(['.', '/']).trim_end_matches('/'));
    let find = || {
        let artifact = items(&spec["artifacts"]).iter().find(|one| one["name"] == name)?;
        let copies: Vec<_> = items(&artifact["copy"]).iter().map(copied).collect::<Option<_>>()?;
        copies.iter().find(|one| inner.starts_with(one.to))?;
        let roots = copies.iter().map(|one| Some((one.alias, one.from.strip_suffix(one.to)?)));
        let (alias, root) = roots.dedup().exactly_one().ok()??;
        Some((items(&spec["sources"]).iter().find(|one| one["alias"] == alias)?, format!("{root}{inner}")))
    };
    find().ok_or_else(|| RenderFailure::unsupported(format!("the way in which artifact `{name}` is put together")))
}
