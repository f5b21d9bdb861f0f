//! What it means that the facts lack an object.

use crate::{Draft, Request, Ruling};

const OLD_SNAPSHOT: &str =
    "the cluster has no limits, quotas or webhooks: this snapshot is older than those, so take a new one";

/// For an object that a pod names. It is refused where the facts are complete, and taken to exist elsewhere.
pub(super) fn of_named(
    request: &Request<'_, '_>,
    draft: &mut Draft<'_>,
    (kind, namespace): (&str, &str),
    assumption: &'static str,
    refusal: impl FnOnce() -> Ruling,
) -> Ruling {
    if request.view.has_listed(kind, namespace) {
        return refusal();
    }
    // What a server has stored, it once admitted.
    if !request.is_stored() {
        draft.assume(assumption);
    }
    Ruling::Pass
}

/// For a kind of which every object in the namespace applies. It passes where the facts have them all, or are files.
pub(super) fn of_kind(request: &Request<'_, '_>, draft: &mut Draft<'_>, kind: &str) -> Ruling {
    let view = request.view;
    if view.snapshot().is_some() && !view.has_asked_for(kind) {
        draft.assume(OLD_SNAPSHOT);
    }
    let forbidden = view.forbidden(&[kind], request.namespace);
    forbidden.map_or(Ruling::Pass, |forbidden| Ruling::Unknown(forbidden.to_string()))
}
