//! The in-memory cluster that every gate reads.

mod built_in;
mod coverage;
mod derived;
mod kinds;
mod nodes;
mod operators;
mod originals;
mod overlay_scope;
mod particulars;
pub(crate) mod selinux_settings;
mod settings;
mod table;
pub(crate) mod volume_settings;

use std::{any::Any, ops::Deref, sync::Arc};

pub use coverage::RBAC_KINDS;
use derived::Derived;
pub use kinds::{FACT_KINDS, FactKind, Facts, Objects};
#[doc(hidden)]
pub use selinux_settings::SelinuxSettings;
pub use settings::{Platform, Settings};
pub use table::{Conflict, Table};
#[doc(hidden)]
pub use volume_settings::{ProtectedVolumes, VolumeSettings};
#[doc(hidden)]
pub use {
    coverage::API_VERSIONS_ANNOTATION, coverage::LISTED_ANNOTATION, kinds::Annex, kinds::Annexed, nodes::Images,
    nodes::NodeSettings, nodes::Runtime, originals::Listed, originals::Originals, overlay_scope::OverlayScope,
    overlay_scope::OverlayScopes, particulars::Details, particulars::Flaw, particulars::Particulars,
};

use crate::{
    control_plane::{ControlPlane, Evidence},
    data::{bootstrap_policy::BootstrapPolicy, feature::Feature},
    model::{Namespace, Object, ServiceAccount, document::ConfigDocument, stray::Stray, workload::Workload},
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
    pub documents: Vec<Object<ConfigDocument>>,
    pub strays: Vec<Object<Stray>>,
    #[doc(hidden)]
    pub annex: Arc<Annexed>,
    derived: Derived,
}

impl Cluster {
    /// Indexes `objects`, which are in the order of the input.
    ///
    /// These hold no whole objects, limits, quotas, classes or webhooks, so no verdict covers those.
    /// `clearance::Loaded` makes a cluster that has them.
    pub fn new(settings: Settings, objects: Objects) -> Self {
        Self::with_annex(settings, objects, Annex::default())
    }

    /// Indexes all that a reader has read.
    #[doc(hidden)]
    pub fn with_annex(settings: Settings, mut objects: Objects, annex: Annex) -> Self {
        operators::spread_permissions(&annex, &mut objects);
        Self::sharing(settings, objects, Arc::new(annex.index()))
    }

    /// A cluster with another one's annex.
    pub(crate) fn sharing(settings: Settings, mut objects: Objects, annex: Arc<Annexed>) -> Self {
        let control_plane = ControlPlane::new(&Evidence {
            documents: &objects.documents,
            workloads: &objects.workloads,
            has_nodes: !objects.nodes.is_empty(),
            first_reported: settings.first_reported,
            kube_version: settings.kube_version,
            openshift: settings.openshift(),
        });
        objects.pod_security_configurations.extend(control_plane.pod_security(&objects.documents));
        let kube_version = control_plane.version;
        let has_own_sccs = settings.no_builtin_sccs || objects.snapshots.iter().any(|snapshot| snapshot.openshift);
        // Else the first workload reads it, while every other core waits.
        let platform = settings.openshift().filter(|_| !objects.workloads.is_empty());
        let read_ahead = || platform.map(|release| BootstrapPolicy::of_platform(kube_version, Some(release)));
        let index = || {
            if let Some(release) = settings.openshift().filter(|_| !has_own_sccs) {
                built_in::add_defaults(release, &mut objects);
            }
            if settings.openshift().is_some() && objects.snapshots.is_empty() {
                built_in::add_project_bindings(settings.default_namespace(), &mut objects);
            }
            objects.take_facts(&annex.scopes)
        };
        let (facts, _) = rayon::join(index, read_ahead);
        let Objects { workloads, documents, strays, .. } = objects;
        Self {
            settings,
            kube_version,
            facts,
            workloads,
            documents,
            strays,
            control_plane,
            annex,
            derived: Derived::default(),
        }
    }

    /// What is known of a workload beside its typed pod.
    pub(crate) fn particulars(&self, workload: &Object<Workload>) -> Option<&Particulars> {
        let (all, origin) = (&self.annex.particulars, workload.origin);
        // Both lists are in the order of the input, so unless one was changed no search is needed.
        let alongside =
            self.workloads.element_offset(workload).filter(|at| all.get(*at).is_some_and(|(own, _)| *own == origin));
        alongside.or_else(|| all.binary_search_by_key(&origin, |(own, _)| *own).ok()).map(|at| &all[at].1)
    }

    /// The whole object at `origin`, as it is written. Each call parses it again.
    #[doc(hidden)]
    pub fn original(&self, origin: Origin) -> Option<serde_json::Value> {
        self.annex.originals.as_ref()?.load(origin)
    }

    /// This cluster's one value of type `T`, in which a gate keeps what it has worked out.
    #[doc(hidden)]
    pub fn derived<T: Any + Default + Send + Sync>(&self) -> &T {
        self.derived.get()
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

    /// Whether an object under review comes with another chart or overlay than the one that asks.
    pub(crate) fn is_foreign(self, origin: Origin) -> bool {
        self.is_reported(origin) && self.annex.scopes.is_foreign(self.source, origin.source)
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
