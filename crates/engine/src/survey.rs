//! Every workload through every gate, with each template judged once.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;

use crate::{
    admission::{Admission, Keyed, Request, Trace},
    cluster::{Cluster, View},
    gates::{
        ownership::{self, PodVolume},
        selinux::{self, HostAccess},
    },
    model::{Object, address::ByAddress, workload::Workload},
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
        Self::after(Trace::of(Request::of(cluster.view_from(workload), workload)).admission, workload, 1)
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
    /// One for each of `judged`.
    traces: Vec<Arc<Trace<'c>>>,
}

impl<'c> Survey<'c> {
    /// Judges every workload.
    pub fn new(cluster: &'c Cluster) -> Self {
        let keyed: Vec<_> = cluster.workloads.par_iter().map(|workload| Keyed::new(cluster, workload)).collect();
        let (groups, positions) = classes(&keyed, |keyed| {
            let workload = keyed.workload;
            let owner = workload.meta.controller().filter(|_| workload.is_pod());
            // A workload that is no replica equals only itself.
            let identity = owner.map(|owner| owner.name.as_str()).ok_or(ByAddress(workload));
            (keyed.key(), identity, &workload.meta.annotations)
        });
        let (templates, template_of) = classes(&groups, |(first, _)| first.key());
        let trace = |first: &Object<Workload>| Arc::new(Trace::of(Request::of(cluster.view_from(first), first)));
        let traces: Vec<_> = templates.par_iter().map(|((first, _), _)| trace(first.workload)).collect();
        let traces: Vec<_> = template_of.into_iter().map(|template| traces[template].clone()).collect();
        let judged = (groups.par_iter().zip(&traces))
            .map(|(&(first, replicas), trace)| Judged::after(trace.admission.clone(), first.workload, replicas))
            .collect();
        Self { cluster, judged, positions, traces }
    }

    /// The whole trace behind one of `judged`.
    #[doc(hidden)]
    pub fn trace(&self, judged: &Judged<'c>) -> Arc<Trace<'c>> {
        let known = self.judged.element_offset(judged).and_then(|position| self.traces.get(position)).cloned();
        known.unwrap_or_else(|| Trace::of(Request::of(judged.view, judged.workload)).into())
    }

    /// The workloads under review with their traces, with replicas counted as one.
    #[doc(hidden)]
    pub fn traced(&self) -> impl Iterator<Item = (&Judged<'c>, &Trace<'c>)> {
        self.traced_with_facts().filter(|(judged, _)| judged.is_reported())
    }

    pub(crate) fn traced_with_facts(&self) -> impl Iterator<Item = (&Judged<'c>, &Trace<'c>)> {
        self.judged.iter().zip(self.traces.iter().map(Arc::as_ref))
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
