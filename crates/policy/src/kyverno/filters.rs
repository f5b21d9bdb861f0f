//! The `resourceFilters` of Kyverno's own ConfigMap, which keep requests from every policy.

use clearance_cel::{notation::wildcard, value::json};

use crate::{facts::LookupKind, request::Review};

/// Whether a filter such as `[Pod,kube-system,*]` takes the request. Without the ConfigMap nothing is filtered.
pub(crate) fn is_filtered_out(review: &Review<'_>) -> bool {
    let Some(configuration) = review.facts.get(LookupKind::CONFIG_MAP, "kyverno", "kyverno") else { return false };
    let request = &review.request;
    let filters =
        json::text(configuration, &["data", "resourceFilters"]).split('[').filter_map(|rest| rest.split_once(']'));
    filters.into_iter().any(|(filter, _)| {
        let mut parts = filter.split(',').map(str::trim);
        let kind = parts.next().unwrap_or_default();
        let (kind, subresource) = kind.split_once('/').unwrap_or((kind, ""));
        let namespace = if request.is_for_namespace() { request.name().unwrap_or_default() } else { request.namespace };
        wildcard::matches(kind, request.kind)
            && wildcard::matches(subresource, request.subresource)
            && wildcard::matches(parts.next().unwrap_or_default(), namespace)
            && parts
                .next()
                .is_some_and(|name| name == "*" || request.name().is_ok_and(|own| wildcard::matches(name, own)))
    })
}
