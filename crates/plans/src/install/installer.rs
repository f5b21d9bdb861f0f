//! The programs that install manifests: in which order, and with which requests.

use std::fmt;

use clearance_cluster::RBAC_KINDS;
use clearance_model::{
    Text,
    json::text,
    route::{Origin, SourceId},
    user::User,
};
use serde_json::Value;

/// A program that installs manifests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Installer {
    Kubectl,
    ServerSide,
    Helm,
    Helm3,
    Flux,
    ArgoCd,
}

impl fmt::Display for Installer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Kubectl => "kubectl apply",
            Self::ServerSide => "kubectl apply --server-side",
            Self::Helm => "Helm 4",
            Self::Helm3 => "Helm 3",
            Self::Flux => "Flux",
            Self::ArgoCd => "Argo CD",
        })
    }
}

/// One run of an installer.
#[derive(Clone, Debug)]
pub struct Install {
    pub installer: Installer,
    /// Who runs it, or why that is not known.
    pub user: Result<User, String>,
    /// Its inputs, in order.
    pub sources: Vec<SourceId>,
    /// The namespace and name under which Helm keeps its record.
    pub release: (Text, Text),
    /// The objects in a chart's folder `crds`.
    pub definitions: Vec<Origin>,
    /// A controller runs it again and again, so it updates what it has created, and waits for other installs.
    pub is_repeated: bool,
    /// It deletes what has left the manifests.
    pub prunes: bool,
}

/// Whether an object is in the cluster before it is installed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Presence {
    Absent,
    /// The facts do not have it, and are not all of its kind.
    Unseen,
    /// The live cluster does not let the user look.
    Hidden,
    Present,
    /// It is as the manifest has it.
    Unchanged,
}

impl Presence {
    pub fn exists(self) -> bool {
        self >= Self::Present
    }
}

/// What an object is to its installer. Helm takes them in this order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum InstallPhase {
    Definition,
    Record,
    Before(Hook),
    Manifest,
    After(Hook),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Hook {
    weight: i64,
    name: Text,
    is_deleted: bool,
}

/// The kinds that Helm and Argo CD install first, in order.
const KINDS: &str = "\
    PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget ServiceAccount \
    Secret ConfigMap StorageClass PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole \
    ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet Deployment \
    HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService";

/// The first stage of Flux.
const FLUX_FIRST: [&str; 3] = ["CustomResourceDefinition", "Namespace", "ClusterRole"];

impl Installer {
    pub(super) fn is_helm(self) -> bool {
        matches!(self, Self::Helm | Self::Helm3)
    }

    /// A server-side apply creates with a `patch`, so every check of it sees the object's name.
    pub(super) fn is_server_side(self) -> bool {
        matches!(self, Self::ServerSide | Self::Helm | Self::Flux)
    }

    /// What an object with these annotations is in a release. `None` for a hook of some other event.
    pub(super) fn part(self, metadata: &Value, is_upgrade: bool) -> Option<InstallPhase> {
        let listed = |key: &str| -> Vec<_> {
            let written = text(&metadata["annotations"][key]).split(',');
            written.map(|one| one.trim().to_lowercase()).filter(|one| !one.is_empty()).collect()
        };
        let (events, policies) = (listed("helm.sh/hook"), listed("helm.sh/hook-delete-policy"));
        if events.is_empty() || !self.is_helm() {
            return Some(InstallPhase::Manifest);
        }
        let hook = Hook {
            weight: text(&metadata["annotations"]["helm.sh/hook-weight"]).parse().unwrap_or(0),
            name: text(&metadata["name"]).into(),
            is_deleted: policies.is_empty() || policies.iter().any(|policy| policy != "hook-failed"),
        };
        let runs = |when: &str| events.contains(&format!("{when}-{}", if is_upgrade { "upgrade" } else { "install" }));
        if runs("pre") { Some(InstallPhase::Before(hook)) } else { runs("post").then_some(InstallPhase::After(hook)) }
    }

    /// The place of an object among those of one part. Equal ones keep the order of the input.
    pub(super) fn rank(self, kind: &str, metadata: &Value) -> (i64, usize) {
        let by_kind = KINDS.split(' ').position(|known| known == kind).unwrap_or(usize::MAX);
        match self {
            Self::Kubectl | Self::ServerSide => (0, 0),
            Self::Helm | Self::Helm3 => (0, by_kind),
            Self::Flux => (i64::from(!FLUX_FIRST.contains(&kind)), by_kind),
            Self::ArgoCd if kind == "Namespace" => (i64::MIN, 0),
            Self::ArgoCd => {
                (text(&metadata["annotations"]["argocd.argoproj.io/sync-wave"]).parse().unwrap_or(0), by_kind)
            }
        }
    }
}

/// A verb, and whether its request names the object.
pub(super) type Verb = (&'static str, bool);

impl Install {
    pub(super) fn has(&self, origin: Origin) -> bool {
        self.sources.binary_search(&origin.source).is_ok()
    }

    /// The requests that install one object.
    pub(super) fn verbs(&self, kind: &str, part: &InstallPhase, presence: Presence, is_upgrade: bool) -> Vec<Verb> {
        let (installer, is_server_side) = (self.installer, self.installer.is_server_side());
        let (get, create, patch) = (("get", true), ("create", is_server_side), ("patch", true));
        let mut verbs = Vec::new();
        let mut need = |is_needed: bool, more: &[Verb]| verbs.extend(more.iter().filter(|_| is_needed));
        match part {
            InstallPhase::Record => {
                let is_first = !is_upgrade && !self.is_repeated;
                // `upgrade --install` lists the history first, and an upgrade prunes its oldest entries.
                need(true, &[("list", false), ("create", false), ("update", is_first)]);
                need(!is_first, &[("get", false), ("delete", false)]);
            }
            InstallPhase::Definition if is_server_side => {
                need(!presence.exists(), &[create]);
                need(true, &[patch]);
            }
            InstallPhase::Definition => {
                need(!presence.exists(), &[get]);
                need(true, &[create]);
            }
            InstallPhase::Before(hook) | InstallPhase::After(hook) => {
                let is_deleted = hook.is_deleted && kind != "CustomResourceDefinition";
                need(is_deleted && !is_server_side, &[get]);
                need(true, &[create]);
                need(is_server_side, &[patch]);
                need(is_deleted, &[("delete", true)]);
                need(is_server_side, &[("list", false), ("watch", false)]);
                need(!is_server_side && matches!(kind, "Job" | "Pod"), &[("list", true), ("watch", true)]);
            }
            InstallPhase::Manifest => {
                need(installer != Installer::ServerSide, &[get]);
                need(!presence.exists(), &[create]);
                need(is_server_side || self.is_repeated || presence == Presence::Present, &[patch]);
                need(installer == Installer::ArgoCd, &[("list", false), ("watch", false)]);
                // Argo CD runs `kubectl auth reconcile` first.
                need(installer == Installer::ArgoCd && RBAC_KINDS.contains(&kind), &[("update", true)]);
                need(self.prunes, &[("delete", true)]);
            }
        }
        verbs
    }
}
