//! The kubelet credentials in a kubeconfig. No key is ever kept.

use clearance_model::{
    Object,
    certificate::Certificate,
    document::ConfigDocument,
    node::{NODE_USER_PREFIX, NODES_GROUP},
    route,
    route::Route,
};
use serde::Deserialize;

use super::{items, text};

/// A kubelet's entry in a kubeconfig's `users`.
#[derive(Clone, Debug)]
pub struct KubeletUser<'d> {
    pub kubeconfig: &'d Object<ConfigDocument>,
    /// The entry's own name, which the API server never sees.
    pub name: &'d str,
    /// The certificate's file; empty if it is embedded.
    pub path: &'d str,
    /// `None` if it cannot be read.
    pub certificate: Option<Certificate>,
    /// The route to the certificate.
    pub route: Route,
}

/// The users of every kubeconfig that have a client certificate, and whose name, path or subject is a kubelet's.
/// The documents are as [`certificates`] leaves them.
pub fn kubelet_users(documents: &[Object<ConfigDocument>]) -> impl Iterator<Item = KubeletUser<'_>> {
    documents.iter().filter(|document| document.kind == "Config").flat_map(|kubeconfig| {
        let entries = items(&kubeconfig.value["users"]).iter().enumerate();
        let users = entries.filter_map(move |(index, entry)| {
            let is_embedded = entry["embedded"] == true;
            let path = if is_embedded { "" } else { text(&entry["path"]) };
            (is_embedded || !path.is_empty()).then(|| KubeletUser {
                kubeconfig,
                name: text(&entry["name"]),
                path,
                certificate: Certificate::deserialize(&entry["certificate"]).ok(),
                route: route![
                    "users",
                    index,
                    "user",
                    if is_embedded { "client-certificate-data" } else { "client-certificate" }
                ],
            })
        });
        users.filter(KubeletUser::is_kubelet)
    })
}

impl KubeletUser<'_> {
    fn is_kubelet(&self) -> bool {
        let like_node = |name: &str| name.to_lowercase().starts_with(NODE_USER_PREFIX);
        like_node(self.name)
            || matches!(self.name, "kubelet" | "default-auth")
            || self.path.contains("kubelet-client-")
            || self.certificate.as_ref().is_some_and(|certificate| {
                like_node(&certificate.common_name) || certificate.organizations.iter().any(|name| name == NODES_GROUP)
            })
    }

    /// The node that the certificate names.
    pub fn node(&self) -> Option<&str> {
        self.certificate.as_ref()?.common_name.strip_prefix(NODE_USER_PREFIX).filter(|name| !name.is_empty())
    }
}
