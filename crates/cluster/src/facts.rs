//! The typed facts, a table for each kind.

use std::sync::Arc;

use clearance_manifest::Objects;
use clearance_model::{fact_kinds, overlay_scope::OverlayScopes};

use crate::{Conflict, Table};

macro_rules! facts {
    ($($table:ident: $body:ty $(| $written:ty)? = $group:literal, $name:literal, $namespaced:literal;)*) => {
        #[derive(Debug)]
        pub struct Facts {
            $(pub $table: Table<$body>,)*
        }

        impl Facts {
            /// Takes the facts out of `objects`, and indexes them.
            pub(crate) fn take(objects: &mut Objects, scopes: &Arc<OverlayScopes>) -> Self {
                Self { $($table: Table::new(std::mem::take(&mut objects.$table), scopes),)* }
            }

            pub(crate) fn extend(&mut self, objects: &mut Objects, scopes: &Arc<OverlayScopes>) {
                $(if !objects.$table.is_empty() {
                    objects.$table.extend_from_slice(self.$table.definitions());
                    self.$table = Table::new(std::mem::take(&mut objects.$table), scopes);
                })*
            }

            pub(crate) fn to_objects(&self) -> Objects {
                Objects { $($table: self.$table.definitions().to_vec(),)* ..Objects::default() }
            }

            /// Each object that is defined twice, and differently.
            pub fn conflicts(&self) -> Vec<Conflict> {
                let mut all = Vec::new();
                $(all.extend(self.$table.conflicts());)*
                all
            }
        }
    };
}
fact_kinds!(facts);
