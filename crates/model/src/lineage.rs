//! The workloads that make pods by way of another.

use super::OwnerReference;

/// The kinds whose owner's name is their own less its last part, and the kinds of those owners.
const MADE_BY: [(&str, &[&str]); 3] = [
    ("ReplicaSet", &["Deployment", "Rollout"]),
    ("Job", &["CronJob"]),
    ("ReplicationController", &["DeploymentConfig"]),
];

impl OwnerReference {
    /// The kind and name of this owner, then of each workload that by its name may have made it. A live cluster's facts
    /// leave out the owners that stand between a pod and its Deployment or CronJob.
    pub fn lineage(&self) -> impl Iterator<Item = (&str, &str)> {
        let makers = MADE_BY.iter().filter(|(kind, _)| *kind == self.kind).flat_map(|(_, makers)| *makers);
        let makers = makers.filter_map(|maker| Some((*maker, self.name.rsplit_once('-')?.0)));
        std::iter::once((self.kind.as_str(), self.name.as_str())).chain(makers)
    }
}
