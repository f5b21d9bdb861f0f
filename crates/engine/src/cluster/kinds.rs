//! The kinds that are cluster facts. A new one is a line of the list at the end.

use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Deserializer};

use super::{
    originals::{Listed, Originals},
    overlay_scope::OverlayScopes,
    particulars::Particulars,
    table::{Conflict, Table},
};
use crate::{
    model::{
        Meta, Namespace, Object, ServiceAccount,
        classes::{PriorityClass, RuntimeClass},
        custom_resource::CustomResource,
        document::ConfigDocument,
        level::PodSecurityConfiguration,
        limits::{LimitRange, Quota},
        node::{Node, OnNode},
        operators::{OperatorGroup, OperatorPermission},
        rbac::{Binding, Role},
        security_policy::{SecurityPolicy, WrittenPsp, WrittenScc},
        snapshot::Snapshot,
        storage::{Claim, CsiDriver, PersistentVolume, StorageClass},
        stray::Stray,
        unjudged::{Gap, RenderOutcome},
        webhooks::Webhooks,
        workload::{Workload, WorkloadKind},
    },
    route::{Origin, SourceId},
};

/// A kind that is a cluster fact.
#[derive(Debug)]
pub struct FactKind {
    /// The API group; empty for the core one.
    pub group: &'static str,
    pub name: &'static str,
    pub namespaced: bool,
    table: TableName,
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

macro_rules! fact_kinds {
    ($($table:ident: $body:ty $(| $written:ty)? = $group:literal, $name:literal, $scope:ident;)*
     + $($later:ident: $later_body:ty = $later_group:literal, $later_name:literal, $later_scope:ident;)*) => {
        #[derive(Debug)]
        #[expect(non_camel_case_types, reason = "a macro cannot change the case of a name")]
        enum TableName { $($table,)* $($later,)* }

        /// Every kind that is a cluster fact.
        pub static FACT_KINDS: &[FactKind] = &[
            $(FactKind { group: $group, name: $name, namespaced: $scope, table: TableName::$table },)*
            $(FactKind { group: $later_group, name: $later_name, namespaced: $later_scope, table: TableName::$later },)*
        ];

        const RELEASED_KINDS: &[&str] = &[$($name),*];

        /// What was read beside [`Objects`], whose fields are fixed because programs build it.
        #[derive(Debug, Default)]
        pub struct Annex {
            pub particulars: Vec<(Origin, Particulars)>,
            pub catalogue: Vec<Listed>,
            pub operator_permissions: Vec<Object<OperatorPermission>>,
            pub originals: Option<Box<dyn Originals>>,
            pub scopes: Arc<OverlayScopes>,
            pub outcomes: Vec<(SourceId, RenderOutcome)>,
            pub unrendered: Vec<Object<Gap>>,
            $(pub $later: Vec<Object<$later_body>>,)*
        }

        /// The same, indexed.
        #[derive(Debug)]
        pub struct Annexed {
            /// By origin.
            pub(super) particulars: Vec<(Origin, Particulars)>,
            /// Every object that is no workload, in the order of the input.
            pub catalogue: Vec<Listed>,
            pub(super) originals: Option<Box<dyn Originals>>,
            pub scopes: Arc<OverlayScopes>,
            /// What became of the releases, applications and templates in each input.
            pub(crate) outcomes: Vec<(SourceId, RenderOutcome)>,
            /// The charts and kustomizations that gave no manifests.
            pub(crate) unrendered: Vec<Object<Gap>>,
            $(pub $later: Table<$later_body>,)*
        }

        impl Annex {
            /// Moves all that was read into `other` to the end of this.
            pub fn append(&mut self, other: Self) {
                join(&mut self.particulars, other.particulars);
                join(&mut self.catalogue, other.catalogue);
                join(&mut self.operator_permissions, other.operator_permissions);
                $(join(&mut self.$later, other.$later);)*
            }

            /// Adds a fact of any kind, here or to `objects`.
            pub fn push_fact<'de, D: Deserializer<'de>>(
                &mut self,
                objects: &mut Objects,
                kind: &FactKind,
                meta: Meta,
                origin: Origin,
                object: D,
            ) -> Result<(), D::Error> {
                match kind.table {
                    $(TableName::$later => {
                        self.$later.push(Object { kind: kind.name, meta, origin, body: <$later_body>::deserialize(object)? })
                    })*
                    _ => objects.push_fact(kind, meta, origin, object)?,
                }
                Ok(())
            }

            pub(super) fn index(self) -> Annexed {
                let Self { mut particulars, mut catalogue, originals, scopes, outcomes, unrendered, .. } = self;
                particulars.par_sort_unstable_by_key(|(origin, _)| *origin);
                catalogue.par_sort_unstable_by_key(|listed| listed.origin);
                Annexed { particulars, catalogue, originals, outcomes, unrendered, $($later: Table::new(self.$later, &scopes),)* scopes }
            }
        }

        impl Annexed {
            /// Each object that is defined twice, and differently.
            pub(crate) fn conflicts(&self) -> Vec<Conflict> {
                let mut all = Vec::new();
                $(all.extend(self.$later.conflicts());)*
                all
            }
        }

        /// Objects as they were read, not yet indexed.
        #[derive(Clone, Debug, Default)]
        pub struct Objects {
            pub workloads: Vec<Object<Workload>>,
            pub documents: Vec<Object<ConfigDocument>>,
            /// Keys that the cluster will not read as their author meant.
            pub strays: Vec<Object<Stray>>,
            $(pub $table: Vec<Object<$body>>,)*
        }

        /// The indexed facts, a table for each kind.
        #[derive(Debug)]
        pub struct Facts {
            $(pub $table: Table<$body>,)*
        }

        impl Objects {
            /// Moves all of `other` to the end of these.
            pub fn append(&mut self, other: Self) {
                join(&mut self.workloads, other.workloads);
                join(&mut self.documents, other.documents);
                join(&mut self.strays, other.strays);
                $(join(&mut self.$table, other.$table);)*
            }

            /// All of `parts`, in order. Growing step by step would hold a large cluster several times over.
            pub fn concat(mut parts: Vec<Self>) -> Self {
                let mut all = if parts.is_empty() { Self::default() } else { parts.remove(0) };
                all.workloads.reserve_exact(parts.iter().map(|part| part.workloads.len()).sum());
                $(all.$table.reserve_exact(parts.iter().map(|part| part.$table.len()).sum());)*
                parts.into_iter().for_each(|part| all.append(part));
                all
            }

            /// Adds a fact, reading its body from the whole object. A kind that has no list here is left out.
            pub fn push_fact<'de, D: Deserializer<'de>>(
                &mut self,
                kind: &FactKind,
                meta: Meta,
                origin: Origin,
                object: D,
            ) -> Result<(), D::Error> {
                match kind.table {
                    $(TableName::$table => {
                        self.$table.push(Object { kind: kind.name, meta, origin, body: <last!($body $(, $written)?)>::deserialize(object)?.into() })
                    })*
                    $(TableName::$later)|* => {}
                }
                Ok(())
            }

            /// Keeps the facts for whose kind and metadata `keep` holds.
            pub fn retain_facts(&mut self, mut keep: impl FnMut(&str, &Meta) -> bool) {
                $(self.$table.retain(|object| keep(object.kind, &object.meta));)*
            }

            /// Takes the facts out, and indexes them.
            pub(super) fn take_facts(&mut self, scopes: &Arc<OverlayScopes>) -> Facts {
                Facts { $($table: Table::new(std::mem::take(&mut self.$table), scopes),)* }
            }
        }

        impl Facts {
            /// A copy of every definition, to make another cluster of.
            pub fn to_objects(&self) -> Objects {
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

/// Appends `more`, without a copy where `list` has no room at all.
fn join<T>(list: &mut Vec<T>, mut more: Vec<T>) {
    if list.capacity() == 0 {
        *list = more;
    } else if !more.is_empty() {
        list.append(&mut more);
    }
}

const NAMESPACED: bool = true;
const CLUSTER_WIDE: bool = false;

fact_kinds! {
    snapshots: Snapshot = "clearance.dev", "Snapshot", CLUSTER_WIDE;
    namespaces: Namespace = "", "Namespace", CLUSTER_WIDE;
    service_accounts: ServiceAccount = "", "ServiceAccount", NAMESPACED;
    pod_security_configurations: PodSecurityConfiguration =
        "pod-security.admission.config.k8s.io", "PodSecurityConfiguration", CLUSTER_WIDE;
    sccs: SecurityPolicy | WrittenScc = "security.openshift.io", "SecurityContextConstraints", CLUSTER_WIDE;
    psps: SecurityPolicy | WrittenPsp = "policy", "PodSecurityPolicy", CLUSTER_WIDE;

    roles: Role = "rbac.authorization.k8s.io", "Role", NAMESPACED;
    cluster_roles: Role = "rbac.authorization.k8s.io", "ClusterRole", CLUSTER_WIDE;
    role_bindings: Binding = "rbac.authorization.k8s.io", "RoleBinding", NAMESPACED;
    cluster_role_bindings: Binding = "rbac.authorization.k8s.io", "ClusterRoleBinding", CLUSTER_WIDE;
    custom_resources: CustomResource = "apiextensions.k8s.io", "CustomResourceDefinition", CLUSTER_WIDE;

    nodes: Node = "", "Node", CLUSTER_WIDE;
    volume_attachments: OnNode = "storage.k8s.io", "VolumeAttachment", CLUSTER_WIDE;
    resource_slices: OnNode = "resource.k8s.io", "ResourceSlice", CLUSTER_WIDE;
    pod_certificate_requests: OnNode = "certificates.k8s.io", "PodCertificateRequest", NAMESPACED;

    claims: Claim = "", "PersistentVolumeClaim", NAMESPACED;
    persistent_volumes: PersistentVolume = "", "PersistentVolume", CLUSTER_WIDE;
    storage_classes: StorageClass = "storage.k8s.io", "StorageClass", CLUSTER_WIDE;
    csi_drivers: CsiDriver = "storage.k8s.io", "CSIDriver", CLUSTER_WIDE;
    +
    limit_ranges: LimitRange = "", "LimitRange", NAMESPACED;
    quotas: Quota = "", "ResourceQuota", NAMESPACED;
    priority_classes: PriorityClass = "scheduling.k8s.io", "PriorityClass", CLUSTER_WIDE;
    runtime_classes: RuntimeClass = "node.k8s.io", "RuntimeClass", CLUSTER_WIDE;
    mutating_webhooks: Webhooks = "admissionregistration.k8s.io", "MutatingWebhookConfiguration", CLUSTER_WIDE;
    validating_webhooks: Webhooks = "admissionregistration.k8s.io", "ValidatingWebhookConfiguration", CLUSTER_WIDE;
    operator_groups: OperatorGroup = "operators.coreos.com", "OperatorGroup", NAMESPACED;
}

impl FactKind {
    /// Whether the first release read this kind, so that every snapshot has it.
    pub(super) fn is_in_every_snapshot(name: &str) -> bool {
        RELEASED_KINDS.contains(&name) || WorkloadKind::named(name).is_some()
    }

    /// The kind with this group and name.
    pub fn find(group: &str, name: &str) -> Option<&'static Self> {
        FACT_KINDS.iter().find(|kind| kind.name == name && kind.group == group)
    }
}
