//! The names of a resource.

use std::{
    collections::BTreeSet,
    sync::{Mutex, PoisonError},
};

use crate::Text;

/// A resource, and the other names by which people ask for it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ApiResource<'r> {
    pub group: &'r str,
    pub plural: &'r str,
    pub namespaced: bool,
    /// The kind and the short names.
    pub aliases: Vec<&'r str>,
}

impl<'r> ApiResource<'r> {
    pub fn kind(&self) -> &'r str {
        self.aliases.last().copied().unwrap_or_default()
    }

    /// Whether `name` is the plural, the kind or a short name.
    pub fn is_called(&self, name: &str) -> bool {
        [&self.plural].into_iter().chain(&self.aliases).any(|known| known.eq_ignore_ascii_case(name))
    }
}

/// The plural that nearly every CustomResourceDefinition gives its kind.
pub fn usual_plural(kind: &str) -> Text {
    let singular = kind.to_lowercase();
    match singular.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "ch", "sh"].iter().any(|end| singular.ends_with(end)) => format!("{singular}es"),
        _ => format!("{singular}s"),
    }
    .into()
}

/// The group and the version in `apps/v1`. The core group is the empty one.
pub fn group_and_version(api_version: &str) -> (&str, &str) {
    // `split_once` is slow to start, and this is asked very often.
    api_version
        .bytes()
        .position(|byte| byte == b'/')
        .map_or(("", api_version), |slash| (&api_version[..slash], &api_version[slash + 1..]))
}

pub fn group_of(api_version: &str) -> &str {
    group_and_version(api_version).0
}

/// Objects name their kind by a static string. Each distinct kind is allocated once, and there are few.
pub fn static_kind(kind: &str) -> &'static str {
    static KINDS: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut kinds = KINDS.lock().unwrap_or_else(PoisonError::into_inner);
    let known = kinds.get(kind).copied().unwrap_or_else(|| kind.to_owned().leak());
    kinds.insert(known);
    known
}
