//! What the file of a kind says.

use clearance_cluster::Cluster;
use clearance_model::names::{self, Fault};
use serde_json::Value;

use crate::{field::Field, update::change::Changes};

#[derive(Clone, Copy)]
pub(crate) struct KindRules {
    pub name: fn(&Cluster, &str) -> Fault,
    /// The server has rules for the kind that are not here.
    pub is_partial: bool,
    pub takes_any_finalizer: bool,
    pub defaults: fn(&Cluster, &mut Value),
    /// It sees the object as it is written, without those defaults.
    pub validate: fn(&Field<'_, '_>),
    /// Gives the new object what the server carries over from the old one, or takes it away.
    pub carry_over: fn(&Value, &mut Value),
    pub update: fn(&Changes<'_>),
}

impl KindRules {
    pub const USUAL: Self = Self {
        name: |_, name| names::dns_subdomain(name),
        is_partial: false,
        takes_any_finalizer: false,
        defaults: |_, _| {},
        validate: |_| {},
        carry_over: |_, _| {},
        update: |_| {},
    };
}
