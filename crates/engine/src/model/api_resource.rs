//! The names of a resource.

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
