//! Whether any of the Nodes among the facts could ever take a pod. What runs on them already does not count.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use clearance_cluster::{Cluster, View};
use clearance_model::{
    Object, StringMap, Text,
    data::{admission_plugins::DEFAULT_TOLERATIONS, node_features::KUBELET_LABELS},
    demands::Side,
    fields::Fields,
    pod::Pod,
    resources::{ResourceList, is_extended, is_huge_pages},
    route,
    route::Route,
    workload::Workload,
};
use foldhash::HashMap;
use serde::Deserialize;

/// A taint with one of these in its key comes and goes with a node's state.
const PASSING: [&str; 7] = [
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ClusterAutoscaler",
    "karpenter.sh/",
    "not-ready",
    "startup",
    "unregistered",
];
const REQUIRED: [&str; 3] = ["affinity", "nodeAffinity", "requiredDuringSchedulingIgnoredDuringExecution"];

/// A taint, or a toleration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
struct Taint {
    key: Text,
    operator: Text,
    value: Text,
    effect: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Term {
    match_expressions: Vec<Expression>,
    match_fields: Vec<Expression>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
struct Expression {
    key: Text,
    operator: Text,
    values: Vec<Text>,
}

/// All that a pod asks of a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Wishes {
    selector: StringMap,
    terms: Vec<Term>,
    /// `None` where admission may add some.
    tolerations: Option<Vec<Taint>>,
    requests: ResourceList,
    system: Option<Text>,
}

struct NodeOffer {
    name: Text,
    labels: StringMap,
    taints: Vec<Taint>,
    allocatable: ResourceList,
}

#[derive(Default)]
struct Scheduler {
    nodes: OnceLock<Vec<NodeOffer>>,
    answers: Mutex<HashMap<Wishes, Option<Arc<Refusals>>>>,
}

/// Why one node does not take a pod, in the order in which a pod's author would mend them.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Misfit {
    Resource(Text),
    /// The key and the value.
    Taint(Text, Text),
    /// A key and a value of `nodeSelector`.
    Label(Text, Text),
    /// The keys that the node's labels fail on.
    Affinity(Vec<Text>),
    System,
}

/// How many nodes refuse for each reason.
pub type Refusals = BTreeMap<Misfit, usize>;

impl Misfit {
    /// In the scheduler's words, after a count.
    pub fn words(&self) -> String {
        match self {
            Self::Resource(name) => format!("Insufficient {name}"),
            Self::Taint(key, value) => format!("node(s) had untolerated taint {{{key}: {value}}}"),
            Self::Label(..) | Self::Affinity(_) => "node(s) didn't match Pod's node affinity/selector".into(),
            Self::System => "node(s) run another operating system".into(),
        }
    }

    /// From the pod to the field that is at odds with the node.
    pub fn route(&self, pod: &Pod) -> Route {
        match self {
            Self::Resource(name) => {
                let largest =
                    pod.demands.each().max_by_key(|(_, own)| own.requests.get(name).map(|amount| amount.nanos()));
                largest
                    .map_or(route!["spec"], |(slot, _)| slot.route())
                    .to("resources")
                    .to("requests")
                    .to(name.as_str())
            }
            Self::Taint(..) => route!["spec", "tolerations"],
            Self::Label(key, _) => route!["spec", "nodeSelector", key.as_str()],
            Self::Affinity(_) => REQUIRED.into_iter().fold(route!["spec"], Route::to),
            Self::System => route!["spec", "os"],
        }
    }
}

fn offers(cluster: &Cluster) -> Vec<NodeOffer> {
    let offer = |node: &Object<_>| {
        let (taints, allocatable) = (cluster.originals)
            .with_tree(node.origin, |own| {
                let taints = own.follow(&["spec", "taints"]).and_then(|list| Vec::<Taint>::deserialize(list).ok());
                (taints.unwrap_or_default(), ResourceList::read(own.follow(&["status", "allocatable"])))
            })
            .unwrap_or_default();
        let is_lasting =
            |taint: &Taint| taint.effect != "PreferNoSchedule" && !PASSING.iter().any(|word| taint.key.contains(word));
        let taints = taints.into_iter().filter(is_lasting).collect();
        NodeOffer { name: node.meta.name.clone(), labels: node.meta.labels.clone(), taints, allocatable }
    };
    cluster.facts.nodes.iter(None).map(offer).collect()
}

/// `None` if some Node could take `pod`, which is the workload's as admission leaves it, or if that is not known.
/// `is_rewritten` tells that a policy, a webhook or an operator may have changed the fields that are not kept.
pub fn refusals(view: View<'_>, workload: &Object<Workload>, pod: &Pod, is_rewritten: bool) -> Option<Arc<Refusals>> {
    if view.facts.nodes.is_empty() || !workload.node_name.is_empty() {
        return None;
    }
    let written = view.with_manifest(workload, |object| {
        let spec = object.follow(workload.shape.template)?.field("spec")?;
        let terms = spec.follow(&REQUIRED).and_then(|required| required.field("nodeSelectorTerms"));
        let tolerations = spec.field("tolerations").map_or(Ok(Vec::new()), Vec::deserialize).ok()?;
        Some((terms.map_or(Ok(Vec::new()), Vec::deserialize).ok()?, tolerations))
    });
    let (terms, tolerations) = written.flatten().unzip();
    let mut requests = pod.demands.total(Side::Requests);
    requests.add(&pod.demands.overhead);
    let namespace = view.namespace(workload.namespace());
    let gets_tolerations = pod.spec.runtime_class_name.is_some()
        || namespace.is_some_and(|own| own.meta.annotations.get(DEFAULT_TOLERATIONS).is_some());
    let wishes = Wishes {
        selector: pod.demands.node_selector.clone(),
        terms: terms.unwrap_or_default(),
        tolerations: tolerations.filter(|_| !is_rewritten && !gets_tolerations),
        requests,
        system: pod.spec.os.as_ref().map(|os| os.name.clone()),
    };
    let scheduler = view.cluster.derived::<Scheduler>();
    let answers = || scheduler.answers.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = answers().get(&wishes) {
        return known.clone();
    }
    let mut nodes = scheduler.nodes.get_or_init(|| offers(view.cluster)).iter();
    let answer = nodes.try_fold(Refusals::new(), |mut all, node| {
        *all.entry(wishes.misfit(node)?).or_default() += 1;
        Some(all)
    });
    answers().entry(wishes).or_insert(answer.map(Arc::new)).clone()
}

impl Wishes {
    fn misfit(&self, node: &NodeOffer) -> Option<Misfit> {
        // Every kubelet labels its Node with its system. A Node without that is a sketch, which may leave more out.
        let is_unsaid = |key: &str| {
            node.labels.get(key).is_none()
                && KUBELET_LABELS.contains(&key)
                && node.labels.get("kubernetes.io/hostname").is_none()
        };
        let mut selector = self.selector.iter().filter(|(key, value)| !is_unsaid(key) && !value.contains('$'));
        if let Some((key, value)) = selector.find(|(key, value)| node.labels.get(key) != Some(value)) {
            return Some(Misfit::Label(key.into(), value.into()));
        }
        let failing = |term: &Term| {
            let of_labels =
                term.match_expressions.iter().find(|one| !is_unsaid(&one.key) && !one.holds(node.labels.get(&one.key)));
            of_labels
                .or_else(|| term.match_fields.iter().find(|one| !one.holds(Some(&node.name))))
                .map(|one| one.key.clone())
        };
        if let Some(keys) = self.terms.iter().map(failing).collect::<Option<Vec<_>>>().filter(|keys| !keys.is_empty()) {
            return Some(Misfit::Affinity(keys));
        }
        if self.system.as_deref().zip(node.labels.get("kubernetes.io/os")).is_some_and(|(wanted, own)| wanted != own) {
            return Some(Misfit::System);
        }
        let is_tolerated =
            |taint: &Taint| self.tolerations.as_ref().is_none_or(|all| all.iter().any(|one| one.tolerates(taint)));
        if let Some(taint) = node.taints.iter().find(|taint| !is_tolerated(taint)) {
            return Some(Misfit::Taint(taint.key.clone(), taint.value.clone()));
        }
        let mut requests = self.requests.iter().filter(|_| !node.allocatable.is_empty());
        let lacking = requests.find(|(name, amount)| match node.allocatable.get(name) {
            Some(offered) => amount.nanos() > offered.nanos(),
            None => amount.nanos() > 0 && (is_extended(name) || is_huge_pages(name)),
        });
        lacking.map(|(name, _)| Misfit::Resource(name.into()))
    }
}

impl Expression {
    fn holds(&self, label: Option<&str>) -> bool {
        let is_listed = label.is_some_and(|label| self.values.iter().any(|value| value == label));
        let numbers = || label?.parse::<i64>().ok().zip(self.values.first()?.parse::<i64>().ok());
        match self.operator.as_str() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => label.is_some(),
            "DoesNotExist" => label.is_none(),
            "Gt" => numbers().is_some_and(|(own, bound)| own > bound),
            "Lt" => numbers().is_some_and(|(own, bound)| own < bound),
            _ => true,
        }
    }
}

impl Taint {
    fn tolerates(&self, taint: &Self) -> bool {
        let has_value = !matches!(self.operator.as_str(), "" | "Equal") || self.value == taint.value;
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && has_value
    }
}
