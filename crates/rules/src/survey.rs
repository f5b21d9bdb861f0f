//! Every object through admission, and every workload through the node's gates too. Each template is judged once.

use std::sync::Arc;

use clearance_admission::{
    Chain, Earlier, Keyed, Request, Trace,
    pod_security::{self, PodSecurityVerdict},
    scc::{Objection, SccVerdict, label_sync},
};
use clearance_cluster::{Cluster, View};
use clearance_manifest::Listed;
use clearance_model::{Object, address::ByAddress, pod::Pod, security_policy::SecurityPolicy, workload::Workload};
use clearance_node::{ownership, ownership::PodVolume, selinux, selinux::HostAccess};
use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;

use crate::other_objects::OtherObjects;

/// One workload and what the gates do with it. The pods of one controller that share a template count as one.
#[derive(Debug)]
pub struct Judged<'c> {
    pub view: View<'c>,
    /// The workload, or the first of the replicas.
    pub workload: &'c Object<Workload>,
    /// How many workloads of the input this stands for.
    pub replicas: usize,
    pub trace: Arc<Trace<'c>>,
    /// The pod as admission leaves it, and what Pod Security says of that.
    pub pod: Arc<Pod>,
    pub pod_security: Arc<PodSecurityVerdict<'c>>,
    pub volumes: Vec<PodVolume<'c>>,
    /// `None` where the nodes do not enforce SELinux.
    pub selinux: Option<Vec<HostAccess<'c>>>,
}

impl<'c> Judged<'c> {
    /// Runs one workload through every gate.
    pub fn new(chain: &Chain, cluster: &'c Cluster, workload: &'c Object<Workload>) -> Self {
        Self::after(chain.admit(Request::of_workload(cluster.view_from(workload), workload)).into(), workload, 1)
    }

    /// Runs the node's gates on what admission left.
    pub fn after(trace: Arc<Trace<'c>>, workload: &'c Object<Workload>, replicas: usize) -> Self {
        let (view, pod) = (trace.view, trace.pod.as_ref().unwrap_or(&workload.body.pod).clone());
        let pod_security = trace.pod_security.clone().unwrap_or_else(|| {
            let standards = label_sync::policy(view, workload, view.namespace(workload.namespace()));
            pod_security::judge(view, standards, workload.namespace(), None, &pod).into()
        });
        let volumes = ownership::volumes(view, workload, &pod);
        let selinux = selinux::host_accesses(view, &workload.body.pod, &pod, &volumes);
        Self { view, workload, replicas, trace, pod, pod_security, volumes, selinux }
    }

    /// How a finding names the workload.
    pub fn title(&self) -> String {
        let title = format!("{} `{}`", self.workload.kind, self.workload.name());
        if let Some(part) = self.workload.built().and_then(|built| built.part_name()) {
            return format!("`{part}` of {title}");
        }
        if self.replicas > 1 { format!("{title} (and {} more like it)", self.replicas - 1) } else { title }
    }

    /// The least policy that edits can bring the pod under, with what to edit. What an operator builds cannot be edited.
    pub fn least_reachable(&self, verdict: &SccVerdict<'c>) -> Option<(&'c Object<SecurityPolicy>, Vec<Objection>)> {
        let reachable = clearance_node::start::least_reachable(self.view, self.workload, verdict)?;
        match self.workload.built() {
            Some(_) if reachable.1.iter().any(|one| one.cause.fix(self.workload).is_none()) => {
                Some((verdict.least_admitting(self.view)?, Vec::new()))
            }
            _ => Some(reachable),
        }
    }

    /// Whether this workload is under review, and not only a fact.
    pub fn is_reported(&self) -> bool {
        self.view.is_reported(self.workload.origin)
    }
}

/// An object of any kind, and what admission does with it.
#[derive(Clone, Copy)]
pub struct Traced<'s, 'c> {
    pub trace: &'s Trace<'c>,
    /// A workload, or else any other object.
    judged: Result<&'s Judged<'c>, &'s Object<Trace<'c>>>,
}

impl<'s, 'c> Traced<'s, 'c> {
    pub fn of(judged: &'s Judged<'c>) -> Self {
        Self { trace: &judged.trace, judged: Ok(judged) }
    }

    pub fn workload(self) -> Option<&'s Judged<'c>> {
        self.judged.ok()
    }

    pub fn object(self) -> Object<()> {
        self.judged.map_or_else(|other| other.with(()), |judged| judged.workload.with(()))
    }

    pub fn title(self) -> String {
        self.judged.map_or_else(|other| format!("{} `{}`", other.kind, other.name()), Judged::title)
    }
}

/// The verdicts on all of a cluster's workloads, and on the other objects under review.
#[derive(Debug)]
pub struct Survey<'c> {
    pub cluster: &'c Cluster,
    /// The other objects of which admission has anything to say.
    pub others: Vec<Object<Trace<'c>>>,
    /// The objects under review that are only a part of one, as a patch is. They are not judged.
    pub fragments: Vec<Object<()>>,
    /// How many custom resources under review have no definition among the facts.
    pub unvalidated: usize,
    /// The CustomResourceDefinitions under review that hold CEL rules.
    pub definitions_with_rules: Vec<&'c Listed>,
    /// In the order of the input. Workloads that are only facts are here too, since rules compare workloads.
    pub judged: Vec<Judged<'c>>,
    /// For each of the cluster's workloads, its position in `judged`.
    positions: Vec<usize>,
}

impl<'c> Survey<'c> {
    /// An object that `earlier` has too is an update.
    pub fn new(cluster: &'c Cluster, earlier: Option<&Earlier<'_>>) -> Self {
        let chain = &clearance_policy::chain(cluster);
        // Each half has steps that keep only one core busy.
        let ((judged, positions), OtherObjects { others, fragments, unvalidated, definitions_with_rules }) =
            rayon::join(|| judge_workloads(chain, cluster, earlier), || OtherObjects::judge(chain, cluster, earlier));
        Self { cluster, others, fragments, unvalidated, definitions_with_rules, judged, positions }
    }

    /// The workloads under review, with replicas counted as one.
    pub fn reported(&self) -> impl Iterator<Item = &Judged<'c>> {
        self.judged.iter().filter(|judged| judged.is_reported())
    }

    /// Every object under review of which admission may have something to say, with how a finding names it.
    pub fn traces(&self) -> impl Iterator<Item = Traced<'_, 'c>> {
        let workloads = self.reported().map(Traced::of);
        workloads.chain(self.others.iter().map(|other| Traced { trace: other, judged: Err(other) }))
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

/// The verdicts, and for each workload the position of its own.
fn judge_workloads<'c>(
    chain: &Chain,
    cluster: &'c Cluster,
    earlier: Option<&Earlier<'_>>,
) -> (Vec<Judged<'c>>, Vec<usize>) {
    let keyed: Vec<_> = cluster.workloads.par_iter().map(|workload| Keyed::new(chain, cluster, workload)).collect();
    let (groups, positions) = classes(&keyed, |keyed| {
        let workload = keyed.workload;
        let owner = workload.meta.controller().filter(|_| workload.is_pod());
        // A workload that is no replica equals only itself.
        let identity = owner.map(|owner| owner.name.as_str()).ok_or(ByAddress(workload));
        (keyed.key(), identity, &workload.meta.annotations)
    });
    let (templates, template_of) = classes(&groups, |(first, _)| first.key());
    let trace = |first: &Object<Workload>| {
        Arc::new(chain.admit(Request::of_workload(cluster.view_from(first), first).after(earlier)))
    };
    // In small parts, so that no core is left with a long one at the end.
    let traces: Vec<_> = templates.par_iter().with_max_len(16).map(|((first, _), _)| trace(first.workload)).collect();
    let judged = (groups.par_iter().zip(template_of))
        .map(|(&(first, replicas), template)| Judged::after(traces[template].clone(), first.workload, replicas));
    (judged.collect(), positions)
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
