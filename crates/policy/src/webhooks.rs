//! When the API server calls an engine's webhooks.

use clearance_cel::value::json;
use clearance_model::selector::LabelSelector;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    facts::{LookupKind, PolicyFacts},
    request::Review,
    verdict::Engine,
};

pub(crate) const MUTATING: &str = "MutatingWebhookConfiguration";
pub(crate) const VALIDATING: &str = "ValidatingWebhookConfiguration";

/// The engine that answers the webhook of this name with its policies.
pub(crate) fn engine_of(name: &str) -> Option<Engine> {
    match name {
        "validation.gatekeeper.sh" | "mutation.gatekeeper.sh" => Some(Engine::Gatekeeper),
        _ if name.contains("validate.kyverno.svc") || name.contains("mutate.kyverno.svc") => Some(Engine::Kyverno),
        _ => None,
    }
}

fn registered<'f>(engine: Engine, kind: &str, facts: &'f dyn PolicyFacts) -> impl Iterator<Item = &'f Value> + use<'f> {
    let configurations = facts.list(LookupKind::Kind { group: "admissionregistration.k8s.io", kind }, "");
    (configurations.into_iter().flat_map(|configuration| json::items(configuration, &["webhooks"])))
        .filter(move |webhook| engine_of(json::text(webhook, &["name"])) == Some(engine))
}

/// Whether the facts register the engine's webhooks of this kind, and none of them selects the request's namespace.
///
/// Their rules are not read: an engine rewrites those to suit its policies, and ours may be new to it.
pub(crate) fn pass_over(engine: Engine, kind: &str, review: &Review<'_>) -> bool {
    *review.passed_over[usize::from(kind == MUTATING)].get_or_init(|| {
        let mut own = registered(engine, kind, review.facts).peekable();
        own.peek().is_some()
            && own.all(|webhook| {
                let selector = LabelSelector::deserialize(&webhook["namespaceSelector"]).unwrap_or_default();
                review.is_in_namespace(&selector) == Ok(false)
            })
    })
}

/// Whether the engine has asked to be called again when something else changes the object after it.
pub(crate) fn is_reinvoked(engine: Engine, facts: &dyn PolicyFacts) -> bool {
    registered(engine, MUTATING, facts).any(|webhook| webhook["reinvocationPolicy"] == "IfNeeded")
}
