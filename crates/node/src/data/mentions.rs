//! Whether something under review may create an object that no manifest spells out, as an operator or a hook does.

use std::sync::OnceLock;

use clearance_cluster::Cluster;
use clearance_model::{Text, data::kinds::BuiltInKind};
use foldhash::HashSet;

/// The ConfigMaps that a controller puts into every namespace.
const ALWAYS_MADE: [&str; 2] = ["kube-root-ca.crt", "openshift-service-ca.crt"];

#[derive(Default)]
struct Mentions {
    /// The words of custom resources, of Services' annotations, and of the commands and scripts of Jobs.
    words: HashSet<Text>,
    /// How the names start that an operator or a StatefulSet derives from its own.
    stems: HashSet<Text>,
    /// Something was not rendered, and may hold anything.
    has_gap: bool,
}

impl Mentions {
    fn new(cluster: &Cluster) -> Self {
        let has_gap =
            !cluster.unrendered.is_empty() || cluster.outcomes.iter().any(|(_, outcome)| outcome.shortfall.is_some());
        let mut all = Self { has_gap, ..Self::default() };
        for listed in cluster.others.iter().filter(|listed| cluster.is_reported(listed.origin) && !listed.is_stored) {
            let is_custom = BuiltInKind::find(&listed.api_version, &listed.kind).is_none();
            all.stems.extend(is_custom.then(|| listed.name.clone()));
            cluster.originals.with_tree(listed.origin, |object| {
                let part = match listed.kind.as_str() {
                    "Service" => object.at(&["metadata", "annotations"]),
                    // A Job or an operator may create only what its role names.
                    "Role" | "ClusterRole" => object.get("rules"),
                    _ => is_custom.then_some(object),
                };
                part.iter()
                    .flat_map(|part| part.descendants())
                    .filter_map(|node| node.as_str())
                    .for_each(|text| all.add(text));
            });
        }
        for workload in cluster.workloads.iter().filter(|one| cluster.is_reported(one.origin) && !one.is_stored()) {
            let claims =
                workload.claim_templates.iter().map(|one| format!("{}-{}", one.metadata.name, workload.name()));
            all.stems.extend(claims.map(Text::from));
            let containers = workload.pod.containers().filter(|_| matches!(workload.kind, "Job" | "CronJob"));
            containers.flat_map(|(_, one)| one.command.iter().chain(&one.args)).for_each(|text| all.add(text));
        }
        all
    }

    fn add(&mut self, text: &str) {
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && !"-.".contains(letter));
        self.words.extend(words.map(Text::from));
    }
}

pub(super) fn may_be_created(cluster: &Cluster, name: &str) -> bool {
    let all = cluster.derived::<OnceLock<Mentions>>().get_or_init(|| Mentions::new(cluster));
    let mut stems = name.match_indices(['-', '.']).take(253).flat_map(|(at, _)| [&name[..at], &name[at + 1..]]);
    all.has_gap || ALWAYS_MADE.contains(&name) || all.words.contains(name) || stems.any(|stem| all.stems.contains(stem))
}
