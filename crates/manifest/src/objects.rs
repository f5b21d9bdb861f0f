//! All that was read, before a cluster indexes it.

use std::sync::Arc;

use clearance_model::{
    Meta, Object, Text,
    api_resource::group_of,
    document::ConfigDocument,
    fact_kinds,
    fact_kinds::FactKind,
    json::{name, namespace, text},
    operators::OperatorPermission,
    overlay_scope::OverlayScopes,
    route::{Origin, SourceId},
    stray::Stray,
    unjudged::{RenderOutcome, Shortfall},
    workload::Workload,
};
use serde::{Deserialize, de::Error};
use serde_json::Value;

use crate::{Node, Tree, decode::patch::PatchSign, originals::Originals, tree::ShapeError};

/// An object of any kind but a workload's. [`Originals`] has the rest of it.
#[derive(Clone, Debug)]
pub struct Listed {
    pub api_version: Text,
    pub kind: Text,
    /// As written, or as its release gives it. Empty where neither names one.
    pub namespace: Text,
    pub name: Text,
    pub origin: Origin,
    /// It was read from a server, and so has been through admission.
    pub is_stored: bool,
    pub patch_sign: PatchSign,
    /// It is in a chart's folder `crds`, which Helm applies before all else.
    pub is_preinstalled: bool,
    /// It is a custom resource with a key that pods have, and so is worth a second look.
    pub may_hold_pods: bool,
}

/// The type that a body is read as: its own, or the one after a `|`, which converts into it.
macro_rules! last {
    ($body:ty) => {
        $body
    };
    ($body:ty, $written:ty) => {
        $written
    };
}

macro_rules! objects {
    ($($table:ident: $body:ty $(| $written:ty)? = $group:literal, $name:literal, $namespaced:literal;)*) => {
        /// Objects of any kind, as they were read. Those that gates read are also here in a typed form.
        #[derive(Clone, Debug, Default)]
        pub struct Objects {
            pub workloads: Vec<Object<Workload>>,
            /// Every object that is no workload.
            pub others: Vec<Listed>,
            /// Objects of any kind that have a read error. They are no facts.
            pub undecoded: Vec<Listed>,
            pub documents: Vec<Object<ConfigDocument>>,
            /// Keys that the cluster will not read as their author meant.
            pub strays: Vec<Object<Stray>>,
            pub operator_permissions: Vec<Object<OperatorPermission>>,
            /// What became of the releases, applications and templates in each input.
            pub outcomes: Vec<(SourceId, RenderOutcome)>,
            /// The charts and kustomizations that gave no manifests.
            pub unrendered: Vec<Object<Shortfall>>,
            pub scopes: Option<Arc<OverlayScopes>>,
            pub originals: Originals,
            $(pub $table: Vec<Object<$body>>,)*
        }

        impl Objects {
            /// Moves the objects of `other`, which come from the same inputs, to the end of these.
            pub fn append(&mut self, other: Self) {
                join(&mut self.workloads, other.workloads);
                join(&mut self.others, other.others);
                join(&mut self.undecoded, other.undecoded);
                join(&mut self.documents, other.documents);
                join(&mut self.strays, other.strays);
                join(&mut self.operator_permissions, other.operator_permissions);
                $(join(&mut self.$table, other.$table);)*
            }

            /// All of `parts`, in order. Growing step by step would hold a large cluster several times over.
            pub(crate) fn concat(mut parts: Vec<Self>) -> Self {
                let mut all = if parts.is_empty() { Self::default() } else { parts.remove(0) };
                all.workloads.reserve_exact(parts.iter().map(|part| part.workloads.len()).sum());
                all.others.reserve_exact(parts.iter().map(|part| part.others.len()).sum());
                $(all.$table.reserve_exact(parts.iter().map(|part| part.$table.len()).sum());)*
                parts.into_iter().for_each(|part| all.append(part));
                all
            }

            /// Adds the typed form of a fact, reading its body from the whole object.
            pub fn push_fact(
                &mut self,
                kind: &FactKind,
                meta: Meta,
                origin: Origin,
                object: Node<'_>,
            ) -> Result<(), ShapeError> {
                match kind.name {
                    $($name => {
                        let body = <last!($body $(, $written)?)>::deserialize(object)?.into();
                        self.$table.push(Object { kind: kind.name, meta, origin, body });
                    })*
                    _ => {}
                }
                Ok(())
            }

            /// Keeps the objects, other than workloads, for whose kind, namespace and name `keep` holds.
            pub fn retain(&mut self, mut keep: impl FnMut(&str, &str, &str) -> bool) {
                self.others.retain(|one| keep(&one.kind, &one.namespace, &one.name));
                $(self.$table.retain(|one| keep(one.kind, one.namespace(), one.name()));)*
            }
        }
    };
}
fact_kinds!(objects);

impl Objects {
    /// [`Self::push_fact`] for an object that no file holds.
    pub fn push_json_fact(
        &mut self,
        kind: &FactKind,
        meta: Meta,
        origin: Origin,
        object: &Value,
    ) -> Result<(), ShapeError> {
        let pushed = Tree::with_json(object, |object| self.push_fact(kind, meta, origin, object));
        pushed
            .unwrap_or_else(|| Err(ShapeError::custom("it nests too deeply")))
            .map_err(|error| ShapeError { node: None, ..error })
    }

    /// Adds an object that a plan would create. It is no workload.
    pub fn add_planned(&mut self, object: &Value) -> Result<(), ShapeError> {
        let (api_version, kind) = (text(&object["apiVersion"]), text(&object["kind"]));
        let origin = self.originals.add(object.to_string());
        let [api_version, kind, namespace, name] = [api_version, kind, namespace(object), name(object)].map(Text::from);
        let typed = FactKind::find(group_of(&api_version), &kind);
        self.others.push(Listed {
            api_version,
            kind,
            namespace,
            name,
            origin,
            is_stored: false,
            patch_sign: PatchSign::None,
            is_preinstalled: false,
            may_hold_pods: false,
        });
        typed.map_or(Ok(()), |kind| {
            self.push_json_fact(kind, Meta::of(object).map_err(ShapeError::custom)?, origin, object)
        })
    }
}

/// Appends `more`, without a copy where `list` has no room at all.
fn join<T>(list: &mut Vec<T>, mut more: Vec<T>) {
    if list.capacity() == 0 {
        *list = more;
    } else if !more.is_empty() {
        list.append(&mut more);
    }
}
