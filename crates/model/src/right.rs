//! One verb on one resource in one scope: the unit in which roles are worked out.

use itertools::{Itertools, iproduct};

use super::{access_request::AccessRequest, rbac::PolicyRule};
use crate::Text;

/// A request that owns its attributes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Right {
    /// Empty for the whole cluster.
    pub namespace: Text,
    pub group: Text,
    /// With its subresource, as a rule spells it; or a path, which starts with a slash or is a lone `*`.
    pub resource: Text,
    pub is_url: bool,
    pub verb: Text,
    /// Empty for every object.
    pub name: Text,
}

impl Right {
    pub fn of(request: &AccessRequest<'_>) -> Self {
        Self {
            namespace: request.namespace.into(),
            group: request.group.into(),
            resource: request.url.map_or_else(|| request.full_resource(), Text::from),
            is_url: request.url.is_some(),
            verb: request.verb.into(),
            name: request.name.into(),
        }
    }

    /// All that `rule` allows where it holds in `namespace`.
    pub fn all_in(rule: &PolicyRule, namespace: &str) -> Vec<Self> {
        let names = rule.resource_names.iter().map(Text::as_str).pad_using(1, |_| "");
        let on_resources =
            iproduct!(&rule.api_groups, &rule.resources, &rule.verbs, names).map(|(group, resource, verb, name)| {
                AccessRequest::new(verb, group, resource).in_namespace(namespace).named(name)
            });
        let urls = rule.non_resource_urls.iter().filter(|_| namespace.is_empty());
        let on_urls = iproduct!(urls, &rule.verbs).map(|(url, verb)| AccessRequest::for_url(verb, url));
        on_resources.chain(on_urls).map(|request| Self::of(&request)).collect()
    }

    pub fn request(&self) -> AccessRequest<'_> {
        match self.is_url {
            true => AccessRequest::for_url(&self.verb, &self.resource),
            false => AccessRequest::new(&self.verb, &self.group, &self.resource)
                .in_namespace(&self.namespace)
                .named(&self.name),
        }
    }

    #[must_use]
    pub fn with_verb(&self, verb: &str) -> Self {
        Self { verb: verb.into(), ..self.clone() }
    }

    #[must_use]
    pub fn named(&self, name: &str) -> Self {
        Self { name: name.into(), ..self.clone() }
    }

    #[must_use]
    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self.clone() }
    }

    /// The resource as `kubectl` writes it: `deployments.apps/scale`.
    pub fn target(&self) -> String {
        AccessRequest { verb: "", name: "", namespace: "", ..self.request() }.to_string().split_off(1)
    }
}

/// Rights in a few words: `get, create on secrets; list on nodes`. Only the first `most` resources are named.
pub fn summary<'r>(rights: impl IntoIterator<Item = &'r Right>, most: usize) -> String {
    let by_target = rights.into_iter().map(|right| (right.target(), &right.verb)).into_group_map();
    let mut parts: Vec<_> = (by_target.iter().sorted().take(most))
        .map(|(target, verbs)| format!("{} on {target}", verbs.iter().unique().format(", ")))
        .collect();
    parts.extend((by_target.len() > most).then(|| format!("and more on {} others", by_target.len() - most)));
    parts.join("; ")
}
