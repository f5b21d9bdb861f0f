//! Where the tokens of service accounts are to be found.

use clearance_cluster::View;
use clearance_model::{Object, Text, json::text, rbac::Principal, volume::VolumeSource, workload::Workload};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

#[derive(Debug, Default)]
pub struct Tokens<'c> {
    /// The workloads whose pods hold a token that the API server accepts.
    pub carriers: HashMap<Principal<'c>, Vec<&'c Object<Workload>>>,
    /// By namespace and account, the Secrets that hold one.
    secrets: HashMap<(Text, Text), Vec<&'c str>>,
    /// The namespace and kind of each workload.
    kinds: HashSet<(&'c str, &'c str)>,
}

impl<'c> Tokens<'c> {
    pub fn new(view: View<'c>) -> Self {
        let (cluster, mut tokens) = (view.cluster, Self::default());
        for workload in &cluster.workloads {
            let (namespace, pod) = (workload.namespace(), &workload.body.pod);
            let (name, spec) = (pod.service_account(), &pod.spec);
            let is_projected = spec.volumes.iter().any(|volume| match &volume.source {
                VolumeSource::Projected(sources) => {
                    sources.iter().flat_map(|one| &one.service_account_token).any(|token| token.audience.is_empty())
                }
                _ => false,
            });
            let by_account = || view.service_account(namespace, name)?.automount_service_account_token;
            if is_projected
                || (!pod.is_mirror() && spec.automount_service_account_token.or_else(by_account) != Some(false))
            {
                tokens.carriers.entry(Principal::ServiceAccount { namespace, name }).or_default().push(workload);
            }
            tokens.kinds.insert((namespace, workload.kind));
        }
        for secret in cluster.others.iter().filter(|listed| listed.kind == "Secret") {
            let whole = cluster.original(secret.origin).unwrap_or_default();
            if whole["type"] == "kubernetes.io/service-account-token" {
                let account = text(&whole["metadata"]["annotations"]["kubernetes.io/service-account.name"]);
                let namespace =
                    if secret.namespace.is_empty() { cluster.settings.default_namespace() } else { &secret.namespace };
                tokens.secrets.entry((namespace.into(), account.into())).or_default().push(&secret.name);
            }
        }
        tokens
    }

    pub fn secrets(&self, namespace: &str, account: &str) -> &[&'c str] {
        self.secrets.get(&(namespace.into(), account.into())).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn has_workload(&self, namespace: &'c str, kind: &'c str) -> bool {
        self.kinds.contains(&(namespace, kind))
    }

    /// The carriers of one account, less those that another of them makes, and with one pod for each other owner.
    pub fn topmost(&self, account: Principal<'c>) -> Vec<&'c Object<Workload>> {
        let all = self.carriers.get(&account).map_or(&[][..], Vec::as_slice);
        let controllers: HashSet<_> = all.iter().filter(|one| !one.is_pod()).map(|one| one.name()).collect();
        // A Deployment's ReplicaSet and a CronJob's Job have their owner's name and a suffix.
        let is_known = |name: &str| {
            controllers.contains(name) || name.rsplit_once('-').is_some_and(|(stem, _)| controllers.contains(stem))
        };
        let unowned =
            all.iter().copied().filter(|one| !one.meta.controller().is_some_and(|owner| is_known(&owner.name)));
        unowned.unique_by(|one| title(one)).collect()
    }
}

/// The kind and name of a workload, or of the owner that makes its pods.
pub fn title(workload: &Object<Workload>) -> (&str, &str) {
    let owner = workload.meta.controller().filter(|_| workload.is_pod());
    owner.map_or((workload.kind, workload.name()), |owner| (&owner.kind, &owner.name))
}
