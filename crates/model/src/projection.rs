//! The sources of a projected volume.

use serde::Deserialize;

use super::NameRef;
use crate::Text;

/// One source of a projected volume.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "WrittenProjection")]
pub struct Projection {
    /// Whether an SCC takes this for a part of the token volume that the API server injects.
    pub is_token_to_scc: bool,
    /// Whether a PodSecurityPolicy does.
    pub is_token_to_psp: bool,
    pub secret: Option<Box<NameRef>>,
    pub config_map: Option<Box<NameRef>>,
    pub service_account_token: Option<TokenProjection>,
    pub pod_certificate: Option<Box<CertificateProjection>>,
}

/// A projected pod certificate.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CertificateProjection {
    pub signer_name: Text,
}

/// A projected service-account token.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct TokenProjection {
    pub path: Text,
    pub audience: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WrittenProjection {
    secret: Option<Box<NameRef>>,
    config_map: Option<ProjectedFiles>,
    #[serde(rename = "downwardAPI")]
    downward_api: Option<ProjectedFiles>,
    service_account_token: Option<TokenProjection>,
    pod_certificate: Option<Box<CertificateProjection>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ProjectedFiles {
    name: Text,
    items: Vec<ProjectedFile>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ProjectedFile {
    key: Text,
    path: Text,
    field_ref: FieldRef,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct FieldRef {
    field_path: Text,
}

impl From<WrittenProjection> for Projection {
    fn from(written: WrittenProjection) -> Self {
        let WrittenProjection { secret, config_map, downward_api, service_account_token: token, pod_certificate } =
            written;
        let is_namespace =
            |file: &ProjectedFile| file.path == "namespace" && file.field_ref.field_path == "metadata.namespace";
        let rest_is_token = (token.is_some() || config_map.is_some() || downward_api.is_some())
            && token.as_ref().is_none_or(|token| token.path == "token" && token.audience.is_empty())
            && downward_api.is_none_or(|fields| fields.items.iter().all(is_namespace));
        let is_authority = |map: &ProjectedFiles| {
            let [file] = map.items.as_slice() else { return false };
            let known = [("kube-root-ca.crt", "ca.crt"), ("openshift-service-ca.crt", "service-ca.crt")];
            file.key == file.path && known.contains(&(map.name.as_str(), file.key.as_str()))
        };
        Self {
            is_token_to_scc: rest_is_token && config_map.as_ref().is_none_or(is_authority),
            is_token_to_psp: rest_is_token && config_map.as_ref().is_none_or(|map| map.name == "kube-root-ca.crt"),
            secret,
            config_map: config_map.map(|map| Box::new(NameRef { name: map.name, ..NameRef::default() })),
            service_account_token: token,
            pod_certificate,
        }
    }
}
