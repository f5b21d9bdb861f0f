//! The in-memory cluster that every gate reads.

mod built_in;
pub mod control_plane;
mod coverage;
mod derived;
mod dry_run;
mod facts;
mod kinds;
mod nodes;
mod operators;
mod settings;
mod stored_data;
mod table;
mod volume_settings;

use std::{any::Any, ops::Deref, sync::Arc};

use clearance_manifest::{Listed, Node, Objects, Originals, Tree};
use clearance_model::{
    Namespace, Object, ServiceAccount,
    data::{bootstrap_policy::BootstrapPolicy, feature::Feature},
    document::ConfigDocument,
    install::Install,
    overlay_scope::OverlayScopes,
    route::{Origin, SourceId},
    stray::Stray,
    unjudged::{Gap, RenderOutcome, Shortfall},
    version::KubeVersion,
    workload::Workload,
};
pub use coverage::{API_VERSIONS_ANNOTATION, LISTED_ANNOTATION, LISTED_POLICIES, RBAC_KINDS};
use derived::Derived;
pub use dry_run::{DryRunAnswer, DryRuns};
pub use facts::Facts;
use foldhash::HashMap;
pub use kinds::{ObjectRef, StoredKind};
pub use nodes::Runtime;
use rayon::prelude::*;
pub use settings::{Platform, Settings};
pub use stored_data::StoredData;
pub use table::{Conflict, Table};
pub use volume_settings::{ProtectedVolumes, VolumeSettings};

use crate::control_plane::{ControlPlane, Evidence};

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
    /// Every object that is no workload, in the order of the input.
    pub others: Vec<Listed>,
    /// The objects that have a read error, which validation can still find cures for.
    pub undecoded: Vec<Listed>,
    /// In the order of the input.
    pub documents: Vec<Object<ConfigDocument>>,
    pub strays: Vec<Object<Stray>>,
    /// What became of the releases, applications and templates in each input.
    pub outcomes: Vec<(SourceId, RenderOutcome)>,
    /// The charts and kustomizations that gave no manifests.
    pub unrendered: Vec<Object<Shortfall>>,
    /// The custom resources that are known to make pods, each with the reasons why some of those are not judged.
    pub pod_makers: HashMap<Origin, Vec<Gap>>,
    pub scopes: Arc<OverlayScopes>,
    pub originals: Originals,
    derived: Derived,
}

impl Cluster {
    /// Indexes `objects`, whose workloads are in the order of the input.
    pub fn new(settings: Settings, mut objects: Objects) -> Self {
        operators::spread_permissions(&mut objects);
        let scopes = objects.scopes.take().unwrap_or_default();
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
            objects.others.par_sort_unstable_by_key(|listed| listed.origin);
            Facts::take(&mut objects, &scopes)
        };
        let (facts, _) = rayon::join(index, read_ahead);
        let Objects { workloads, others, undecoded, documents, strays, outcomes, unrendered, originals, .. } = objects;
        let derived = Derived::default();
        Self {
            settings,
            kube_version,
            control_plane,
            facts,
            workloads,
            others,
            undecoded,
            documents,
            strays,
            outcomes,
            unrendered,
            pod_makers: HashMap::default(),
            scopes,
            originals,
            derived,
        }
    }

    /// Adds the workloads and the typed facts that operators make.
    pub fn add_operated(&mut self, mut objects: Objects) {
        self.facts.extend(&mut objects, &self.scopes);
        self.workloads.append(&mut objects.workloads);
        self.workloads.sort_by_key(|workload| workload.origin);
        self.derived = Derived::default();
    }

    /// The whole controller or pod of a workload, as it is written or as its operator builds it.
    pub fn manifest_of(&self, workload: &Object<Workload>) -> Option<serde_json::Value> {
        workload.built().map(|built| built.manifest.clone()).or_else(|| self.original(workload.origin))
    }

    /// Hands that to `work` as a tree, which costs far less.
    pub fn with_manifest<T>(&self, workload: &Object<Workload>, work: impl FnOnce(Node<'_>) -> T) -> Option<T> {
        match workload.built() {
            Some(built) => Tree::with_json(&built.manifest, work),
            None => self.originals.with_tree(workload.origin, work),
        }
    }

    /// A copy of all but the workloads, to make another state of the cluster from.
    pub fn to_objects(&self) -> Objects {
        Objects {
            others: self.others.clone(),
            documents: self.documents.clone(),
            scopes: Some(self.scopes.clone()),
            originals: self.originals.clone(),
            ..self.facts.to_objects()
        }
    }

    /// The whole object at `origin`, as it is written. Each call parses it again.
    pub fn original(&self, origin: Origin) -> Option<serde_json::Value> {
        self.originals.load(origin)
    }

    /// How the object at `origin` is applied.
    pub fn install_of(&self, origin: Origin) -> Install {
        let of_source = self.scopes.install(origin.source);
        let own = self.originals.with_tree(origin, |object| {
            of_source.of_object(|key| object.at(&["metadata", "annotations", key])?.as_str())
        });
        own.unwrap_or(of_source)
    }

    /// This cluster's one value of type `T`, in which a gate keeps what it has worked out.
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
    pub fn is_foreign(self, origin: Origin) -> bool {
        self.is_reported(origin) && self.scopes.is_foreign(self.source, origin.source)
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
