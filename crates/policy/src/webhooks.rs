//! The namespaces that the API server keeps from an engine's webhooks.

use clearance_engine::{admission::policies::engine_of_webhook, model::selector::LabelSelector};
use serde::Deserialize;

use crate::{data::json, facts::Sort, request::Review, verdict::Engine};

/// Whether the facts register the engine's webhooks, and none of them selects the request's namespace.
///
/// Their rules are not read: an engine rewrites those to suit its policies, and ours may be new to it.
pub(crate) fn pass_over(engine: Engine, kind: &str, review: &Review<'_>) -> bool {
    let configurations = review.facts.list(Sort::Kind { group: "admissionregistration.k8s.io", kind }, "");
    let mut own = (configurations.into_iter().flat_map(|configuration| json::items(configuration, &["webhooks"])))
        .filter(|webhook| engine_of_webhook(json::text(webhook, &["name"])) == Some(engine.stage()))
        .peekable();
    own.peek().is_some()
        && own.all(|webhook| {
            let selector = LabelSelector::deserialize(&webhook["namespaceSelector"]).unwrap_or_default();
            review.is_in_namespace(&selector) == Ok(false)
        })
}
