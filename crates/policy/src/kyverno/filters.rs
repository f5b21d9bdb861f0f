//! What keeps a request from Kyverno's policies: the filters in its ConfigMap, and its webhooks' selectors.

use clearance_cel::{notation::wildcard, value::json};
use clearance_model::selector::LabelSelector;
use serde::Deserialize;
use serde_json::Value;

use crate::{Engine, facts::LookupKind, request::Review, webhooks};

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

/// Whether the API server sends the request to a policy. Kyverno writes its webhooks for the policies that exist, so
/// for one that is not stored yet only the selector in its ConfigMap is known.
pub(super) fn is_called(webhook_kind: &str, is_stored: bool, review: &Review<'_>) -> bool {
    if is_stored {
        return !webhooks::pass_over(Engine::Kyverno, webhook_kind, review);
    }
    *review.is_selected_by_kyverno.get_or_init(|| is_selected(review))
}

fn is_selected(review: &Review<'_>) -> bool {
    let configuration = review.facts.get(LookupKind::CONFIG_MAP, "kyverno", "kyverno");
    let settings =
        configuration.and_then(|own| serde_json::from_str::<Value>(json::text(own, &["data", "webhooks"])).ok());
    // Before 1.13 it is a list of one.
    let selector =
        settings.and_then(|own| LabelSelector::deserialize(&own.get(0).unwrap_or(&own)["namespaceSelector"]).ok());
    selector.is_none_or(|selector| review.is_in_namespace(&selector) != Ok(false))
}
