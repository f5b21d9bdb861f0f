//! What a pod asks of its node and its namespace: resources, a priority and a place.

use super::{
    StringMap,
    fields::{Fields, Held},
    resources::{ResourceList, is_huge_pages},
};
use crate::{Text, container_slot::ContainerSlot};

/// The part of a pod's `spec` that limits, quotas and classes judge. Containers have the positions of the typed pod's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Demands {
    init_containers: Vec<Resources>,
    containers: Vec<Resources>,
    /// The pod's own `resources`.
    pub resources: Resources,
    pub overhead: ResourceList,
    pub priority_class_name: Text,
    pub priority: Option<i64>,
    pub preemption_policy: Text,
    pub node_selector: StringMap,
    pub has_deadline: bool,
    pub has_cross_namespace_affinity: bool,
}

/// The `resources` of a container or pod.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Resources {
    pub requests: ResourceList,
    pub limits: ResourceList,
    /// It is an init container that keeps running.
    pub is_sidecar: bool,
}

/// One of the two lists of [`Resources`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Requests,
    Limits,
}

impl Side {
    pub fn key(self) -> &'static str {
        if self == Self::Requests { "requests" } else { "limits" }
    }

    /// The word for one entry.
    pub fn noun(self) -> &'static str {
        if self == Self::Requests { "request" } else { "limit" }
    }
}

impl Resources {
    fn read<'t, N: Fields<'t>>(holder: N) -> Self {
        let resources = holder.field("resources");
        let list = |key| ResourceList::read(resources.and_then(|resources| resources.field(key)));
        Self { requests: list("requests"), limits: list("limits"), is_sidecar: false }
    }

    pub fn side(&self, side: Side) -> &ResourceList {
        if side == Side::Requests { &self.requests } else { &self.limits }
    }

    pub fn is_empty(&self) -> bool {
        self.requests.is_empty() && self.limits.is_empty()
    }
}

impl Demands {
    /// Reads a `spec`, with the API's defaults: a limit without a request is the request too.
    pub fn read<'t, N: Fields<'t>>(spec: N) -> Self {
        let container = |container: N, is_sidecar| {
            let mut resources = Resources { is_sidecar, ..Resources::read(container) };
            resources.requests.fill(&resources.limits);
            resources
        };
        let selector = spec.field("nodeSelector").into_iter().flat_map(N::fields);
        let mut demands = Self {
            init_containers: (spec.each("initContainers"))
                .map(|one| container(one, one.text("restartPolicy") == "Always"))
                .collect(),
            containers: spec.each("containers").map(|one| container(one, false)).collect(),
            resources: Resources::read(spec),
            overhead: ResourceList::read(spec.field("overhead")),
            priority_class_name: spec.text("priorityClassName").into(),
            priority: spec.number("priority"),
            preemption_policy: spec.text("preemptionPolicy").into(),
            node_selector: (selector
                .map(|(key, value)| (key, if let Held::Text(text) = value.held() { text } else { "" })))
            .collect(),
            has_deadline: spec.number("activeDeadlineSeconds").is_some(),
            has_cross_namespace_affinity: affinity_terms(spec)
                .any(|term| term.field("namespaceSelector").is_some() || term.each("namespaces").next().is_some()),
        };
        demands.default_pod_requests();
        demands
    }

    /// A pod with limits of its own requests what its containers do, or else its limit.
    fn default_pod_requests(&mut self) {
        if !self.resources.limits.is_empty() {
            let summed = self.of_containers(Side::Requests);
            self.resources.requests.fill(&summed.iter().filter(|(name, _)| ["cpu", "memory"].contains(name)).collect());
            self.resources.requests.fill(&self.resources.limits);
        }
    }

    /// Ordinary containers, then init containers.
    pub fn without_own(&self) -> Self {
        Self { resources: Resources::default(), ..self.clone() }
    }

    pub fn each(&self) -> impl Iterator<Item = (ContainerSlot, &Resources)> {
        [("containers", &self.containers), ("initContainers", &self.init_containers)].into_iter().flat_map(
            |(list, all)| all.iter().enumerate().map(move |(index, one)| (ContainerSlot { list, index }, one)),
        )
    }

    /// Those of the container in `slot`.
    pub fn of(&self, slot: ContainerSlot) -> Option<&Resources> {
        match slot.list {
            "containers" => self.containers.get(slot.index),
            "initContainers" => self.init_containers.get(slot.index),
            _ => None,
        }
    }

    /// The same in the same order, to be changed.
    pub fn each_mut(&mut self) -> impl Iterator<Item = &mut Resources> {
        self.containers.iter_mut().chain(&mut self.init_containers)
    }

    /// The most that the containers need at one time: all that keep running, or an init container beside the sidecars
    /// before it.
    pub fn of_containers(&self, side: Side) -> ResourceList {
        let [mut running, mut sidecars, mut starting] = <[ResourceList; 3]>::default();
        self.containers.iter().for_each(|one| running.add(one.side(side)));
        for one in &self.init_containers {
            if one.is_sidecar {
                running.add(one.side(side));
                sidecars.add(one.side(side));
            } else {
                let mut beside = one.side(side).clone();
                beside.add(&sidecars);
                starting.raise(&beside);
            }
        }
        running.raise(&starting);
        running
    }

    /// The same, where the pod's own `resources` do not replace it. Overhead is not included.
    pub fn total(&self, side: Side) -> ResourceList {
        let own = self.resources.side(side).iter();
        let mut total: ResourceList = own.filter(|(name, _)| is_of_whole_pods(name)).collect();
        total.fill(&self.of_containers(side));
        total
    }

    /// Whether the pod's class of service is `BestEffort`.
    pub fn is_best_effort(&self) -> bool {
        let all = self.each().map(|(_, one)| one).chain([&self.resources]);
        let mut amounts = all.flat_map(|one| one.requests.iter().chain(one.limits.iter()));
        !amounts.any(|(name, amount)| ["cpu", "memory"].contains(&name) && amount.nanos() > 0)
    }
}

/// Whether a pod's own `resources` may name this one.
pub fn is_of_whole_pods(name: &str) -> bool {
    ["cpu", "memory"].contains(&name) || is_huge_pages(name)
}

fn affinity_terms<'t, N: Fields<'t>>(spec: N) -> impl Iterator<Item = N> {
    let kinds = ["podAffinity", "podAntiAffinity"].into_iter().filter_map(move |kind| spec.follow(&["affinity", kind]));
    kinds.flat_map(|kind| {
        let preferred = kind.each("preferredDuringSchedulingIgnoredDuringExecution");
        kind.each("requiredDuringSchedulingIgnoredDuringExecution")
            .chain(preferred.filter_map(|weighted| weighted.field("podAffinityTerm")))
    })
}
