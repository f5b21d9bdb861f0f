//! What static pods, kubeadm configurations and Gardener Shoots say about the API server.

mod api_server;
mod container;
mod kubeadm;
pub mod kubeconfig;
pub mod shoot;

pub use api_server::{ApiServer, Flag, ServerSource};
use clearance_model::{
    Object, Text,
    document::ConfigDocument,
    json::{items, text},
    level::PodSecurityConfiguration,
    release::Release,
    route,
    route::{Route, SourceId},
    version::{KubeVersion, OpenShiftVersion},
    workload::Workload,
};
pub use kubeadm::registered_name;

/// One link of the chain of authorizers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Authorizer {
    Node,
    Rbac,
    AlwaysAllow,
    AlwaysDeny,
    Abac,
    /// A webhook, or a configuration that is not in the input. It may allow or deny anything.
    Opaque(Text),
}

impl Authorizer {
    /// The authorizer that a flag or an `AuthorizationConfiguration` calls `name`.
    pub fn named(name: &str) -> Self {
        let known = [Self::Node, Self::Rbac, Self::AlwaysAllow, Self::AlwaysDeny, Self::Abac];
        known.into_iter().find(|known| known.name() == name).unwrap_or_else(|| Self::Opaque(name.into()))
    }

    /// The name in `--authorization-mode`.
    pub fn name(&self) -> &str {
        match self {
            Self::Node => "Node",
            Self::Rbac => "RBAC",
            Self::AlwaysAllow => "AlwaysAllow",
            Self::AlwaysDeny => "AlwaysDeny",
            Self::Abac => "ABAC",
            Self::Opaque(name) => name,
        }
    }

    /// The authorizers of an `AuthorizationConfiguration`, each with its route.
    pub fn listed_in(configuration: &ConfigDocument) -> Vec<(Self, Route)> {
        let entries = items(&configuration.value["authorizers"]).iter().enumerate();
        entries
            .map(|(index, entry)| (Self::named(text(&entry["type"])), route!["authorizers", index, "type"]))
            .collect()
    }
}

/// The control plane, as far as the input describes it.
#[derive(Debug)]
pub struct ControlPlane {
    /// Every description of an API server, in the order of the input.
    pub servers: Vec<Object<ApiServer>>,
    /// The one that stands for this cluster.
    governing: Option<usize>,
    /// The chain of authorizers, in order.
    pub authorizers: Vec<Authorizer>,
    /// The release that is judged against.
    pub version: KubeVersion,
}

/// What says something about the control plane.
pub struct Evidence<'e> {
    pub documents: &'e [Object<ConfigDocument>],
    pub workloads: &'e [Object<Workload>],
    pub(crate) has_nodes: bool,
    pub first_reported: SourceId,
    /// The releases that the caller named.
    pub kube_version: Option<KubeVersion>,
    pub openshift: Option<OpenShiftVersion>,
}

impl ControlPlane {
    /// Reads the control plane from `evidence`, and fills the gaps with a stock cluster's.
    pub fn new(evidence: &Evidence<'_>) -> Self {
        let from_documents = evidence.documents.iter().filter_map(|document| match document.kind {
            "Shoot" => Some(shoot::api_server(document)),
            _ => kubeadm::api_server(document),
        });
        let mut servers: Vec<_> =
            evidence.workloads.iter().filter_map(container::api_server).chain(from_documents).collect();
        servers.sort_by_key(|server| server.origin);
        // A cluster with Nodes of its own may host other clusters' API servers and Shoots.
        let is_own = |server: &Object<ApiServer>| {
            !evidence.has_nodes || matches!(server.installer, ServerSource::StaticPod | ServerSource::Kubeadm)
        };
        let governing = (0..servers.len())
            .filter(|&index| is_own(&servers[index]))
            .max_by_key(|&index| (servers[index].origin.source >= evidence.first_reported, servers[index].installer));
        let server = governing.map(|index| &servers[index].body);
        let described = server
            .and_then(|server| server.emulated().or(server.release))
            .map(|release| release.minor().min(KubeVersion::NEWEST));
        let named = evidence.kube_version.or(evidence.openshift.map(|release| release.kubernetes()));
        let stock = match evidence.openshift {
            Some(_) => vec![Authorizer::Rbac, Authorizer::Node],
            None => vec![Authorizer::Node, Authorizer::Rbac],
        };
        let authorizers = authorizers(server, evidence.documents).unwrap_or(stock);
        Self { version: named.or(described).unwrap_or(KubeVersion::NEWEST), servers, governing, authorizers }
    }

    /// The description that stands for this cluster: what runs beats what is planned, then the last one wins.
    pub fn server(&self) -> Option<&Object<ApiServer>> {
        self.governing.map(|index| &self.servers[index])
    }

    /// The configuration of Pod Security, if a Shoot among `documents` stands for this cluster.
    pub fn pod_security(&self, documents: &[Object<ConfigDocument>]) -> Option<Object<PodSecurityConfiguration>> {
        let origin = self.server()?.origin;
        shoot::effective_pod_security(documents.iter().find(|shoot| shoot.origin == origin)?)
    }

    /// Whether an admission plugin is on, if the input says.
    pub fn plugin(&self, name: &str) -> Option<bool> {
        self.server()?.plugin(name, self.version)
    }

    /// A feature gate's value, if the input sets it.
    pub fn gate(&self, name: &str) -> Option<bool> {
        self.server()?.gate(name)
    }
}

fn authorizers(server: Option<&ApiServer>, documents: &[Object<ConfigDocument>]) -> Option<Vec<Authorizer>> {
    if let Some(modes) = server.and_then(ApiServer::modes) {
        return Some(modes);
    }
    match documents.iter().rfind(|document| document.kind == "AuthorizationConfiguration") {
        Some(file) => Some(Authorizer::listed_in(file).into_iter().map(|(authorizer, _)| authorizer).collect()),
        None => Some(vec![Authorizer::Opaque(server?.flag("authorization-config")?.value.clone())]),
    }
}
