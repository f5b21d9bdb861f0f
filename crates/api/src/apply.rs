//! A manifest that is applied over an object of the same name.

use std::cell::RefCell;

use clearance_cluster::View;
use clearance_model::{data::schemas::Schema, install::ApplySide, json::text};
use serde_json::Value;

use crate::{
    Flaw, FlawKind, defaults, kinds, served,
    served::Served,
    update::{Owned, change::Changes, merged},
};

/// The two objects of an update, with their defaults.
#[derive(Debug)]
pub struct Update {
    pub old: Value,
    /// What client-side apply makes of it.
    pub new: Value,
    /// What server-side apply does, if that differs.
    of_server_side: Option<Value>,
    /// The old object is a server's, and no manifest.
    pub is_stored: bool,
    pub redacted: &'static [&'static str],
}

impl Update {
    /// Both are as they are written, with the same type and name. `old` lacks the `redacted` keys.
    pub fn of_manifest(view: View<'_>, mut old: Value, manifest: &Value, redacted: &'static [&'static str]) -> Self {
        let is_stored = !old["metadata"]["uid"].is_null();
        let last = if is_stored { Owned::last_applied(&old) } else { Some(old.clone()) };
        defaults::complete(view, &mut old);
        let owned = last.as_ref().map_or_else(|| Owned::managed(&old), Owned::Written);
        let (api_version, kind) = (text(&manifest["apiVersion"]), text(&manifest["kind"]));
        let (schema, rules) = match served::find(view, api_version, kind) {
            Served::BuiltIn(kind) | Served::Optional(kind) => {
                (kind.schema(view.kube_version), Some(kinds::rules(kind.api_version, kind.name)))
            }
            _ => (Schema::ANY, None),
        };
        let [mut new, mut other] =
            [ApplySide::Client, ApplySide::Server].map(|side| merged(schema, &old, &owned, manifest, side));
        let differs = new != other;
        for object in [&mut new, &mut other].into_iter().take(1 + usize::from(differs)) {
            defaults::complete(view, object);
            rules.inspect(|rules| (rules.carry_over)(&old, object));
        }
        Self { of_server_side: differs.then_some(other), old, new, is_stored, redacted }
    }

    /// Both are whole, as in an AdmissionReview.
    pub fn of_objects(view: View<'_>, mut old: Value, mut new: Value) -> Self {
        defaults::complete(view, &mut old);
        defaults::complete(view, &mut new);
        Self { old, new, of_server_side: None, is_stored: true, redacted: &[] }
    }

    /// Whether the field at `path` gets another value.
    pub fn changes(&self, view: View<'_>, path: &str) -> bool {
        let refuse = |changes: &Changes<'_>| changes.immutable(&[path]);
        !self.compared(view, Schema::ANY, &self.new, refuse).is_empty()
    }

    /// What `judge` finds in the new object, on either side.
    pub(crate) fn flaws(&self, judge: impl Fn(&Value) -> Vec<Flaw>) -> Vec<Flaw> {
        let mut flaws = judge(&self.new);
        let more: Vec<_> = self.of_server_side.iter().flat_map(judge).filter(|flaw| !flaws.contains(flaw)).collect();
        let help =
            "the stored object has this field, which the manifest does not set: remove it with `kubectl patch` first";
        flaws.extend(
            more.into_iter().map(|flaw| Flaw { kind: FlawKind::OnlyWhenApplied(ApplySide::Server), ..flaw.help(help) }),
        );
        flaws
    }

    pub(crate) fn compared(
        &self,
        view: View<'_>,
        schema: Schema,
        new: &Value,
        rules: impl FnOnce(&Changes<'_>),
    ) -> Vec<Flaw> {
        let Self { old, is_stored, redacted, .. } = self;
        let changes = Changes {
            cluster: view.cluster,
            schema,
            old,
            new,
            is_stored: *is_stored,
            redacted,
            flaws: RefCell::default(),
        };
        rules(&changes);
        changes.flaws.into_inner()
    }
}
