//! From what people type to the resource that they mean.

use clearance_cluster::View;
use clearance_model::{
    Text,
    access_request::AccessRequest,
    api_resource::ApiResource,
    data::{api_resources, api_resources::SUBRESOURCES},
    rbac::PolicyRule,
};
use itertools::Itertools;

use crate::rbac;

/// What a request is for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypedResource {
    pub group: Text,
    pub resource: Text,
    pub subresource: Text,
    pub name: Text,
    /// A path such as `/healthz`, in place of all the above.
    pub url: Option<Text>,
    pub(crate) cluster_scoped: bool,
    /// What was assumed, if the facts do not define the resource.
    pub assumption: Option<String>,
}

impl TypedResource {
    /// Reads `RESOURCE[.GROUP][/SUBRESOURCE][/NAME]` or `/URL`. With a `name` or a `subresource` given beside it, a
    /// single part after the slash is the other one.
    pub fn parse(view: View<'_>, typed: &str, name: Option<&str>, subresource: Option<&str>) -> Self {
        if typed.starts_with('/') {
            return Self { url: Some(typed.into()), ..Self::default() };
        }
        let (word, rest) = typed.split_once('/').unwrap_or((typed, ""));
        let target = Self::resolve(view, &word.to_lowercase());
        let is_subresource = |part: &str| {
            let full = format!("{}/{part}", target.resource);
            let built_in = rbac::shipped_roles(view.cluster).iter().flat_map(|role| &role.body.rules);
            SUBRESOURCES.contains(&part)
                || rules(view).chain(built_in).any(|rule| rule.resources.iter().any(|held| held == full))
        };
        let (subresource, name) = match (subresource, name, rest.split_once('/')) {
            (Some(subresource), name, _) => (subresource, name.unwrap_or(rest)),
            (None, Some(name), _) => (rest, name),
            (None, None, Some((first, second))) if is_subresource(first) => (first, second),
            (None, None, Some((first, second))) if is_subresource(second) => (second, first),
            (None, None, None) if is_subresource(rest) => (rest, ""),
            (None, None, _) => ("", rest),
        };
        Self { subresource: subresource.into(), name: name.into(), ..target }
    }

    /// The request that `verb` on this target makes when the context's namespace is `namespace`.
    pub fn request<'r>(&'r self, verb: &'r str, namespace: &'r str) -> AccessRequest<'r> {
        if let Some(url) = &self.url {
            return AccessRequest::for_url(verb, url);
        }
        let Self { group, resource, subresource, name, .. } = self;
        let namespace = match (verb, group.as_str(), resource.as_str()) {
            // These are asked in the namespace of the pod or binding that they are for.
            ("use" | "bind", ..) => namespace,
            // A namespace lies inside itself.
            (_, "", "namespaces") if verb != "create" => name,
            _ if self.cluster_scoped => "",
            _ => namespace,
        };
        AccessRequest { verb, group, resource, subresource, namespace, name, ..AccessRequest::default() }
    }

    fn resolve(view: View<'_>, word: &str) -> Self {
        let (name, group) = word.split_once('.').map_or((word, None), |(name, group)| (name, Some(group)));
        let group = group.map(without_version);
        if name == "*" {
            return Self { group: group.unwrap_or("*").into(), resource: "*".into(), ..Self::default() };
        }
        let custom = view.cluster.facts.custom_resources.iter(None).map(|definition| definition.body.resource());
        let known: Vec<ApiResource<'_>> = api_resources::built_in(view.kube_version).chain(custom).collect();
        let mut called = known.iter().filter(|known| known.is_called(name));
        // As in kubectl, the start of a group will do: `roles.rbac`.
        let exact = called.clone().find(|known| group.is_none_or(|group| known.group == group));
        match exact.or_else(|| called.find(|known| known.group.starts_with(&format!("{}.", group.unwrap_or_default()))))
        {
            Some(ApiResource { group, plural, namespaced, .. }) => Self {
                group: (*group).into(),
                resource: (*plural).into(),
                cluster_scoped: !namespaced,
                ..Self::default()
            },
            None => Self::guess(view, name, group, &known),
        }
    }

    /// RBAC needs no definition of a resource, so an unknown one is taken as typed.
    fn guess(view: View<'_>, name: &str, group: Option<&str>, known: &[ApiResource<'_>]) -> Self {
        let naming = rules(view).filter(|rule| rule.resources.iter().any(|held| held.split('/').next() == Some(name)));
        let in_roles = naming.flat_map(|rule| &rule.api_groups).unique().exactly_one().ok();
        let group = group.or(in_roles.map(Text::as_str)).unwrap_or_default();
        let similar =
            known.iter().map(|known| known.plural).find(|known| strsim::damerau_levenshtein(known, name) == 1);
        let hint = similar.map(|similar| format!("; did you mean `{similar}`?")).unwrap_or_default();
        let assumption =
            format!("no resource `{name}` is known, so it is taken as typed, in API group {group:?}{hint}");
        Self { group: group.into(), resource: name.into(), assumption: Some(assumption), ..Self::default() }
    }
}

/// `apps` for `v1.apps`, and the core group for `v1`.
fn without_version(group: &str) -> &str {
    let (first, rest) = group.split_once('.').unwrap_or((group, ""));
    let is_version = first.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    if is_version { rest } else { group }
}

fn rules(view: View<'_>) -> impl Iterator<Item = &PolicyRule> {
    let facts = &view.cluster.facts;
    facts.cluster_roles.iter(None).chain(facts.roles.iter(None)).flat_map(|role| &role.body.rules)
}
