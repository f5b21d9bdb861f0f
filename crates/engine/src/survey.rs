//! Every workload through every gate, with each template judged once.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;

use crate::{
    cluster::{Cluster, View},
    gates::{
        admission::{Admission, admit},
        ownership::{self, PodVolume},
        selinux::{self, HostAccess},
    },
    model::{Object, pod::MIRROR_ANNOTATION, workload::Workload},
};

/// One workload and what the gates do with it. The pods of one controller that share a template count as one.
#[derive(Debug)]
pub struct Judged<'c> {
    pub view: View<'c>,
    /// The workload, or the first of the replicas.
    pub workload: &'c Object<Workload>,
    /// How many workloads of the input this stands for.
    pub replicas: usize,
    pub admission: Arc<Admission<'c>>,
    pub volumes: Vec<PodVolume<'c>>,
    /// `None` where the nodes do not enforce SELinux.
    pub selinux: Option<Vec<HostAccess<'c>>>,
}

impl<'c> Judged<'c> {
    /// Runs one workload through every gate.
    pub fn new(cluster: &'c Cluster, workload: &'c Object<Workload>) -> Self {
        Self::after(Arc::new(admit(cluster.view_from(workload), workload)), workload, 1)
    }

    /// Runs the node's gates on what admission left.
    pub fn after(admission: Arc<Admission<'c>>, workload: &'c Object<Workload>, replicas: usize) -> Self {
        let view = admission.view;
        let volumes = ownership::volumes(view, workload, &admission.pod);
        let selinux = selinux::host_accesses(view, &workload.body.pod, &admission.pod, &volumes);
        Self { view, workload, replicas, admission, volumes, selinux }
    }

    /// How a finding names the workload.
    pub fn title(&self) -> String {
        let title = format!("{} `{}`", self.workload.kind, self.workload.name());
        if self.replicas > 1 { format!("{title} (and {} more like it)", self.replicas - 1) } else { title }
    }

    /// Whether this workload is under review, and not only a fact.
    pub fn is_reported(&self) -> bool {
        self.view.is_reported(self.workload.origin)
    }
}

/// The verdicts on all of a cluster's workloads.
#[derive(Debug)]
pub struct Survey<'c> {
    pub cluster: &'c Cluster,
    /// In the order of the input. Workloads that are only facts are here too, since rules compare workloads.
    pub judged: Vec<Judged<'c>>,
    /// For each of the cluster's workloads, its position in `judged`.
    positions: Vec<usize>,
}

impl<'c> Survey<'c> {
    /// Judges every workload.
    pub fn new(cluster: &'c Cluster) -> Self {
        let (groups, positions) = classes(&cluster.workloads, |workload| {
            let owner = workload.meta.controller().filter(|_| workload.is_pod());
            // A workload that is no replica equals only itself.
            let identity = owner.map(|owner| owner.name.as_str()).ok_or(std::ptr::from_ref(workload).addr());
            (admission_key(workload), identity, &workload.meta.annotations)
        });
        let (templates, template_of) = classes(&groups, |(first, _)| admission_key(first));
        let admissions: Vec<_> =
            templates.par_iter().map(|((first, _), _)| Arc::new(admit(cluster.view_from(first), first))).collect();
        let judged = groups
            .par_iter()
            .zip(template_of)
            .map(|(&(first, replicas), template)| Judged::after(admissions[template].clone(), first, replicas))
            .collect();
        Self { cluster, judged, positions }
    }

    /// The workloads under review, with replicas counted as one.
    pub fn reported(&self) -> impl Iterator<Item = &Judged<'c>> {
        self.judged.iter().filter(|judged| judged.is_reported())
    }

    /// Every single workload, with its verdict.
    pub fn each(&self) -> impl Iterator<Item = (&'c Object<Workload>, &Judged<'c>)> {
        self.cluster.workloads.iter().zip(self.positions.iter().map(|position| &self.judged[*position]))
    }

    /// Every single workload under review, with the position in `judged` of its verdict.
    pub fn each_reported(&self) -> impl Iterator<Item = (&'c Object<Workload>, usize)> {
        let all = self.cluster.workloads.iter().zip(self.positions.iter().copied());
        all.filter(|(workload, _)| self.cluster.is_reported(workload.origin))
    }
}

/// Everything that admission reads from a workload. Readers share identical pods, so the address stands for the pod.
fn admission_key(workload: &Object<Workload>) -> impl std::hash::Hash + Eq {
    let namespace = (workload.namespace(), workload.meta.namespace_defaulted);
    let owner = workload.meta.controller().map(|owner| owner.kind.as_str());
    let kubelet = workload.pod.annotations.get(MIRROR_ANNOTATION).map(|_| &workload.node_name);
    let added_volumes = (&workload.claim_templates, workload.token_volume.is_some());
    (Arc::as_ptr(&workload.pod).addr(), workload.origin.source, namespace, workload.kind, owner, kubelet, added_volumes)
}

/// The first item and the size of each class of items with equal keys, and the class of each item.
fn classes<'i, T: Sync, K: std::hash::Hash + Eq>(
    items: &'i [T],
    key: impl Fn(&'i T) -> K + Sync,
) -> (Vec<(&'i T, usize)>, Vec<usize>) {
    // Equal items are mostly neighbours, and all cores can find those.
    let is_like_previous = |at: usize| at > 0 && key(&items[at - 1]) == key(&items[at]);
    let continues: Vec<_> = (0..items.len()).into_par_iter().with_min_len(1024).map(is_like_previous).collect();
    let mut known = HashMap::with_capacity(continues.iter().filter(|continues| !**continues).count());
    let (mut classes, mut class) = (Vec::<(&T, usize)>::new(), 0);
    let class_of = items.iter().zip(continues).map(|(item, continues)| {
        if !continues {
            class = *known.entry(key(item)).or_insert(classes.len());
        }
        match classes.get_mut(class) {
            Some((_, size)) => *size += 1,
            None => classes.push((item, 1)),
        }
        class
    });
    let class_of = class_of.collect();
    (classes, class_of)
}
