//! From a node to its pods, and on to what they refer to.

use std::{hash::BuildHasher, sync::OnceLock};

use clearance_cluster::{Cluster, View};
use clearance_model::{Object, Text, storage::PersistentVolume, workload::Workload};
use foldhash::{HashMap, HashSet, fast::FixedState};
use itertools::Itertools;

use super::{
    references,
    references::{ReferenceField, ReferencedKind},
};

/// The lookups that make a node's request independent of the cluster's size, built on first use.
#[derive(Debug)]
pub(crate) struct Graph {
    /// A hash of each pod's namespace and name, with its position among the workloads; sorted.
    pods: Vec<(u64, usize)>,
    /// Each node's pods, by namespace and name.
    scheduled: HashMap<Text, Vec<(Text, usize)>>,
    /// The names of the PersistentVolumes whose `claimRef` is each claim.
    volumes: HashMap<(Text, Text), Vec<Text>>,
    /// A hash of each Secret that any PersistentVolume names.
    mounted_with: HashSet<u64>,
    /// Each node's Secrets that a PersistentVolume names, which can be in any namespace.
    volume_secrets: HashMap<Text, OnceLock<Vec<VolumeSecret>>>,
}

/// A Secret, and the pod's volume that leads to it.
#[derive(Debug)]
struct VolumeSecret {
    namespace: Text,
    name: Text,
    pod: usize,
    field: ReferenceField,
    volume: Text,
}

/// How a node comes to reach an object.
#[derive(Clone, Copy, Debug)]
pub struct NodePath<'c> {
    pub pod: &'c Object<Workload>,
    /// The field that leads on from the pod. `None` when the object is the pod.
    pub field: Option<ReferenceField>,
    /// The volume that is bound to the claim in `field`, when the path leads to it or beyond.
    pub volume: Option<&'c Object<PersistentVolume>>,
}

/// An object that a node reaches.
#[derive(Clone, Debug)]
pub struct Reached<'c> {
    pub kind: ReferencedKind,
    pub namespace: Text,
    pub name: Text,
    pub path: NodePath<'c>,
}

impl Graph {
    pub(super) fn of(cluster: &Cluster) -> &Self {
        cluster.derived::<OnceLock<Self>>().get_or_init(|| Self::new(cluster))
    }

    fn new(cluster: &Cluster) -> Self {
        let all = cluster.workloads.iter().enumerate().filter(|(_, workload)| workload.is_pod());
        let pods =
            all.map(|(position, pod)| (hash(pod.namespace(), pod.name()), position)).sorted_unstable().collect_vec();
        let namesakes = pods.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() > 1).flatten();
        let replaced: HashSet<usize> = namesakes
            .map(|(_, position)| *position)
            .filter(|&position| {
                let pod = &cluster.workloads[position];
                last_definition(&pods, cluster, pod.namespace(), pod.name()) != Some(position)
            })
            .collect();
        let mut scheduled: HashMap<Text, Vec<_>> = HashMap::default();
        for (position, pod) in cluster.workloads.iter().enumerate() {
            if pod.is_pod() && !pod.node_name.is_empty() && !replaced.contains(&position) {
                scheduled.entry(pod.node_name.clone()).or_default().push((pod.meta.namespace.clone(), position));
            }
        }
        scheduled.values_mut().for_each(|pods| pods.sort_unstable());
        let mut volumes: HashMap<_, Vec<_>> = HashMap::default();
        let mut mounted_with = HashSet::default();
        for volume in cluster.facts.persistent_volumes.iter(None) {
            mounted_with
                .extend(references::of_volume(cluster.view(), volume).into_iter().map(|(home, name)| hash(home, name)));
            if let Some(claim) = &volume.spec.claim_ref {
                volumes.entry(key(&claim.namespace, &claim.name)).or_default().push(volume.meta.name.clone());
            }
        }
        let volume_secrets = scheduled.keys().map(|node| (node.clone(), <_>::default())).collect();
        Self { pods, scheduled, volumes, mounted_with, volume_secrets }
    }

    /// Calls `visit` with each volume that is bound to a claim of the node's pods.
    fn each_volume<'c>(
        &self,
        view: View<'c>,
        node: &str,
        mut visit: impl FnMut(usize, ReferenceField, &'c Object<PersistentVolume>),
    ) {
        for &(_, position) in self.scheduled.get(node).into_iter().flatten() {
            let pod = &view.workloads[position];
            references::of_workload(view, pod, &mut |kind, claim, field| {
                if kind == ReferencedKind::PersistentVolumeClaim {
                    let names = self.volumes.get(&key(pod.namespace(), claim)).into_iter().flatten();
                    names.filter_map(|name| volume(view, name)).for_each(|volume| visit(position, field, volume));
                }
            });
        }
    }

    fn volume_secrets(&self, view: View<'_>, node: &str) -> &[VolumeSecret] {
        let find = || {
            let mut secrets = Vec::new();
            self.each_volume(view, node, |pod, field, volume| {
                secrets.extend(references::of_volume(view, volume).into_iter().map(|(namespace, name)| VolumeSecret {
                    namespace: namespace.into(),
                    name: name.into(),
                    pod,
                    field,
                    volume: volume.meta.name.clone(),
                }));
            });
            secrets
        };
        self.volume_secrets.get(node).map_or(&[], |cached| cached.get_or_init(find))
    }
}

impl VolumeSecret {
    fn path<'c>(&self, view: View<'c>) -> NodePath<'c> {
        NodePath { pod: &view.cluster.workloads[self.pod], field: Some(self.field), volume: volume(view, &self.volume) }
    }
}

/// The Pod with this name.
pub fn pod<'c>(view: View<'c>, namespace: &str, name: &str) -> Option<&'c Object<Workload>> {
    let position = last_definition(&Graph::of(view.cluster).pods, view.cluster, namespace, name)?;
    Some(&view.cluster.workloads[position])
}

/// The names of the Nodes, and of the nodes that pods are scheduled on, in order.
pub fn names(view: View<'_>) -> Vec<&str> {
    let scheduled = Graph::of(view.cluster).scheduled.keys().map(Text::as_str);
    view.cluster.facts.nodes.iter(None).map(Object::name).chain(scheduled).sorted().dedup().collect()
}

/// A way from `node` to one object. `namespace` is empty for a PersistentVolume.
pub(super) fn path<'c>(
    view: View<'c>,
    node: &str,
    kind: ReferencedKind,
    namespace: &str,
    name: &str,
) -> Option<NodePath<'c>> {
    if kind == ReferencedKind::PersistentVolume {
        let volume = volume(view, name).filter(|_| namespace.is_empty())?;
        let claim = volume.spec.claim_ref.as_ref()?;
        let to_claim = path(view, node, ReferencedKind::PersistentVolumeClaim, &claim.namespace, &claim.name)?;
        return Some(NodePath { volume: Some(volume), ..to_claim });
    }
    let graph = Graph::of(view.cluster);
    let pods = graph.scheduled.get(node)?;
    let neighbours = &pods[pods.partition_point(|(home, _)| home.as_str() < namespace)..];
    let direct = neighbours.iter().take_while(|(home, _)| home == namespace).find_map(|(_, position)| {
        let pod = &view.cluster.workloads[*position];
        Some(NodePath { pod, field: Some(field_naming(view, pod, kind, name)?), volume: None })
    });
    direct.or_else(|| {
        let secrets = (kind == ReferencedKind::Secret && graph.mounted_with.contains(&hash(namespace, name)))
            .then(|| graph.volume_secrets(view, node))?;
        secrets.iter().find(|secret| secret.namespace == namespace && secret.name == name).map(|found| found.path(view))
    })
}

/// The first field by which a workload's pod refers to an object of its namespace.
pub fn field_naming(
    view: View<'_>,
    workload: &Object<Workload>,
    kind: ReferencedKind,
    name: &str,
) -> Option<ReferenceField> {
    let mut found = None;
    references::of_workload(view, workload, &mut |other_kind, other_name, field| {
        if found.is_none() && other_kind == kind && other_name == name {
            found = Some(field);
        }
    });
    found
}

/// Everything that `node` reaches through its pods, by kind, namespace and name.
pub fn reach<'c>(view: View<'c>, node: &str) -> Vec<Reached<'c>> {
    let (graph, workloads) = (Graph::of(view.cluster), &view.cluster.workloads);
    let mut all = Vec::new();
    let mut add = |kind, namespace: &str, name: &str, path| {
        all.push(Reached { kind, namespace: namespace.into(), name: name.into(), path });
    };
    for (namespace, position) in graph.scheduled.get(node).into_iter().flatten() {
        let pod = &workloads[*position];
        references::of_workload(view, pod, &mut |kind, name, field| {
            add(kind, namespace, name, NodePath { pod, field: Some(field), volume: None });
        });
    }
    graph.each_volume(view, node, |pod, field, volume| {
        let path = NodePath { pod: &workloads[pod], field: Some(field), volume: Some(volume) };
        add(ReferencedKind::PersistentVolume, "", volume.name(), path);
    });
    for secret in graph.volume_secrets(view, node) {
        add(ReferencedKind::Secret, &secret.namespace, &secret.name, secret.path(view));
    }
    all.sort_by(|a, b| (a.kind, &a.namespace, &a.name).cmp(&(b.kind, &b.namespace, &b.name)));
    all.dedup_by(|a, b| (a.kind, &a.namespace, &a.name) == (b.kind, &b.namespace, &b.name));
    all
}

fn volume<'c>(view: View<'c>, name: &str) -> Option<&'c Object<PersistentVolume>> {
    view.cluster.facts.persistent_volumes.get(None, "", name)
}

fn key(namespace: &str, name: &str) -> (Text, Text) {
    (namespace.into(), name.into())
}

fn hash(namespace: &str, name: &str) -> u64 {
    FixedState::default().hash_one((namespace, name))
}

fn last_definition(pods: &[(u64, usize)], cluster: &Cluster, namespace: &str, name: &str) -> Option<usize> {
    let wanted = hash(namespace, name);
    let up_to_last = pods[..pods.partition_point(|(hash, _)| *hash <= wanted)].iter().rev();
    up_to_last.take_while(|(hash, _)| *hash == wanted).map(|(_, position)| *position).find(|&position| {
        let pod = &cluster.workloads[position];
        pod.namespace() == namespace && pod.name() == name
    })
}
