//! The in-memory cluster that every gate reads.

mod coverage;
mod kinds;
mod settings;
mod table;

use std::{ops::Deref, sync::OnceLock};

pub use coverage::RBAC_KINDS;
pub use kinds::{FACT_KINDS, FactKind, Facts, Objects};
pub use settings::{Platform, Settings};
pub use table::{Conflict, Table};

use crate::{
    data::{feature::Feature, openshift},
    gates::{node, policy, rbac},
    model::{
        Namespace, Object, ServiceAccount, control_plane::ControlPlane, document::Document, stray::Stray,
        workload::Workload,
    },
    route::{Origin, SourceId},
    version::KubeVersion,
};

/// Everything that is known about a cluster.
#[derive(Debug)]
pub struct Cluster {
    pub settings: Settings,
    /// The release that is judged against.
    pub kube_version: KubeVersion,
    pub control_plane: ControlPlane,
    pub facts: Facts,
    /// In the order of the input. Namesakes are all kept.
    pub workloads: Vec<Object<Workload>>,
    /// In the order of the input.
    pub documents: Vec<Object<Document>>,
    pub strays: Vec<Object<Stray>>,
    pub(crate) policy_index: policy::Index,
    pub(crate) storage_index: OnceLock<crate::gates::ownership::StorageIndex>,
    pub(crate) rbac_lookups: rbac::Lookups,
    pub(crate) node_graph: OnceLock<node::Graph>,
}

impl Cluster {
    /// Indexes `objects`, which are in the order of the input.
    pub fn new(settings: Settings, mut objects: Objects) -> Self {
        let control_plane = ControlPlane::new(&settings, &mut objects);
        let kube_version = control_plane.version;
        let has_own_sccs = settings.no_builtin_sccs || objects.snapshots.iter().any(|snapshot| snapshot.openshift);
        if let Some(release) = settings.openshift().filter(|_| !has_own_sccs) {
            openshift::add_defaults(release, &mut objects);
        }
        let facts = objects.take_facts();
        let Objects { workloads, documents, strays, .. } = objects;
        Self {
            settings,
            kube_version,
            facts,
            workloads,
            documents,
            strays,
            control_plane,
            policy_index: Default::default(),
            storage_index: OnceLock::new(),
            rbac_lookups: Default::default(),
            node_graph: OnceLock::new(),
        }
    }

    /// The facts as someone outside any file sees them.
    pub fn view(&self) -> View<'_> {
        View { cluster: self, source: None }
    }

    /// The facts as `object` sees them: definitions in its own file win.
    pub fn view_from<T>(&self, object: &Object<T>) -> View<'_> {
        View { cluster: self, source: self.is_reported(object.origin).then_some(object.origin.source) }
    }

    /// Whether the cluster behaves in this way, by its release or by a feature gate.
    pub fn has(&self, feature: Feature) -> bool {
        let gated = feature.gate.and_then(|gate| self.control_plane.gate(gate));
        gated.unwrap_or(feature.is_default_in(self.kube_version))
    }

    /// Whether an object is under review, and not only a fact.
    pub fn is_reported(&self, origin: Origin) -> bool {
        !origin.is_built_in() && origin.source >= self.settings.first_reported
    }
}

/// A cluster seen from one file. It dereferences to the cluster.
#[derive(Clone, Copy, Debug)]
pub struct View<'c> {
    pub cluster: &'c Cluster,
    /// What to pass to a [`Table`].
    pub source: Option<SourceId>,
}

impl<'c> View<'c> {
    /// The Namespace with this name.
    pub fn namespace(self, name: &str) -> Option<&'c Object<Namespace>> {
        self.cluster.facts.namespaces.get(self.source, "", name)
    }

    /// The ServiceAccount with this name.
    pub fn service_account(self, namespace: &str, name: &str) -> Option<&'c Object<ServiceAccount>> {
        self.cluster.facts.service_accounts.get(self.source, namespace, name)
    }
}

impl Deref for View<'_> {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        self.cluster
    }
}
