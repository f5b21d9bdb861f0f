//! The names of a resource.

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

impl ApiResource<'_> {
    /// Whether `name` is the plural, the kind or a short name.
    pub fn is_called(&self, name: &str) -> bool {
        [&self.plural].into_iter().chain(&self.aliases).any(|known| known.eq_ignore_ascii_case(name))
    }
}

/// The plural that nearly every CustomResourceDefinition gives its kind.
pub(crate) fn usual_plural(kind: &str) -> Text {
    let singular = kind.to_lowercase();
    match singular.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "ch", "sh"].iter().any(|end| singular.ends_with(end)) => format!("{singular}es"),
        _ => format!("{singular}s"),
    }
    .into()
}
