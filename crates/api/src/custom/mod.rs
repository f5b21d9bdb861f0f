//! Custom resources, by their definitions. A general library for JSON Schema would not do: pruning, defaults, list types,
//! rules and what an update may keep are all the API server's own.

mod formats;
mod prune;
mod rules;
mod schema;
pub(crate) mod structure;
mod values;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use clearance_cluster::View;
use clearance_manifest::Node;
use clearance_model::{
    Text,
    data::validation_features::{INTEGER_FORMATS, RATCHETING, SCHEMA_RULES},
    fields::{Fields, Held},
    json::at_route,
    route::{Origin, Route},
};
use foldhash::HashMap;
use schema::CustomSchema;
use serde_json::Value;

use crate::{Flaw, FlawKind, hints, way::Way};

/// One version of a CustomResourceDefinition.
pub(crate) struct Definition {
    /// `None` where it has none, as in an old snapshot.
    schema: Option<CustomSchema>,
    has_status: bool,
    /// The field that the subresource `scale` reads.
    replicas: Option<Route>,
    pub is_namespaced: bool,
}

/// The definition, or else the versions that it does serve.
type Found = Result<Arc<Definition>, Vec<Text>>;

type ReadOnce = Arc<OnceLock<Option<Found>>>;

#[derive(Default)]
struct Definitions {
    /// The name of each, by its kind and group.
    names: OnceLock<HashMap<(Text, Text), Text>>,
    read: Mutex<HashMap<(Origin, Text), ReadOnce>>,
}

pub(crate) fn find(view: View<'_>, group: &str, kind: &str, version: &str) -> Option<Found> {
    let (table, known) = (&view.facts.custom_resources, view.derived::<Definitions>());
    let names = known.names.get_or_init(|| {
        let named = table.definitions().iter().map(|one| (one.body.resource(), one.name()));
        named.map(|(resource, name)| ((resource.kind().into(), resource.group.into()), name.into())).collect()
    });
    let origin = table.get(view.source, "", names.get(&(kind.into(), group.into()))?)?.origin;
    let slot =
        known.read.lock().unwrap_or_else(PoisonError::into_inner).entry((origin, version.into())).or_default().clone();
    slot.get_or_init(|| view.originals.with_tree(origin, |object| Definition::read(object, version))?).clone()
}

impl Definition {
    fn read(object: Node<'_>, version: &str) -> Option<Found> {
        let spec = object.get("spec")?;
        let is = |node: Node<'_>, key, wanted| node.get(key).is_some_and(|flag| flag.held() == Held::Bool(wanted));
        let served = || spec.each("versions").filter(|own| is(*own, "served", true));
        // One that lists no version is a patch, or from an old snapshot.
        let is_bare = spec.each("versions").next().is_none() && ["", version].contains(&spec.text("version"));
        let Some(own) = served().find(|own| own.text("name") == version).or(is_bare.then_some(spec)) else {
            return Some(Err(served().map(|own| own.text("name").into()).collect()));
        };
        let written = own.at(&["schema", "openAPIV3Schema"]).or(spec.at(&["validation", "openAPIV3Schema"]));
        let keeps_all = is(spec, "preserveUnknownFields", true)
            || (object.text("apiVersion").ends_with("beta1") && !is(spec, "preserveUnknownFields", false));
        Some(Ok(Arc::new(Self {
            schema: written.map(|written| CustomSchema { is_resource: true, ..CustomSchema::read(written, keeps_all) }),
            has_status: [own, spec].iter().any(|holder| holder.at(&["subresources", "status"]).is_some()),
            replicas: (own.at(&["subresources", "scale", "specReplicasPath"]).and_then(Node::as_str))
                .map(|path| path.split('.').skip(1).fold(Route::default(), Route::to)),
            is_namespaced: spec.text("scope") != "Cluster",
        })))
    }

    /// Prunes `object` and fills in its defaults. It returns the unknown fields, or `None` if there is no schema.
    pub fn complete(&self, object: &mut Value) -> Option<Vec<Route>> {
        let mut unknown = Vec::new();
        prune::complete(self.schema.as_ref()?, object, &Way::Root, &mut unknown);
        Some(unknown)
    }

    pub fn unknown_field(&self, object: Node<'_>, route: Route) -> Flaw {
        hints::unknown_field(self.schema.as_ref().unwrap_or(&CustomSchema::default()), object, route)
    }

    /// `written` is the manifest that `object` was made of.
    pub fn validate(&self, view: View<'_>, object: &Value, old: Option<&Value>, written: Node<'_>) -> Vec<Flaw> {
        let Some(schema) = &self.schema else { return Vec::new() };
        let mut object = object.clone();
        if self.has_status {
            clearance_model::json_edit::set(
                &mut object,
                &clearance_model::route!["status"],
                old.map(|old| old["status"].clone()).unwrap_or_default(),
            );
        }
        let may_keep = view.has(RATCHETING);
        let mut flaws = values::flaws(schema, &object, old.filter(|_| may_keep), written, view.has(INTEGER_FORMATS));
        let is_out_of_range = |route: &&Route| {
            at_route(&object, &route.0).as_i64().is_some_and(|count| !(0..=i32::MAX.into()).contains(&count))
        };
        let out_of_range = self.replicas.as_ref().filter(is_out_of_range).filter(|_| flaws.is_empty());
        flaws.extend(out_of_range.map(|route| {
            Flaw::new(FlawKind::Invalid, route.clone(), "Invalid value: should be between 0 and 2147483647")
        }));
        if flaws.is_empty() && view.has(SCHEMA_RULES) { rules::flaws(schema, &object, old, may_keep) } else { flaws }
    }
}
