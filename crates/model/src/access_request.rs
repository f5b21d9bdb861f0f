//! What an authorizer is asked.

use std::fmt;

use compact_str::format_compact;

use crate::Text;

/// A request's attributes. An empty string is an absent attribute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AccessRequest<'r> {
    pub verb: &'r str,
    pub group: &'r str,
    pub resource: &'r str,
    pub subresource: &'r str,
    /// Empty for a cluster-wide object, and for all namespaces at once.
    pub namespace: &'r str,
    pub name: &'r str,
    /// The path of a request that is for no resource, such as `/healthz`.
    pub url: Option<&'r str>,
    /// The nodes that a field selector requires `spec.nodeName` to equal.
    pub selected_nodes: &'r [Text],
}

impl<'r> AccessRequest<'r> {
    /// A cluster-wide request for `resource`, which may name a subresource: `pods/exec`.
    pub fn new(verb: &'r str, group: &'r str, resource: &'r str) -> Self {
        let (resource, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        Self { verb, group, resource, subresource, ..Self::default() }
    }

    /// A request for a path that is no resource.
    pub fn for_url(verb: &'r str, url: &'r str) -> Self {
        Self { verb, url: Some(url), ..Self::default() }
    }

    /// This request, inside one namespace.
    #[must_use]
    pub fn in_namespace(self, namespace: &'r str) -> Self {
        Self { namespace, ..self }
    }

    /// This request, for one object.
    #[must_use]
    pub fn named(self, name: &'r str) -> Self {
        Self { name, ..self }
    }

    /// The resource as a rule spells it: `pods` or `pods/exec`.
    pub fn full_resource(&self) -> Text {
        match self.subresource {
            "" => self.resource.into(),
            subresource => format_compact!("{}/{subresource}", self.resource),
        }
    }
}

impl fmt::Display for AccessRequest<'_> {
    /// Writes `update deployments.apps/scale "web" in namespace shop`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.url.unwrap_or(self.resource))?;
        let parts = [
            (".", self.group, ""),
            ("/", self.subresource, ""),
            (" \"", self.name, "\""),
            (" in namespace ", self.namespace, ""),
        ];
        let mut present = parts.into_iter().filter(|(_, part, _)| !part.is_empty());
        present.try_for_each(|(before, part, after)| write!(f, "{before}{part}{after}"))
    }
}
